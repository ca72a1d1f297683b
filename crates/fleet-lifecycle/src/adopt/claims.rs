//! The members' claims. They keep their names and UIDs, and lose every owner: under
//! `deletionPolicy: Retain` the Fleet is none, so any other could take them along.

use fleetwright_api_types::keys::FLEET_LABEL;
use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use serde_json::{Value, json};

use super::{
    TakeOver, Write,
    found::{controller, keys, labels, name, owners},
    is_stale_annotation, label_patch,
};

impl TakeOver<'_> {
    pub(super) fn claim_refusals(&self) -> Vec<String> {
        self.claims().filter_map(|claim| self.claim_refusal(claim)).collect()
    }

    fn claim_refusal(&self, claim: &Value) -> Option<String> {
        if let Some(other) = labels(claim)[FLEET_LABEL].as_str().filter(|it| *it != self.name()) {
            return Some(format!(
                "Claim {} has a member's name, but it belongs to Fleet {other}. If the data is \
                 this workload's, remove its label {FLEET_LABEL}.",
                name(claim)
            ));
        }
        // A retention policy of Delete makes the workload, or a member, the controller.
        let by_retention = |owner: &Value| {
            owner["uid"] == self.found.workload["metadata"]["uid"]
                || self.found.members().any(|pod| pod["metadata"]["uid"] == owner["uid"])
        };
        controller(claim).filter(|owner| !by_retention(owner))?;
        self.live_controller("Claim", claim)
    }

    pub(super) fn claim_writes(&self) -> Vec<Write> {
        let write = |claim| {
            let target = self.target::<PersistentVolumeClaim>(claim);
            Some(Write::Patch { target, patch: self.claim_patch(claim)?, live: claim.clone() })
        };
        self.claims().filter_map(write).collect()
    }

    fn claim_patch(&self, claim: &Value) -> Option<Value> {
        let kept: Vec<_> = owners(claim).iter().filter(|owner| self.is_fleet(owner)).collect();
        let stale = keys(&claim["metadata"]["annotations"]).filter(|key| is_stale_annotation(key));
        let stale: Value = stale.map(|key| (key, Value::Null)).collect();
        if self.is_labelled(claim) && kept.len() == owners(claim).len() && stale == json!({}) {
            return None;
        }
        let mut patch = label_patch(self.name());
        patch["metadata"]["ownerReferences"] = json!(kept);
        patch["metadata"]["annotations"] = stale;
        Some(patch)
    }

    fn claims(&self) -> impl Iterator<Item = &Value> {
        self.fleet.spec.disks.iter().flat_map(|disk| self.found.claims_of(&disk.name))
    }
}
