//! Rolling one member at a time.

use fleetwright_fixtures::{Fleet, ago, fleet, minutes};
use fleetwright_fleet_state::{Cause, Freeze, PodState, UpdateStrategy};

use crate::check;

/// Members without disks, so that healing has nothing to say of one that is down.
fn diskless(replicas: usize) -> Fleet {
    fleet(replicas).policy(|it| it.disks = 0)
}

/// The top member has been restarted, and is not yet Ready.
fn canary(since: i64) -> Fleet {
    diskless(3).rolling(&[]).partition(2).updated(2).recreated(2, since)
}

#[test]
fn members_restart_one_at_a_time_from_the_top() {
    check(fleet(3).with(|it| it.workload.applied = false), "apply");
    check(fleet(3).changed().with(|it| it.workload.observed = false), "Workload");
    check(fleet(3).changed(), "begin rollout, down []");
    let rolling = || fleet(3).rolling(&[]);
    check(rolling(), "evict 2, partition 2");
    check(rolling().partition(2).grace_ended(2, -1), "Restarting(2); Stopping(2)");
    check(canary(0), "wait for [2]");
    check(rolling().partition(2).updated(2), "evict 1, partition 1");
    check(rolling().partition(1).updated(2).updated(1), "evict 0, partition 0");
    let updated = || rolling().each(Fleet::updated).partition(0);
    check(updated(), "Workload");
    let current = || updated().with(|it| it.workload.current_revision = "v2".into());
    check(current(), "hold");
    check(current().strategy(UpdateStrategy::HOLD).down(0, 0), "Restarting(0)");
    check(current().strategy(UpdateStrategy::HOLD), "end rollout");
}

#[test]
fn no_healthy_member_is_stopped_while_another_is_down() {
    check(canary(0).ready(2, 0).updated(0).down(0, 0), "wait for [0]");
    check(fleet(4).rolling(&[]).wants(3).scaled_to(3), "Stopping(3)");
    let held_ready = fleet(3).rolling(&[]).condemned(0, Cause::Down).marked(0).claim_deleted(0);
    check(held_ready.committed().observing(), "Replacing(0); would replace 0 now");
}

#[test]
fn each_member_is_ready_for_min_ready_before_the_next_stops() {
    let ready = |since| canary(9).ready(2, since).policy(|it| it.min_ready = minutes(3));
    check(ready(1), "2 is steady in 2m");
    check(ready(3), "evict 1, partition 1");
    check(canary(9).ready(2, -1), "evict 1, partition 1");
}

#[test]
fn members_that_are_down_or_gated_go_first() {
    let down = || diskless(3).down(0, 0);
    check(down().changed(), "begin rollout, down [0]");
    check(down().rolling(&[0]), "OnDelete");
    check(down().rolling(&[0]).strategy(UpdateStrategy::OnDelete), "delete 0");
    check(
        down().rolling(&[0]).strategy(UpdateStrategy::OnDelete).phase(0, PodState::Gated),
        "delete 0",
    );
    check(down().rolling(&[0]).strategy(UpdateStrategy::OnDelete).no_pod(0), "Restarting(0)");
    check(down().rolling(&[0]).strategy(UpdateStrategy::OnDelete).updated(0), "hold");
    check(canary(0).ready(2, 0).down(0, 0), "OnDelete");
    check(canary(0).ready(2, 0).down(1, 0), "delete 1, partition 1");
}

#[test]
fn a_fleet_that_is_wholly_down_moves_without_waiting_for_ready() {
    let down = || diskless(3).each(|it, n| it.down(n, 0)).rolling(&[0, 1, 2]);
    check(down(), "delete 2, partition 2");
    check(down().partition(2).updated(2), "delete 1, partition 1");
    check(down().partition(2).updated(2).phase(2, PodState::CrashLooping), "delete 1, partition 1");
    check(down().no_pod(0), "OnDelete");
}

#[test]
fn a_bad_revision_stops_at_one_member() {
    check(canary(9), "wait for [2]");
    check(canary(10), "failed, 2 is late; wait for [2]");
    check(canary(0).phase(2, PodState::CrashLooping), "failed, 2 crashes; wait for [2]");
    let never_made = canary(0).no_pod(2).past(2, |it| it.missing_since = Some(ago(10)));
    check(never_made, "failed, 2 is late; Restarting(2)");
}

