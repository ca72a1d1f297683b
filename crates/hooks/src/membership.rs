//! Sees a member off the service's list, or onto it: `leave`, `join` and `promote`.

use fleetwright_api_types::{Hook, HookReason, Role};
use fleetwright_fleet_state::{
    Cause, Claim, Clock, Freeze, HookRun, Member, Membership, PodState, Snapshot, Step, Wait,
};
use jiff::SignedDuration;

use crate::attempt::Attempt;

/// A member that can start on an empty disk by itself shows a role sooner than this.
const REJOINS_WITHIN: SignedDuration = SignedDuration::from_secs(20);

/// The next write for the attempt on record.
pub(crate) fn advance(run: &HookRun, fleet: &Snapshot, clock: &Clock) -> Result<Step, Wait> {
    let attempt = Attempt::of(run, fleet, clock)?;
    let then = |hook| HookRun { hook, since: clock.stamp(), failures: 0, ..run.clone() };
    if is_to_be_scaled_in(run, attempt, fleet) {
        let leave = HookRun::new(Hook::Leave, run.ordinal, HookReason::ScaleIn, clock.stamp());
        return Ok(Step::BeginHook(leave));
    }
    if run.hook == Hook::Promote {
        return promote(run, attempt, fleet, clock);
    }
    if run.hook == Hook::Join && may_run_on_old_disk(run, fleet) {
        return Err(Wait::Replacing(run.ordinal));
    }
    if fleet.policy.hooks.has(run.hook) && !matches!(attempt, Attempt::Succeeded(_)) {
        let step = attempt.go_on(run, clock)?;
        fleet.has_leader()?;
        let stays = is_taken_back(run, attempt, fleet) || must_stay(run, fleet)?;
        return Ok(if stays { Step::CallOffHook } else { step });
    }
    if (run.hook, run.reason) == (Hook::Leave, HookReason::Replace) {
        // Its disks go next, and it may have been elected while the hook ran.
        fleet.has_leader()?;
        if fleet.member(run.ordinal).is_some_and(|member| fleet.leads(member)) {
            return Ok(Step::CallOffHook);
        }
    }
    let next = match (run.hook, run.reason) {
        (Hook::Leave, HookReason::ScaleIn) => None,
        (Hook::Leave, _) => Some(then(Hook::Join)),
        _ => Some(then(Hook::Promote)),
    };
    let left = fleet.policy.hooks.has(Hook::Leave).then_some(Membership::Left);
    let claims = fleet.member(run.ordinal).map_or(&fleet.next_claims, |member| &member.claims);
    let note = note(claims, left).filter(|_| next.is_none());
    Ok(note.unwrap_or_else(|| Step::FinishHook(run.clone(), next)))
}

/// A member that is on its way onto the list, and is no longer asked for, leaves it again. A `join`
/// that has failed may have had its effect, so it too is undone by `leave`.
fn is_to_be_scaled_in(run: &HookRun, attempt: Attempt, fleet: &Snapshot) -> bool {
    let is_unwanted = (1..=run.ordinal).contains(&fleet.policy.replicas);
    let is_next_to_go = is_unwanted && run.ordinal + 1 == fleet.replicas();
    // In a fleet that is scaling to one, a replacement deletes no claim.
    let is_held = fleet.policy.replicas == 1 && may_run_on_old_disk(run, fleet);
    match (run.hook, run.reason) {
        // The write that makes its Job may be on its way, and must not arrive after `leave`.
        (Hook::Join, HookReason::ScaleOut) => is_unwanted && attempt != Attempt::Due,
        (Hook::Join, _) => is_next_to_go && is_held,
        (Hook::Promote, HookReason::ScaleOut) => is_unwanted,
        (Hook::Promote, _) => is_next_to_go && (is_held || old_claims(run, fleet).next().is_none()),
        _ => false,
    }
}

