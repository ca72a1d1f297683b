//! Scaling: in by one member at a time, out onto kept disks first and one at a time.

use fleetwright_fleet_state::{Freeze, Member, Next, Ordinal, Step, Stop, Wait, may_stop};

use crate::{membership, rollout::Rollout};

/// Removes the top member, or all if the Fleet asks for none. The disks are kept.
pub(crate) fn shrink(rollout: &Rollout) -> Next {
    let fleet = rollout.fleet;
    let wanted = fleet.policy.replicas.min(fleet.joined().unwrap_or(i32::MAX));
    let Some(top) = fleet.members.last().filter(|top| top.ordinal >= wanted) else {
        return Next::Rest;
    };
    if membership::awaited(fleet).is_some() {
        // Members above it are still on the service's list, and leave first.
        return Next::Rest;
    }
    let replicas = if fleet.policy.replicas == 0 { 0 } else { top.ordinal };
    let permit = may_stop(Stop::ScaleIn(fleet, top), rollout.clock);
    let step = permit.and_then(|permit| match membership::leave(rollout, top)? {
        Some(leave) => Ok(leave),
        None => Ok(Step::ScaleIn(permit.on(replicas))),
    });
    step.into()
}

pub(crate) fn grow(rollout: &Rollout) -> Next {
    let fleet = rollout.fleet;
    let awaited = membership::awaited(fleet);
    if fleet.replicas() >= fleet.policy.replicas && awaited.is_none() {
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
        fleet.approval()?;
        fleet.scheduler(fleet.members.iter())?;
        match awaited {
            Some(count) => Ok(Step::ScaleOut(count)),
            None if membership::is_kept(fleet)? => membership::join(rollout),
            None => Ok(Step::ScaleOut(next_count(rollout)?)),
        }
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
    let moved = rollout.fleet.members.iter().filter(|member| rollout.fleet.has_moved(member));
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
