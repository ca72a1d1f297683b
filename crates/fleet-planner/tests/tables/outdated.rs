//! `fleetwright replace --outdated`.

use fleetwright_fixtures::{Fleet, ago, fleet, minutes};
use fleetwright_fleet_state::{Prospect, Request};

use crate::check;

/// It was asked for an hour ago, of the first `count` of three members.
fn asked(count: usize) -> Fleet {
    let request = Some(Request { at: ago(60), accept_data_loss: false, outdated: true });
    let ask = |it: Fleet, n| it.claim(n, |it| (it.outdated, it.request) = (true, request));
    (0..count).fold(fleet(3), ask)
}

#[test]
fn members_go_from_the_top_and_each_waits_for_the_one_before() {
    check(asked(3), "replace 2 (Requested)");
    check(asked(2).rebuilding(2, 1), "1 is kept: PeerReplacing(2); Replacing(2)");
    let just_ready = asked(2).ready(2, 1).policy(|it| it.min_ready = minutes(3));
    check(just_ready, "2 is steady in 2m");
    check(asked(2), "replace 1 (Requested)");
}

#[test]
fn no_disk_goes_for_a_new_one_that_could_not_be_had() {
    let no_class = asked(3).member(2, |it| it.prospect = Prospect::NoClass(Some("fast".into())));
    check(no_class, r#"blocked, 2 is kept: NoClass(Some("fast"))"#);
    check(asked(3).member(2, |it| it.prospect = Prospect::NotAsked), "Asking(Diagnosis)");
    let lagging = asked(3).with(|it| it.workload.has_claim_templates = false);
    check(lagging, "2 is kept: OldClaimTemplates");
}

#[test]
fn it_never_takes_the_last_copy_and_leaves_a_member_that_is_down_to_healing() {
    check(asked(3).policy(|it| it.replicated = false), "blocked, 2 is kept: NotReplicated");
    check(asked(3).down(2, 1), "1 is kept: PeersDown([2]); replace 2 in 9m");
    check(asked(3).paused(), "Paused");
}

#[test]
fn taking_the_change_back_calls_the_rest_off() {
    check(asked(1).claim(0, |it| it.outdated = false), "refuse, 0 is kept: NotOutdated");
}
