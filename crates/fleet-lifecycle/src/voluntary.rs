//! What must hold before a member is stopped by choice.

use fleetwright_fleet_state::{GateAnswer, Member, Wait};

use crate::rollout::Rollout;

/// `member` may be stopped if it loses nothing by that, and `others` are Ready and have been so
/// for `minReady`.
pub(crate) fn may_stop<'a>(
    member: &Member,
    others: impl Iterator<Item = &'a Member> + Clone,
    rollout: &Rollout,
) -> Result<(), Wait> {
    let fleet = rollout.fleet;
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
        fleet.steady(other, rollout.clock)?;
    }
    Ok(())
}

/// A member that is Ready on a Lost or deleted claim could not mount it again.
pub(crate) fn keeps_its_disk(member: &Member) -> Result<(), Wait> {
    match member.claim_at_risk().filter(|_| member.is_ready()) {
        Some(claim) => Err(Wait::DiskAtRisk(member.ordinal, claim.object.name.clone())),
        None => Ok(()),
    }
}

/// A restart waits at a closed gate for good, or until `proceedAfter` has passed.
pub(crate) fn pass_gate<'a>(
    asked: impl Iterator<Item = &'a Member>,
    rollout: &Rollout,
) -> Result<(), Wait> {
    let Rollout { fleet, clock, .. } = rollout;
    let closed = match fleet.gate(asked) {
        not_closed @ (Ok(()) | Err(Wait::Gate(_, GateAnswer::NotAsked))) => return not_closed,
        closed => closed,
    };
    // Each restart gets the whole wait, even if the note of the last one was never cleared.
    let last_change = fleet.members.iter().filter_map(|it| Some(it.pod.as_ref()?.since)).max();
    let noted = fleet.memory.gate_closed_since.filter(|since| Some(*since) >= last_change);
    let since = noted.unwrap_or_else(|| clock.stamp().max(last_change.unwrap_or_default()));
    rollout.gate_closed_since.set(Some(since));
    match fleet.policy.gate.and_then(|gate| gate.proceed_after) {
        Some(patience) if clock.elapsed(since, patience) => Ok(()),
        _ => closed,
    }
}
