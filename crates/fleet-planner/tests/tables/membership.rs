//! Scaling and replacing where hooks keep the service's list of members.

use fleetwright_api_types::{
    Hook::{Join, Leave, Promote, Status},
    HookReason::{Replace, ScaleIn, ScaleOut},
    Role::{Follower, Joining},
};
use fleetwright_fixtures::{Fleet, fleet};
use fleetwright_fleet_state::{
    Cause,
    Job::{Failed, Running, Succeeded},
    Membership,
};

use crate::check;

fn led(members: usize) -> Fleet {
    fleet(members).led_by(0)
}

fn noted(fleet: Fleet, n: usize, membership: Option<Membership>) -> Fleet {
    fleet.claim(n, |it| it.membership = membership)
}

#[test]
fn the_list_is_recorded_once_the_fleet_has_been_ready_and_the_leaders_disk_first() {
    let unnoted = || fleet(3).led_by(1).each(|it, n| noted(it, n, None));
    let new = || unnoted().with(|it| it.memory.joined = None);
    check(new(), "3 have joined");
    check(new().down(2, 0).never_ready(2), "wait for [2]");
    check(new().down(2, 0).never_ready(2).wants(2), "3 have joined");
    check(new().down(2, 1).lost(2).condemned(2, Cause::Lost).marked(2), "3 have joined");
    check(new().says(1, Follower).wants(4), "NoLeader");
    check(unnoted(), "note data-queue-1 as joined");
}

#[test]
fn a_member_joins_before_it_starts_and_one_at_a_time() {
    let wanted = || led(3).wants(5);
    check(wanted(), "begin join 3 (ScaleOut)");
    check(wanted().lags(1, 1), "Lagging(1)");
    let due = || wanted().due(Join, 3, ScaleOut);
    check(due(), "run join 3");
    check(due().job(Running, -1), "Hook(Join, 3)");
    check(due().job(Failed, 0), "HookFailed(Join, 3)");
    let joined = check(due().job(Succeeded, 0), "finish join 3, begin promote").memory.joined;
    assert_eq!(joined, Some(4));
    check(wanted().joined(4).due(Promote, 3, ScaleOut), "scale to 4");
    check(wanted().without(&[Join, Promote, Leave]), "scale to 5");
}

#[test]
fn a_member_is_promoted_once_it_has_caught_up() {
    let new = || noted(led(4), 3, None).wants(5).due(Promote, 3, ScaleOut);
    let learner =
        || new().says(3, Joining).with(|it| it.memory.hook.as_mut().unwrap().was_joining = true);
    check(learner().lags(3, 9), "Lagging(3)");
    check(learner(), "run promote 3");
    check(learner().job(Succeeded, 1), "retry promote 3");
    check(learner().without(&[Promote]), "Joining(3)");
    let promoted = || learner().says(3, Follower).job(Failed, 0);
    check(promoted(), "note data-queue-3 as joined");
    check(noted(promoted(), 3, Some(Membership::Joined)), "finish promote 3");
    check(new(), "run promote 3");
    check(new().job(Failed, 0), "HookFailed(Promote, 3)");
}

#[test]
fn a_member_leaves_before_it_stops() {
    check(fleet(3).led_by(2).wants(1), "begin switchover 0 (ScaleIn)");
    check(led(3).wants(1), "begin leave 2 (ScaleIn)");
    check(led(3).wants(1).lags(1, 1), "Lagging(1)");
    let due = || led(3).wants(1).due(Leave, 2, ScaleIn);
    check(due(), "run leave 2");
    check(due().job(Failed, 0), "HookFailed(Leave, 2)");
    check(due().job(Succeeded, 0), "note data-queue-2 as left");
    let left = |it| noted(it, 2, Some(Membership::Left));
    check(left(due()).job(Succeeded, 0), "finish leave 2");
    check(left(led(3)).joined(2), "scale to 2");
    check(fleet(3).led_by(2).wants(1).due(Leave, 2, ScaleIn), "call off the hook");
}

#[test]
fn a_scale_out_that_is_taken_back_is_undone() {
    check(led(3).due(Join, 3, ScaleOut).job(Running, -1), "Hook(Join, 3)");
    check(led(3).due(Join, 3, ScaleOut).job(Failed, 0), "begin leave 3 (ScaleIn)");
    check(led(3).joined(4).due(Leave, 3, ScaleIn).job(Running, -1), "Hook(Leave, 3)");
}

