//! Scaling: in by one member at a time, out onto kept disks first and one at a time.

use fleetwright_fleet_state::{Freeze, Member, Next, Ordinal, Step, Stop, Wait, may_stop};

use crate::rollout::Rollout;

/// Removes the top member, or all if the Fleet asks for none. The disks are kept.
pub(crate) fn shrink(rollout: &Rollout) -> Next {
    let fleet = rollout.fleet;
    let Some(top) = fleet.members.last().filter(|top| top.ordinal >= fleet.policy.replicas) else {
        return Next::Rest;
    };
    let replicas = if fleet.policy.replicas == 0 { 0 } else { top.ordinal };
    let permit = may_stop(Stop::ScaleIn(fleet, top), rollout.clock);
    permit.map(|it| Step::ScaleIn(it.on(replicas))).into()
}

pub(crate) fn grow(rollout: &Rollout) -> Next {
    let fleet = rollout.fleet;
    if fleet.replicas() >= fleet.policy.replicas {
        return Next::Rest;
    }
    let add = || {
        if fleet.policy.freeze >= Freeze::Growth {
            return Err(Wait::Frozen);
        }
        if let Some(old) = old_pod(rollout) {
            return Err(Wait::Stopping(old.ordinal));
        }
        revision_is_proven(rollout)?;
        fleet.scheduler(fleet.members.iter())?;
        Ok(Step::ScaleOut(next_count(rollout)?))
    };
    add().into()
}

/// Under `FullStop`, an old Pod that a new member would run beside.
fn old_pod<'a>(rollout: &Rollout<'a>) -> Option<&'a Member> {
    let fleet = rollout.fleet;
    let stopping = fleet.policy.full_stop && (fleet.members.is_empty() || fleet.may_roll());
    let mut all = fleet.members.iter().chain(&fleet.leaving);
    all.find(|member| stopping && fleet.is_outdated(member))
}

/// Members on kept disks remember an older fleet, and together could outvote the present one. So
/// they return one at a time, unless no member is Ready: a quorum may need them all.
fn next_count(rollout: &Rollout) -> Result<i32, Wait> {
    let fleet = rollout.fleet;
    let (replicas, kept) = (fleet.replicas(), &fleet.kept_disks_ahead);
    let serves = fleet.members.iter().any(Member::is_ready);
    match (kept.first(), fleet.members.last()) {
        (Some(&first), _) if serves && first > replicas => Ok(first),
        (Some(_), Some(top)) if serves && !top.is_ready() => Err(Wait::Down(vec![top.ordinal])),
        (Some(_), Some(top)) if serves => fleet.steady(top, rollout.clock).map(|()| replicas + 1),
        _ => Ok(kept_disks_first(replicas, kept, fleet.policy.replicas)),
    }
}

/// New members get the revision that is rolling out, so they wait until a member is Ready on it.
fn revision_is_proven(rollout: &Rollout) -> Result<(), Wait> {
    let moved = rollout.fleet.members.iter().filter(|member| rollout.has_moved(member));
    let down: Vec<_> = moved.clone().filter(|it| !it.is_ready()).map(|it| it.ordinal).collect();
    let proven = moved.clone().any(Member::is_ready) && rollout.failure().is_none();
    match down.is_empty() || proven || !rollout.old_revision_serves() {
        true => Ok(()),
        false => Err(Wait::Down(down)),
    }
}

/// Members with kept disks are placed first, since each can run only where its disk is.
fn kept_disks_first(replicas: i32, kept: &[Ordinal], desired: i32) -> i32 {
    let in_a_row = (replicas..desired).zip(kept).take_while(|(next, kept)| next == *kept);
    in_a_row.last().map_or(desired, |(top, _)| top + 1)
}

/// The replica count of a new StatefulSet. It covers the Pods that an earlier one left running,
/// so that they are scaled in one at a time.
pub fn first_replicas(desired: i32, kept_disks: &[Ordinal], running: i32) -> i32 {
    if running > 0 { running } else { kept_disks_first(0, kept_disks, desired) }
}
