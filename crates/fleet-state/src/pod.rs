//! A member's Pod, and how far it has come.

use jiff::Timestamp;

use crate::Object;

/// What the planners need of a Pod.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pod {
    /// The Pod as read.
    pub object: Object,
    /// The revision of the template that it was made from.
    pub revision: String,
    /// The node that it is bound to.
    pub node: Option<String>,
    /// How far it has come, whether or not it is terminating.
    pub phase: PodState,
    /// A container keeps exiting, though `phase` may not show it: it is another than the
    /// service's, or it is starting again.
    pub keeps_exiting: bool,
    /// When it was created.
    pub created: Timestamp,
    /// When a kubelet first reported on it.
    pub started: Option<Timestamp>,
    /// When its volumes were mounted.
    pub mounted: Option<Timestamp>,
    /// When it last became Ready or stopped being so. Never before `created`.
    pub since: Timestamp,
    /// Set once it is deleted.
    pub termination: Option<Termination>,
}

impl Pod {
    /// Whether any of its containers keeps exiting.
    pub fn crashes(&self) -> bool {
        self.keeps_exiting || self.phase == PodState::CrashLooping
    }

    /// Whether it shows a fault of its own, and is not merely slow or cut off.
    pub fn is_failing(&self) -> bool {
        self.crashes() || matches!(self.phase, PodState::WaitingOnImage | PodState::WaitingOnConfig)
    }
}

/// How far a Pod has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum PodState {
    /// The scheduler has not looked at it.
    #[default]
    Undecided,
    /// A scheduling gate holds it.
    Gated,
    /// No node would take it, whatever its volumes.
    Unschedulable,
    /// No node has a volume to give to a new claim of its.
    NoFreeVolume,
    /// A claim that is no disk of the fleet keeps it from being scheduled.
    PinnedByOtherClaim,
    /// A node would take it, but for one of its disks.
    PinnedByVolume,
    /// It is on a node and no container has started. Only its Events tell why.
    Creating,
    /// One of its disks is still attached to another node.
    Detaching,
    /// One of its disks cannot be attached or mounted.
    MountFailed,
    /// Its image is being pulled.
    Pulling,
    /// Its image cannot be had.
    WaitingOnImage,
    /// It waits for a ConfigMap or Secret.
    WaitingOnConfig,
    /// Its init containers run, or the service is within its startup probe.
    Starting,
    /// A container other than the service's, or a readiness gate, keeps it from being Ready.
    HeldByOthers,
    /// The service keeps exiting.
    CrashLooping,
    /// The service has started, and is not Ready.
    NotReady,
    /// Its node does not report.
    Unreachable,
    /// It is not Ready, and in none of the other states.
    Unknown,
    /// It is Ready.
    Ready,
}

impl PodState {
    /// Whether the scheduler has bound the Pod or given up on it for now.
    pub(crate) fn is_decided(self) -> bool {
        !matches!(self, Self::Undecided | Self::Gated)
    }
}

/// The deletion of a Pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Termination {
    /// When its grace period ends.
    pub deadline: Timestamp,
    /// It has no grace period, and a finalizer keeps it.
    pub held: bool,
}
