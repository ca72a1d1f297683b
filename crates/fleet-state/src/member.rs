//! One member: its Pod and its claims.

use fleetwright_api_types::ReplacedDisk;
use jiff::Timestamp;

use crate::Ordinal;

/// An object as it was read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Object {
    /// Its name.
    pub name: String,
    /// Its UID.
    pub uid: String,
    /// Its `resourceVersion`.
    pub version: String,
}

/// One member of a StatefulSet.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Member {
    /// Its place in the fleet.
    pub ordinal: Ordinal,
    /// Its Pod, if that exists.
    pub pod: Option<Pod>,
    /// The claims that exist at its names.
    pub claims: Vec<Claim>,
    /// What it said at the gate.
    pub gate: GateAnswer,
}

impl Member {
    /// Its Pod is Ready and not terminating.
    pub fn is_ready(&self) -> bool {
        self.live_pod().is_some_and(|pod| pod.phase == Phase::Ready)
    }

    /// Its Pod, unless that is terminating.
    pub fn live_pod(&self) -> Option<&Pod> {
        self.pod.as_ref().filter(|pod| pod.termination.is_none())
    }

    /// Its Pod was made from `revision`.
    pub fn runs(&self, revision: &str) -> bool {
        self.pod.as_ref().is_some_and(|pod| pod.revision == revision)
    }

    /// A claim of its that is `Lost`.
    pub fn lost_claim(&self) -> Option<&Claim> {
        self.claims.iter().find(|claim| claim.lost)
    }

    /// A claim that a new Pod could not mount, so that stopping this one gives up the data.
    pub fn claim_at_risk(&self) -> Option<&Claim> {
        self.claims.iter().find(|claim| claim.lost || claim.terminating)
    }

    /// The UIDs of its claims.
    pub fn claim_uids(&self) -> Vec<String> {
        self.claims.iter().map(|claim| claim.object.uid.clone()).collect()
    }
}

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
    pub phase: Phase,
    /// When it was created.
    pub created: Timestamp,
    /// When a kubelet first reported on it.
    pub started: Option<Timestamp>,
    /// When it last became Ready or stopped being so. Never before `created`.
    pub since: Timestamp,
    /// Set once it is deleted.
    pub termination: Option<Termination>,
}

/// How far a Pod has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Phase {
    /// The scheduler has not looked at it.
    #[default]
    Undecided,
    /// A scheduling gate holds it.
    Gated,
    /// No node would take it, whatever its volumes.
    Unschedulable,
    /// A node would take it, but for one of its volumes.
    PinnedByVolume,
    /// Its volumes are mounted and no container has started, as while an image is pulled.
    Pulling,
    /// Its image cannot be had.
    WaitingOnImage,
    /// It waits for a ConfigMap or Secret.
    WaitingOnConfig,
    /// Its volumes are not mounted, and a ConfigMap or Secret is among them.
    Mounting,
    /// A container keeps exiting.
    CrashLooping,
    /// It is on a node and not Ready, for no reason that the Pod shows.
    NotReady,
    /// It is Ready.
    Ready,
}

impl Phase {
    /// Whether the scheduler has bound the Pod or given up on it for now.
    pub fn is_decided(self) -> bool {
        !matches!(self, Self::Undecided | Self::Gated)
    }

    /// Whether the Pod shows a fault of its own, and is not merely slow or cut off.
    pub fn is_failing(self) -> bool {
        matches!(self, Self::CrashLooping | Self::WaitingOnImage | Self::WaitingOnConfig)
    }
}

/// The deletion of a Pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Termination {
    /// When its grace period ends.
    pub deadline: Timestamp,
    /// It has no grace period, so only a finalizer keeps it.
    pub forced: bool,
}

/// What the planners need of a PersistentVolumeClaim.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Claim {
    /// The claim as read.
    pub object: Object,
    /// When it was created.
    pub created: Timestamp,
    /// The PersistentVolume that it is, or was, bound to.
    pub volume: Option<String>,
    /// Its phase is `Lost`.
    pub lost: bool,
    /// It has been deleted, and goes once no Pod uses it.
    pub terminating: bool,
    /// It has a member's name and belongs to something else.
    pub foreign: bool,
    /// The operator's intent to delete it.
    pub intent: Option<Intent>,
    /// A person's request to replace it.
    pub request: Option<Request>,
}

impl Claim {
    /// The claim as a replacement records it.
    pub fn as_disk(&self) -> ReplacedDisk {
        let Object { name, uid, .. } = self.object.clone();
        ReplacedDisk { claim: name, uid, volume: self.volume.clone() }
    }
}

/// The mark that comes before a claim's deletion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Intent {
    /// The claim's volume was set to `Retain` first.
    pub volume_retained: bool,
}

/// What `fleetwright replace` asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Request {
    /// When it was asked.
    pub at: Timestamp,
    /// Replace the disks even if they may hold the last copy.
    pub accept_data_loss: bool,
}

/// A member's answer at the gate. It never holds any of the body.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum GateAnswer {
    /// It has not been asked for this plan.
    #[default]
    NotAsked,
    /// It answered as the gate requires.
    Open,
    /// It has no address of its own to ask.
    NoAddress,
    /// It did not answer in time.
    Silent,
    /// It answered with this status, which is not 200.
    Status(u16),
    /// Its answer was over the size limit.
    TooLarge,
    /// The gate's field was absent or had another value.
    Mismatch,
}
