//! The parts of a custom resource that a migration looks at. No I/O.

use std::{borrow::Borrow, collections::BTreeMap};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value};

/// The maps in `metadata` that are copied.
pub(crate) const MAPS: [&str; 2] = ["labels", "annotations"];

/// The garbage collector's own finalizers, which no controller's clean-up rests on.
const OF_THE_COLLECTOR: [&str; 2] = ["orphan", "foregroundDeletion"];

pub(crate) trait Object: Borrow<Value> {
    fn meta(&self, key: &str) -> &Value {
        &self.borrow()["metadata"][key]
    }

    /// Everything but identity, metadata and status: usually `spec` alone.
    fn body(&self) -> Map<String, Value> {
        fields(self.borrow())
            .filter(|(key, _)| is_body(key))
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect()
    }

    fn kind(&self) -> &str {
        self.borrow()["kind"].as_str().unwrap_or_default()
    }

    fn name(&self) -> &str {
        self.meta("name").as_str().unwrap_or_default()
    }

    fn namespace(&self) -> Option<&str> {
        self.meta("namespace").as_str()
    }

    /// `NAMESPACE/NAME`, or the name alone.
    fn full_name(&self) -> String {
        self.namespace().map_or(self.name().into(), |it| format!("{it}/{}", self.name()))
    }

    fn uid(&self) -> &str {
        self.meta("uid").as_str().unwrap_or_default()
    }

    fn annotation(&self, key: &str) -> Option<&str> {
        self.meta("annotations")[key].as_str()
    }

    /// An annotation that holds JSON.
    fn record<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.annotation(key)?).ok()
    }

    fn labels(&self) -> BTreeMap<String, String> {
        BTreeMap::deserialize(self.meta("labels")).unwrap_or_default()
    }

    fn keys_of(&self, map: &str) -> Vec<String> {
        self.meta(map).as_object().into_iter().flat_map(Map::keys).cloned().collect()
    }

    fn owners(&self) -> Vec<OwnerReference> {
        Vec::deserialize(self.meta("ownerReferences")).unwrap_or_default()
    }

    /// The finalizers that stand for some controller's clean-up.
    fn clean_ups(&self) -> Vec<&str> {
        items(self.meta("finalizers"))
            .filter_map(Value::as_str)
            .filter(|it| !OF_THE_COLLECTOR.contains(it))
            .collect()
    }

    fn is_terminating(&self) -> bool {
        !self.meta("deletionTimestamp").is_null()
    }

    /// Whether `later` is this object, with at most its status and finalizers changed.
    fn is_unedited_in(&self, later: &Self) -> bool {
        let parts = ["uid", "labels", "annotations", "ownerReferences"];
        parts.iter().all(|key| self.meta(key) == later.meta(key)) && self.body() == later.body()
    }
}

impl Object for Value {}

pub(crate) fn is_body(key: &str) -> bool {
    !["apiVersion", "kind", "metadata", "status"].contains(&key)
}

/// Keeps the labels or annotations that `keep` likes, and no empty map.
pub(crate) fn retain(object: &mut Value, map: &str, keep: impl Fn(&str, &Value) -> bool) {
    let Some(metadata) = object["metadata"].as_object_mut() else { return };
    let entries = metadata.get_mut(map).and_then(Value::as_object_mut);
    let is_empty = entries.is_none_or(|entries| {
        entries.retain(|key, value| keep(key, value));
        entries.is_empty()
    });
    if is_empty {
        metadata.remove(map);
    }
}

/// Sets or removes an annotation.
pub(crate) fn annotate(object: &mut Value, key: &str, value: Option<&str>) {
    match value {
        Some(value) => object["metadata"]["annotations"][key] = value.into(),
        None => retain(object, "annotations", |it, _| it != key),
    }
}

/// The items of a list. Anything else has none.
pub(crate) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The fields of an object. Anything else has none.
pub(crate) fn fields(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// Puts `mask` in place of each of `value`'s strings. A webhook's refusal may quote any of them,
/// and any may be a credential.
pub(crate) fn redact(words: &mut String, value: &Value, mask: &str) {
    /// Anything shorter would be found inside ordinary words.
    const SHORTEST: usize = 4;
    match value {
        Value::String(text) if text.len() >= SHORTEST => {
            *words = words.replace(text, mask).replace(&value.to_string(), &format!("\"{mask}\""));
        }
        Value::Object(fields) => fields.values().for_each(|it| redact(words, it, mask)),
        Value::Array(items) => items.iter().for_each(|it| redact(words, it, mask)),
        _ => {}
    }
}

/// A reference to `object`, with no flags.
pub(crate) fn reference_to(object: &Value) -> OwnerReference {
    OwnerReference {
        api_version: object["apiVersion"].as_str().unwrap_or_default().into(),
        kind: object.kind().into(),
        name: object.name().into(),
        uid: object.uid().into(),
        ..Default::default()
    }
}