/// A `leave` that the service refuses would be tried for ever. Its member is asked for again, and
/// `status` shows that it has not left.
fn is_taken_back(run: &HookRun, attempt: Attempt, fleet: &Snapshot) -> bool {
    matches!(
        (run.hook, run.reason, attempt),
        (Hook::Leave, HookReason::ScaleIn, Attempt::Failed(_))
    ) && run.ordinal < fleet.policy.replicas
        && fleet.policy.hooks.has(Hook::Status)
        && fleet.member(run.ordinal).is_some_and(|member| fleet.counts(member).is_ok())
}

/// Judges each attempt at `leave` as the first was. A member that leads or counts has not left, so
/// the change can begin again once it has handed over, and the others can do without it.
fn must_stay(run: &HookRun, fleet: &Snapshot) -> Result<bool, Wait> {
    let hooks = &fleet.policy.hooks;
    let Some(member) = fleet.member(run.ordinal).filter(|_| run.hook == Hook::Leave) else {
        return Ok(false);
    };
    if fleet.leads(member) && (run.reason == HookReason::Replace || hooks.has(Hook::Switchover)) {
        return Ok(true);
    }
    let may_vote = match hooks.has(Hook::Status) {
        true => fleet.role_of(member) != Some(Role::Joining),
        false => member.has_joined(),
    };
    let is_forced =
        fleet.memory.replacement(run.ordinal).is_some_and(|it| it.cause == Cause::Forced);
    match fleet.peers_of(member).try_for_each(|peer| fleet.counts(peer)) {
        Err(wait) if member.is_ready() && may_vote && !is_forced => {
            fleet.counts(member).map(|()| true).map_err(|_| wait)
        }
        _ => Ok(false),
    }
}

fn old_claims<'a>(run: &HookRun, fleet: &'a Snapshot) -> impl Iterator<Item = &'a Claim> + use<'a> {
    let claims = fleet.member(run.ordinal).into_iter().flat_map(|member| &member.claims);
    let replacement = fleet.memory.replacement(run.ordinal);
    claims.filter(move |claim| claim.terminating || replacement.is_some_and(|it| it.judged(claim)))
}

/// On an old disk that is empty, it would take the new member's place on the list.
fn may_run_on_old_disk(run: &HookRun, fleet: &Snapshot) -> bool {
    let pod = fleet.member(run.ordinal).and_then(Member::live_pod);
    let is_mounted = pod.is_some_and(|pod| pod.node.is_some());
    old_claims(run, fleet).any(|claim| is_mounted || !claim.terminating)
}

/// Lasts from the end of `join` until the member has a vote, on its new disks.
fn promote(run: &HookRun, attempt: Attempt, fleet: &Snapshot, clock: &Clock) -> Result<Step, Wait> {
    let hooks = &fleet.policy.hooks;
    let leads = fleet.member(run.ordinal).is_some_and(|member| fleet.leads(member));
    if leads && old_claims(run, fleet).next().is_some() {
        // It has its vote, and these disks too are to go. That takes a switchover.
        return Ok(Step::CallOffHook);
    }
    let has_started = |it: &&Member| match hooks.has(Hook::Status) {
        true => it.live_pod().is_some() && (it.report.is_some() || it.is_ready()),
        false => it.is_ready(),
    };
    let member = fleet.member(run.ordinal).filter(|it| it.claims.len() == fleet.policy.disks);
    let member = member.filter(has_started).filter(|_| old_claims(run, fleet).next().is_none());
    let member = member.ok_or_else(|| Wait::Down(vec![run.ordinal]))?;
    fleet.caught_up(member)?;
    let has_vote = fleet.role_of(member) != Some(Role::Joining);
    let has_run = run.was_joining || matches!(attempt, Attempt::Succeeded(_));
    match hooks.has(Hook::Promote) {
        true if !(has_vote && has_run) => attempt.go_on(run, clock),
        false if !has_vote => Err(Wait::Joining(run.ordinal)),
        _ => Ok(note(&member.claims, Some(Membership::Joined))
            .unwrap_or_else(|| Step::FinishHook(run.clone(), None))),
    }
}

