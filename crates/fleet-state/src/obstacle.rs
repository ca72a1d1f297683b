//! What keeps a member from being healed, and what a person can do about it.

use crate::{Ordinal, wait::names};

/// What keeps a member from being healed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Obstacle {
    /// The Fleet does not say `replicated: true`.
    NotReplicated,
    /// It is the only member.
    Alone,
    /// This other member's replacement is unfinished.
    PeerReplacing(Ordinal),
    /// These other members are not Ready.
    PeersDown(Vec<Ordinal>),
    /// It waits for its image.
    Image,
    /// It waits for its configuration.
    Configuration,
    /// It cannot mount its volumes, and the cause may be its configuration.
    Mounting,
    /// A scheduling gate holds it.
    SchedulingGate,
    /// No node takes it, and its volume is not why.
    NoNode,
    /// No Ready member runs its revision.
    UnprovenRevision,
    /// It has not been Ready on a disk that was made for its Pod.
    NewDisk,
    /// It is first restarted on the newest revision.
    RestartFirst,
    /// It is the next to be scaled in.
    Leaving,
    /// One of its claims is missing or belongs to something else.
    Claims,
    /// It has no Pod.
    NoPod,
    /// A finalizer holds its Pod.
    PodFinalizer,
    /// A finalizer holds this old claim.
    ClaimFinalizer(String),
    /// Too many replacements are unfinished.
    Brake,
    /// The request to replace it was not taken up in time.
    RequestExpired,
}

impl Obstacle {
    pub(crate) fn reason(&self) -> &'static str {
        match self {
            Self::NotReplicated => "NotReplicated",
            Self::Alone => "OnlyMember",
            Self::PeerReplacing(_) => "PeerReplacing",
            Self::PeersDown(_) => "PeersDown",
            Self::Image => "WaitingForImage",
            Self::Configuration | Self::Mounting => "WaitingForConfiguration",
            Self::SchedulingGate => "SchedulingGated",
            Self::NoNode => "Unschedulable",
            Self::UnprovenRevision => "UnprovenRevision",
            Self::NewDisk => "NeverReadyOnDisk",
            Self::RestartFirst => "RestartFirst",
            Self::Leaving => "ScalingIn",
            Self::Claims => "ClaimMissing",
            Self::NoPod => "PodMissing",
            Self::PodFinalizer | Self::ClaimFinalizer(_) => "HeldByFinalizer",
            Self::Brake => "TooManyReplacements",
            Self::RequestExpired => "RequestExpired",
        }
    }

    pub(crate) fn message(&self, fleet: &str, member: &str) -> String {
        let replace = format!("`fleetwright replace {fleet} {member}`");
        let describe = format!("`kubectl describe pod {member}`");
        let give_up = format!(
            "Bring it back, or give up its data with \
             `fleetwright replace {fleet} {member} --accept-data-loss`"
        );
        let why = match self {
            Self::NotReplicated => {
                format!("spec.replicated is not true, so it may be the only copy. {give_up}")
            }
            Self::Alone => format!("it is the only member. {give_up}"),
            Self::PeerReplacing(peer) => format!(
                "{fleet}-{peer} is not yet Ready on its new disk. Wait for that, or find out why"
            ),
            Self::PeersDown(down) => {
                format!("it may hold the last copy. First bring back {}", names(fleet, down))
            }
            Self::Image => format!("it waits for its image. See {describe}"),
            Self::Configuration => format!("it waits for its configuration. See {describe}"),
            Self::Mounting => format!(
                "it cannot mount its volumes, and the cause may be a ConfigMap or Secret. See \
                 {describe}; if the disk is at fault, run {replace}"
            ),
            Self::SchedulingGate => format!("a scheduling gate holds it. See {describe}"),
            Self::NoNode => {
                format!("it is not scheduled, and its volume is not why. See {describe}")
            }
            Self::UnprovenRevision => format!(
                "no Ready member runs its revision. Fix or revert the spec; if the disk is at \
                 fault, run {replace}"
            ),
            Self::NewDisk => format!(
                "it has not yet been Ready on it, so another new one is unlikely to help. If it \
                 stays down, see {describe}"
            ),
            Self::RestartFirst => "it is first restarted on the new revision".into(),
            Self::Leaving => "it is the next member to be scaled in".into(),
            Self::Claims => {
                format!("one of its claims is missing or is not this Fleet's. See {describe}")
            }
            Self::NoPod => format!("it has no Pod. See `kubectl describe statefulset {fleet}`"),
            Self::PodFinalizer => format!(
                "a finalizer holds its deleted Pod. Find whose it is in \
                 `kubectl get pod {member} -o yaml`"
            ),
            Self::ClaimFinalizer(claim) => format!(
                "a finalizer holds the deleted claim. Find whose it is in \
                 `kubectl describe pvc {claim}`"
            ),
            Self::Brake => "too many replacements are unfinished across all fleets. Look for a \
                            common cause, or raise --max-concurrent-replacements"
                .into(),
            Self::RequestExpired => format!("the request has expired. Run {replace} again"),
        };
        format!("{member} keeps its disk: {why}.")
    }
}
