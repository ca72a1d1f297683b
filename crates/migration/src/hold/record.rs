//! What a held Deployment says of its hold, and the patches that take and end one. No I/O.
//!
//! The count to go back to is written together with the zero, so no kill can lose it.

use std::collections::BTreeMap;

use fleetwright_api_types::keys;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Caller, managers};
use crate::object::{MAPS, Object};

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Record {
    replicas: i64,
    /// By the name of the Migration. The last to let go restores the count.
    pub(super) holders: BTreeMap<String, Holder>,
    /// The entries of `managedFields` that had the count, without their fields.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    managers: Vec<Value>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Holder {
    pub(super) caller: Caller,
    pub(super) until: Timestamp,
    /// The service account that the operator took it as.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) account: Option<String>,
}

impl Record {
    pub(super) fn on(deployment: &Value) -> Option<Self> {
        serde_json::from_str(deployment.annotation(keys::HELD)?).ok()
    }
}

pub(super) fn replicas(deployment: &Value) -> i64 {
    deployment["spec"]["replicas"].as_i64().unwrap_or(1)
}

pub(super) fn taking(deployment: &Value, name: &str, holder: &Holder) -> Option<Value> {
    let (mut record, running) = (Record::on(deployment).unwrap_or_default(), replicas(deployment));
    let earlier = record.holders.insert(name.into(), holder.clone());
    if running > 0 {
        record.replicas = running;
        let managers = managers::of_replicas(deployment);
        if !managers.is_empty() {
            record.managers = managers;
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
    let (mut record, running) = (Record::on(deployment)?, replicas(deployment));
    let before = record.holders.len();
    record.holders.retain(|name, holder| !goes(name, holder));
    match record.holders.len() {
        0 if running == 0 && record.replicas > 0 => Some(patch(Some(&record), record.replicas)),
        0 => {
            let mut last = patch(None, running);
            if let Some(entries) = managers::with_replicas_returned(deployment, &record.managers) {
                last["metadata"]["managedFields"] = entries;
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

    #[test]
    fn the_last_holder_restores_the_count_that_was_last_wanted() {
        assert_eq!(replicas_after(3, "+a +a -a -a"), [0, 0, 3, 3]);
        assert_eq!(replicas_after(3, "+a +b -a -c -b"), [0, 0, 0, 0, 3]);
        assert_eq!(replicas_after(0, "+a -a"), [0, 0]);
        assert_eq!(replicas_after(3, "+a 1 -a"), [0, 1, 1]);
        assert_eq!(replicas_after(3, "+a 1 +a -a"), [0, 1, 0, 1]);
    }
}
