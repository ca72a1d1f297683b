//! What keeps a member from being healed, and what a person can do about it.

use crate::Ordinal;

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
    /// It is still starting.
    Starting,
    /// Its disk is still attached to another node.
    Detaching,
    /// A container other than the service's, or a readiness gate, keeps it from being Ready.
    OtherContainer,
    /// A claim that is no disk of the fleet keeps it from being scheduled.
    OtherClaim,
    /// It is down in a way that says nothing of its disk.
    NoEvidence,
    /// No node could take it, even on a new disk.
    NowhereToGo,
    /// This StorageClass does not exist or, without a name, no default one does.
    NoClass(Option<String>),
    /// Where it could go is unknown, for this reason.
    Undiagnosed(String),
    /// The fleet has no readiness probe and no gate.
    NoReadinessCheck,
    /// This volume would not outlive its claim.
    CannotKeepVolume(String),
    /// Its terminating Pod, on this node, accepts connections on this port.
    StillRunning(String, u16),
    /// Neither its terminating Pod, on this node, nor any Ready member can be reached.
    OutOfReach(String),
    /// Its Pod has outlasted its grace period on this node, and `forceDelete` is `Never`.
    NoForceDelete(String),
    /// It has not been Ready on its new disks, and these old volumes are kept.
    NewDiskNoHelp(Vec<String>),
    /// Its new claim finds no volume, and these old volumes are kept.
    NoFreeVolume(Vec<String>),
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
    TooManyReplacements,
    /// The request to replace it was not taken up in time.
    RequestExpired,
    /// It was to be replaced for an outdated claim, and no longer has one.
    NotOutdated,
    /// The StatefulSet would not yet make a new claim as the spec says.
    OldClaimTemplates,
    /// Its Pod has a disk that is being added, which may be why it is down.
    AddedDisk,
}

