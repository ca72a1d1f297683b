//! Adding a disk to a running fleet.

use fleetwright_fixtures::{Fleet, fleet};
use fleetwright_fleet_lifecycle::new_disks::are_in_the_way;
use fleetwright_fleet_state::{GateAnswer, Prospect};

use crate::check;

/// The first `done` members have the new disk.
fn adding(size: usize, done: usize) -> Fleet {
    let fleet = fleet(size).with(|it| it.new_disks = vec!["logs".into()]);
    fleet.each(|it, n| it.member(n, |it| it.lacks_new_disk = n >= done))
}

fn gone(fleet: Fleet, n: usize) -> Fleet {
    fleet.no_pod(n).member(n, |it| it.lacks_new_disk = false)
}

#[test]
fn the_templates_change_only_once_the_first_member_could_restart() {
    let before = || adding(3, 0).with(|it| it.workload.has_claim_templates = false);
    check(before(), "ClaimTemplates");
    check(before().outside_window(), "window in 1h");
    check(before().gate(None).answers(2, GateAnswer::Silent), "Gate(2, Silent)");
    check(before().down(1, 1), "replace 1 in 9m");
    check(before().down(0, 1), "replace 0 in 9m");
    check(before().paused(), "Paused");
    let no_class = before().member(0, |it| it.prospect = Prospect::NoClass(None));
    check(no_class, "CannotAddDisks(0, NoClass(None))");
}

#[test]
fn members_restart_from_the_bottom_and_a_window_that_closes_does_not_stop_them() {
    check(adding(3, 0), "evict 0 to add disks");
    check(adding(3, 1).recreated(0, 0), "wait for [0]");
    check(adding(3, 1).outside_window(), "evict 1 to add disks");
    check(adding(3, 3).recreated(2, 0), "AddingDisks(2); wait for [2]");
}

#[test]
fn a_fleet_that_is_down_gets_the_disk_without_waiting_for_ready() {
    let down = |done| adding(3, done).each(|it, n| it.down(n, 1));
    check(down(0), "delete 0 to add disks");
    check(down(1), "delete 1 to add disks");
}

#[test]
fn a_member_that_does_not_start_with_it_stops_the_rest_and_keeps_its_old_disk() {
    check(adding(3, 1).overdue(0), r#"NewDisksStuck(0, ["logs"]); blocked, 0 is kept: AddedDisk"#);
    check(adding(3, 1).overdue(2), "replace 2 (Down)");
}

#[test]
fn the_templates_make_way_for_a_member_that_kubernetes_would_not_get_to() {
    for (Fleet(fleet), expected) in [
        (adding(5, 1), false),
        (gone(adding(5, 1), 0), false),
        (adding(5, 1).grace_ended(1, -1), false),
        (adding(5, 1).down(1, 1).down(3, 1), false),
        (gone(adding(5, 5), 4), false),
        (gone(adding(5, 1), 4), true),
        (adding(5, 1).down(4, 1), true),
        (gone(adding(5, 1).grace_ended(1, 9), 2), true),
        (adding(5, 1).scaled_to(4), true),
    ] {
        assert_eq!(are_in_the_way(&fleet), expected, "{:#?}", fleet.members);
    }
}
