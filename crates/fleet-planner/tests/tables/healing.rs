//! The three rules, and the promises that bound the decision to replace a disk.

use fleetwright_api_types::ForceDelete;
use fleetwright_fixtures::{NOW, ago, fleet, minutes};
use fleetwright_fleet_planner::plan_members;
use fleetwright_fleet_state::{AddressAnswer, Clock, Freeze, PodState, Policy, Termination};
use jiff::SignedDuration;

use crate::check;

#[test]
fn a_healthy_fleet_rests_and_is_not_requeued() {
    assert_eq!(check(fleet(3), "rest").memory, fleet(3).0.memory);
    let clock = Clock::at(NOW);
    plan_members(&fleet(3).0, &clock);
    assert_eq!(clock.requeue_at(), None);
}

#[test]
fn a_stranded_pod_is_force_deleted_after_its_grace_and_the_delay() {
    check(fleet(3).grace_ended(1, -1), "Stopping(1)");
    check(fleet(3).grace_ended(1, 1), "force-delete 1 in 1m");
    check(fleet(3).grace_ended(1, 2), "force-delete 1");
    let always = |it: &mut Policy| (it.replicated, it.force_delete) = (false, ForceDelete::Always);
    check(fleet(1).grace_ended(0, 2).policy(always), "force-delete 0");
    check(
        fleet(3).wants(2).grace_ended(2, 2).with(|it| it.leaving = it.members.split_off(2)),
        "force-delete 2",
    );
}

