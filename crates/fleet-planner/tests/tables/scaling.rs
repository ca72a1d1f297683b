//! Scaling in and out.

use fleetwright_fixtures::{fleet, minutes};
use fleetwright_fleet_lifecycle::first_replicas;
use fleetwright_fleet_state::{Freeze, NoRoom, PodState, Wait};

use crate::check;

#[test]
fn a_fleet_scales_in_one_member_at_a_time_while_the_rest_are_ready() {
    check(fleet(5).wants(2), "scale to 4");
    let memory = check(fleet(5).wants(2).scaled_to(4), "Stopping(4)").memory;
    assert_eq!(memory.members.keys().max(), Some(&3));
    check(fleet(5).wants(2).down(3, 1), "replace 3 in 9m");
    check(fleet(3).wants(2).scaled_to(2).with(|it| it.leaving.clear()), "rest");
}

#[test]
fn members_that_never_started_leave_without_waiting_for_each_other() {
    let too_many = || fleet(5).wants(3).down(3, 1).down(4, 1).policy(|it| it.disks = 0);
    check(too_many(), "scale to 4");
    check(too_many().down(0, 1), "wait for [0]");
    check(fleet(3).wants(2).lost(2).down(2, 0), "scale to 2");
}

#[test]
fn scaling_to_zero_needs_no_member_to_be_ready() {
    check(fleet(3).each(|it, n| it.down(n, 1)).wants(0), "scale to 0");
    check(fleet(0), "rest");
}

#[test]
fn scaling_out_reattaches_kept_disks_first() {
    check(fleet(3).wants(6), "scale to 6");
    check(fleet(0).wants(6).with(|it| it.kept_disks_ahead = vec![0, 1, 4]), "scale to 2");
    let firsts = [(5, &[][..], 0), (5, &[0, 1, 2], 0), (1, &[0], 3)];
    assert_eq!(
        firsts.map(|(desired, kept, running)| first_replicas(desired, kept, running)),
        [5, 3, 3]
    );
}

#[test]
fn kept_disks_return_one_at_a_time_while_the_fleet_serves() {
    let growing = |kept: &[i32]| {
        fleet(2).policy(|it| it.disks = 0).wants(6).with(|it| it.kept_disks_ahead = kept.into())
    };
    check(growing(&[2, 3, 4]), "scale to 3");
    check(growing(&[4, 5]), "scale to 4");
    check(growing(&[2, 3]).recreated(1, 0), "wait for [1]");
    check(growing(&[2, 3]).ready(1, 1).policy(|it| it.min_ready = minutes(3)), "1 is steady in 2m");
    check(growing(&[2, 3]).down(0, 0).down(1, 0), "scale to 4");
}

#[test]
fn growth_waits_until_the_scheduler_has_decided_the_others() {
    let undecided = || fleet(3).wants(4).recreated(1, 0).phase(1, PodState::Undecided);
    check(undecided(), "Scheduler(1); wait for [1]");
    check(undecided().phase(1, PodState::Unschedulable), "scale to 4");
    check(undecided().policy(|it| it.disks = 0), "scale to 4");
}

#[test]
fn growth_waits_until_a_member_has_proved_the_new_revision() {
    let growing = || fleet(3).policy(|it| it.disks = 0).wants(4).rolling(&[]);
    check(growing(), "evict 2, partition 2");
    let canary = || growing().partition(2).updated(2).recreated(2, 0);
    check(canary(), "wait for [2]");
    let second = || canary().ready(2, 0).partition(1).updated(1).recreated(1, 0);
    check(second(), "scale to 4");
    check(second().no_pod(1), "Restarting(1)");
    check(second().phase(1, PodState::CrashLooping), "failed, 1 crashes; wait for [1]");
    check(growing().each(|it, n| it.updated(n).down(n, 0)).partition(0), "scale to 4");
}

#[test]
fn a_claim_of_something_else_stops_growth_and_not_scaling_in() {
    let conflict = || fleet(3).policy(|it| it.freeze = Freeze::Growth);
    check(conflict().wants(4), "Frozen");
    check(conflict().wants(2), "scale to 2");
}

#[test]
fn pause_stops_scaling() {
    for replicas in [0, 2, 4] {
        check(fleet(3).paused().wants(replicas), "Paused");
    }
}

#[test]
fn a_scale_in_waits_for_room_and_nothing_else_does() {
    let full = || fleet(3).policy(|it| it.room = Err(Wait::NoRoom(NoRoom::Overload)));
    check(full().wants(2), "NoRoom(Overload)");
    check(full().wants(0), "scale to 0");
    check(full().wants(4), "scale to 4");
    check(full().rolling(&[]), "evict 2, partition 2");
    check(full().wants(2).rolling(&[]), "evict 2, partition 2");
}
