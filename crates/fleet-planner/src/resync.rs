//! Has the StatefulSet controller try again, where it has backed off.
//!
//! It cannot make a Pod while the Pod's claim is being deleted, and it does not watch claims. Its
//! pause doubles with each failure, up to 1000 s. Any write to the StatefulSet ends the pause.

use fleetwright_fleet_state::{Clock, Freeze, Member, Snapshot};
use jiff::{SignedDuration, Timestamp};

/// Annotation on a StatefulSet: the time of the last such write.
pub const RESYNCED_AT: &str = "fleetwright.dev/resynced-at";
const PATIENCE: SignedDuration = SignedDuration::from_secs(10);

/// The controller makes a claim before its Pod. So a member that had a disk, and now has neither,
/// shows that the controller has not tried since the claim went.
pub fn needs_resync(fleet: &Snapshot, last: Option<Timestamp>, clock: &Clock) -> bool {
    let is_left_out = |member: &&Member| {
        let had_disks = fleet.memory.of(member.ordinal).last_ready_on.is_some()
            || fleet.memory.replacement(member.ordinal).is_some();
        had_disks
            && member.pod.is_none()
            && member.claims.len() < fleet.policy.disks
            && member.claims.iter().all(|claim| !claim.terminating)
    };
    let since =
        fleet.members.iter().filter(is_left_out).map(|it| fleet.down_since(it, clock)).min();
    !fleet.policy.paused
        && fleet.policy.freeze < Freeze::Disks
        && since.is_some_and(|since| clock.elapsed(since.max(last.unwrap_or(since)), PATIENCE))
}
