//! Which member gets which label, and when the budget is open.

use fleetwright_api_types::{Hook, HookReason, Role};
use fleetwright_fixtures::{Fleet, NOW, describe_wait, fleet, ordinal_of};
use fleetwright_fleet_planner::plan_members;
use fleetwright_fleet_state::{Clock, GateAnswer, Job};
use fleetwright_hooks::relabel;

use crate::check;

#[track_caller]
fn labels(Fleet(fleet): Fleet, expected: &str) {
    let write = |(pod, role): (_, Option<Role>)| {
        format!("{}={}", ordinal_of(&pod), role.map_or("", Role::name))
    };
    assert_eq!(Vec::from_iter(relabel(&fleet).into_iter().map(write)).join(" "), expected);
}

#[track_caller]
fn budget(Fleet(fleet): Fleet, expected: &str) {
    let said = match plan_members(&fleet, &Clock::at(NOW)).eviction {
        None => "untouched".into(),
        Some(verdict) => verdict.map_or_else(|wait| describe_wait(&wait), |()| "open".into()),
    };
    assert_eq!(said, expected);
}

fn led() -> Fleet {
    fleet(3).led_by(2)
}

fn in_term(fleet: Fleet, n: usize, term: u64) -> Fleet {
    fleet.report(n, |it| it.term = Some(term))
}

#[test]
fn the_old_leaders_label_goes_before_the_new_one_comes() {
    labels(led(), "");
    labels(led().says(2, Role::Follower).says(0, Role::Leader), "2=follower 0=leader");
    labels(led().silent(2).says(0, Role::Leader), "2= 0=leader");
    labels(led().without(&Hook::ALL), "2= 0= 1=");
}

#[test]
fn of_two_leaders_the_higher_term_wins_and_otherwise_neither() {
    let two = || led().says(0, Role::Leader);
    labels(in_term(in_term(two(), 0, 8), 2, 7), "2= 0=leader");
    labels(in_term(in_term(two(), 0, 6), 2, 7), "0=");
    labels(in_term(in_term(two(), 0, 7), 2, 7), "2= 0=");
    labels(in_term(two(), 0, 8), "2= 0=");
    labels(two(), "2= 0=");
    check(two(), "NoLeader");
}

#[test]
fn a_label_outlasts_a_slow_answer_and_a_blind_observer() {
    let lately = |it: Fleet| it.member(2, |it| it.answered_lately = true);
    labels(lately(led().silent(2)), "");
    check(lately(led().silent(2)), "rest");
    labels(lately(led().silent(2)).says(0, Role::Leader), "2= 0=leader");
    labels(led().silent(2), "2=");
    labels(led().each(Fleet::silent), "");
    check(led().each(Fleet::silent), "NoRole(0)");
}

#[test]
fn a_leader_that_falls_silent_in_a_switchover_keeps_its_label_until_another_leads() {
    let lately = |it: Fleet, n| it.member(n, |it| it.answered_lately = true);
    let during = |hook, job| led().each(lately).due(hook, 0, HookReason::Rollout).job(job, 60);
    labels(during(Hook::Switchover, Job::Running).silent(2), "");
    labels(during(Hook::Switchover, Job::Running).silent(2).says(0, Role::Leader), "2= 0=leader");
    labels(during(Hook::Switchover, Job::Running).silent(1), "");
    labels(during(Hook::Switchover, Job::Running).each(Fleet::silent), "");
    labels(during(Hook::Switchover, Job::Failed).silent(2), "");
    labels(during(Hook::Promote, Job::Running).silent(2), "");
}

#[test]
fn a_member_on_a_new_disk_leads_only_with_all_the_data() {
    let new = || led().new_disk(2, 1);
    labels(new().lags(2, 100), "2=");
    labels(new().silent(0).silent(1), "2= 0= 1=");
    labels(new().report(2, |it| it.position = None), "2=");
    labels(in_term(new().report(2, |it| it.position = None), 2, 7), "");
    labels(new(), "");
}

#[test]
fn a_drain_waits_for_what_a_rollout_waits_for() {
    budget(fleet(3), "untouched");
    budget(fleet(3).gate(None), "open");
    budget(fleet(3).gate(None).paused(), "open");
    let closed = || fleet(3).gate(None).answers(0, GateAnswer::Mismatch);
    budget(closed(), "Gate(0, Mismatch)");
    budget(closed().cordoned(1), "Gate(0, Mismatch)");
    budget(closed().cordoned(0), "open");
    budget(closed().each(|it, n| it.answers(n, GateAnswer::NoAddress)), "Gate(1, NoAddress)");
    budget(led().cordoned(0), "open");
    budget(led().cordoned(0).lags(1, 1), "Lagging(1)");
    budget(led().cordoned(0).says(1, Role::Joining), "Joining(1)");
}

#[test]
fn no_eviction_is_allowed_that_could_take_the_leader_by_surprise() {
    budget(led(), "Leads(2, Drain)");
    check(led(), "rest");
    budget(led().cordoned(2).cordoned(0), "Leads(2, Drain)");
    check(led().cordoned(2).cordoned(0), "begin switchover 1 (Drain)");
    budget(led().each(Fleet::cordoned), "open");
    budget(led().cordoned(2).paused(), "Leads(2, Drain)");
    budget(led().cordoned(2).paused().lags(1, 1), "Lagging(1)");
    budget(led().without(&[Hook::Switchover]), "open");
    budget(led().policy(|it| it.hooks.sees_drains = false), "open");
    budget(fleet(1).led_by(0), "open");
}
