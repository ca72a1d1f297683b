//! Keeps the objects of a list or a watch as text, until each is needed.

use std::{borrow::Cow, marker::PhantomData, ops::Range};

use kube::{Resource, api::ObjectMeta};
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, Error},
};
use serde_json::value::RawValue;

/// An object of a list or a watch.
///
/// Kubernetes stores some that we cannot parse, and one of those must not spoil its list. A page of
/// parsed objects would also take ten times the memory.
#[derive(Clone, Debug)]
pub struct Listed<K> {
    /// Only its name and version.
    meta: ObjectMeta,
    text: String,
    managed_fields: Option<Range<usize>>,
    kind: PhantomData<fn() -> K>,
}

/// An object that cannot be parsed. The parser's own message is left out, as it may quote a value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{0} cannot be parsed, so it is left alone. Look for values that nest over 120 levels deep, or \
     for a time such as 9999-12-31, in `kubectl get -o yaml --show-managed-fields`."
)]
pub struct Unreadable(String);

impl<K> Listed<K> {
    /// The same text, to be read as another type.
    pub fn cast<L>(self) -> Listed<L> {
        let Self { meta, text, managed_fields, .. } = self;
        Listed { meta, text, managed_fields, kind: PhantomData }
    }

    /// The object, if it can be parsed.
    pub fn read(self) -> Result<K, Unreadable>
    where
        K: DeserializeOwned,
    {
        serde_json::from_str(&self.text).map_err(|_| {
            let parts: Vec<_> = self.meta.namespace.into_iter().chain(self.meta.name).collect();
            Unreadable(parts.join("/"))
        })
    }

    /// Leaves out `managedFields`, which take longer to parse than all the rest.
    pub fn drop_managed_fields(&mut self) {
        if let Some(place) = self.managed_fields.take() {
            self.text.replace_range(place, "null");
        }
    }
}

impl<'de, K> Deserialize<'de> for Listed<K> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::from(Box::<str>::from(Box::<RawValue>::deserialize(deserializer)?));
        let (meta, managed_fields) = identify(&text).map_err(D::Error::custom)?;
        Ok(Self { meta, text, managed_fields, kind: PhantomData })
    }
}

/// The object's name and version, and where in `text` its `managedFields` are.
fn identify(text: &str) -> serde_json::Result<(ObjectMeta, Option<Range<usize>>)> {
    #[derive(Deserialize)]
    struct Head<'a> {
        #[serde(borrow)]
        metadata: Identity<'a>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Identity<'a> {
        namespace: Option<String>,
        name: Option<String>,
        resource_version: Option<String>,
        #[serde(borrow)]
        managed_fields: Option<&'a RawValue>,
    }
    let Identity { namespace, name, resource_version, managed_fields } =
        serde_json::from_str::<Head>(text)?.metadata;
    let place = managed_fields.map(RawValue::get).map(|part| {
        let start = part.as_ptr().addr() - text.as_ptr().addr();
        start..start + part.len()
    });
    Ok((ObjectMeta { namespace, name, resource_version, ..Default::default() }, place))
}

impl<K: Resource> Resource for Listed<K> {
    type DynamicType = K::DynamicType;
    type Scope = K::Scope;

    fn kind(resource: &K::DynamicType) -> Cow<'_, str> {
        K::kind(resource)
    }

    fn group(resource: &K::DynamicType) -> Cow<'_, str> {
        K::group(resource)
    }

    fn version(resource: &K::DynamicType) -> Cow<'_, str> {
        K::version(resource)
    }

    fn plural(resource: &K::DynamicType) -> Cow<'_, str> {
        K::plural(resource)
    }

    fn metadata_api() -> bool {
        K::metadata_api()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.meta
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.meta
    }
}

#[cfg(test)]
mod tests {
    use kube::{
        ResourceExt,
        api::{DynamicObject, ObjectList, WatchEvent},
    };
    use serde_json::{Value, json};

    use super::*;

    type Object = Listed<DynamicObject>;

    fn object(name: &str, time: &str, depth: usize) -> Value {
        let spec = (0..depth).fold(json!("hunter2"), |inner, _| json!([inner]));
        let metadata = json!({
            "namespace": "shop", "name": name, "resourceVersion": "7", "managedFields": [{"time": time}],
        });
        json!({"metadata": metadata, "spec": spec})
    }

    #[test]
    fn the_rest_of_a_list_is_read() {
        let items = [
            object("deep", "2020-01-01T00:00:00Z", 200),
            object("fine", "2020-01-01T00:00:00Z", 120),
            object("late", "9999-12-31T23:59:59Z", 1),
        ];
        let text = json!({"metadata": {}, "items": items}).to_string();

        let list: ObjectList<Object> = serde_json::from_str(&text).unwrap();

        let read: Vec<_> = list.into_iter().map(|it| it.read().map(|it| it.name_any())).collect();
        let unreadable = |name: &str| Err(Unreadable(name.into()));
        assert_eq!(read, [unreadable("shop/deep"), Ok("fine".into()), unreadable("shop/late")]);
    }

    #[test]
    fn only_the_objects_own_managed_fields_are_dropped() {
        let mut whole = object("é", "2020-01-01T00:00:00Z", 1);
        whole["data"] = whole["metadata"].clone();
        let mut listed: Object = serde_json::from_str(&format!("{whole:#}")).unwrap();

        listed.drop_managed_fields();

        whole["metadata"].as_object_mut().unwrap().remove("managedFields");
        assert_eq!(json!(listed.read().unwrap()), whole);
    }

    #[test]
    fn a_watch_can_go_on_from_its_version() {
        let text = format!(r#"{{"type":"ADDED","object":{}}}"#, object("deep", "", 200));

        let Ok(WatchEvent::<Object>::Added(added)) = serde_json::from_str(&text) else { panic!() };

        assert_eq!(added.resource_version().as_deref(), Some("7"));
    }
}
