//! The Fleet resource.
//!
//! Fields hold what the user wrote, and their doc comments are what `kubectl explain` prints.
//! A method of the same name gives the value with its default applied.

mod backup;
mod bucket;
mod capacity;
mod credential;
mod disk;
mod gate;
mod hooks;
mod invalid;
mod maintenance;
mod network;
mod policy;
mod route;
mod template;
mod validate;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement};
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::{
    backup::{Backup, IfNone, Keep, RESTIC_IMAGE, Repository, Restore, Scratch, is_snapshot_id},
    bucket::{Bucket, BucketLocation},
    capacity::{Capacity, CapacityMode, CapacityStatus, LoadEndpoint, Spread},
    credential::{
        Credential, CredentialAttempt, CredentialFailure, CredentialReason, CredentialState,
        CredentialStatus,
    },
    disk::{AccessMode, Disk},
    gate::{Gate, Scheme},
    hooks::{Hook, HookReason, Hooks, Peers, Role},
    invalid::Invalid,
    maintenance::{Day, Maintenance, Window, WindowState},
    network::{FleetService, Isolation, Port, ServiceRole, ServiceType},
    policy::{
        DeletionPolicy, ForceDelete, Healing, HealingMode, Placement, PlacementMode, RestartOn,
        Rollout, RolloutStrategy,
    },
    route::{Dns, GatewayRef, ROUTED, Route, RouteKind},
    template::PodTemplate,
};
use crate::{Duration, FleetStatus, text::non_empty};

