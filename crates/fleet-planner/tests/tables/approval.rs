//! `rollout.pauseAfter`.

use fleetwright_fixtures::{Fleet, fleet};

use crate::check;

fn pausing(size: usize, after: usize) -> Fleet {
    fleet(size).policy(|it| it.pause_after = Some(after)).rolling(&[])
}

/// The top member of three runs the new revision.
fn tried() -> Fleet {
    pausing(3, 1).updated(2).partition(2)
}

#[test]
fn a_rollout_stops_once_so_many_members_have_moved() {
    check(pausing(3, 1), "evict 2, partition 2");
    check(tried().recreated(2, 0), "wait for [2]");
    check(tried(), "Approval([2])");
    check(tried().policy(|it| it.pause_after = None), "evict 1, partition 1");
    check(pausing(3, 2).updated(2).partition(2), "evict 1, partition 1");
    check(pausing(3, 2).updated(2).updated(1).partition(1), "Approval([1, 2])");
    check(pausing(1, 1).updated(0).partition(0), "Workload");
}

#[test]
fn a_revert_waits_for_nobody() {
    let reverted = pausing(3, 1).updated(2).with(|it| {
        it.workload.update_revision = "v1".into();
        it.memory.rollout.iter_mut().for_each(|record| record.revision = "v1".into());
    });
    check(reverted, "evict 2");
}

#[test]
fn no_further_member_gets_the_revision_by_being_down_or_new() {
    check(tried().down(0, 1), "Approval([2]); replace 0 in 9m");
    check(tried().down(0, 1).down(1, 1).down(2, 1).policy(|it| it.disks = 0), "Approval([2])");
    check(tried().wants(4), "Approval([2])");
}

#[test]
fn healing_goes_on_while_it_waits() {
    check(tried().overdue(0), "replace 0 (Down)");
    check(tried().down(1, 1).lost(1), "replace 1 (Lost)");
}
