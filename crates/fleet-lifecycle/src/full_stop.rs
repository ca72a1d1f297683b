//! `FullStop`: no new Pod starts before every old one is gone.
//!
//! The StatefulSet is scaled to 0, which keeps the disks. Growth then brings it back.

use fleetwright_fleet_state::{Member, Next, Step, Wait};

use crate::{rollout::Rollout, scale, voluntary};

pub(crate) fn next(rollout: &Rollout) -> Next {
    let fleet = rollout.fleet;
    if !fleet.members.iter().any(|member| fleet.is_outdated(member)) {
        return scale::shrink(rollout);
    }
    match rollout.window() {
        Ok(()) => stop(rollout).into(),
        Err(window) => scale::shrink(rollout).or_else(|| Next::Wait(window)),
    }
}

fn stop(rollout: &Rollout) -> Result<Step, Wait> {
    let serving = rollout.fleet.members.iter().filter(|member| member.is_ready());
    serving.clone().try_for_each(voluntary::keeps_its_disk)?;
    voluntary::pass_gate(serving, rollout)?;
    rollout.recorded(Step::Scale(0))
}

/// An old Pod that a new member would run beside.
pub(crate) fn old_pod<'a>(rollout: &Rollout<'a>) -> Option<&'a Member> {
    let fleet = rollout.fleet;
    let stopping = fleet.policy.full_stop && (fleet.members.is_empty() || fleet.may_roll());
    let mut all = fleet.members.iter().chain(&fleet.leaving);
    all.find(|member| stopping && fleet.is_outdated(member))
}
