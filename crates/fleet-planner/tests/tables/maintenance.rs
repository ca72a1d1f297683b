//! The gate, `FullStop` and windows.

use fleetwright_fixtures::{Fleet, NOW, ago, fleet};
use fleetwright_fleet_state::{
    GateAnswer::{Mismatch, NotAsked, Silent},
    PodState, Probe, Wait,
};

use crate::check;

/// A gate with a `proceedAfter` of 5 minutes, which member 0 has held shut since then.
fn closed(since: i64) -> Fleet {
    let fleet = fleet(3).gate(Some(5)).answers(0, Mismatch);
    fleet.with(|it| it.memory.gate_closed_since = Some(ago(since)))
}

fn full_stop(fleet: Fleet) -> Fleet {
    fleet.policy(|it| it.full_stop = true)
}

#[test]
fn every_other_member_must_pass_the_gate_before_a_voluntary_step() {
    let gated = || fleet(3).gate(None);
    check(gated().rolling(&[]).answers(2, Silent), "evict 2, partition 2");
    check(gated().rolling(&[]).answers(0, Mismatch), "Gate(0, Mismatch)");
    check(gated().wants(2).answers(2, Silent), "scale to 2");
    check(gated().wants(2).answers(0, Mismatch), "Gate(0, Mismatch)");
    check(gated().overdue(2).answers(2, Silent), "replace 2 (Down)");
    check(gated().overdue(2).answers(0, Mismatch), "blocked, Gate(0, Mismatch)");
    check(gated().lost(2).down(2, 0).answers(0, Mismatch), "replace 2 (Lost)");
}

#[test]
fn the_gate_is_asked_only_when_a_step_depends_on_it() {
    let unasked = || closed(60).each(|it, n| it.answers(n, NotAsked));
    assert_eq!(check(unasked(), "rest").waits().find_map(Wait::probe), None);
    let rolling = check(unasked().rolling(&[]).wants(4), "Asking(Gate)");
    assert_eq!(rolling.waits().find_map(Wait::probe), Some(Probe::Gate));
}

#[test]
fn only_a_rollout_goes_on_past_a_closed_gate_and_only_with_proceed_after() {
    check(closed(4).rolling(&[]), "Gate(0, Mismatch)");
    check(closed(5).rolling(&[]), "evict 2, partition 2");
    check(closed(60).gate(None).answers(0, Mismatch).rolling(&[]), "Gate(0, Mismatch)");
    check(closed(60).wants(2), "Gate(0, Mismatch)");
    check(closed(60).overdue(2), "blocked, Gate(0, Mismatch)");
}

#[test]
fn each_restart_gets_the_whole_wait_at_the_gate() {
    let second = closed(60).rolling(&[]).partition(2).updated(2).ready(2, 1);
    assert_eq!(check(second, "Gate(0, Mismatch)").memory.gate_closed_since, Some(NOW));
}

#[test]
fn full_stop_starts_no_new_pod_before_every_old_one_is_gone() {
    check(full_stop(fleet(3)), "rest");
    check(full_stop(fleet(3)).changed().partition(0), "hold");
    check(full_stop(fleet(3)).changed(), "begin rollout, down []");
    check(full_stop(fleet(3)).rolling(&[]).down(0, 0), "scale to 0");
    let stopped = || {
        let fleet = full_stop(fleet(3)).rolling(&[]).scaled_to(0);
        fleet.with(|it| it.workload.current_revision = "v2".into())
    };
    check(stopped().with(|it| drop(it.leaving.drain(..2))), "Stopping(2)");
    check(stopped().with(|it| it.leaving.clear()), "scale to 3");
    let unrecorded = stopped().with(|it| it.memory.rollout = None).outside_window();
    check(unrecorded.with(|it| drop(it.leaving.drain(..2))), "Stopping(2)");
}

#[test]
fn full_stop_waits_for_the_gate_and_the_window() {
    check(full_stop(closed(0)).changed().wants(4), "Gate(0, Mismatch)");
    check(full_stop(closed(0)).rolling(&[]).down(0, 0), "scale to 0");
    let waiting = || full_stop(fleet(3)).changed().outside_window();
    check(waiting(), "window in 1h");
    check(waiting().wants(2), "scale to 2");
    check(waiting().wants(4), "scale to 4");
}

#[test]
fn a_window_delays_only_the_start_of_a_rollout() {
    let waiting = || fleet(3).changed().outside_window();
    check(waiting(), "window in 1h");
    check(waiting().down(1, 1), "window in 1h; replace 1 in 9m");
    check(waiting().rolling(&[]), "evict 2, partition 2");
    check(waiting().updated(2), "begin rollout, down []");
    check(waiting().wants(4), "scale to 4");
}

#[test]
fn healing_does_not_wait_for_a_window() {
    check(fleet(3).changed().outside_window().overdue(1), "replace 1 (Down)");
}

#[test]
fn the_fix_of_a_failed_rollout_or_a_broken_fleet_does_not_wait_for_a_window() {
    let waiting = || fleet(2).policy(|it| it.disks = 0).changed().outside_window();
    let failed = waiting().rolling(&[]).updated(1).down(1, 60);
    check(failed.with(|it| it.workload.update_revision = "v3".into()), "begin rollout, down [1]");
    let down = || waiting().down(0, 1).down(1, 1);
    check(down(), "window in 1h");
    check(down().no_pod(0), "window in 1h");
    check(down().phase(0, PodState::CrashLooping).ready(1, 0), "window in 1h");
    check(down().phase(0, PodState::CrashLooping), "begin rollout, down [0, 1]");
    check(down().each(Fleet::never_ready), "begin rollout, down [0, 1]");
}
