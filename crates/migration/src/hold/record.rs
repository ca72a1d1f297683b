//! What a held Deployment says of its hold, and the patches that take and end one. No I/O.
//!
//! The count to go back to is written together with the zero, so no kill can lose it.

use std::collections::BTreeMap;

use fleetwright_api_types::keys;
use fleetwright_ownership::MANAGER;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    managed_fields::ManagedFields,
    object::{MAPS, Object},
};

const REPLICAS: &[&str] = &["spec", "replicas"];

/// Who runs a Migration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Caller {
    /// It goes on with a hold that it took before a restart, to the same deadline.
    Operator,
    /// Each run is a new decision of a person, and takes the hold anew.
    Command,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Record {
    replicas: i64,
    /// By the name of the Migration. The last to let go restores the count.
    pub(super) holders: BTreeMap<String, Holder>,
    /// The entries of `managedFields` that had the count. Their fields are not read.
    #[serde(default, skip_serializing_if = "ManagedFields::is_empty")]
    managers: ManagedFields,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Holder {
    pub(super) caller: Caller,
    pub(super) until: Timestamp,
    /// The service account that the operator took it as.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) account: Option<String>,
}

pub(super) fn replicas(deployment: &Value) -> i64 {
    deployment["spec"]["replicas"].as_i64().unwrap_or(1)
}

pub(super) fn taking(deployment: &Value, name: &str, holder: &Holder) -> Option<Value> {
    let (mut record, running) =
        (deployment.record::<Record>(keys::HELD).unwrap_or_default(), replicas(deployment));
    let earlier = record.holders.insert(name.into(), holder.clone());
    if running > 0 {
        record.replicas = running;
        let managers = ManagedFields::of(deployment).owners_of(REPLICAS, |it| it != MANAGER);
        if !managers.is_empty() {
            record.managers = managers.owning_only(REPLICAS);
        }
    }
    (running > 0 || earlier.as_ref() != Some(holder)).then(|| patch(Some(&record), 0))
}

/// A count that someone else has set meanwhile stays.
///
/// Whoever changes a field becomes its manager, and the former one's next server-side apply would
/// conflict. So one patch restores the count, and the next restores its managers and removes
/// the record.
pub(super) fn releasing(deployment: &Value, goes: impl Fn(&str, &Holder) -> bool) -> Option<Value> {
    let (mut record, running) = (deployment.record::<Record>(keys::HELD)?, replicas(deployment));
    let before = record.holders.len();
    record.holders.retain(|name, holder| !goes(name, holder));
    match record.holders.len() {
        0 if running == 0 && record.replicas > 0 => Some(patch(Some(&record), record.replicas)),
        0 => {
            let (mut last, owners) = (patch(None, running), ManagedFields::of(deployment));
            if !owners.owners_of(REPLICAS, |it| it == MANAGER).is_empty() {
                let returned = owners.release(MANAGER, &record.managers.owning_only(REPLICAS));
                // The operator may be the one that applies this Deployment.
                let returned = returned.union(&owners.applied_by(MANAGER));
                last["metadata"]["managedFields"] = returned.to_value();
            }
            Some(last)
        }
        left => (left < before).then(|| patch(Some(&record), running)),
    }
}

/// Whether admission let the count and the record in `patch` through.
pub(super) fn is_stored(patch: &Value, deployment: &Value) -> bool {
    replicas(patch) == replicas(deployment)
        && MAPS.iter().all(|map| patch.meta(map)[keys::HELD] == deployment.meta(map)[keys::HELD])
}

fn patch(record: Option<&Record>, replicas: i64) -> Value {
    json!({
        "metadata": {
            "labels": {keys::HELD: record.map(|_| "true")},
            "annotations": {keys::HELD: record.map(|it| json!(it).to_string())},
        },
        "spec": {"replicas": replicas},
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `+a` takes a hold, `-a` ends it, and a number is someone else's scaling.
    fn replicas_after(start: i64, story: &str) -> Vec<i64> {
        let holder =
            Holder { caller: Caller::Operator, until: Timestamp::UNIX_EPOCH, account: None };
        let mut deployment = json!({"spec": {"replicas": start}});
        let step = |step: &str| {
            let patch = match step.split_at(1) {
                ("+", name) => taking(&deployment, name, &holder),
                ("-", name) => releasing(&deployment, |it, _| it == name),
                _ => Some(
                    json!({"metadata": deployment["metadata"], "spec": {"replicas": step.parse::<i64>().unwrap()}}),
                ),
            };
            deployment = patch.unwrap_or(deployment.clone());
            replicas(&deployment)
        };
        story.split(' ').map(step).collect()
    }

    /// Such a record has no fields in its entries.
    #[test]
    fn the_count_goes_back_to_the_manager_that_an_earlier_release_recorded() {
        let scaler = json!({"manager": "hpa", "operation": "Update", "apiVersion": "apps/v1", "subresource": "scale"});
        let record = json!({"replicas": 3, "holders": {}, "managers": [scaler]}).to_string();
        let entry = |mut owner: Value, field: &str| {
            owner["fieldsType"] = json!("FieldsV1");
            owner["fieldsV1"] = json!({"f:spec": {field: {}}});
            owner
        };
        let owner =
            |manager| json!({"manager": manager, "operation": "Update", "apiVersion": "apps/v1"});
        let helm = entry(owner("helm"), "f:template");
        let mut applied = entry(owner(MANAGER), "f:selector");
        applied["operation"] = json!("Apply");
        let entries = json!([helm, applied, entry(owner(MANAGER), "f:replicas")]);
        let metadata = json!({"annotations": {keys::HELD: record}, "managedFields": entries});

        let last = releasing(&json!({"metadata": metadata, "spec": {"replicas": 3}}), |_, _| true);

        assert_eq!(
            last.unwrap()["metadata"]["managedFields"],
            json!([helm, entry(scaler, "f:replicas"), applied])
        );
    }

    #[test]
    fn the_last_holder_restores_the_count_that_was_last_wanted() {
        assert_eq!(replicas_after(3, "+a +a -a -a"), [0, 0, 3, 3]);
        assert_eq!(replicas_after(3, "+a +b -a -c -b"), [0, 0, 0, 0, 3]);
        assert_eq!(replicas_after(0, "+a -a"), [0, 0]);
        assert_eq!(replicas_after(3, "+a 1 -a"), [0, 1, 1]);
        assert_eq!(replicas_after(3, "+a 1 +a -a"), [0, 1, 0, 1]);
    }
}