impl Obstacle {
    pub(crate) fn reason(&self) -> &'static str {
        match self {
            Self::NotReplicated => "NotReplicated",
            Self::Alone => "OnlyMember",
            Self::PeerReplacing(_) => "PeerReplacing",
            Self::PeersDown(_) => "PeersDown",
            Self::Image => "WaitingForImage",
            Self::Configuration => "WaitingForConfiguration",
            Self::Starting | Self::Detaching => "Starting",
            Self::OtherContainer | Self::OtherClaim | Self::NoEvidence | Self::AddedDisk => {
                "NotItsDisk"
            }
            Self::NowhereToGo | Self::NoClass(_) | Self::Undiagnosed(_) => "NowhereToGo",
            Self::NoReadinessCheck => "NoReadinessCheck",
            Self::CannotKeepVolume(_) => "CannotKeepVolume",
            Self::StillRunning(..) | Self::OutOfReach(_) | Self::NoForceDelete(_) => "StillRunning",
            Self::SchedulingGate => "SchedulingGated",
            Self::NoNode | Self::NoFreeVolume(_) => "Unschedulable",
            Self::UnprovenRevision => "UnprovenRevision",
            Self::NewDisk | Self::NewDiskNoHelp(_) => "NeverReadyOnDisk",
            Self::RestartFirst => "RestartFirst",
            Self::Leaving => "ScalingIn",
            Self::Claims => "ClaimMissing",
            Self::NoPod => "PodMissing",
            Self::PodFinalizer | Self::ClaimFinalizer(_) => "HeldByFinalizer",
            Self::TooManyReplacements => "TooManyReplacements",
            Self::RequestExpired | Self::NotOutdated => "RequestExpired",
            Self::OldClaimTemplates => "Progressing",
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
            Self::Starting => format!("it is still starting. If that lasts, see {describe}"),
            Self::Detaching => {
                format!("the volume is still attached to another node. See {describe}")
            }
            Self::OtherContainer => format!(
                "another container than the service's, or a readiness gate, keeps it from being \
                 Ready. See {describe}"
            ),
            Self::OtherClaim => format!(
                "a claim that is no disk of this fleet keeps it from being scheduled. See \
                 {describe}, and the volumes in spec.template"
            ),
            Self::NoEvidence => format!(
                "nothing points to the disk as the cause. See {describe}; if the disk is at fault, \
                 run {replace}"
            ),
            Self::NowhereToGo => {
                "no node could take it, even with a new disk. Bring its node back, add one, or \
                 loosen the placement"
                    .into()
            }
            Self::NoClass(Some(class)) => {
                format!(
                    "no new one could be made without the StorageClass {class}. Create it, or \
                     correct spec.disks"
                )
            }
            Self::NoClass(None) => {
                "no new one could be made without a default StorageClass. Name one".into()
            }
            Self::Undiagnosed(why) => {
                format!("it is not known whether a node could take it. Mend this first: {why}")
            }
            Self::NoReadinessCheck => format!(
                "without a readiness probe or spec.gate, nothing shows that the others hold the \
                 data. Add one, or run \
                 `fleetwright replace {fleet} {member} --accept-data-loss`"
            ),
            Self::CannotKeepVolume(volume) => format!(
                "the volume {volume} could not be kept after its claim. See `kubectl describe pv \
                 {volume}` and the operator's rights on it, or set spec.keepVolumesFor to 0s"
            ),
            Self::StillRunning(node, port) => {
                return format!(
                    "{member} is past its grace period and still accepts connections on port \
                     {port}, so no second one is started. Bring the kubelet of {node} back, or \
                     power that node off."
                );
            }
            Self::OutOfReach(node) => {
                return format!(
                    "{member} is past its grace period and may still be running: the operator \
                     cannot reach it, nor any Ready member. List the members' ports in \
                     spec.ports, and let the operator reach them. {}",
                    fence(node)
                );
            }
            Self::NoForceDelete(node) => {
                return format!(
                    "{member} is past its grace period and may still be running, so no second one \
                     is started (healing.forceDelete is Never). {}",
                    fence(node)
                );
            }
            Self::NewDiskNoHelp(volumes) => {
                return format!(
                    "{member} has not been Ready on its new disk, so the old one may not have been \
                     at fault. See {describe}. To put the old one back, run {}.",
                    commands("recover", volumes)
                );
            }
            Self::NoFreeVolume(volumes) => {
                return format!(
                    "{member} finds no free volume for its new disk, and its old one is kept. Add \
                     a volume, put the old one back with {}, or give up its data and free it with \
                     {}.",
                    commands("recover", volumes),
                    commands("release", volumes)
                );
            }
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
            Self::TooManyReplacements => {
                "too many replacements are unfinished across all fleets. Look for a \
                            common cause, or raise --max-concurrent-replacements"
                    .into()
            }
            Self::RequestExpired => format!("the request has expired. Run {replace} again"),
            Self::NotOutdated => "it matches spec.disks again".into(),
            Self::OldClaimTemplates => {
                "the StatefulSet does not yet make claims as spec.disks says. That waits for a \
                 rollout to end, for other disks to grow, and for any finalizer on it to go"
                    .into()
            }
            Self::AddedDisk => format!(
                "the disk that is being added may be the cause. See {describe}; to let healing go \
                 on, remove that disk from spec.disks"
            ),
        };
        format!("{member} keeps its disk: {why}.")
    }
}

fn fence(node: &str) -> String {
    format!(
        "Once you know that its node is off, run `kubectl taint node {node} \
         node.kubernetes.io/out-of-service=nodeshutdown:NoExecute`."
    )
}

fn commands(verb: &str, volumes: &[String]) -> String {
    let each = volumes.iter().map(|volume| format!("`fleetwright volumes {verb} {volume}`"));
    each.collect::<Vec<_>>().join(" and ")
}

/// "queue-0, queue-1 and queue-2", cut short for a large fleet.
pub(crate) fn names(fleet: &str, ordinals: &[Ordinal]) -> String {
    const SHOWN: usize = 5;
    let mut names: Vec<_> = ordinals.iter().take(SHOWN).map(|n| format!("{fleet}-{n}")).collect();
    if ordinals.len() > SHOWN {
        names.push(format!("{} more", ordinals.len() - SHOWN));
    }
    match names.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => names.concat(),
    }
}
