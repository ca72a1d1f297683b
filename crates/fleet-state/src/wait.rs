//! Why the operator is not acting, in the words that people read.

use fleetwright_api_types::{
    Hook, HookReason,
    keys::{FLEET_LABEL, HOOK_LABEL, HOOK_OF_LABEL},
};
use jiff::Timestamp;

use crate::{Admission, GateAnswer, Obstacle, Ordinal, Probe, obstacle::names};

/// A reason to wait.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Wait {
    /// The fleet is paused.
    Paused,
    /// A problem that the planners do not see forbids the next step.
    Frozen,
    /// The workload's controller has not caught up.
    Workload,
    /// A Deployment has this many of that many members updated and Ready.
    Deployment(i32, i32),
    /// The next maintenance window opens at this time.
    Window(Timestamp),
    /// These members run the newest revision, and no other does until a person approves it.
    Approval(Vec<Ordinal>),
    /// No new disk could be made, for this reason, so none is added.
    CannotAddDisks(Ordinal, Obstacle),
    /// The StatefulSet must get the claim templates of the disks that are being added.
    ClaimTemplates,
    /// This member is restarting to get the disks that are being added.
    AddingDisks(Ordinal),
    /// This member is not Ready with the new disks of these names, and its deadline has passed.
    NewDisksStuck(Ordinal, Vec<String>),
    /// These members are not Ready.
    Down(Vec<Ordinal>),
    /// This member has been Ready for `minReady` at this time.
    MinReady(Ordinal, Timestamp),
    /// This member has not answered as the gate requires.
    Gate(Ordinal, GateAnswer),
    /// The members that stay may not be able to carry the load of one that leaves.
    NoRoom(NoRoom),
    /// The plan needs the answer to this question.
    Asking(Probe),
    /// The API server refuses a member's Pod, in these words.
    PodRefused(String),
    /// Members still run on the bucket that the spec named before.
    OldBucket,
    /// The file system of one of this member's disks has yet to grow.
    Resizing(Ordinal),
    /// This member's restart has not made the file system of this claim grow.
    ResizeStuck(Ordinal, String),
    /// This member's Pod, whose node does not report, will be deleted at this time.
    RescheduleAt(Ordinal, Timestamp),
    /// The scheduler has not decided this member's Pod.
    Scheduler(Ordinal),
    /// This member is on its way to the newest revision.
    Restarting(Ordinal),
    /// This member's Pod is terminating.
    Stopping(Ordinal),
    /// This member is Ready on this claim, which it could not mount again.
    DiskAtRisk(Ordinal, String),
    /// This member, or one of a Deployment's, fails on the newest revision: by crash loop if
    /// `true`, or else by the deadline.
    RolloutFailed(Option<Ordinal>, bool),
    /// This member's Pod will be force-deleted at this time.
    ForceDeleteAt(Ordinal, Timestamp),
    /// This member's disks will be replaced at this time.
    ReplaceAt(Ordinal, Timestamp),
    /// In `Observe` mode: this member's Pod would be force-deleted at this time.
    WouldForceDelete(Ordinal, Timestamp),
    /// In `Observe` mode: this member's disks would be replaced at this time.
    WouldReplace(Ordinal, Timestamp),
    /// This member's disks are being replaced, and it is not yet Ready on the new ones.
    Replacing(Ordinal),
    /// This member is not being healed.
    Unhealed(Ordinal, Obstacle),
    /// This hook has yet to do its work for this member.
    Hook(Hook, Ordinal),
    /// An attempt at this hook has failed for this member.
    HookFailed(Hook, Ordinal),
    /// The `status` hook gives this member no role.
    NoRole(Ordinal),
    /// This member has no vote yet.
    Joining(Ordinal),
    /// This member trails the leader by more than `maxLag`.
    Lagging(Ordinal),
    /// No member leads, or several say that they do.
    NoLeader,
    /// This member leads, and another must before it stops for this reason.
    Leads(Ordinal, HookReason),
    /// This member has left the service, and its old claim of this name is in the way of a new one.
    HasLeft(Ordinal, String),
}

