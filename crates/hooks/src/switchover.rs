//! Moves the leader. Only the `status` hook shows that it has moved, whatever the exit code.

use std::cmp::Reverse;

use fleetwright_api_types::{Hook, HookReason, Role};
use fleetwright_fleet_state::{Clock, HookRun, Member, PodState, Snapshot, Step, Wait};
use jiff::SignedDuration;

use crate::attempt::Attempt;

/// A request that could not be met at the time must not strike long after it was forgotten.
const REQUEST_LIFETIME: SignedDuration = SignedDuration::from_mins(1);
/// How long a request that is on record waits for its member to be able to lead again.
const CATCHES_UP_WITHIN: SignedDuration = SignedDuration::from_secs(30);

/// No Service reaches a leader whose node has stopped reporting, though its process may go on.
pub(crate) fn stranded_leader(fleet: &Snapshot) -> Option<HookReason> {
    let pod = fleet.leader()?.pod.as_ref()?;
    (pod.phase == PodState::Unreachable && !fleet.policy.observe_only).then_some(HookReason::Drain)
}

/// Begins a switchover for `reason`, or for a person who has asked for one.
pub(crate) fn begin(reason: Option<HookReason>, fleet: &Snapshot, clock: &Clock) -> Option<Step> {
    let run = |member: &Member, reason| {
        Step::BeginHook(HookRun::new(Hook::Switchover, member.ordinal, reason, clock.stamp()))
    };
    let can_run = fleet.policy.hooks.has(Hook::Switchover);
    for (member, at) in fleet.members.iter().filter_map(|it| Some((it, it.asked_to_lead?))) {
        if !can_run || fleet.leads(member) || clock.elapsed(at, REQUEST_LIFETIME) {
            return clear_request(member);
        } else if can_lead(member, fleet) {
            return Some(run(member, HookReason::Request));
        }
    }
    let reason = reason.filter(|_| can_run)?;
    Some(run(successor(fleet, reason)?, reason))
}

/// One that is staying, so that the leader need not move again. Of those that a rollout has yet to
/// restart, the lowest goes last.
fn successor(fleet: &Snapshot, reason: HookReason) -> Option<&Member> {
    // From a cordoned node, a drain would move the leader straight back.
    let any_will_do = reason != HookReason::Drain && fleet.members.iter().all(|it| it.cordoned);
    let stays = |it: &&Member| !it.cordoned || any_will_do;
    let able = fleet.members.iter().filter(stays).filter(|it| can_lead(it, fleet));
    able.max_by_key(|it| {
        let is_wanted = it.ordinal < fleet.policy.replicas;
        (is_wanted, !fleet.is_outdated(it), Reverse(it.ordinal))
    })
}

fn can_lead(member: &Member, fleet: &Snapshot) -> bool {
    fleet.role_of(member) == Some(Role::Follower)
        && fleet.counts(member).is_ok()
        && member.claim_at_risk().is_none()
        && fleet.memory.replacement(member.ordinal).is_none()
        && fleet.joined().is_none_or(|joined| member.ordinal < joined)
}

/// `is_wanted`: the leader still holds something up. `undecided`: that is not known yet.
pub(crate) fn advance(
    run: &HookRun,
    is_wanted: bool,
    undecided: bool,
    fleet: &Snapshot,
    clock: &Clock,
) -> Result<Step, Wait> {
    let attempt = Attempt::of(run, fleet, clock)?;
    let Some(member) = fleet.member(run.ordinal) else { return Ok(Step::CallOffHook) };
    if let Some(clear) = clear_request(member) {
        return Ok(clear);
    }
    if fleet.leads(member) {
        return Ok(Step::FinishHook(run.clone(), None));
    }
    // A person's request gets one attempt.
    let asked = run.reason == HookReason::Request && attempt == Attempt::Due;
    let next = attempt.go_on(run, clock);
    let is_possible = fleet.policy.hooks.has(Hook::Switchover) && can_lead(member, fleet);
    match next {
        Ok(step) if is_possible && (is_wanted || asked) => Ok(step),
        Ok(_) if is_possible && undecided => Err(Wait::Hook(run.hook, run.ordinal)),
        // Under load, a follower falls behind for a moment now and then.
        Ok(_) if asked && member.is_ready() && !clock.elapsed(run.since, CATCHES_UP_WITHIN) => {
            Err(Wait::Hook(run.hook, run.ordinal))
        }
        Ok(_) => Ok(Step::CallOffHook),
        // Another member than the one that was named may have taken over.
        Err(_) if run.reason != HookReason::Request && has_moved(is_wanted, undecided, fleet) => {
            Ok(Step::CallOffHook)
        }
        Err(wait) => Err(wait),
    }
}

fn has_moved(is_wanted: bool, undecided: bool, fleet: &Snapshot) -> bool {
    !is_wanted && !undecided && fleet.members.iter().all(|member| fleet.counts(member).is_ok())
}

fn clear_request(member: &Member) -> Option<Step> {
    let pod = member.pod.as_ref().filter(|_| member.asked_to_lead.is_some())?;
    Some(Step::ClearSwitchoverRequest(pod.object.clone()))
}
