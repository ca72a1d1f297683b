//! A replacement from its decision to its end, from every state that a kill can leave.

use fleetwright_fixtures::{Fleet, NOW, ago, fleet, minutes};
use fleetwright_fleet_planner::resync::needs_resync;
use fleetwright_fleet_state::{Cause, Clock, Freeze, GateAnswer, Intent, PodState};

use crate::check;

fn condemned(fleet: Fleet) -> Fleet {
    fleet.overdue(1).condemned(1, Cause::Down)
}

/// The operator has marked the claims of member 1 and removed its Pod, and a new one has come.
fn about_to_delete(fleet: Fleet) -> Fleet {
    condemned(fleet).marked(1).recreated(1, 0)
}

fn committed(fleet: Fleet) -> Fleet {
    about_to_delete(fleet).claim_deleted(1).committed()
}

#[test]
fn the_claim_is_marked_then_the_pod_removed_then_the_claim_deleted() {
    check(condemned(fleet(3)), "mark data-queue-1");
    let marked = || condemned(fleet(3)).marked(1);
    check(marked(), "delete 1 for its disk");
    check(marked().grace_ended(1, -1), "delete data-queue-1");
    check(marked().no_pod(1), "delete data-queue-1");
    check(about_to_delete(fleet(3)), "delete data-queue-1");
    check(about_to_delete(fleet(3)).claim_deleted(1), "commit 1");
    check(about_to_delete(fleet(3)).claim_gone(1), "commit 1");
    check(about_to_delete(fleet(3)).new_disk(1, 0), "commit 1");
}

#[test]
fn a_member_that_is_ready_again_before_its_claim_is_deleted_keeps_its_disk() {
    check(condemned(fleet(3)).ready(1, 0), "call off 1");
    check(condemned(fleet(3)).ready(1, 1), "call off 1");
    check(condemned(fleet(3)).marked(1).ready(1, 0), "unmark data-queue-1");
    check(about_to_delete(fleet(3)).ready(1, 0), "unmark data-queue-1");
}

#[test]
fn a_member_that_was_ready_unseen_keeps_its_disk() {
    check(condemned(fleet(3)).down(1, 0), "call off 1");
}

#[test]
fn a_pod_that_someone_else_recreated_gets_the_whole_delay() {
    check(condemned(fleet(3)).recreated(1, 0), "call off 1");
    check(condemned(fleet(3)).no_pod(1), "call off 1");
    let half_marked = about_to_delete(fleet(3).two_disks()).claim(1, |it| it.intent = None);
    check(half_marked, "unmark logs-queue-1");
}

#[test]
fn it_is_called_off_when_its_grounds_are_gone() {
    let due = || about_to_delete(fleet(3));
    for changed in [
        due().down(2, 0),
        due().ready(2, 0),
        due().paused(),
        due().observing(),
        due().policy(|it| it.replicated = false),
        due().phase(1, PodState::WaitingOnImage),
        due().changed(),
        due().decided(5),
        fleet(3).down(1, 2).condemned(1, Cause::Lost).marked(1),
    ] {
        check(changed, "unmark data-queue-1");
    }
    check(condemned(fleet(3).two_disks()).new_disk(1, 0), "call off 1");
    check(condemned(fleet(3)).claim_deleted(1), "mark data-queue-1");
}

#[test]
fn the_pod_that_follows_the_removed_one_does_not_call_it_off_by_its_revision() {
    let pinned =
        |n| fleet(3).rolling(&[]).updated(n).overdue(n).condemned(n, Cause::Down).marked(n);
    check(pinned(2).partition(2).no_pod(2), "delete data-queue-2");
    check(
        pinned(2).partition(2).recreated(2, 0).phase(2, PodState::Undecided),
        "delete data-queue-2",
    );
    let below_the_partition = pinned(1).recreated(1, 0).pod(1, |it| it.revision = "v1".into());
    check(below_the_partition.clone(), "delete data-queue-1");
    check(below_the_partition.clone().updated(0).updated(2), "delete data-queue-1");
    check(below_the_partition.phase(1, PodState::WaitingOnImage), "delete data-queue-1");
    check(pinned(2).recreated(2, 0).phase(2, PodState::WaitingOnImage), "unmark data-queue-2");
    check(condemned(fleet(3)).rolling(&[]), "call off 1");
}

