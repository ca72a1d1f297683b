//! Healing does not wait behind routine work, nor routine work behind fleets that fail.

use std::collections::BTreeSet;

use fleetwright_e2e::prelude::*;

use crate::PLACES;

pub(super) fn tests() -> Tests {
    tests![
        trouble_that_begins_while_every_place_is_taken_is_healed,
        fleets_that_keep_failing_hold_up_no_other
    ]
}

async fn trouble_that_begins_while_every_place_is_taken_is_healed(t: &TestContext) -> Result<()> {
    let brief = json!({"terminationGracePeriodSeconds": 1});
    let queue = t.persistent("queue").with_pod(brief).running().await?;
    let is_routine = |call: &Call| call.is(Verb::Get, "fleets") && call.name != "queue";
    let stuck = t.proxy.inject(Trouble::Timeout, usize::MAX, is_routine);
    // Each keeps a place until its request times out, and four times as many wait as there are places.
    for number in 0..5 * PLACES {
        t.bucket(&format!("routine-{number}")).create().await?;
    }
    stuck.caught(PLACES).await?;

    queue.hang_on_stop(1);
    t.delete::<Pod>("queue-1").await?;

    queue.event("MemberForceDeleted").await?;
    let served: BTreeSet<_> =
        t.proxy.calls().into_iter().filter(is_routine).map(|it| it.name).collect();
    assert!(served.len() < 5 * PLACES, "it had to wait for all before it");
    Ok(())
}

async fn fleets_that_keep_failing_hold_up_no_other(t: &TestContext) -> Result<()> {
    let is_failing = |call: &Call| call.is(Verb::Get, "fleets") && call.name != "web";
    let mut seen = BTreeSet::new();
    let is_first = move |call: &Call| is_failing(call) && seen.insert(call.name.clone());
    let _refused = t.proxy.inject(Trouble::Status(500), usize::MAX, is_first);
    let stuck = t.proxy.inject(Trouble::Timeout, usize::MAX, is_failing);
    // No request may begin to time out while the others are still being created.
    t.operator.kill();
    for number in 0..PLACES {
        t.bucket(&format!("failing-{number}")).create().await?;
    }
    t.operator.start().await?;
    stuck.caught(PLACES).await?;
    let turn = t.proxy.hold(|call| call.is(Verb::Get, "fleets") && call.name == "web");

    t.bucket("web").create().await?;

    turn.arrived().await?;
    assert!(!t.operator.log().contains("gave no answer"), "it waited until one of them gave up");
    Ok(())
}