/// The service to run, and how it may be changed and repaired.
#[serde_with::skip_serializing_none]
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "fleetwright.dev",
    version = "v1alpha1",
    kind = "Fleet",
    doc = "A Fleet runs a replicated stateful service. It restarts and removes members one at a \
           time, and repairs a member that is stranded on a dead node or has lost its disk.",
    namespaced,
    status = "FleetStatus",
    derive = "PartialEq",
    scale(
        spec_replicas_path = ".spec.replicas",
        status_replicas_path = ".status.replicas",
        label_selector_path = ".status.selector"
    ),
    printcolumn(name = "Ready", type_ = "integer", json_path = ".status.readyReplicas"),
    printcolumn(name = "Desired", type_ = "integer", json_path = ".spec.replicas"),
    printcolumn(
        name = "Reason",
        type_ = "string",
        json_path = ".status.conditions[?(@.type==\"Ready\")].reason"
    ),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(
        name = "Message",
        type_ = "string",
        json_path = ".status.conditions[?(@.type==\"Ready\")].message",
        priority = "1"
    )
)]
#[serde(rename_all = "camelCase")]
pub struct FleetSpec {
    /// Where members keep their data: on their own disks (Persistent) or in object storage
    /// (Bucket). Immutable.
    pub profile: Profile,
    /// Your word that every acknowledged write is on more than one member, and that a member
    /// rebuilds itself on an empty disk. Only if true may a disk be replaced without being asked.
    /// Required for Persistent, with no default, because a wrong guess loses data.
    pub replicated: Option<bool>,
    /// Number of members, 0 to 1000. Scaling in keeps disks. Only `hooks` change the service's own
    /// list of members.
    #[serde(default = "default_replicas")]
    pub replicas: i32,
    /// An ordinary Pod template; `kubectl explain pod.spec` describes its fields. A change rolls
    /// the fleet.
    pub template: PodTemplate,
    /// The ports that members listen on, for clients and for each other.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ports: Vec<Port>,
    /// The disks that each member gets. Persistent only, which needs at least one. A disk can be
    /// added later, but not removed or renamed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub disks: Vec<Disk>,
    /// Bucket only: interchangeable members (Deployment, the default) or a StatefulSet with stable
    /// names (Ordered). Immutable.
    pub layout: Option<Layout>,
    /// The fleet's place in object storage, which no other Fleet may overlap. Required for Bucket.
    pub bucket: Option<Bucket>,
    /// How members spread over hosts and zones.
    pub placement: Option<Placement>,
    /// If present, even as `{}`, a NetworkPolicy admits only members to the peer ports and only
    /// `clients` and members to the others.
    pub isolation: Option<Isolation>,
    /// How a new template or restart token reaches the members.
    pub rollout: Option<Rollout>,
    /// An HTTP check that every other member must pass before one is restarted, evicted, scaled in,
    /// or replaced after the delay. Not for the Deployment layout.
    pub gate: Option<Gate>,
    /// Shell lines that tell a member's role, move the leader, and change the service's own list
    /// of members. Nothing is added to the members' Pods. Not for the Deployment layout.
    pub hooks: Option<Box<Hooks>>,
    /// How FLEET_PEERS is written. If present, even as `{}`, members get FLEET_HOST, FLEET_PEERS
    /// and FLEET_STATE. Not for the Deployment layout.
    pub peers: Option<Peers>,
    /// More Services, such as one that reaches only the leader.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub services: Vec<FleetService>,
    /// Scheduled backups with restic. One counts once the service has started on it and answered.
    /// Needs the hooks `dump`, `load` and `verify`.
    pub backup: Option<Box<Backup>>,
    /// Fills the disks of a new Fleet from a backup. It does nothing to a fleet that has had disks.
    /// Needs the hook `load`.
    pub restore: Option<Box<Restore>>,
    /// Holds a scale-in that the other members have no room for, and can scale the fleet by its load.
    pub capacity: Option<Box<Capacity>>,
    /// A user and a Secret for each client. Removing an entry revokes it. Needs the hooks `grant`
    /// and `revoke`, and the chart value `credentials.enabled`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub credentials: Vec<Credential>,
    /// Whether and when the operator repairs members.
    pub healing: Option<Healing>,
    /// Pausing, restarting, and the times at which a rollout may start.
    pub maintenance: Option<Maintenance>,
    /// What becomes of the disks when the Fleet is deleted: they stay (Retain, the default) or go
    /// with it (Delete).
    pub deletion_policy: Option<DeletionPolicy>,
    /// How long a member's volume stays after its claim has gone, for whatever reason, so that
    /// `fleetwright volumes recover` can bring it back. `0s` keeps none. Defaults to the operator's
    /// `--keep-volumes-for`.
    pub keep_volumes_for: Option<Duration>,
    /// Take over an existing workload of the Fleet's name. Defaults to false.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub adopt: bool,
    /// The selector that an adopted workload had. Leave it out otherwise. Immutable.
    pub selector: Option<LabelSelector>,
    /// Name of the headless Service that gives members their DNS names. Defaults to `NAME-peers`.
    /// With the Fleet's own name it has all ports, and there is no client Service. Immutable.
    pub peer_service_name: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub enum Profile {
    Persistent,
    Bucket,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub enum Layout {
    #[default]
    Deployment,
    Ordered,
}

/// The most members that a Fleet can have. Its status lists each of them.
pub const MAX_REPLICAS: i32 = 1000;
pub(crate) const MAX_PORTS: u8 = 32;
pub(crate) const MAX_DISKS: u8 = 16;
pub(crate) const MAX_SERVICES: u8 = 16;
pub(crate) const MAX_CONFIG_MAPS: u8 = 16;
pub(crate) const MAX_CREDENTIALS: u8 = 64;
pub(crate) const MAX_SCOPES: u8 = 32;

fn default_replicas() -> i32 {
    3
}

impl Fleet {
    pub fn peer_service_name(&self) -> String {
        let name = self.metadata.name.as_deref().unwrap_or_default();
        non_empty(&self.spec.peer_service_name).map_or_else(|| format!("{name}-peers"), Into::into)
    }
}

impl FleetSpec {
    /// The repository of `restore`, with the defaults that `backup` gives it.
    pub fn restore_repository(&self) -> Option<Repository<'_>> {
        let (own, usual) = (self.restore.as_ref()?, self.backup.as_deref().map(Backup::repository));
        Some(Repository {
            location: non_empty(&own.repository).or(usual.map(|it| it.location))?,
            credentials_secret: non_empty(&own.credentials_secret)
                .or(usual.map(|it| it.credentials_secret))?,
            scratch: own.scratch.as_ref().or(usual.and_then(|it| it.scratch)),
            resources: own.resources.as_ref().or(usual.and_then(|it| it.resources)),
        })
    }

    pub fn replicated(&self) -> bool {
        self.replicated == Some(true)
    }

    /// `Ordered`, that is a StatefulSet, for every Persistent fleet.
    pub fn layout(&self) -> Layout {
        match self.profile {
            Profile::Persistent => Layout::Ordered,
            Profile::Bucket => self.layout.unwrap_or_default(),
        }
    }

    pub fn client_ports(&self) -> impl Iterator<Item = &Port> {
        self.ports.iter().filter(|port| !port.peer)
    }

    pub fn has_hook(&self, hook: Hook) -> bool {
        self.hooks.as_ref().is_some_and(|hooks| hooks.script(hook).is_some())
    }

    /// Empty when any zone will do.
    pub fn zones(&self) -> &[String] {
        self.placement.as_ref().map_or(&[], |placement| &placement.zones)
    }

    pub fn placement_mode(&self) -> PlacementMode {
        self.placement.as_ref().and_then(|placement| placement.mode).unwrap_or_default()
    }

    pub fn strategy(&self) -> RolloutStrategy {
        self.rollout.as_ref().and_then(|rollout| rollout.strategy).unwrap_or_default()
    }

    pub fn min_ready(&self) -> Duration {
        self.rollout.as_ref().and_then(|rollout| rollout.min_ready).unwrap_or_default()
    }

    pub fn progress_deadline(&self) -> Duration {
        let deadline = self.rollout.as_ref().and_then(|rollout| rollout.progress_deadline);
        deadline.unwrap_or(Duration::from_secs(600))
    }

    /// `None` without `capacity`.
    pub fn capacity_mode(&self) -> Option<CapacityMode> {
        self.capacity.as_ref().map(|capacity| capacity.mode())
    }

    pub fn pause_after(&self) -> Option<u16> {
        self.rollout.as_ref()?.pause_after
    }

    /// The names in `rollout.restartOn.configMaps`.
    pub fn restart_on(&self) -> &[String] {
        let restart_on = self.rollout.as_ref().and_then(|rollout| rollout.restart_on.as_ref());
        restart_on.map_or(&[], |it| &it.config_maps)
    }

    pub fn healing_mode(&self) -> HealingMode {
        self.healing.as_ref().and_then(|healing| healing.mode).unwrap_or_default()
    }

    /// `None` leaves the delay to the operator's flag.
    pub fn replacement_delay(&self) -> Option<Duration> {
        self.healing.as_ref()?.replacement_delay
    }

    /// Only a service that expects to lose members can bear one that runs twice.
    pub fn force_delete(&self) -> ForceDelete {
        let tolerant = self.profile == Profile::Bucket || (self.replicated() && self.replicas > 1);
        let default = if tolerant { ForceDelete::IfSilent } else { ForceDelete::Never };
        self.healing.as_ref().and_then(|healing| healing.force_delete).unwrap_or(default)
    }

    /// The field alone. An annotation can ask for a restart too.
    pub fn restart_token(&self) -> Option<&str> {
        non_empty(&self.maintenance.as_ref()?.restart_token)
    }

    /// Whether a rollout may start at `now`. Without windows it always may.
    pub fn window_at(&self, now: jiff::Timestamp) -> Result<WindowState, Invalid> {
        self.maintenance.as_ref().map_or(Ok(WindowState::Open), |it| it.window_at(now))
    }

    pub fn deletion_policy(&self) -> DeletionPolicy {
        self.deletion_policy.unwrap_or_default()
    }

    /// An adopted selector, narrowed to Pods of the workload's kind. A chart's often matches those
    /// of its Jobs too. Kubernetes sets this label as it makes a Pod, so no member ever lacks it.
    pub fn member_selector(&self) -> Option<LabelSelector> {
        let mut selector = self.selector()?.clone();
        let key = match self.layout() {
            Layout::Ordered => crate::keys::POD_NAME_LABEL,
            Layout::Deployment => "pod-template-hash",
        };
        let exists =
            LabelSelectorRequirement { key: key.into(), operator: "Exists".into(), values: None };
        selector.match_expressions.get_or_insert_default().push(exists);
        Some(selector)
    }

    /// `None` also for `{}`, which would otherwise select every Pod in the namespace.
    pub fn selector(&self) -> Option<&LabelSelector> {
        self.selector.as_ref().filter(|selector| {
            selector.match_labels.iter().flatten().next().is_some()
                || selector.match_expressions.iter().flatten().next().is_some()
        })
    }
}
