//! What the operator reports of a Fleet, and what it must remember between two writes.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::DeletionPolicy;

/// The state of a Fleet as the operator last saw it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FleetStatus {
    /// The generation of the spec that this status describes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// The namespace of the operator that runs this Fleet. Any other stands back while that one
    /// holds its Lease.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub operator_namespace: Option<String>,
    /// How many members exist.
    #[serde(default)]
    pub replicas: i32,
    /// How many members are Ready.
    #[serde(default)]
    pub ready_replicas: i32,
    /// How many members run the newest revision.
    #[serde(default)]
    pub updated_replicas: i32,
    /// The label selector of the members, for autoscalers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub selector: Option<String>,
    /// Ready, Reconciling and Stalled.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[serde(deserialize_with = "crate::lenient::entries")]
    pub conditions: Vec<Condition>,
    /// Each member, and what it waits for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[serde(deserialize_with = "crate::lenient::entries")]
    pub members: Vec<MemberStatus>,
    /// What would become of the disks if the Fleet were deleted now.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deletion_policy: Option<DeletionPolicy>,
    /// The rollout that has begun and is not finished.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rollout: Option<RolloutStatus>,
    /// Since when a closed gate has held back the next restart.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(deserialize_with = "crate::lenient::or_default")]
    pub gate_closed_since: Option<Time>,
    /// The disk replacements whose member is not yet Ready again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[serde(deserialize_with = "crate::lenient::entries")]
    pub replacements: Vec<ReplacementStatus>,
}

impl FleetStatus {
    /// The condition of this type, if the operator has set it.
    pub fn condition(&self, type_: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.type_ == type_)
    }
}

/// One member of a Fleet.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MemberStatus {
    /// The name of the member's Pod.
    pub name: String,
    /// The node it is scheduled to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
    /// The revision of the Pod template that it runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    /// Whether that revision is the newest.
    #[serde(default)]
    pub updated: bool,
    /// Ready, Pending, Down, Terminating, Missing or Replacing.
    pub state: String,
    /// When it became Ready, or stopped being so.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<Time>,
    /// What it waits for, in one word.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// What it waits for, and what a person can do about it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// When the operator will act on it, if nothing changes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub act_at: Option<Time>,
    /// When its disks are due for replacement, as last announced.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replace_at: Option<Time>,
    /// Since when it has been down for a cause that is not its disk. That time does not count
    /// towards the replacement delay.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delay_paused_at: Option<Time>,
    /// From when the replacement delay counts, if it has been paused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delay_from: Option<Time>,
    /// The UIDs of the claims on which it was last seen Ready.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_ready_on: Option<Vec<String>>,
}

/// A rollout in progress.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RolloutStatus {
    /// The revision that is being rolled out.
    pub revision: String,
    /// The ordinals of the members that were down when it began and have not been Ready since.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub already_down: Vec<i32>,
}

/// A replacement of one member's disks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReplacementStatus {
    /// The member's ordinal.
    pub ordinal: i32,
    /// Down, Lost, Requested or Forced.
    pub cause: String,
    /// When the replacement was decided.
    pub started_at: Time,
    /// The UID of the Pod that was judged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pod_uid: Option<String>,
    /// The old disks. No other claim is deleted.
    pub disks: Vec<ReplacedDisk>,
    /// Whether a claim has been deleted, so that the replacement can no longer be called off.
    #[serde(default)]
    pub committed: bool,
}

/// A disk that was judged.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReplacedDisk {
    /// The name of the claim.
    pub claim: String,
    /// The UID of the claim.
    pub uid: String,
    /// The name of the PersistentVolume that it was bound to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub volume: Option<String>,
}
