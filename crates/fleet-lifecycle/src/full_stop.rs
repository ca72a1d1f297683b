//! `FullStop`: no new Pod starts before every old one is gone.
//!
//! The StatefulSet is scaled to 0, which keeps the disks. Growth then brings it back.

use fleetwright_fleet_state::{Next, Step, Stop, Wait, may_stop};

use crate::{rollout::Rollout, scale};

pub(crate) fn next(rollout: &Rollout) -> Next {
    let fleet = rollout.fleet;
    if !fleet.members.iter().any(|member| fleet.is_outdated(member)) {
        return scale::shrink(rollout);
    }
    match may_stop(Stop::FullStop(fleet, &rollout.gate_timer), rollout.clock) {
        Ok(permit) => Next::Step(rollout.recorded(Step::ScaleIn(permit.on(0)))),
        Err(window @ Wait::Window(_)) => scale::shrink(rollout).or_else(|| Next::Wait(window)),
        Err(wait) => Next::Wait(wait),
    }
}