fn note(claims: &[Claim], membership: Option<Membership>) -> Option<Step> {
    let differs = |it: &&Claim| it.membership != membership && !it.foreign && !it.terminating;
    Some(Step::NoteMembership(claims.iter().find(differs)?.object.clone(), membership))
}

/// With no hook on record: keeps what is known of the list true.
pub(crate) fn upkeep(fleet: &Snapshot, clock: &Clock) -> Option<Step> {
    let Some(joined) = fleet.memory.joined else { return first_record(fleet) };
    if !fleet.policy.hooks.keep_members() && joined != fleet.replicas() {
        return Some(Step::RecordJoined(fleet.replicas()));
    }
    if !fleet.policy.hooks.need_membership() {
        return None;
    }
    let listed = fleet.members.iter().filter(|it| it.ordinal < joined && !it.has_joined());
    let serves =
        |it: &&Member| fleet.counts(it).is_ok() && fleet.memory.replacement(it.ordinal).is_none();
    // The leader's goes first, or it would for a moment be the one member on a new disk.
    let first = listed.clone().filter(serves).min_by_key(|member| !fleet.leads(member));
    first.and_then(|member| note(&member.claims, Some(Membership::Joined))).or_else(|| {
        let stranger = listed.clone().find(|member| must_rejoin(member, fleet, clock))?;
        let run = HookRun::new(Hook::Leave, stranger.ordinal, HookReason::Replace, clock.stamp());
        Some(Step::BeginHook(run))
    })
}

/// Records the service's list for the first time. Until then a replacement would run no hook, so
/// this goes before healing.
pub fn first_record(fleet: &Snapshot) -> Option<Step> {
    let may_act = !fleet.policy.paused && fleet.policy.freeze < Freeze::Disks;
    let is_due = fleet.memory.joined.is_none() && fleet.policy.hooks.need_membership();
    (may_act && is_due && has_started(fleet)).then(|| Step::RecordJoined(fleet.replicas()))
}

/// A member that never starts must not keep the list from ever being changed.
fn has_started(fleet: &Snapshot) -> bool {
    let has_served =
        |it: &Member| it.is_ready() || fleet.memory.of(it.ordinal).last_ready_on.is_some();
    let is_to_change = fleet.policy.hooks.keep_members()
        && (fleet.replicas() != fleet.policy.replicas || !fleet.memory.replacements.is_empty());
    let serves = fleet.members.iter().any(Member::is_ready) && fleet.has_leader().is_ok();
    serves && (is_to_change || fleet.members.iter().all(has_served))
}

/// Its claims were deleted by someone else, and the service does not take it back on empty ones.
fn must_rejoin(member: &Member, fleet: &Snapshot, clock: &Clock) -> bool {
    let served_on = fleet.memory.of(member.ordinal).last_ready_on.as_ref();
    let replacement = fleet.memory.replacement(member.ordinal);
    let is_new = |claim: &Claim| {
        claim.has_volume()
            && claim.membership.is_none()
            && served_on.is_some_and(|old| !old.contains(&claim.object.uid))
            && replacement.is_none_or(|it| it.committed && !it.judged(claim))
    };
    let fails = member.live_pod().is_some_and(|pod| {
        matches!(pod.phase, PodState::CrashLooping | PodState::NotReady)
            && clock.elapsed(pod.since, REJOINS_WITHIN)
    });
    fleet.policy.hooks.has(Hook::Join)
        && member.ordinal < fleet.policy.replicas.max(fleet.replicas() - 1)
        && fleet.policy.replicated
        && !fleet.policy.observe_only
        && fleet.is_on_new_disk(member)
        && member.claims.len() == fleet.policy.disks
        && member.claims.iter().all(is_new)
        && member.report.is_none()
        && fails
        && fleet.majority_counts(member).is_ok()
}
