//! Judges the members of a fleet, and plans their repair.
//!
//! Three rules: force-delete a stranded Pod that has stopped, replace a disk that is `Lost`, and
//! replace the disk of the one member that stays down for it. `docs/healing.md` lists the promises that bound them.
//!
//! Invariants:
//! - No I/O.
//! - A disk goes only in a state that [`evidence`] lists.
//! - Only [`replace`] deletes a claim, and only one that the recorded replacement names.
//! - Every write of a replacement is judged anew, so a kill between any two is routine.

mod diagnose;
mod evidence;
mod grounds;
mod outdated;
mod remedy;
mod replace;
mod request;
mod stranded;

pub use evidence::delay_of;
use fleetwright_fleet_state::{Clock, Freeze, Member, Snapshot, Step};
pub use grounds::check_request;
pub use remedy::{Note, Remedy};

/// The remedy for each member, in the order of `fleet.members` and then `fleet.leaving`.
pub fn judge_all(fleet: &Snapshot, clock: &Clock) -> Vec<Remedy> {
    let members = fleet.members.iter().map(|member| judge(member, fleet, clock));
    let leaving = fleet.leaving.iter().map(|member| stranded::judge(member, fleet, clock));
    members.chain(leaving).collect()
}

/// Calls off a replacement whose member was scaled in before any claim was deleted.
pub fn tidy(fleet: &Snapshot) -> Option<Step> {
    let mut replacements = fleet.memory.replacements.iter();
    let moot = replacements.find(|it| !it.committed && it.ordinal >= fleet.replicas())?;
    Some(Step::EndReplacement(moot.clone()))
}

fn judge(member: &Member, fleet: &Snapshot, clock: &Clock) -> Remedy {
    if fleet.policy.freeze >= Freeze::Disks {
        return stranded::judge(member, fleet, clock);
    }
    let replacing = replace::advance(member, fleet, clock);
    if matches!(replacing, Remedy::Act(_)) {
        return replacing;
    }
    match stranded::judge(member, fleet, clock) {
        force_delete @ Remedy::Act(_) => force_delete,
        stranded if replacing != Remedy::Fine => stranded.or_else(|| replacing),
        stranded => request::judge(member, fleet, clock)
            .or_else(|| stranded)
            .or_else(|| diagnose::judge(member, fleet, clock)),
    }
}