#[test]
fn a_kill_does_not_restart_the_delay() {
    check(condemned(fleet(3)).decided(4), "mark data-queue-1");
    let called_off = check(condemned(fleet(3)).decided(5), "call off 1").memory;
    check(fleet(3).down(1, 60).with(|it| it.memory = called_off), "replace 1 (Down)");
}

#[test]
fn stale_intent_is_cleared() {
    check(fleet(3).marked(1), "unmark data-queue-1");
    check(fleet(3).overdue(1).marked(1), "unmark data-queue-1");
    check(fleet(3).rebuilding(1, 1).marked(1), "unmark data-queue-1");
}

#[test]
fn the_gate_and_the_scheduler_are_asked_again_before_each_write() {
    let closed = about_to_delete(fleet(3).gate(None)).answers(0, GateAnswer::Mismatch);
    check(closed, "Gate(0, Mismatch)");
    let lost = fleet(5).lost(1).down(1, 2).condemned(1, Cause::Lost);
    check(lost.no_pod(0), "wait for [0]; Scheduler(0)");
}

#[test]
fn every_claim_of_a_member_is_marked_before_any_is_deleted() {
    let two = || fleet(3).two_disks();
    let intent = Some(Intent { volume_retained: true });
    check(condemned(two()).claim(1, |it| it.intent = intent), "mark logs-queue-1");
    check(committed(two()), "delete logs-queue-1");
    check(committed(two()).ready(1, 0), "delete logs-queue-1");
}

#[test]
fn the_new_disk_is_never_the_one_deleted() {
    check(committed(fleet(3).two_disks()).new_disk(1, 0), "delete logs-queue-1");
    check(committed(fleet(3)).new_disk(1, 0), "Replacing(1)");
    let taken_over = committed(fleet(3).two_disks()).member(1, |it| it.claims[1].foreign = true);
    check(taken_over.no_pod(1), "Replacing(1)");
}

#[test]
fn a_pod_that_holds_the_deleted_claim_is_removed() {
    check(committed(fleet(3)), "delete 1 for its disk");
    check(committed(fleet(3)).ready(1, 0), "evict 1 for its disk");
    check(committed(fleet(3)).phase(1, PodState::PinnedByVolume), "Replacing(1)");
    check(committed(fleet(3)).grace_ended(1, 1), "force-delete 1 in 1m");
    check(committed(fleet(3)).grace_ended(1, 2), "force-delete 1");
}

#[test]
fn a_member_ready_on_its_deleted_claim_is_not_stopped_while_another_is_down() {
    let peer_down = || committed(fleet(5)).down(0, 0);
    check(peer_down().ready(1, 0), "0 is kept: PeerReplacing(1); 1 is kept: PeersDown([0])");
    check(peer_down(), "delete 1 for its disk");
    check(committed(fleet(3)).down(0, 0), "0 is kept: PeerReplacing(1); 1 is kept: PeersDown([0])");
}

#[test]
fn a_pod_left_without_a_claim_is_removed_so_that_one_is_made() {
    let claimless = |size| committed(fleet(size)).claim_gone(1).phase(1, PodState::PinnedByVolume);
    check(claimless(3), "delete 1 for its disk");
    check(claimless(3).paused(), "Paused");
    check(claimless(3).no_pod(0), "wait for [0]; Scheduler(0)");
}

#[test]
fn a_new_pod_on_a_node_may_have_a_claim_that_was_not_yet_there_to_be_read() {
    let ahead = |since| fleet(3).rebuilding(1, since).claim_gone(1);
    check(ahead(0), "Replacing(1)");
    check(ahead(1), "delete 1 for its disk");
}

#[test]
fn a_pod_that_reached_its_node_before_its_new_claim_was_made_is_removed() {
    let unbound = |since| fleet(3).rebuilding(1, since).claim(1, |it| it.volume = None);
    check(unbound(1), "delete 1 for its disk");
    check(unbound(0), "Replacing(1)");
    check(unbound(1).phase(1, PodState::Undecided), "Replacing(1)");
}

#[test]
fn pause_and_observe_hold_a_replacement_that_has_deleted_a_claim() {
    check(committed(fleet(3)).paused(), "Paused");
    check(committed(fleet(3)).observing(), "would replace 1 now");
}

#[test]
fn it_ends_when_the_member_is_ready_on_new_disks() {
    check(fleet(3).rebuilding(1, 1), "Replacing(1)");
    let memory = check(fleet(3).rebuilding(1, 1).ready(1, 0), "finish 1").memory;
    assert_eq!(memory.replacements, []);
    assert_eq!(memory.of(1).last_ready_on, Some(vec!["data-queue-1-new".into()]));
    check(committed(fleet(3)).claim_gone(1).ready(1, 0), "rest");
}

