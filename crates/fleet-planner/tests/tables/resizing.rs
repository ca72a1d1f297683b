//! Members whose file system grows only when it is mounted again.

use fleetwright_fixtures::{Fleet, ago, fleet};
use fleetwright_fleet_state::GateAnswer;

use crate::check;

fn pending(since: i64) -> Fleet {
    fleet(3).each(|it, n| it.claim(n, |claim| claim.resize_pending = Some(ago(since))))
}

#[test]
fn a_file_system_gets_time_to_grow_while_it_is_mounted() {
    check(pending(1), "Resizing(2)");
    check(pending(2), "evict 2 to resize");
}

#[test]
fn members_restart_in_turn_as_in_a_rollout() {
    check(pending(9).recreated(2, 0).policy(|it| it.disks = 0), "wait for [2]");
    check(pending(9).recreated(2, 0).ready(2, 0), "evict 1 to resize");
    check(pending(9).gate(None).answers(0, GateAnswer::Silent), "Gate(0, Silent)");
    check(pending(9).outside_window(), "window in 1h");
    check(pending(9).paused(), "rest");
}

#[test]
fn a_restart_that_does_not_help_is_not_repeated() {
    let restarted = pending(9).each(|it, n| it.recreated(n, 5).ready(n, 5));
    check(restarted, r#"ResizeStuck(0, "data-queue-0"); Resizing(2)"#);
}
