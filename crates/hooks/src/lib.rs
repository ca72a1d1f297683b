//! Carries a fleet's hooks through, moves its leader, and says when it may be drained.
//!
//! Healing and the lifecycle say that a member is to join, to leave or to hand over. This crate
//! sees to it, and `docs/hooks.md` has the order of each change.
//!
//! Invariants:
//! - No I/O.
//! - One hook is on record at a time. Its Job is made only after the record, and the record
//!   changes only once that Job can no longer act.
//! - What a hook printed is reduced to a role and two numbers in [`Readings`], and goes no further.

mod attempt;
mod drain;
mod labels;
mod membership;
mod readings;
mod switchover;

pub use drain::{Drain, drain};
use fleetwright_api_types::{Hook, Role};
use fleetwright_fleet_state::{Clock, Freeze, Next, Snapshot, Wait};
pub use labels::{relabel, shown_role};
pub use membership::first_record;
pub use readings::{Reading, Readings};

/// The next step of the fleet's hooks. `others` is all that the other planners wait for.
pub fn plan(fleet: &Snapshot, others: &[&Wait], clock: &Clock) -> Next {
    if fleet.policy.paused || fleet.policy.freeze >= Freeze::Disks || fleet.members.is_empty() {
        return Next::Rest;
    }
    let reason = others.iter().find_map(|wait| match wait {
        Wait::Leads(_, reason) => Some(*reason),
        _ => None,
    });
    let reason = reason.or_else(|| switchover::stranded_leader(fleet));
    let undecided = others.iter().any(|wait| wait.probe().is_some());
    match &fleet.memory.hook {
        Some(run) if run.changes_members() => membership::advance(run, fleet, clock).into(),
        Some(run) => switchover::advance(run, reason.is_some(), undecided, fleet, clock).into(),
        None => membership::upkeep(fleet, clock)
            .or_else(|| switchover::begin(reason, fleet, clock))
            .map_or(Next::Rest, Next::Step),
    }
}

/// Waits until there is a leader, and every member has a role with a vote.
pub fn await_roles(fleet: &Snapshot) -> Result<(), Wait> {
    if !fleet.policy.hooks.has(Hook::Status) || fleet.members.is_empty() {
        return Ok(());
    }
    let mut roles = fleet.members.iter().map(|member| (member.ordinal, shown_role(fleet, member)));
    if !roles.clone().any(|(_, role)| role == Some(Role::Leader)) {
        fleet.has_leader()?;
    }
    roles.try_for_each(|(ordinal, role)| match role {
        None => Err(Wait::NoRole(ordinal)),
        Some(Role::Joining) => Err(Wait::Joining(ordinal)),
        Some(Role::Leader | Role::Follower) => Ok(()),
    })
}
