//! Scaling where hooks keep the service's own list of members: the list changes first, and the
//! StatefulSet follows it.

use fleetwright_api_types::{Hook, HookReason};
use fleetwright_fleet_state::{HookRun, Member, Membership, Obstacle, Snapshot, Step, Wait};

use crate::rollout::Rollout;

/// Whether hooks keep the list. Before the service has first run, there is no list to change.
pub(crate) fn is_kept(fleet: &Snapshot) -> Result<bool, Wait> {
    let runs = fleet.members.iter().any(Member::is_ready);
    match fleet.joined() {
        None if fleet.policy.hooks.keep_members() && runs => Err(Wait::NoLeader),
        joined => Ok(joined.is_some()),
    }
}

/// The next replica count, while a member on the list has no Pod: one that has just joined, or all
/// after a stop. A service that is down needs them all for a quorum, however few are asked for now.
pub(crate) fn awaited(fleet: &Snapshot) -> Option<i32> {
    let joined = fleet.joined().filter(|it| *it > fleet.replicas() && fleet.policy.replicas > 0)?;
    let is_leaving = |run: &HookRun| run.hook == Hook::Leave && run.ordinal == fleet.replicas();
    if fleet.memory.hook.as_ref().is_some_and(is_leaving) {
        return None;
    }
    Some(if fleet.members.iter().any(Member::is_ready) { fleet.replicas() + 1 } else { joined })
}

/// Takes the top member off the list, unless it is on none.
pub(crate) fn leave(rollout: &Rollout, top: &Member) -> Result<Option<Step>, Wait> {
    let fleet = rollout.fleet;
    if fleet.policy.replicas == 0 || !is_kept(fleet)? {
        return Ok(None);
    }
    if fleet.joined() <= Some(top.ordinal) {
        // A claim can be made after its member has left, if a scale-out was taken back.
        let unnoted = top.claims.iter().find(|it| it.membership.is_none() && !it.foreign);
        let unnoted = unnoted.filter(|_| fleet.policy.hooks.has(Hook::Leave));
        return Ok(
            unnoted.map(|it| Step::NoteMembership(it.object.clone(), Some(Membership::Left)))
        );
    }
    fleet.hooks_are_idle()?;
    fleet.has_leader()?;
    let run = HookRun::new(Hook::Leave, top.ordinal, HookReason::ScaleIn, rollout.clock.stamp());
    Ok(Some(Step::BeginHook(run)))
}

/// Puts one more member on the list, once every other counts and its name has no disk that left.
pub(crate) fn join(rollout: &Rollout) -> Result<Step, Wait> {
    let (fleet, ordinal) = (rollout.fleet, rollout.fleet.replicas());
    fleet.hooks_are_idle()?;
    if let Some(top) = fleet.leaving.first().or(fleet.member(fleet.joined().unwrap_or(ordinal))) {
        return Err(Wait::Stopping(top.ordinal));
    }
    for member in &fleet.members {
        fleet.counts(member)?;
        fleet.steady(member, rollout.clock)?;
    }
    let left = fleet.next_claims.iter();
    let left = left.filter(|it| it.membership == Some(Membership::Left) || it.terminating);
    let Some(claim) = left.min_by_key(|claim| claim.terminating) else {
        let run = HookRun::new(Hook::Join, ordinal, HookReason::ScaleOut, rollout.clock.stamp());
        return Ok(Step::BeginHook(run));
    };
    match claim.unkept_volume().filter(|_| fleet.policy.retain_volumes) {
        _ if claim.terminating => Err(Wait::Stopping(ordinal)),
        _ if !fleet.policy.replicated => Err(Wait::HasLeft(ordinal, claim.object.name.clone())),
        Some(volume) => Err(Wait::Unhealed(ordinal, Obstacle::CannotKeepVolume(volume.clone()))),
        None => Ok(Step::DeleteLeftClaim(claim.object.clone())),
    }
}