#[test]
fn a_pod_that_may_still_run_is_not_force_deleted() {
    let stranded = |policy, answer| {
        let fleet = fleet(3).grace_ended(1, 2).policy(|it| it.force_delete = policy);
        fleet.member(1, |it| it.address = answer)
    };
    let (accepts, if_silent) = (AddressAnswer::Accepts(80), ForceDelete::IfSilent);
    check(stranded(if_silent, AddressAnswer::NotAsked), "Asking(Address)");
    check(stranded(if_silent, accepts), r#"blocked, 1 is kept: StillRunning("node", 80)"#);
    check(
        stranded(if_silent, AddressAnswer::OutOfReach),
        r#"blocked, 1 is kept: OutOfReach("node")"#,
    );
    check(stranded(ForceDelete::Always, accepts), "force-delete 1");
    let never = || stranded(ForceDelete::Never, AddressAnswer::Silent);
    check(never(), r#"blocked, 1 is kept: NoForceDelete("node")"#);
    check(never().grace_ended(1, 1), "Stopping(1)");
}

#[test]
fn a_force_delete_goes_before_all_else() {
    check(fleet(3).marked(0).grace_ended(2, 2).changed(), "force-delete 2");
}

#[test]
fn a_pod_that_a_finalizer_holds_is_not_force_deleted_again() {
    let forced = |when| {
        fleet(3).pod(1, |it| it.termination = Some(Termination { deadline: ago(when), held: true }))
    };
    check(forced(1), "Stopping(1)");
    check(forced(2), "blocked, 1 is kept: PodFinalizer");
}

#[test]
fn a_member_down_on_a_lost_claim_is_replaced_without_delay() {
    check(fleet(3).lost(1).down(1, 0), "replace 1 (Lost)");
    check(fleet(2).lost(1).down(1, 0), "replace 1 (Lost)");
    check(fleet(3).lost(1).recreated(1, 0).phase(1, PodState::Undecided), "replace 1 (Lost)");
    check(fleet(3).lost(1).down(1, 0).changed(), "replace 1 (Lost)");
}

#[test]
fn a_lost_claim_needs_all_others_or_a_majority_ready() {
    let lost = |size| fleet(size).lost(0).down(0, 0).down(1, 0);
    check(lost(5), "replace 0 (Lost)");
    check(lost(4), "blocked, 0 is kept: PeersDown([1]); 1 is kept: PeersDown([0])");
    check(lost(3), "blocked, 0 is kept: PeersDown([1]); 1 is kept: PeersDown([0])");
}

#[test]
fn a_member_ready_on_a_lost_claim_is_reported_and_left_running() {
    let at_risk = "blocked, 2 runs on a disk at risk";
    check(fleet(3).lost(2), at_risk);
    check(fleet(3).claim_deleted(2), at_risk);
    check(fleet(3).lost(2).changed(), at_risk);
    check(fleet(3).lost(2).wants(2), at_risk);
    check(fleet(3).lost(2).changed().policy(|it| it.full_stop = true), at_risk);
}

#[test]
fn the_one_member_that_stays_down_is_replaced_after_the_delay() {
    check(fleet(3).down(1, 4), "replace 1 in 6m");
    check(fleet(3).overdue(1), "replace 1 (Down)");
    check(fleet(3).overdue(1).phase(1, PodState::CrashLooping), "replace 1 (Down)");
    check(fleet(3).overdue(1).phase(1, PodState::PinnedByVolume), "replace 1 (Down)");
    check(fleet(3).overdue(1).phase(1, PodState::MountFailed), "replace 1 (Down)");
    check(fleet(3).overdue(1).policy(|it| it.disks = 0), "wait for [1]");
}

#[test]
fn no_disk_is_replaced_without_replicated_or_in_a_fleet_of_one() {
    let unreplicated = || fleet(3).policy(|it| it.replicated = false);
    check(unreplicated().overdue(1), "blocked, 1 is kept: NotReplicated");
    check(unreplicated().down(1, 0).lost(1), "blocked, 1 is kept: NotReplicated");
    check(fleet(1).overdue(0), "blocked, 0 is kept: Alone");
    check(fleet(2).wants(1).overdue(0), "blocked, 0 is kept: Alone");
}

#[test]
fn two_down_members_both_keep_their_disks() {
    let both = "blocked, 1 is kept: PeersDown([2]); blocked, 2 is kept: PeersDown([1])";
    check(fleet(3).overdue(1).overdue(2), both);
    check(fleet(5).overdue(1).overdue(2), both);
}

#[test]
fn no_disk_is_replaced_while_another_replacement_is_unfinished() {
    let fleet = fleet(5).rebuilding(0, 1).lost(1).down(1, 0);
    check(fleet, "Replacing(0); blocked, 1 is kept: PeerReplacing(0)");
}

#[test]
fn a_shared_outage_does_not_count() {
    check(fleet(3).overdue(1).ready(2, 3), "replace 1 in 7m");
    let short_delay = fleet(3).policy(|it| it.replacement_delay = minutes(1));
    check(short_delay.overdue(1).ready(2, 3), "replace 1 in 2m");
}

#[test]
fn a_recreated_pod_gets_the_whole_delay_on_its_own_disk() {
    check(fleet(3).overdue(1).recreated(1, 1), "replace 1 in 9m");
}

#[test]
fn a_member_that_a_new_disk_cannot_help_is_left_alone() {
    for (phase, obstacle) in [
        (PodState::WaitingOnImage, "Image"),
        (PodState::Pulling, "Image"),
        (PodState::WaitingOnConfig, "Configuration"),
        (PodState::Creating, "Starting"),
        (PodState::Starting, "Starting"),
        (PodState::Detaching, "Detaching"),
        (PodState::HeldByOthers, "OtherContainer"),
        (PodState::PinnedByOtherClaim, "OtherClaim"),
        (PodState::NoFreeVolume, "NoNode"),
        (PodState::Unknown, "NoEvidence"),
        (PodState::Gated, "SchedulingGate"),
        (PodState::Unschedulable, "NoNode"),
        (PodState::Undecided, "NoNode"),
    ] {
        check(fleet(3).overdue(1).phase(1, phase), &format!("blocked, 1 is kept: {obstacle}"));
    }
    let lost = || fleet(3).lost(1).down(1, 0);
    check(lost().phase(1, PodState::Gated), "blocked, 1 is kept: SchedulingGate");
    check(lost().phase(1, PodState::WaitingOnImage), "blocked, 1 is kept: Image");
}

#[test]
fn a_member_on_an_unproven_revision_is_left_alone_unless_its_volume_pins_it() {
    let stuck = || fleet(3).rolling(&[]).partition(2).updated(2).overdue(2);
    check(stuck(), "failed, 2 is late; blocked, 2 is kept: UnprovenRevision");
    check(stuck().lost(2), "failed, 2 is late; blocked, 2 is kept: UnprovenRevision");
    check(stuck().phase(2, PodState::PinnedByVolume), "replace 2 (Down)");
    check(stuck().lost(2).phase(2, PodState::Unschedulable), "replace 2 (Lost)");
    check(stuck().updated(1).partition(1), "replace 2 (Down)");
    let beside_another = fleet(5).rolling(&[]).partition(3).updated(4).down(4, 0).updated(3);
    check(
        beside_another.down(3, 0).lost(3),
        "blocked, 3 is kept: UnprovenRevision; 4 is kept: PeersDown([3])",
    );
}

#[test]
fn a_member_that_has_not_been_ready_on_its_new_disk_keeps_it() {
    check(fleet(3).overdue(1).never_ready(1), "blocked, 1 is kept: NewDisk");
    check(fleet(3).overdue(1).rebuilding(1, 5), "Replacing(1)");
    check(fleet(3).overdue(1).rebuilding(1, 60), "blocked, 1 is kept: NewDisk");
    let a_moment_later =
        |pod: &mut fleetwright_fleet_state::Pod| pod.created += SignedDuration::from_secs(2);
    check(fleet(3).overdue(1).never_ready(1).pod(1, a_moment_later), "blocked, 1 is kept: NewDisk");
    check(fleet(3).overdue(1).rebuilding(1, 60).recreated(1, 30), "replace 1 (Down)");
}

#[test]
fn a_member_that_an_earlier_revision_left_down_is_first_restarted_on_its_own_disk() {
    check(fleet(3).overdue(2).rolling(&[2]), "delete 2, partition 2");
    let on_a_new_disk = fleet(3).overdue(2).rebuilding(2, 60).recreated(2, 30);
    check(on_a_new_disk.rolling(&[2]), "delete 2, partition 2");
    check(fleet(3).overdue(2).with(|it| it.workload.applied = false), "apply");
    check(
        fleet(3).overdue(2).with(|it| it.workload.observed = false),
        "Workload; 2 is kept: RestartFirst",
    );
}

#[test]
fn a_member_with_a_missing_pod_or_a_claim_not_its_own_is_left_alone() {
    let missing = fleet(3).no_pod(1).past(1, |it| it.missing_since = Some(ago(60)));
    check(missing, "blocked, 1 is kept: NoPod");
    let plan = check(fleet(3).no_pod(1).lost(1), "wait for [1]");
    assert_eq!(plan.memory.of(1).missing_since, Some(NOW));
    check(fleet(3).overdue(1).claim(1, |it| it.foreign = true), "blocked, 1 is kept: Claims");
    check(fleet(3).two_disks().overdue(1).claim_gone(1), "blocked, 1 is kept: Claims");
}

#[test]
fn a_replacement_waits_for_the_scheduler_to_decide_the_others() {
    let lost = |since| fleet(5).lost(0).down(0, since).down(1, 0);
    let peer = "1 is kept: PeersDown([0])";
    check(lost(0).phase(1, PodState::Undecided), &format!("Scheduler(1); {peer}"));
    check(lost(60).phase(1, PodState::Gated), &format!("blocked, Scheduler(1); {peer}"));
    check(lost(0).no_pod(1), "Scheduler(1); wait for [1]");
    check(lost(0).grace_ended(1, -1), "Scheduler(1); Stopping(1)");
    check(lost(0).phase(1, PodState::Unschedulable), "replace 0 (Lost)");
}

#[test]
fn the_replacement_limit_holds_new_replacements_and_not_those_it_counts() {
    let at_limit = || fleet(3).with(|it| it.at_replacement_limit = true);
    check(at_limit().overdue(1), "blocked, 1 is kept: TooManyReplacements");
    check(at_limit().lost(1).down(1, 0), "blocked, 1 is kept: TooManyReplacements");
    check(at_limit().overdue(1).rebuilding(1, 60).recreated(1, 30), "replace 1 (Down)");
    check(at_limit().grace_ended(1, 2), "force-delete 1");
}

#[test]
fn a_replacement_is_announced_even_if_the_delay_ran_out_unseen() {
    let plan = check(fleet(3).down(1, 60), "replace 1 in 1m");
    assert_eq!(plan.memory.of(1).replace_at, Some(ago(-1)));
    let announced = |when| fleet(3).down(1, 60).past(1, |it| it.replace_at = Some(ago(when)));
    check(announced(0), "replace 1 (Down)");
    check(announced(-30), "replace 1 in 1m");
}

#[test]
fn an_announcement_is_withdrawn_when_it_no_longer_holds() {
    assert_eq!(check(fleet(3).overdue(1).ready(1, 0), "rest").memory.of(1).replace_at, None);
    assert_eq!(check(fleet(3).overdue(1).paused(), "Paused").memory.of(1).replace_at, None);
}

#[test]
fn a_member_that_a_rollout_has_just_restarted_raises_no_alarm() {
    let restarted =
        |when| fleet(3).rolling(&[]).partition(1).updated(2).updated(1).recreated(1, when);
    assert_eq!(check(restarted(4), "Restarting(1)").memory.of(1).replace_at, None);
    check(restarted(5), "replace 1 in 5m");
    check(restarted(1).phase(1, PodState::PinnedByVolume), "replace 1 in 9m");
    check(restarted(1).lost(1), "replace 1 (Lost)");
    let not_restarted = fleet(3).rolling(&[]).down(1, 1).policy(|it| it.freeze = Freeze::Workload);
    check(not_restarted, "Frozen; replace 1 in 9m");
    check(restarted(4).observing(), "Restarting(1)");
    check(restarted(1).policy(|it| it.replacement_delay = minutes(1)), "replace 1 in 30s");
}

#[test]
fn observe_reports_and_does_nothing() {
    check(fleet(3).observing().down(1, 4), "would replace 1 in 6m");
    check(fleet(3).observing().overdue(1), "blocked, would replace 1 now");
    check(fleet(3).observing().lost(1).down(1, 0), "blocked, would replace 1 now");
    check(fleet(3).observing().grace_ended(1, 1), "would force-delete 1 in 1m");
    check(fleet(3).observing().grace_ended(1, 2), "blocked, would force-delete 1 now");
}

#[test]
fn pause_stops_healing() {
    check(fleet(3).paused(), "rest");
    check(fleet(3).paused().overdue(1), "Paused");
    check(fleet(3).paused().lost(1).down(1, 0), "Paused");
    check(fleet(3).paused().grace_ended(1, 60), "Paused");
}

#[test]
fn a_freeze_stops_healing_only_if_it_covers_disks() {
    let frozen = |freeze| fleet(3).policy(|it| it.freeze = freeze);
    check(
        frozen(Freeze::Workload).overdue(1).with(|it| it.workload.applied = false),
        "replace 1 (Down)",
    );
    check(frozen(Freeze::Disks).overdue(1), "Frozen");
    check(frozen(Freeze::Disks).grace_ended(1, 2), "force-delete 1");
}
