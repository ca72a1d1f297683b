//! Healing does not wait behind routine work.

use fleetwright_e2e::prelude::*;

pub(super) fn tests() -> Tests {
    tests![trouble_that_begins_while_every_place_is_taken_is_healed]
}

async fn trouble_that_begins_while_every_place_is_taken_is_healed(t: &Scene) -> Result<()> {
    let brief = json!({"terminationGracePeriodSeconds": 1});
    let queue = t.persistent("queue").with_pod(brief).running().await?;
    let is_routine = |call: &Call| call.is(Verb::Get, "fleets") && call.name != "queue";
    let stuck = t.proxy.inject(Trouble::Timeout, usize::MAX, is_routine);
    // Each keeps a place until its request times out, and four times as many wait as there are places.
    for number in 0..80 {
        t.bucket(&format!("routine-{number}")).create().await?;
    }
    stuck.caught(16).await?;

    queue.hang_on_stop(1);
    t.delete::<Pod>("queue-1").await?;

    queue.event("MemberForceDeleted").await?;
    assert!(stuck.hits() < 80, "it had to wait for all {} before it", stuck.hits());
    Ok(())
}
