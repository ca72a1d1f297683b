//! Carries a replacement from the decision to a Ready member, one write at a time.
//!
//! Record it, mark the claims, remove the Pod, delete the claims, and see the member onto new
//! ones. Until the first claim is deleted it can be called off; after that it only goes forward.
//!
//! Where hooks keep the service's list of members, `leave` is that point of no return. The claims
//! are deleted only once `leave` has run, and `join` waits until they are and the Pod is stopping.

use fleetwright_api_types::{Hook, HookReason};
use fleetwright_fleet_state::{
    Cause, Claim, Clock, HookRun, Member, Obstacle, Permit, Pod, Replacement, Snapshot, Step, Stop,
    Wait, may_stop,
};
use jiff::SignedDuration;

use crate::{Remedy, evidence, grounds};

/// A decision that has deleted nothing after this long is made anew.
const STALE_AFTER: SignedDuration = SignedDuration::from_mins(5);

/// A kubelet reports a Pod's start and its first unreadiness together, to within this.
const FIRST_REPORT: SignedDuration = SignedDuration::from_secs(1);

/// Claims are read before Pods, so a Pod that has just started can seem to be ahead of its claims.
const CLAIMS_READ_EARLIER: SignedDuration = SignedDuration::from_secs(10);

/// Records the decision, unless something says to wait.
pub(crate) fn begin(
    member: &Member,
    fleet: &Snapshot,
    cause: Cause,
    clock: &Clock,
) -> Result<Step, Wait> {
    if fleet.at_replacement_limit && fleet.memory.replacement(member.ordinal).is_none() {
        return Err(Wait::Unhealed(member.ordinal, Obstacle::TooManyReplacements));
    }
    clear_to_go(member, fleet, cause, clock)?;
    if matches!(cause, Cause::Down | Cause::Requested) {
        fleet.admission.check()?;
    }
    Ok(Step::BeginReplacement(Replacement {
        ordinal: member.ordinal,
        cause,
        started_at: clock.now(),
        pod_uid: member.pod.as_ref().map(|pod| pod.object.uid.clone()),
        disks: member.claims.iter().map(Claim::as_disk).collect(),
        committed: false,
    }))
}

fn clear_to_go(
    member: &Member,
    fleet: &Snapshot,
    cause: Cause,
    clock: &Clock,
) -> Result<Permit, Wait> {
    grounds::can_keep_volumes(member, fleet)?;
    may_stop(Stop::Replace(fleet, member, cause), clock)
}

/// The next write of the member's replacement. `Fine` once only its start on new disks is left.
pub(crate) fn advance(member: &Member, fleet: &Snapshot, clock: &Clock) -> Remedy {
    let replacement = fleet.memory.replacement(member.ordinal);
    let is_judged = |claim: &Claim| replacement.is_some_and(|it| it.judged(claim));
    if let Some(stale) = member.claims.iter().find(|it| it.intent.is_some() && !is_judged(it)) {
        return Remedy::Act(Step::UnmarkClaim(stale.object.clone()));
    }
    let Some(replacement) = replacement else { return Remedy::Fine };
    let old = member.claims.iter().filter(|claim| is_judged(claim)).collect();
    let it = InProgress { replacement, member, fleet, clock, old };
    let next = match replacement.committed {
        true if it.old.is_empty() => return it.see_onto_new_disks(),
        true => it.finish_deleting(),
        false if it.has_deleted() => Ok(Step::CommitReplacement(replacement.clone())),
        false if !it.still_stands() => Ok(it.call_off()),
        false => it.start_deleting(),
    };
    next.map_or_else(|wait| it.wait(wait), Remedy::Act)
}

struct InProgress<'a> {
    replacement: &'a Replacement,
    member: &'a Member,
    fleet: &'a Snapshot,
    clock: &'a Clock,
    /// The judged claims that still exist.
    old: Vec<&'a Claim>,
}

