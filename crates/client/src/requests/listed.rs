//! Keeps one object that cannot be parsed from spoiling the list or watch that it is in.

use std::borrow::Cow;

use kube::{Resource, api::ObjectMeta};
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, Error},
};
use serde_json::value::RawValue;

/// An object of a list or a watch.
///
/// Kubernetes stores some that we cannot parse, and anyone who may write an object can make it so.
/// kube's `DeserializeGuard` does not help: it buffers the whole object, and parses all its metadata.
#[derive(Clone, Debug)]
pub struct Listed<K>(Result<K, Box<ObjectMeta>>);

/// An object that cannot be parsed. The parser's own message is left out, as it may quote a value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{0} cannot be parsed, so it is left alone. Look for values that nest over 120 levels deep, or \
     for a time such as 9999-12-31, in `kubectl get -o yaml --show-managed-fields`."
)]
pub struct Unreadable(String);

impl<K> Listed<K> {
    /// The object, if it could be parsed.
    pub fn read(self) -> Result<K, Unreadable> {
        self.0.map_err(|meta| {
            let parts: Vec<_> = meta.namespace.into_iter().chain(meta.name).collect();
            Unreadable(parts.join("/"))
        })
    }
}

impl<'de, K: DeserializeOwned> Deserialize<'de> for Listed<K> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Head {
            metadata: Identity,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Identity {
            namespace: Option<String>,
            name: Option<String>,
            resource_version: Option<String>,
        }
        let text = Box::<RawValue>::deserialize(deserializer)?;
        if let Ok(object) = serde_json::from_str(text.get()) {
            return Ok(Self(Ok(object)));
        }
        let Head { metadata } = serde_json::from_str(text.get()).map_err(D::Error::custom)?;
        let Identity { namespace, name, resource_version } = metadata;
        Ok(Self(Err(ObjectMeta { namespace, name, resource_version, ..Default::default() }.into())))
    }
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
        self.0.as_ref().map_or_else(|meta| &**meta, K::meta)
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        self.0.as_mut().map_or_else(|meta| &mut **meta, K::meta_mut)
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
    fn a_watch_can_go_on_from_its_version() {
        let text = format!(r#"{{"type":"ADDED","object":{}}}"#, object("deep", "", 200));

        let Ok(WatchEvent::<Object>::Added(added)) = serde_json::from_str(&text) else { panic!() };

        assert_eq!(added.resource_version().as_deref(), Some("7"));
    }
}
