//! The planners, one decision at a time. Each step also goes before the invariant checker.

mod actions;
mod approval;
mod evidence;
mod healing;
mod leading;
mod maintenance;
mod membership;
mod new_disks;
mod outdated;
mod replacing;
mod requests;
mod resizing;
mod roles;
mod rolling;
mod scaling;
mod stopping;

use fleetwright_fixtures::{Fleet, NOW, describe, judge};
use fleetwright_fleet_planner::{MemberPlan, plan_members};
use fleetwright_fleet_state::{Clock, Next, Snapshot};

/// Also checks that a step keeps the promises, and that planning again after a wait changes nothing.
#[track_caller]
fn check(Fleet(fleet): Fleet, expected: &str) -> MemberPlan {
    let made = plan_members(&fleet, &Clock::at(NOW));
    assert_eq!(describe(&made.next, made.failure.as_ref(), &made.notes), expected);
    match &made.next {
        Next::Step(step) => assert_eq!(judge(&fleet, step), Ok(())),
        _ => {
            let stored = Snapshot { memory: made.memory.clone(), ..fleet };
            assert_eq!(plan_members(&stored, &Clock::at(NOW)), made, "planning again");
        }
    }
    made
}
