//! Who manages a Deployment's replica count, as `managedFields` has it. No I/O.

use fleetwright_ownership::MANAGER;
use serde_json::{Value, json};

use crate::object::Object;

const IDENTITY: [&str; 4] = ["manager", "operation", "apiVersion", "subresource"];

/// The managers of the count other than we, without their fields.
pub(super) fn of_replicas(deployment: &Value) -> Vec<Value> {
    let entries = deployment.meta("managedFields").as_array().into_iter().flatten();
    entries.filter(|it| has_replicas(it) && it["manager"] != MANAGER).map(identity).collect()
}

/// The `managedFields` in which `managers` have the count in our place. `None` if we do not have it.
pub(super) fn with_replicas_returned(deployment: &Value, managers: &[Value]) -> Option<Value> {
    let mut entries = deployment.meta("managedFields").as_array()?.clone();
    let ours = entries.iter_mut().find(|it| has_replicas(it) && it["manager"] == MANAGER)?;
    let spec = ours["fieldsV1"]["f:spec"].as_object_mut()?;
    spec.remove("f:replicas");
    if spec.is_empty() {
        ours["fieldsV1"].as_object_mut()?.remove("f:spec");
    }
    for manager in managers.iter().map(identity) {
        // An entry that had only the count went with it.
        if !entries.iter().any(|it| identity(it) == manager) {
            entries.push(manager.clone());
        }
        let entry = entries.iter_mut().find(|it| identity(it) == manager)?;
        entry["fieldsType"] = json!("FieldsV1");
        entry["fieldsV1"]["f:spec"]["f:replicas"] = json!({});
    }
    Some(entries.into())
}

fn has_replicas(entry: &Value) -> bool {
    entry["fieldsV1"]["f:spec"]["f:replicas"].is_object()
}

fn identity(entry: &Value) -> Value {
    IDENTITY.into_iter().filter_map(|key| Some((key, entry.get(key)?.clone()))).collect()
}
