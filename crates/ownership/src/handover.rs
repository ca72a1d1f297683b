//! Takes over an object that someone else made, which is the one write to an object not yet ours.

use fleetwright_api_types::json;
use json_patch::merge;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{FieldsV1, ManagedFieldsEntry};
use serde_json::{Map, Value, json};

use crate::{MANAGER, ObjectKey, Owner, Precondition, fields};

/// Which fields earlier managers give up. What they keep, no apply of ours can remove.
#[derive(Clone, Debug, PartialEq)]
pub enum Reach {
    /// All of `spec` becomes ours, so that our next apply removes whatever it does not set.
    Spec,
    /// They let go of these items of a list in `spec`, and our next apply removes nothing.
    Items(&'static str, Vec<Value>),
}

/// An object as it was read, and its metadata once it is ours.
#[derive(Clone, Debug, PartialEq)]
pub struct Handover {
    target: ObjectKey,
    taken: Value,
    dropped_annotations: Vec<String>,
}

impl Handover {
    /// Puts `owner` in the place of the controller. The caller has shown that one to be gone.
    pub fn new(target: ObjectKey, owner: &Owner, live: &Value, reach: &Reach) -> Self {
        let mut taken = live.clone();
        let mut owners = json::owners(live).to_vec();
        owners.retain(|it| it["controller"] != true && it["uid"] != *owner.uid);
        owners.push(json!(owner.controller_reference()));
        let mut managers = json::items(&live["metadata"]["managedFields"]).to_vec();
        match reach {
            Reach::Spec => gather_spec(&mut managers, &target),
            Reach::Items(name, items) => release_items(&mut managers, name, items),
        }
        let metadata = json!({"ownerReferences": owners, "managedFields": managers});
        merge(&mut taken, &json!({"metadata": metadata}));
        Self { target, taken, dropped_annotations: Vec::new() }
    }

    /// Also sets a label.
    pub fn with_label(mut self, key: &str, value: &str) -> Self {
        merge(&mut self.taken, &json!({"metadata": {"labels": {key: value}}}));
        self
    }

    /// Also removes the owner references that are `stale`.
    pub fn without_owners(mut self, stale: impl Fn(&Value) -> bool) -> Self {
        if let Some(Value::Array(owners)) = self.taken.pointer_mut("/metadata/ownerReferences") {
            owners.retain(|it| it["controller"] == true || !stale(it));
        }
        self
    }

    /// Also removes the annotations whose keys are `stale`.
    pub fn without_annotations(mut self, stale: impl Fn(&str) -> bool) -> Self {
        if let Some(Value::Object(all)) = self.taken.pointer_mut("/metadata/annotations") {
            self.dropped_annotations.extend(all.keys().filter(|key| stale(key)).cloned());
            all.retain(|key, _| !stale(key));
        }
        self
    }

    /// The object that changes hands.
    pub fn target(&self) -> &ObjectKey {
        &self.target
    }

    /// The whole object as it is to be, for a re-creation.
    pub fn into_object(self) -> Value {
        self.taken
    }

    /// The merge patch that makes the object ours, and the state of it that the patch is for.
    pub fn patch(&self) -> (Precondition<'_>, Value) {
        let Self { taken, dropped_annotations, .. } = self;
        let dropped: Value = dropped_annotations.iter().map(|key| (key, Value::Null)).collect();
        let metadata = json!({
            "labels": taken["metadata"]["labels"],
            "annotations": dropped,
            "ownerReferences": taken["metadata"]["ownerReferences"],
            "managedFields": taken["metadata"]["managedFields"],
        });
        (Precondition::as_read(taken), json!({"metadata": metadata}))
    }
}

fn gather_spec(managers: &mut Vec<Value>, target: &ObjectKey) {
    let mut ours = json!({"f:spec": {}});
    for entry in managers.iter_mut() {
        let is_ours = entry["manager"] == MANAGER && entry["operation"] == "Apply";
        let Some(Value::Object(fields)) = entry.get_mut("fieldsV1") else { continue };
        let given = fields.remove("f:spec").map(|spec| ("f:spec".to_owned(), spec));
        let kept = if is_ours { std::mem::take(fields) } else { Map::new() };
        merge(&mut ours, &kept.into_iter().chain(given).collect());
    }
    managers.retain(|entry| entry["fieldsV1"] != json!({}));
    managers.push(json!(ManagedFieldsEntry {
        manager: Some(MANAGER.into()),
        operation: Some("Apply".into()),
        api_version: Some(target.resource.api_version.clone()),
        fields_type: Some("FieldsV1".into()),
        fields_v1: Some(FieldsV1(ours)),
        ..Default::default()
    }));
}

fn release_items(managers: &mut [Value], name: &str, items: &[Value]) {
    let released = |key: &str| {
        key.strip_prefix("k:").is_some_and(|key| items.iter().any(|it| fields::has_key(it, key)))
    };
    for entry in managers {
        if let Some(Value::Object(owned)) = entry.pointer_mut(&format!("/fieldsV1/f:spec/f:{name}"))
        {
            owned.retain(|key, _| !released(key));
        }
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::{ConfigMap, Service};

    use super::*;

    const WEB: &str = r#"k:{"port":80,"protocol":"TCP"}"#;
    const DNS: &str = r#"k:{"port":53,"protocol":"UDP"}"#;

    fn handover(reach: &Reach) -> Handover {
        let owner = Owner { target: ObjectKey::of::<ConfigMap>("ns", "boss"), uid: "new".into() };
        let live = json!({"metadata": {
            "annotations": {"old/a": "", "theirs": ""},
            "ownerReferences": [{"uid": "old", "controller": true}, {"uid": "gone"}, {"uid": "live"}],
            "managedFields": [
                {"manager": "helm", "fieldsV1": {"f:metadata": {}, "f:spec": {"f:ports": {WEB: {}, DNS: {}}}}},
                {"manager": "kubectl", "fieldsV1": {"f:spec": {"f:type": {}}}},
            ],
        }});
        Handover::new(ObjectKey::of::<Service>("ns", "web"), &owner, &live, reach)
    }

    fn field_sets(reach: &Reach) -> Value {
        let managers =
            json::items(&handover(reach).into_object()["metadata"]["managedFields"]).to_vec();
        managers
            .iter()
            .map(|it| (it["manager"].as_str().unwrap(), it["fieldsV1"].clone()))
            .collect()
    }

    #[test]
    fn the_whole_spec_moves_to_our_field_set() {
        let spec = json!({"f:ports": {WEB: {}, DNS: {}}, "f:type": {}});
        let expected = json!({"helm": {"f:metadata": {}}, MANAGER: {"f:spec": spec}});
        assert_eq!(field_sets(&Reach::Spec), expected);
    }

    #[test]
    fn only_the_named_items_are_released() {
        let sets = field_sets(&Reach::Items("ports", vec![json!({"port": 80})]));
        assert_eq!(sets["helm"]["f:spec"], json!({"f:ports": {DNS: {}}}));
        assert_eq!(sets["kubectl"]["f:spec"], json!({"f:type": {}}));
    }

    #[test]
    fn only_what_is_stale_is_removed() {
        let taken = handover(&Reach::Spec)
            .without_owners(|owner| owner["uid"] != "live")
            .without_annotations(|key| key.starts_with("old/"))
            .into_object();
        let owners = json::items(&taken["metadata"]["ownerReferences"]);
        assert_eq!(owners.iter().map(|it| &it["uid"]).collect::<Vec<_>>(), ["live", "new"]);
        assert_eq!(taken["metadata"]["annotations"], json!({"theirs": ""}));
    }
}