#[test]
fn it_ends_only_once_the_member_has_been_ready_for_min_ready() {
    let ready = |since| fleet(3).rebuilding(1, 9).ready(1, since);
    let careful = |since| ready(since).policy(|it| it.min_ready = minutes(3));
    let memory = check(careful(1), "1 is steady in 2m").memory;
    assert_eq!(memory.of(1), fleet(3).0.memory.of(1), "the new disk is still untried");
    check(careful(3), "finish 1");
    check(ready(-1), "finish 1");
}

#[test]
fn being_ready_on_an_old_disk_does_not_vouch_for_a_new_one() {
    let mixed = committed(fleet(3).two_disks()).new_disk(1, 0).ready(1, 0).paused();
    assert_eq!(check(mixed.never_ready(1), "Paused").memory.of(1).last_ready_on, None);
}

#[test]
fn a_finalizer_that_keeps_the_old_claim_is_reported() {
    let held = || committed(fleet(3)).no_pod(1).past(1, |it| it.missing_since = Some(ago(0)));
    check(held(), "Replacing(1)");
    check(held().decided(10), r#"blocked, 1 is kept: ClaimFinalizer("data-queue-1")"#);
}

#[test]
fn volumes_are_retained_before_anything_is_deleted() {
    let unkept = |fleet: Fleet| fleet.claim(1, |it| it.volume_kept = false);
    let held = r#"1 is kept: CannotKeepVolume("volume-1-0")"#;
    check(unkept(fleet(3).overdue(1)), &format!("blocked, {held}"));
    check(unkept(fleet(3).requested(1, 0, true)), &format!("refuse, {held}"));
    check(unkept(condemned(fleet(3))), held);
    check(unkept(about_to_delete(fleet(3))), held);
    let second = committed(fleet(3).two_disks()).member(1, |it| it.claims[1].volume_kept = false);
    check(second, r#"1 is kept: CannotKeepVolume("volume-1-1")"#);
    check(unkept(fleet(3).lost(1).down(1, 0)), "replace 1 (Lost)");
    check(unkept(fleet(3).overdue(1)).policy(|it| it.retain_volumes = false), "replace 1 (Down)");
    let unnoted = Some(Intent { volume_retained: false });
    check(about_to_delete(fleet(3)).claim(1, |it| it.intent = unnoted), "mark data-queue-1");
}

#[test]
fn the_record_names_the_old_volume() {
    let memory = check(fleet(3).overdue(1), "replace 1 (Down)").memory;
    assert_eq!(memory.replacements[0].disks[0].volume.as_deref(), Some("volume-1-0"));
}

#[test]
fn a_member_that_is_scaled_in_keeps_its_disk() {
    let condemned = || fleet(3).overdue(2).condemned(2, Cause::Down).wants(2);
    check(fleet(3).overdue(2).wants(2), "scale to 2");
    check(condemned(), "call off 2");
    check(condemned().scaled_to(2), "call off 2");
    check(condemned().committed().scaled_to(2), "Stopping(2)");
}

#[test]
fn the_stateful_set_is_resynced_while_a_member_that_had_a_disk_has_no_claim_and_no_pod() {
    let missing = |fleet: Fleet| fleet.no_pod(1).past(1, |it| it.missing_since = Some(ago(1)));
    let left_out = || missing(fleet(3)).claim_gone(1);
    for (case, fleet, last, expected) in [
        ("its claim was deleted by hand", left_out(), None, true),
        ("it is replaced", missing(committed(fleet(3))).claim_gone(1).never_ready(1), None, true),
        ("the last try did not help", left_out(), Some(ago(1)), true),
        ("that was tried just now", left_out(), Some(NOW), false),
        (
            "its Pod has just gone",
            left_out().past(1, |it| it.missing_since = Some(NOW)),
            None,
            false,
        ),
        ("it is a new member", left_out().never_ready(1), None, false),
        ("its claim is still there", missing(fleet(3)).claim_deleted(1), None, false),
        ("it has a Pod", fleet(3).down(1, 1).claim_gone(1), None, false),
        ("the fleet is paused", left_out().paused(), None, false),
        ("it is frozen", left_out().policy(|it| it.freeze = Freeze::Disks), None, false),
    ] {
        assert_eq!(needs_resync(&fleet.0, last, &Clock::at(NOW)), expected, "{case}");
    }
}