/// Why no member may be scaled in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NoRoom {
    /// A member would carry more than `maxLoad`.
    Overload,
    /// A Ready member reports no load.
    LoadUnknown,
    /// The loads may not show the last change of size yet.
    Settling,
}

impl Wait {
    /// One word for it, for conditions and metric labels.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::Paused => "Paused",
            Self::Frozen => "Blocked",
            Self::Workload | Self::Deployment(..) | Self::Asking(_) => "Progressing",
            Self::Window(_) => "WaitingForWindow",
            Self::Approval(_) => "AwaitingApproval",
            Self::ClaimTemplates | Self::AddingDisks(_) => "AddingDisks",
            Self::CannotAddDisks(..) => "InfrastructureBlocked",
            Self::NewDisksStuck(..) => "RolloutFailed",
            Self::Down(_) => "WaitingForMembers",
            Self::MinReady(..) => "WaitingForMinReady",
            Self::Gate(..) => "WaitingForGate",
            Self::NoRoom(_) => "NoRoom",
            Self::PodRefused(_) => "PodRefused",
            Self::Resizing(_) => "Resizing",
            Self::ResizeStuck(..) => "InfrastructureBlocked",
            Self::RescheduleAt(..) => "NodeUnreachable",
            Self::Scheduler(_) => "WaitingForScheduler",
            Self::Restarting(_) => "Restarting",
            Self::Stopping(_) | Self::OldBucket => "Stopping",
            Self::DiskAtRisk(..) => "DiskAtRisk",
            Self::RolloutFailed(..) => "RolloutFailed",
            Self::ForceDeleteAt(..) => "ForceDeleteScheduled",
            Self::ReplaceAt(..) => "ReplacementScheduled",
            Self::WouldForceDelete(..) | Self::WouldReplace(..) => "ObserveOnly",
            Self::Replacing(_) => "Replacing",
            Self::Unhealed(_, obstacle) => obstacle.reason(),
            Self::Hook(..) => "WaitingForHook",
            Self::HookFailed(..) => "HookFailed",
            Self::NoRole(_) | Self::Joining(_) | Self::Leads(..) => "WaitingForRole",
            Self::Lagging(_) => "Lagging",
            Self::NoLeader => "NoLeader",
            Self::HasLeft(..) => "NotReplicated",
        }
    }

    /// When the operator will act, if nothing changes.
    pub fn until(&self) -> Option<Timestamp> {
        match self {
            Self::Window(at)
            | Self::MinReady(_, at)
            | Self::ForceDeleteAt(_, at)
            | Self::RescheduleAt(_, at)
            | Self::ReplaceAt(_, at) => Some(*at),
            _ => None,
        }
    }

    /// The member whose hook or role it is about.
    pub fn hook_member(&self) -> Option<Ordinal> {
        match self {
            Self::Hook(_, member)
            | Self::HookFailed(_, member)
            | Self::NoRole(member)
            | Self::Joining(member)
            | Self::Lagging(member) => Some(*member),
            _ => None,
        }
    }

    /// The question whose answer this wait lacks.
    pub fn probe(&self) -> Option<Probe> {
        match self {
            Self::Asking(probe) => Some(*probe),
            _ => None,
        }
    }

    /// The cause and the next step. It changes only when the wait does, so status stays quiet.
    pub fn message(&self, fleet: &str) -> String {
        let name = |ordinal: &Ordinal| format!("{fleet}-{ordinal}");
        let pause = format!("`fleetwright pause {fleet}` prevents that");
        let observe = "but spec.healing.mode is Observe";
        let log = |hook: Hook| match hook {
            Hook::Status => format!("`kubectl logs deployment/{fleet}-observer --tail=20`"),
            _ => format!("`kubectl logs -l {HOOK_OF_LABEL}={fleet},{HOOK_LABEL}={hook} --prefix`"),
        };
        match self {
            Self::Paused => format!(
                "Nothing rolls, scales or heals while {fleet} is paused. Clear \
                 spec.maintenance.paused or run `fleetwright resume {fleet}` to go on."
            ),
            Self::Frozen => format!("Held until the cause in {fleet}'s status is mended."),
            Self::Workload => "Kubernetes has not yet acted on the workload's last change.".into(),
            Self::Deployment(done, all) => {
                format!("{done} of {all} members are updated and Ready.")
            }
            Self::Window(at) => {
                format!("The rollout starts in the next maintenance window, at {}.", utc(at))
            }
            Self::Approval(moved) => format!(
                "The new revision has reached {}. Run `fleetwright continue {fleet}` to give it to \
                 the other members, or revert the change.",
                names(fleet, moved)
            ),
            Self::CannotAddDisks(member, why) => {
                format!("No disk is added. {}", why.message(fleet, &name(member)))
            }
            Self::ClaimTemplates => {
                "The StatefulSet is being re-created with the new disks. Its Pods keep running."
                    .into()
            }
            Self::AddingDisks(member) => {
                format!("{} is restarting to get its new disks.", name(member))
            }
            Self::NewDisksStuck(member, disks) => format!(
                "{member} was not Ready with its new disks by progressDeadline. See `kubectl \
                 describe pod {member}`. No container mounts them yet, so you can correct or \
                 remove them in spec.disks, and then run `kubectl delete {}pod/{member}`.",
                String::from_iter(disks.iter().map(|disk| format!("pvc/{disk}-{} ", name(member)))),
                member = name(member)
            ),
            Self::Down(down) => format!("Waiting for {} to be Ready.", names(fleet, down)),
            Self::MinReady(member, at) => {
                format!("{} will have been Ready for minReady at {}.", name(member), utc(at))
            }
            Self::Gate(member, answer) => format!(
                "The gate is closed: {} {}. Wait for it to catch up, or correct spec.gate.",
                name(member),
                gate_fault(*answer)
            ),
            Self::NoRoom(NoRoom::Overload) => {
                "No member is removed, because another would then carry more than \
                 spec.capacity.maxLoad. Wait for the load to fall, or raise spec.replicas again."
                    .into()
            }
            Self::NoRoom(NoRoom::LoadUnknown) => {
                "No member is removed, because one of them reports no load. Check \
                 spec.capacity.load, or the load= of the status hook."
                    .into()
            }
            Self::NoRoom(NoRoom::Settling) => {
                "No member is removed until the load has settled on the present ones.".into()
            }
            Self::Asking(_) => "The operator is checking that its next step is safe.".into(),
            Self::PodRefused(why) => format!(
                "Kubernetes refuses the members' Pods, so no running member is stopped. Change the \
                 template, or what refuses it: {why}"
            ),
            Self::OldBucket => {
                "Waiting for every member on the old bucket to stop, before any starts on the new \
                 one."
                    .into()
            }
            Self::Resizing(member) => format!(
                "A disk of {} has grown, and its file system has not. If that lasts, the member is \
                 restarted in its turn.",
                name(member)
            ),
            Self::ResizeStuck(member, claim) => format!(
                "The file system of claim {claim} has not grown, though {} has restarted. See \
                 `kubectl describe pvc {claim}`. Nothing else is held up.",
                name(member)
            ),
            Self::RescheduleAt(member, at) => format!(
                "The node of {} does not report. If its Pod is still there at {} it will be \
                 deleted, and keep its disk; {pause}.",
                name(member),
                utc(at)
            ),
            Self::Scheduler(member) => format!(
                "Waiting for the scheduler to decide {}, so that a new disk cannot take its place.",
                name(member)
            ),
            Self::Restarting(member) => {
                format!("{} is restarting on the new revision.", name(member))
            }
            Self::Stopping(member) => format!("Waiting for {} to stop.", name(member)),
            Self::DiskAtRisk(member, claim) => format!(
                "{member} is Ready, but its claim {claim} is Lost or being deleted, so it is left \
                 running. Restore the volume, or run `fleetwright replace {fleet} {member}`.",
                member = name(member)
            ),
            Self::RolloutFailed(member, crashes) => format!(
                "The rollout has stopped: {} {}. See `kubectl describe pod {}`, then fix or revert \
                 the Fleet's spec.",
                member.as_ref().map_or("a new member".into(), name),
                if *crashes { "is crash-looping" } else { "was not Ready by progressDeadline" },
                member.as_ref().map_or(format!("-l {FLEET_LABEL}={fleet}"), name),
            ),
            Self::ForceDeleteAt(member, at) => format!(
                "{} is terminating. If it is still there at {} it will be force-deleted as \
                 healing.forceDelete allows, and keep its disk; {pause}.",
                name(member),
                utc(at)
            ),
            Self::ReplaceAt(member, at) => format!(
                "{} is down. Its disk will be replaced at {}; {pause}.",
                name(member),
                utc(at)
            ),
            Self::WouldForceDelete(member, at) => format!(
                "{} would be force-deleted at {}, {observe}. Set it to Auto, or delete the Pod.",
                name(member),
                utc(at)
            ),
            Self::WouldReplace(member, at) => format!(
                "The disk of {member} would be replaced at {}, {observe}. Set it to Auto, or run \
                 `fleetwright replace {fleet} {member}`.",
                utc(at),
                member = name(member)
            ),
            Self::Replacing(member) => {
                format!("Waiting for {} to be Ready on a new disk.", name(member))
            }
            Self::Unhealed(member, obstacle) => obstacle.message(fleet, &name(member)),
            Self::Hook(hook, member) => format!(
                "Waiting for the {hook} hook of {}. If that lasts, see {}.",
                name(member),
                log(*hook)
            ),
            Self::HookFailed(hook, member) => format!(
                "The {hook} hook of {} has failed, timed out or had no effect, and is tried again \
                 for as long as it is needed. See {}, and correct spec.hooks.{hook}.",
                name(member),
                log(*hook)
            ),
            Self::NoRole(member) => format!(
                "The status hook gives no role for {}. If that lasts, see {}, and correct \
                 spec.hooks.status.",
                name(member),
                log(Hook::Status)
            ),
            Self::Joining(member) => format!("Waiting for {} to finish joining.", name(member)),
            Self::Lagging(member) => format!(
                "Waiting for {} to come within spec.hooks.maxLag of the leader.",
                name(member)
            ),
            Self::NoLeader => format!(
                "The status hook shows no one leader. If that lasts, see {}.",
                log(Hook::Status)
            ),
            Self::Leads(member, _) => format!(
                "{} leads, so it is left running until another member does. That takes \
                 spec.hooks.switchover and a follower that has caught up.",
                name(member)
            ),
            Self::HasLeft(member, claim) => format!(
                "{} has left the service, and must not start on its old disk. That may hold the \
                 only copy of some data, since spec.replicated is not true. To go on, run \
                 `kubectl delete pvc {claim}`.",
                name(member)
            ),
        }
    }
}

impl Admission {
    /// Waits until it is known that a Pod which is stopped can be made again.
    pub fn check(&self) -> Result<(), Wait> {
        match self {
            Self::NotAsked => Err(Wait::Asking(Probe::Admission)),
            Self::Refused(why) => Err(Wait::PodRefused(why.clone())),
            Self::Admitted | Self::OverQuota(_) => Ok(()),
        }
    }
}

fn gate_fault(answer: GateAnswer) -> String {
    match answer {
        GateAnswer::NotAsked | GateAnswer::Open => "has not been asked".into(),
        GateAnswer::NoAddress => "has no Pod address".into(),
        GateAnswer::Silent => "does not answer".into(),
        GateAnswer::Status(code) => format!("answers with status {code}"),
        GateAnswer::TooLarge => "answers with too large a body".into(),
        GateAnswer::Mismatch => "does not report the value in spec.gate.equals".into(),
    }
}

fn utc(time: &Timestamp) -> String {
    time.strftime("%F %T UTC").to_string()
}
