//! The promises of `docs/healing.md`, one module for each.

mod blameless;
mod evidence;
mod futile;
mod intent;
mod keeping;
mod last_copy;
mod limit;
mod orderings;
mod outages;
mod queue;
mod reports;
mod twice;
mod undo;

use fleetwright_e2e::Manifest;
use fleetwright_e2e::prelude::*;

pub(crate) fn tests() -> Tests {
    last_copy::tests()
        .and(outages::tests())
        .and(futile::tests())
        .and(blameless::tests())
        .and(twice::tests())
        .and(keeping::tests())
        .and(intent::tests())
        .and(evidence::tests())
        .and(orderings::tests())
        .and(limit::tests())
        .and(queue::tests())
        .and(undo::tests())
        .and(reports::tests())
}

fn records_a_replacement(call: &Call) -> bool {
    call.body["status"]["replacements"].is_array()
}

fn marks_a_claim(call: &Call) -> bool {
    call.body["metadata"]["annotations"][fleetwright_api_types::keys::REPLACING].is_string()
}

fn deletes_a_pod(call: &Call) -> bool {
    call.is(Verb::Delete, "pods")
}

fn deletes_a_claim(call: &Call) -> bool {
    call.is(Verb::Delete, "persistentvolumeclaims")
}

/// Matches what `then` does, once a request has matched `first`.
fn after(
    first: fn(&Call) -> bool,
    then: fn(&Call) -> bool,
) -> impl FnMut(&Call) -> bool + Send + 'static {
    let mut seen = false;
    move |call| {
        let matches = seen && then(call);
        seen |= first(call);
        matches
    }
}

/// Waits until the API server has refused such a request for its preconditions.
async fn conflict(t: &TestContext, request: fn(&Call) -> bool) -> Result<()> {
    let answered = async || t.proxy.writes().into_iter().find(request)?.code;
    let code = t.eventually("the answer", async || answered().await.context("none yet")).await?;
    ensure!(code == 409, "the API server answered {code}, not 409");
    Ok(())
}

/// Starts a fleet whose every later Pod is kept from the scheduler until it is admitted.
async fn running_gated<'t>(
    t: &TestContext,
    fleet: Manifest<'t>,
    replicas: usize,
) -> Result<Fleet<'t>> {
    let fleet = fleet.with(json!({"replicas": replicas})).with_scheduling_gate().create().await?;
    for ordinal in 0..replicas {
        fleet.admit(ordinal).await?;
    }
    fleet.ready().await?;
    t.mark().await?;
    Ok(fleet)
}
