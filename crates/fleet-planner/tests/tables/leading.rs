//! Rolling a fleet that has a leader, and moving that leader.

use fleetwright_api_types::{
    Hook::{self, Switchover},
    HookReason::{Request, Rollout},
    Role::{Follower, Joining, Leader},
};
use fleetwright_fixtures::{Fleet, ago, fleet};
use fleetwright_fleet_state::{
    Job::{Failed, Running, Succeeded},
    PodState,
};

use crate::check;

fn rolling(leader: usize) -> Fleet {
    fleet(3).led_by(leader).rolling(&[])
}

#[test]
fn a_restart_waits_until_every_other_member_counts() {
    check(rolling(0), "evict 2, partition 2");
    check(rolling(0).lags(1, 1), "Lagging(1)");
    check(rolling(0).lags(1, 5).policy(|it| it.hooks.max_lag = 5), "evict 2, partition 2");
    check(rolling(0).report(0, |it| it.position = Some(900)), "evict 2, partition 2");
    check(rolling(0).report(1, |it| it.position = None), "Lagging(1)");
    check(rolling(0).says(1, Joining), "Joining(1)");
    check(rolling(0).silent(1), "NoRole(1)");
    check(rolling(0).says(0, Follower), "NoLeader");
    check(rolling(0).lags(2, 50), "evict 2, partition 2");
}

#[test]
fn the_leader_hands_over_to_a_member_that_will_not_restart_soon() {
    check(rolling(2), "begin switchover 0 (Rollout)");
    check(rolling(2).cordoned(0), "begin switchover 1 (Rollout)");
    check(rolling(1).updated(2).partition(2), "begin switchover 2 (Rollout)");
    check(rolling(2).without(&[Switchover]), "evict 2, partition 2");
    check(fleet(1).led_by(0).rolling(&[]), "evict 0, partition 0");
}

#[test]
fn a_switchover_is_judged_by_the_roles_and_never_ends_in_a_kill() {
    let due = || rolling(2).due(Switchover, 0, Rollout);
    let moved = || due().says(2, Follower).says(0, Leader);
    check(due(), "run switchover 0");
    check(moved().job(Running, -1), "Hook(Switchover, 0)");
    check(moved().job(Failed, 0), "finish switchover 0");
    check(due().job(Succeeded, 0), "Hook(Switchover, 0)");
    check(due().job(Failed, 0), "HookFailed(Switchover, 0)");
    for ended in [Succeeded, Failed, Running] {
        check(due().job(ended, 1), "retry switchover 0");
    }
}

#[test]
fn a_switchover_that_is_no_longer_needed_or_safe_is_called_off() {
    check(fleet(3).led_by(2).due(Switchover, 0, Rollout).job(Failed, 0), "call off the hook");
    check(rolling(2).due(Switchover, 0, Rollout).lags(0, 1), "call off the hook");
    check(rolling(1).due(Switchover, 0, Rollout).job(Succeeded, 0), "call off the hook");
    check(rolling(2).due(Switchover, 0, Rollout).without(&Hook::ALL), "call off the hook");
    check(rolling(2).due(Switchover, 0, Rollout).paused(), "Paused");
}

#[test]
fn a_persons_request_gets_one_attempt() {
    let asked = |n, when| fleet(3).led_by(2).member(n, |it| it.asked_to_lead = Some(ago(when)));
    check(asked(1, 0), "begin switchover 1 (Request)");
    check(asked(1, 0).due(Switchover, 1, Request), "clear the request of 1");
    check(asked(1, 0).lags(1, 1), "rest");
    check(asked(1, 2), "clear the request of 1");
    check(asked(2, 0), "clear the request of 2");
    let due = || fleet(3).led_by(2).due(Switchover, 1, Request);
    check(due(), "run switchover 1");
    let behind = |when| due().lags(1, 1).with(|it| it.memory.hook.as_mut().unwrap().since = when);
    check(behind(ago(0)), "Hook(Switchover, 1)");
    check(behind(ago(1)), "call off the hook");
    check(due().job(Failed, 0), "HookFailed(Switchover, 1)");
    check(due().job(Failed, 1), "call off the hook");
}

#[test]
fn a_leader_that_no_service_reaches_is_moved() {
    let just_now = fleet(3).led_by(2).down(2, 0).phase(2, PodState::Unreachable);
    check(just_now, "begin switchover 0 (Drain)");
}