#[test]
fn a_disk_that_has_left_makes_way_for_a_new_one() {
    let wanted = || led(3).wants(4);
    check(led(3).left_disk_ahead(|_| {}), "rest");
    check(wanted().left_disk_ahead(|_| {}), "delete data-queue-3, which has left");
    check(wanted().left_disk_ahead(|it| it.terminating = true), "Stopping(3)");
    check(wanted().left_disk_ahead(|_| {}).silent(1), "NoRole(1)");
    let unkept = wanted().left_disk_ahead(|it| it.volume_kept = false);
    check(unkept, r#"3 is kept: CannotKeepVolume("volume")"#);
    let unreplicated = wanted().left_disk_ahead(|_| {}).policy(|it| it.replicated = false);
    check(unreplicated, r#"HasLeft(3, "data-queue-3")"#);
}

#[test]
fn a_fleet_stops_with_no_hook_and_returns_whole() {
    check(led(3).wants(0), "scale to 0");
    let stopped = || led(3).with(|it| it.members.clear());
    check(stopped().wants(1), "scale to 3");
    check(stopped().wants(5), "scale to 3");
}

#[test]
fn the_leaders_disk_stays_until_another_member_leads() {
    check(led(3).overdue(1).silent(1), "replace 1 (Down)");
    check(led(3).overdue(0).silent(0), "blocked, NoLeader");
    check(led(3).down(0, 0).lost(0).silent(0), "NoLeader");
    check(led(3).requested(0, 0, false), "begin switchover 1 (Replace)");
    check(led(3).overdue(1).silent(1).lags(2, 1), "blocked, Lagging(2)");
}

#[test]
fn a_replacement_deletes_nothing_before_leave_and_ends_after_promote() {
    let judged = || led(3).overdue(1).silent(1).condemned(1, Cause::Down).marked(1);
    check(judged(), "commit 1");
    check(judged().without(&[Join, Promote, Leave]), "delete 1 for its disk");
    let due = |hook| judged().committed().due(hook, 1, Replace);
    check(judged().committed(), "begin leave 1 (Replace)");
    check(due(Leave).job(Failed, 0), "HookFailed(Leave, 1); Hook(Leave, 1)");
    check(due(Leave).job(Succeeded, 0), "finish leave 1, begin join");
    check(due(Join), "delete data-queue-1");
    check(due(Join).claim_deleted(1), "delete 1 for its disk");
    check(due(Join).claim_deleted(1).no_pod(1), "run join 1");
    let rebuilt = || led(3).rebuilding(1, 1).ready(1, 0);
    check(rebuilt().due(Promote, 1, Replace).says(1, Joining), "run promote 1");
    check(rebuilt(), "finish 1");
}

#[test]
fn a_forced_replacement_does_not_wait_for_a_leader() {
    let forced = || led(3).down(1, 1).silent(1).condemned(1, Cause::Forced).marked(1);
    check(forced(), "commit 1");
    check(forced().silent(0), "delete 1 for its disk");
    check(forced().without(&[Status]).down(0, 1).down(2, 1), "delete 1 for its disk");
}

#[test]
fn a_member_whose_claim_someone_else_deleted_joins_again() {
    let emptied = |since| led(3).new_disk(1, since).recreated(1, since).silent(1);
    check(emptied(1), "begin leave 1 (Replace)");
    check(emptied(0), "wait for [1]");
    check(emptied(1).says(1, Joining), "wait for [1]");
    check(emptied(1).never_ready(1), "wait for [1]");
    check(emptied(1).observing(), "wait for [1]");
    check(emptied(1).silent(0), "wait for [1]");
}

#[test]
fn a_scale_in_whose_leave_has_failed_can_be_taken_back_while_the_member_counts() {
    let failed = |minutes| led(3).due(Leave, 2, ScaleIn).job(Failed, minutes);
    check(failed(0), "HookFailed(Leave, 2)");
    check(failed(1), "call off the hook");
    check(failed(1).silent(2), "retry leave 2");
    check(failed(1).wants(2), "retry leave 2");
    check(failed(1).without(&[Status]), "retry leave 2");
}
