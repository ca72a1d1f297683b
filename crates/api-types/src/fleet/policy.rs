//! The user's choices on placing, rolling, healing and deleting.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Duration;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Placement {
    /// Values of the node label `topology.kubernetes.io/zone` to run in. Defaults to any zone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub zones: Vec<String>,
    /// Whether spreading over hosts and zones is a preference (Relaxed, the default) or a
    /// requirement (Strict).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<PlacementMode>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub enum PlacementMode {
    #[default]
    Relaxed,
    Strict,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Rollout {
    /// OneAtATime (the default), or FullStop for versions that cannot run mixed: no new Pod
    /// starts before every old one is gone.
    pub strategy: Option<RolloutStrategy>,
    /// How long a restarted member must stay Ready before the next one goes. Defaults to `0s`.
    pub min_ready: Option<Duration>,
    /// How long a restarted member may take to turn Ready before the rollout stops with
    /// RolloutFailed. Defaults to `10m`.
    pub progress_deadline: Option<Duration>,
    /// Holds each rollout with AwaitingApproval once this many members run the new revision, until
    /// `fleetwright continue` or a revert. Not for FullStop or the Deployment layout.
    pub pause_after: Option<u16>,
    /// What else starts a rollout when it changes.
    pub restart_on: Option<RestartOn>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RestartOn {
    /// ConfigMaps in the Fleet's namespace. Each revision gets a copy of them, so a member sees a
    /// change only when the rollout reaches it. Adding or removing a name rolls the fleet.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub config_maps: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub enum RolloutStrategy {
    #[default]
    OneAtATime,
    FullStop,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Healing {
    /// Auto (the default) repairs members. Observe reports what would be done, and does nothing.
    pub mode: Option<HealingMode>,
    /// How long one member may stay down, with all others Ready, before its disks are replaced.
    /// Defaults to the operator's `--member-replacement-delay`.
    pub replacement_delay: Option<Duration>,
    /// What becomes of a Pod that outlasts its grace period, as on a dead node. IfSilent
    /// force-deletes it once its address accepts no connection on any of `ports`, Never leaves it,
    /// and Always goes by the clock alone. Defaults to IfSilent for a Bucket fleet and for a
    /// replicated one with more than one member, and to Never for all others.
    pub force_delete: Option<ForceDelete>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub enum ForceDelete {
    IfSilent,
    Never,
    Always,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub enum HealingMode {
    #[default]
    Auto,
    Observe,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub enum DeletionPolicy {
    #[default]
    Retain,
    Delete,
}