#[test]
fn a_bad_revision_does_not_spread_to_a_member_that_goes_down() {
    check(canary(0).down(1, 0), "wait for [1]");
    check(canary(0).no_pod(0), "wait for [0, 2]");
    check(canary(0).no_pod(2).down(0, 0).down(1, 0), "Restarting(2)");
    let already_down = || canary(0).rolling(&[1, 2]).down(1, 0);
    check(already_down(), "delete 1, partition 1");
    check(already_down().phase(2, PodState::CrashLooping), "failed, 2 crashes; wait for [1]");
    let memory = check(already_down().ready(1, 0), "wait for [2]").memory;
    assert_eq!(memory.rollout.unwrap().already_down, [2]);
}

#[test]
fn fixing_or_reverting_the_spec_recovers_a_failed_rollout() {
    let failed = || canary(60).phase(2, PodState::CrashLooping).strategy(UpdateStrategy::HOLD);
    let to = |revision: &str| failed().with(|it| it.workload.update_revision = revision.into());
    check(to("v3"), "begin rollout, down [2]");
    let reverted = check(to("v1"), "begin rollout, down [2]").memory;
    check(to("v1").with(|it| it.memory = reverted), "delete 2");
    assert_eq!(check(failed().with(|it| it.workload.applied = false), "apply").failure, None);
    check(failed().with(|it| it.workload.observed = false), "Workload");
}

#[test]
fn a_revert_restarts_the_members_that_had_moved() {
    let reverted = canary(9).ready(2, 0).strategy(UpdateStrategy::HOLD).outside_window();
    check(reverted.with(|it| it.workload.update_revision = "v1".into()), "begin rollout, down []");
}

#[test]
fn a_member_that_has_moved_comes_back_on_the_new_revision() {
    check(canary(0).partition(1).updated(1).no_pod(2), "Restarting(2)");
}

#[test]
fn only_a_rollout_or_a_first_start_can_fail() {
    check(diskless(1).down(0, 60), "wait for [0]");
    check(diskless(2).down(0, 60).each(Fleet::never_ready), "wait for [0]");
    check(diskless(1).down(0, 60).never_ready(0), "failed, 0 is late; wait for [0]");
    check(canary(0).down(0, 60), "wait for [0, 2]");
}

#[test]
fn a_partition_that_someone_else_lowered_is_raised() {
    check(fleet(3).partition(0), "hold");
    check(fleet(3).changed().partition(0), "hold");
    check(fleet(3).changed().updated(2).partition(2), "hold");
    check(fleet(3).rolling(&[]).updated(2).partition(0), "partition 2");
}

#[test]
fn the_partition_is_never_lowered_past_an_outdated_pod_that_could_turn_ready() {
    let left_low = || diskless(3).rolling(&[0, 1]).partition(1).updated(2).down(1, 0);
    check(left_low().no_pod(0), "OnDelete");
    check(left_low().no_pod(1).no_pod(0), "Restarting(1)");
    check(left_low(), "delete 1");
}

#[test]
fn a_kill_between_the_eviction_and_the_partition_is_made_good() {
    check(diskless(3).rolling(&[]).no_pod(2), "partition 2");
    check(diskless(3).rolling(&[]).recreated(2, 0), "delete 2, partition 2");
}

#[test]
fn on_delete_does_not_outlast_its_moment() {
    let moving = || diskless(3).down(0, 5).rolling(&[0]).strategy(UpdateStrategy::OnDelete);
    check(moving().grace_ended(0, 1), "hold");
    check(moving().paused(), "hold");
    check(moving().claim_deleted(0), "hold");
}

#[test]
fn pause_stops_rolling_and_is_no_failure() {
    check(fleet(3).paused().with(|it| it.workload.applied = false), "Paused");
    check(fleet(3).paused().rolling(&[]), "Paused");
    check(canary(60).paused(), "Paused");
}

#[test]
fn a_frozen_workload_is_not_rolled() {
    let frozen = |freeze| fleet(3).rolling(&[]).policy(|it| it.freeze = freeze);
    check(frozen(Freeze::Growth), "evict 2, partition 2");
    check(frozen(Freeze::Workload), "Frozen");
    check(frozen(Freeze::Workload).partition(0), "hold");
    check(frozen(Freeze::Disks).partition(0), "Frozen");
}
