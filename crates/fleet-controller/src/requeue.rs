//! When a fleet needs its next turn, if no watch calls for one sooner.

use std::time::Duration;

use fleetwright_fleet_planner::FleetPlan;
use fleetwright_fleet_state::{Obstacle, Prospect, Wait};
use jiff::Timestamp;

/// How often to look at what no watch reports: a member's answers, and the brake.
pub(crate) const POLL: Duration = Duration::from_secs(2);
/// The same, where it takes requests to the API server.
const SLOW_POLL: Duration = Duration::from_secs(10);

pub(crate) fn after(plan: &FleetPlan) -> Option<Duration> {
    let waits = plan.members.iter().flat_map(|plan| plan.waits().chain(&plan.failure));
    let mut members = plan.snapshot.iter().flat_map(|fleet| &fleet.members);
    let diagnosed = members.any(|it| !it.is_ready() && it.prospect != Prospect::NotAsked);
    let until = |at: Timestamp| at.duration_since(Timestamp::now()).try_into().unwrap_or_default();
    let polls = waits.filter_map(poll_for).chain(diagnosed.then_some(SLOW_POLL));
    polls.chain(plan.requeue_at.map(until)).min()
}

fn poll_for(wait: &Wait) -> Option<Duration> {
    match wait {
        Wait::Gate(..)
        | Wait::Unhealed(
            _,
            Obstacle::TooManyReplacements | Obstacle::StillRunning(..) | Obstacle::OutOfReach(_),
        ) => Some(POLL),
        Wait::PodRefused(_) => Some(SLOW_POLL),
        _ => None,
    }
}