impl InProgress<'_> {
    fn has_deleted(&self) -> bool {
        let gone = self.old.len() < self.replacement.disks.len();
        self.is_marked() && (gone || self.old.iter().any(|claim| claim.terminating))
    }

    fn still_stands(&self) -> bool {
        let Self { replacement, member, fleet, .. } = *self;
        if fleet.policy.paused
            || self.old.len() < replacement.disks.len()
            || self.clock.elapsed(replacement.started_at, STALE_AFTER)
        {
            return false;
        }
        let cause_holds = match replacement.cause {
            Cause::Down => self.delay_still_counts(),
            Cause::Lost => member.has_lost_every_disk(),
            cause => return grounds::check_request(member, fleet, cause == Cause::Forced).is_ok(),
        };
        cause_holds
            && !fleet.policy.observe_only
            && !self.has_recovered()
            && grounds::still_warranted(member, fleet, replacement.cause).is_ok()
    }

    /// No other member has been down since the decision, and nobody else has removed the Pod: a
    /// replacement does that only once every claim is marked.
    fn delay_still_counts(&self) -> bool {
        grounds::peers_ready_since(self.member, self.fleet) <= self.replacement.started_at
            && (self.judged_pod().is_some() || self.is_marked())
    }

    fn judged_pod(&self) -> Option<&Pod> {
        let judged = self.replacement.pod_uid.as_ref();
        self.member.live_pod().filter(|pod| Some(&pod.object.uid) == judged)
    }

    fn is_marked(&self) -> bool {
        self.old.iter().all(|claim| claim.intent.is_some())
    }

    /// The member is Ready, or has been since the decision.
    fn has_recovered(&self) -> bool {
        let relapsed = |pod: &Pod| {
            pod.since > self.replacement.started_at
                && pod.started.is_some_and(|at| pod.since > Clock::after(at, FIRST_REPORT))
        };
        self.member.is_ready() || self.member.pod.as_ref().is_some_and(relapsed)
    }

    /// The marks go first: that changes the claims' versions, which stops a delete still in flight.
    fn call_off(&self) -> Step {
        match self.old.iter().find(|claim| claim.intent.is_some()) {
            Some(claim) => Step::UnmarkClaim(claim.object.clone()),
            None => Step::EndReplacement(self.replacement.clone()),
        }
    }

    fn start_deleting(&self) -> Result<Step, Wait> {
        match self.new_disks_can_help() {
            Err(wait @ Wait::Asking(_)) => return Err(wait),
            Err(_) => return Ok(self.call_off()),
            Ok(()) => {}
        }
        let permit = clear_to_go(self.member, self.fleet, self.replacement.cause, self.clock)?;
        match (self.mark(), self.judged_pod()) {
            (Some(mark), _) => Ok(mark),
            _ if self.needs_hooks() => Ok(Step::CommitReplacement(self.replacement.clone())),
            (None, Some(pod)) => Ok(self.remove(pod, permit)),
            (None, None) => self.delete()?.ok_or(Wait::Replacing(self.member.ordinal)),
        }
    }

    /// Only the Pod that was judged can show that. Its successor is just starting.
    fn new_disks_can_help(&self) -> Result<(), Wait> {
        let cause = self.replacement.cause;
        let Some(pod) = self.judged_pod().filter(|_| cause.is_automatic()) else { return Ok(()) };
        evidence::check(self.member, pod, self.fleet, self.clock)?;
        evidence::has_somewhere_to_go(self.member, cause)
    }

    /// A forced replacement cannot wait for a service that has lost its leader.
    fn needs_hooks(&self) -> bool {
        let Self { replacement, member, fleet, .. } = *self;
        let can_run = fleet.has_leader().is_ok()
            && !fleet.leads(member)
            && fleet.peers_of(member).any(Member::is_ready);
        fleet.joined().is_some() && (replacement.cause != Cause::Forced || can_run)
    }

    /// Has the member leave, and so join again. Nothing, once it has left.
    fn rejoin(&self) -> Result<Option<Step>, Wait> {
        let Self { replacement, member, fleet, clock, .. } = *self;
        let claim_uid = replacement.disks.first().map(|disk| disk.uid.clone());
        match &fleet.memory.hook {
            _ if !self.needs_hooks() => return Ok(None),
            Some(run) if run.claim_uid == claim_uid && run.hook != Hook::Leave => return Ok(None),
            Some(run) if run.claim_uid == claim_uid || fleet.hook_is_running(clock) => {
                fleet.hooks_are_idle()?;
            }
            Some(run) if run.ordinal != member.ordinal => {
                // If the member leads, the hook on record is the switchover that this asks for.
                clear_to_go(member, fleet, replacement.cause, clock)?;
                fleet.hooks_are_idle()?;
            }
            _ => {}
        }
        clear_to_go(member, fleet, replacement.cause, clock)?;
        let leave = HookRun::new(Hook::Leave, member.ordinal, HookReason::Replace, clock.stamp());
        Ok(Some(Step::BeginHook(HookRun { claim_uid, ..leave })))
    }

    fn finish_deleting(&self) -> Result<Step, Wait> {
        if let Some(step) = self.rejoin()? {
            return Ok(step);
        }
        let (permit, ordinal) = (self.may_finish()?, self.member.ordinal);
        // A claim stays for as long as a Pod that uses it is on a node.
        let holder = self.member.live_pod().filter(|pod| pod.node.is_some());
        let step = self.mark().map_or_else(|| self.delete(), |mark| Ok(Some(mark)))?;
        step.or_else(|| holder.map(|pod| self.remove(pod, permit))).ok_or_else(|| {
            match self.old.first() {
                Some(claim) if self.is_overdue() => {
                    Wait::Unhealed(ordinal, Obstacle::ClaimFinalizer(claim.object.name.clone()))
                }
                _ => Wait::Replacing(ordinal),
            }
        })
    }

    fn see_onto_new_disks(&self) -> Remedy {
        let has_claims = self.member.claims.len() == self.fleet.policy.disks;
        match self.member.live_pod() {
            Some(_) if self.member.is_ready() && has_claims => self.finish(),
            Some(_) if self.member.is_ready() => Remedy::Fine,
            Some(pod) if self.lacks_a_claim(pod) || self.passed_its_claim(pod) => {
                match self.may_finish() {
                    Ok(permit) => Remedy::Act(self.remove(pod, permit)),
                    Err(wait) => self.wait(wait),
                }
            }
            _ => Remedy::Fine,
        }
    }

    /// A service can be Ready for a moment on an empty disk, before it finds that it is behind.
    fn finish(&self) -> Remedy {
        let Self { member, fleet, clock, .. } = *self;
        let is_joining = fleet.memory.membership_change(member.ordinal).is_some();
        let joined = if is_joining { fleet.hooks_are_idle() } else { fleet.counts(member) };
        match joined.and_then(|()| fleet.steady(member, clock)) {
            Ok(()) => Remedy::Act(Step::EndReplacement(self.replacement.clone())),
            Err(wait) => Remedy::wait(wait, false),
        }
    }

    /// The StatefulSet controller makes a missing claim only when it next looks at the Pod.
    fn lacks_a_claim(&self, pod: &Pod) -> bool {
        self.member.claims.len() != self.fleet.policy.disks
            && (pod.node.is_none() || self.clock.elapsed(pod.created, CLAIMS_READ_EARLIER))
    }

    /// The Pod was bound to its node for the old claim. Only scheduling gets the new one a volume.
    fn passed_its_claim(&self, pod: &Pod) -> bool {
        self.member.claims.iter().any(|claim| claim.volume.is_none())
            && pod.started.is_some_and(|at| self.clock.elapsed(at, CLAIMS_READ_EARLIER))
    }

    fn may_finish(&self) -> Result<Permit, Wait> {
        may_stop(Stop::FinishReplacement(self.fleet, self.member, self.replacement), self.clock)
    }

    fn mark(&self) -> Option<Step> {
        let retain_volume = self.fleet.policy.retain_volumes;
        let marked = |claim: &Claim| {
            claim.intent.is_some_and(|intent| intent.volume_retained || !retain_volume)
        };
        let claim = self.old.iter().find(|claim| !marked(claim))?;
        Some(Step::MarkClaim { claim: (*claim).clone(), retain_volume })
    }

    /// A sound disk goes first, while the replacement can still be called off for its sake.
    fn delete(&self) -> Result<Option<Step>, Wait> {
        let left = self.old.iter().filter(|claim| !claim.terminating && !claim.foreign);
        let Some(claim) = left.min_by_key(|claim| claim.lost) else { return Ok(None) };
        grounds::can_keep(claim, self.member, self.fleet)?;
        Ok(Some(Step::DeleteClaim(claim.object.clone())))
    }

    fn remove(&self, pod: &Pod, permit: Permit) -> Step {
        let evict = self.member.is_ready() && self.replacement.cause != Cause::Forced;
        Step::RemovePod { pod: permit.on(pod.object.clone()), evict }
    }

    fn is_overdue(&self) -> bool {
        self.clock.elapsed(self.replacement.started_at, self.fleet.policy.replacement_delay)
    }

    fn wait(&self, wait: Wait) -> Remedy {
        // A hook has a timeout of its own, and says so when it fails.
        let blocked = !matches!(wait, Wait::Asking(_) | Wait::Hook(..)) && self.is_overdue();
        Remedy::wait(wait, blocked)
    }
}
