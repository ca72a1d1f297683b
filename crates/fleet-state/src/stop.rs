//! The one answer to "may this member stop?"
//!
//! A planner chooses which member to stop, and [`may_stop`] says whether that is safe now. A step
//! that removes a Pod or lowers the replica count holds a [`Permit`], which nothing else can make.

use std::ops::Deref;

use fleetwright_api_types::{ForceDelete, Hook, HookReason, WindowState};
use jiff::Timestamp;

use crate::{
    AddressAnswer, Cause, Clock, DeploymentSnapshot, GateTimer, Member, Obstacle, Ordinal, Pod,
    Policy, Probe, Replacement, Snapshot, Wait, gate,
    last_copy::{self, Quorum},
};

/// Which members a planner wants to stop, and why.
#[derive(Clone, Copy, Debug)]
pub enum Stop<'a> {
    /// This member, so that it comes back on its own disk: on a new revision, after a request to
    /// restart, to grow its file system, or to get a new disk.
    Restart(&'a Snapshot, &'a Member, &'a GateTimer),
    /// This member, which somebody else may evict, as a drain does.
    Evict(&'a Snapshot, &'a Member, &'a GateTimer),
    /// Every member, so that no new Pod runs beside an old one.
    FullStop(&'a Snapshot, &'a GateTimer),
    /// This top member, or every member if the Fleet asks for none.
    ScaleIn(&'a Snapshot, &'a Member),
    /// This member, for a replacement that has not deleted a claim yet.
    Replace(&'a Snapshot, &'a Member, Cause),
    /// This member, for a replacement that has.
    FinishReplacement(&'a Snapshot, &'a Member, &'a Replacement),
    /// This member, whose node does not report and whose delay ends at this time.
    Reschedule(&'a Snapshot, &'a Member, Timestamp),
    /// This member, whose Pod does not finish terminating.
    ForceDelete(&'a Snapshot, &'a Member),
    /// A Deployment's members, which Kubernetes begins to stop as soon as the template changes.
    RollDeployment(DeploymentSnapshot<'a>),
    /// One of a Deployment's members, or every member if the Fleet asks for none.
    ScaleInDeployment(DeploymentSnapshot<'a>),
}

/// Proof that [`may_stop`] has agreed, with the Pod or the replica count that it is used for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Permit<T = ()>(T);

impl Permit {
    /// Uses the permit for this Pod or replica count.
    pub fn on<T>(self, subject: T) -> Permit<T> {
        Permit(subject)
    }
}

impl<T> Deref for Permit<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// Permits the stop, or names the first thing that it has to wait for.
pub fn may_stop(stop: Stop, clock: &Clock) -> Result<Permit, Wait> {
    let answer = match stop {
        // A pause stops the operator, and not a drain.
        Stop::Evict(fleet, member, timer) => evict(fleet, member, timer, clock),
        _ if stop.policy().paused => Err(Wait::Paused),
        // Scaling to zero keeps every disk, and leaves no member whose service could suffer.
        Stop::ScaleIn(..) | Stop::ScaleInDeployment(_) if stop.policy().replicas == 0 => Ok(()),
        Stop::Restart(fleet, member, timer) => restart(fleet, member, timer, clock),
        Stop::FullStop(fleet, timer) => full_stop(fleet, timer, clock),
        Stop::ScaleIn(fleet, top) => scale_in(fleet, top, clock),
        Stop::Replace(fleet, member, cause) => replace(fleet, member, cause),
        Stop::FinishReplacement(fleet, member, it) => finish_replacement(fleet, member, it),
        Stop::Reschedule(fleet, member, due) => reschedule(fleet, member, due, clock),
        Stop::ForceDelete(fleet, member) => force_delete(fleet, member, clock),
        Stop::RollDeployment(fleet) => roll_deployment(fleet, clock),
        Stop::ScaleInDeployment(fleet) => scale_in_deployment(fleet, clock),
    };
    answer.map(Permit)
}

impl Stop<'_> {
    fn policy(&self) -> &Policy {
        match self {
            Self::Restart(fleet, ..)
            | Self::Evict(fleet, ..)
            | Self::FullStop(fleet, _)
            | Self::ScaleIn(fleet, _)
            | Self::Replace(fleet, ..)
            | Self::FinishReplacement(fleet, ..)
            | Self::Reschedule(fleet, ..)
            | Self::ForceDelete(fleet, _) => &fleet.policy,
            Self::RollDeployment(fleet) | Self::ScaleInDeployment(fleet) => fleet.policy,
        }
    }
}

/// A member that is down serves nobody, so it does not wait for the others.
fn restart(
    fleet: &Snapshot,
    member: &Member,
    timer: &GateTimer,
    clock: &Clock,
) -> Result<(), Wait> {
    fleet.window(clock)?;
    let approval = || if fleet.has_moved(member) { Ok(()) } else { fleet.approval() };
    if member.is_ready() {
        others_are_steady(fleet, member, fleet.peers_of(member), clock)?;
        approval()?;
        timer.check(fleet, fleet.peers_of(member), clock)?;
    } else if let Some(claim) = member.claims.iter().find(|claim| claim.terminating) {
        // Removing its Pod would let the deleted claim go. That is for healing to judge.
        return Err(Wait::DiskAtRisk(member.ordinal, claim.object.name.clone()));
    } else {
        approval()?;
    }
    fleet.admission.check()?;
    if member.is_ready() { has_handed_over(fleet, member, HookReason::Rollout) } else { Ok(()) }
}

/// A drain is not held for what can never happen: the leader has nowhere to go where every node is
/// cordoned.
fn evict(fleet: &Snapshot, member: &Member, timer: &GateTimer, clock: &Clock) -> Result<(), Wait> {
    others_are_steady(fleet, member, fleet.peers_of(member), clock)?;
    timer.check(fleet, fleet.peers_of(member), clock)?;
    match fleet.policy.hooks.sees_drains && fleet.peers_of(member).any(|peer| !peer.cordoned) {
        true => has_handed_over(fleet, member, HookReason::Drain),
        false => fleet.hooks_are_idle(),
    }
}

/// A leader that can hand over does so first, and nothing stops while a hook is at work.
fn has_handed_over(fleet: &Snapshot, member: &Member, reason: HookReason) -> Result<(), Wait> {
    let can_hand_over = fleet.policy.hooks.has(Hook::Switchover) && fleet.members.len() > 1;
    if (can_hand_over || reason == HookReason::Replace) && fleet.leads(member) {
        return Err(Wait::Leads(member.ordinal, reason));
    }
    match fleet.memory.membership_change(member.ordinal) {
        // A member that is stuck in joining can only be helped by what stops it.
        Some(_) => Ok(()),
        None => fleet.hooks_are_idle(),
    }
}

fn full_stop(fleet: &Snapshot, timer: &GateTimer, clock: &Clock) -> Result<(), Wait> {
    fleet.window(clock)?;
    fleet.members.iter().try_for_each(keeps_its_disk)?;
    timer.check(fleet, fleet.members.iter().filter(|member| member.is_ready()), clock)?;
    fleet.admission.check()
}

/// A member that is down does not wait for others that are to go too: a count that was set too
/// high can leave several that will never start.
fn scale_in(fleet: &Snapshot, top: &Member, clock: &Clock) -> Result<(), Wait> {
    if has_left(fleet, top) {
        return Ok(());
    }
    let counts = |peer: &&Member| top.is_ready() || peer.ordinal < fleet.policy.replicas;
    let others = fleet.peers_of(top).filter(counts);
    others_are_steady(fleet, top, others.clone(), clock)?;
    gate::check(fleet, others)?;
    fleet.policy.room.clone()?;
    has_handed_over(fleet, top, HookReason::ScaleIn)
}

/// The service no longer counts on the member.
fn has_left(fleet: &Snapshot, member: &Member) -> bool {
    fleet.joined().is_some_and(|joined| member.ordinal >= joined)
}

/// `member` loses nothing by stopping, and `others` count and have been Ready for `minReady`.
fn others_are_steady<'a>(
    fleet: &Snapshot,
    member: &Member,
    others: impl Iterator<Item = &'a Member> + Clone,
    clock: &Clock,
) -> Result<(), Wait> {
    let down: Vec<_> = others.clone().filter(|it| !it.is_ready()).map(|it| it.ordinal).collect();
    if !down.is_empty() {
        return Err(Wait::Down(down));
    }
    if let Some(leaving) = fleet.leaving.first() {
        return Err(Wait::Stopping(leaving.ordinal));
    }
    keeps_its_disk(member)?;
    for other in others {
        if fleet.memory.replacement(other.ordinal).is_some() {
            return Err(Wait::Replacing(other.ordinal));
        }
        fleet.counts(other)?;
        fleet.steady(other, clock)?;
    }
    Ok(())
}

/// A member that is Ready on a Lost or deleted claim could not mount it again.
fn keeps_its_disk(member: &Member) -> Result<(), Wait> {
    match member.claim_at_risk().filter(|_| member.is_ready()) {
        Some(claim) => Err(Wait::DiskAtRisk(member.ordinal, claim.object.name.clone())),
        None => Ok(()),
    }
}

fn replace(fleet: &Snapshot, member: &Member, cause: Cause) -> Result<(), Wait> {
    if has_left(fleet, member) {
        // A new disk would put it back on the service's list, just before its Pod goes.
        return Err(Wait::Stopping(member.ordinal));
    }
    if cause == Cause::Forced {
        return Ok(());
    }
    fleet.can_spare(member).map_err(|obstacle| Wait::Unhealed(member.ordinal, obstacle))?;
    fleet.scheduler(fleet.peers_of(member))?;
    let quorum = Quorum::for_member(member);
    match quorum {
        Quorum::Everyone => gate::check(fleet, fleet.peers_of(member))?,
        Quorum::Majority if fleet.policy.readiness_probe => {}
        // Then only the gate shows that a Ready member holds the data.
        Quorum::Majority => gate::check(fleet, fleet.peers_of(member).filter(|it| it.is_ready()))?,
    }
    // Until another member leads, the last leader may hold writes that no other has.
    fleet.has_leader()?;
    match quorum {
        Quorum::Everyone => fleet.peers_of(member).try_for_each(|peer| fleet.counts(peer))?,
        Quorum::Majority => fleet.majority_counts(member)?,
    }
    has_handed_over(fleet, member, HookReason::Replace)
}

fn finish_replacement(fleet: &Snapshot, member: &Member, it: &Replacement) -> Result<(), Wait> {
    if it.cause == Cause::Forced {
        return Ok(());
    }
    if it.cause.is_automatic() && fleet.policy.observe_only {
        return Err(Wait::WouldReplace(member.ordinal, it.started_at));
    }
    fleet.scheduler(fleet.peers_of(member))?;
    let quorum = match member.claims.iter().any(|claim| it.judged(claim)) {
        // A member that came back on its old disk is healthy until it is stopped.
        _ if member.is_ready() => Quorum::Everyone,
        true => Quorum::Majority,
        false => return Ok(()),
    };
    last_copy::check(member, fleet, quorum).map_err(|why| Wait::Unhealed(member.ordinal, why))
}

fn reschedule(
    fleet: &Snapshot,
    member: &Member,
    due: Timestamp,
    clock: &Clock,
) -> Result<(), Wait> {
    fleet.can_spare(member).map_err(|obstacle| Wait::Unhealed(member.ordinal, obstacle))?;
    when_due(fleet, member, due, Wait::RescheduleAt, clock)
}

/// A Pod still present `--force-delete-delay` after its grace period is force-deleted, if
/// `healing.forceDelete` allows that.
fn force_delete(fleet: &Snapshot, member: &Member, clock: &Clock) -> Result<(), Wait> {
    let stopping = Err(Wait::Stopping(member.ordinal));
    let Some(pod) = &member.pod else { return stopping };
    let Some(end) = pod.termination.filter(|it| clock.reached(it.deadline)) else {
        return stopping;
    };
    let due = Clock::after(end.deadline, fleet.policy.force_delete_delay);
    match clock.reached(due) {
        true if end.held => return Err(Wait::Unhealed(member.ordinal, Obstacle::PodFinalizer)),
        true => has_stopped(fleet, member, pod)?,
        false if end.held || fleet.policy.force_delete == ForceDelete::Never => return stopping,
        false => {}
    }
    when_due(fleet, member, due, Wait::ForceDeleteAt, clock)
}

/// A force delete frees the Pod's name and stops nothing, so its successor would run beside it.
fn has_stopped(fleet: &Snapshot, member: &Member, pod: &Pod) -> Result<(), Wait> {
    let node = pod.node.clone().unwrap_or_default();
    let obstacle = match (fleet.policy.force_delete, member.address) {
        (ForceDelete::Always, _) | (ForceDelete::IfSilent, AddressAnswer::Silent) => return Ok(()),
        (ForceDelete::Never, _) => Obstacle::NoForceDelete(node),
        (_, AddressAnswer::NotAsked) => return Err(Wait::Asking(Probe::Address)),
        (_, AddressAnswer::Accepts(port)) => Obstacle::StillRunning(node, port),
        (_, AddressAnswer::OutOfReach) => Obstacle::OutOfReach(node),
    };
    Err(Wait::Unhealed(member.ordinal, obstacle))
}

/// Healing deletes a Pod no sooner than `due`, and never in `Observe` mode.
fn when_due(
    fleet: &Snapshot,
    member: &Member,
    due: Timestamp,
    too_soon: fn(Ordinal, Timestamp) -> Wait,
    clock: &Clock,
) -> Result<(), Wait> {
    match clock.reached(due) {
        _ if fleet.policy.observe_only => Err(Wait::WouldForceDelete(member.ordinal, due)),
        true => Ok(()),
        false => Err(too_soon(member.ordinal, due)),
    }
}

/// An unfinished rollout, or a fleet that serves nothing, does not wait for a window.
fn roll_deployment(fleet: DeploymentSnapshot, clock: &Clock) -> Result<(), Wait> {
    let serves = fleet.ready() > 0;
    let needs_fix = fleet.workload.rolling || (!serves && fleet.pods.iter().any(Pod::is_failing));
    match fleet.policy.window {
        WindowState::OpensAt(at) if !needs_fix && !clock.reached(at) => Err(Wait::Window(at)),
        _ if serves => fleet.workload.admission.check(),
        _ => Ok(()),
    }
}

/// A ReplicaSet removes members that are down first, so one of those may always go while the
/// members that are to stay are Ready.
fn scale_in_deployment(fleet: DeploymentSnapshot, clock: &Clock) -> Result<(), Wait> {
    // The last member to go must be gone, unless it is stranded past its grace period.
    let present = |pod: &Pod| pod.termination.is_none_or(|it| !clock.reached(it.deadline));
    let steady = fleet.workload.observed && fleet.count(present) <= fleet.workload.replicas;
    if steady && fleet.ready() >= fleet.policy.replicas {
        fleet.policy.room.clone()
    } else {
        Err(Wait::Workload)
    }
}
