//! `fleetwright replace`.

use fleetwright_fixtures::fleet;
use fleetwright_fleet_state::{Cause, GateAnswer, Obstacle, Wait};
use fleetwright_healing::check_request;

use crate::check;

#[test]
fn a_request_needs_no_delay_and_evicts_a_ready_member() {
    let asked = || fleet(3).requested(1, 0, false);
    check(asked(), "replace 1 (Requested)");
    check(asked().observing(), "replace 1 (Requested)");
    let marked = || asked().condemned(1, Cause::Requested).marked(1);
    check(marked(), "evict 1 for its disk");
    check(marked().recreated(1, 0), "delete data-queue-1");
    check(
        marked().recreated(1, 0).claim_deleted(1).committed().observing(),
        "delete 1 for its disk",
    );
}

#[test]
fn a_request_never_takes_the_last_copy() {
    let asked = |size| fleet(size).requested(0, 0, false);
    check(asked(1), "refuse, 0 is kept: Alone");
    check(asked(3).policy(|it| it.replicated = false), "refuse, 0 is kept: NotReplicated");
    check(asked(5).down(1, 0), "refuse, 0 is kept: PeersDown([1])");
    check(asked(5).lost(0).down(1, 0), "refuse, 0 is kept: PeersDown([1])");
    check(asked(3).rebuilding(1, 1), "refuse, 0 is kept: PeerReplacing(1)");
    check(asked(3).condemned(0, Cause::Requested).down(1, 0), "call off 0");
}

#[test]
fn a_request_waits_at_the_gate_and_the_replacement_limit() {
    let asked = || fleet(3).requested(1, 0, false);
    check(asked().gate(None).answers(0, GateAnswer::Silent), "Gate(0, Silent)");
    check(asked().with(|it| it.at_replacement_limit = true), "1 is kept: TooManyReplacements");
}

#[test]
fn accepting_data_loss_overrides_the_last_copy_rule() {
    let forced =
        || fleet(3).gate(None).requested(0, 0, true).no_pod(1).answers(2, GateAnswer::Silent);
    check(fleet(1).requested(0, 0, true), "replace 0 (Forced)");
    check(forced(), "replace 0 (Forced)");
    let marked = || forced().condemned(0, Cause::Forced).marked(0);
    check(marked(), "delete 0 for its disk");
    check(marked().recreated(0, 0).claim_deleted(0).committed(), "delete 0 for its disk");
}

#[test]
fn even_a_forced_request_is_refused_when_paused_expired_or_on_anothers_claim() {
    check(fleet(3).requested(1, 0, true).paused(), "refuse, Paused");
    check(fleet(3).requested(1, 10, true), "refuse, 1 is kept: RequestExpired");
    let shared = fleet(3).two_disks().member(1, |it| it.claims[1].foreign = true);
    check(shared.requested(1, 0, true), "refuse, 1 is kept: Claims");
}

#[test]
fn a_member_without_disks_cannot_be_replaced() {
    let fleet = fleet(3).policy(|it| it.disks = 0).claim_gone(1).0;
    let refusal = check_request(&fleet.members[1], &fleet, true);
    assert_eq!(refusal, Err(Wait::Unhealed(1, Obstacle::Claims)));
}
