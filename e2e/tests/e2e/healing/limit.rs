//! Promise 6: a mass failure meets the limit on replacements.

use fleetwright_e2e::prelude::*;
use k8s_openapi::api::rbac::v1::RoleBinding;

use super::records_a_replacement;

pub(super) fn tests() -> Tests {
    tests![
        the_limit_counts_across_fleets_and_across_a_restart,
        of_two_fleets_that_reach_for_the_last_place_one_gets_it,
        a_decision_that_is_written_at_the_second_attempt_still_needs_a_place,
        a_deleted_fleet_frees_its_place,
        a_new_operator_counts_namespaces_that_it_has_not_finished_listing,
    ]
    .without_operator()
}

const BRAKED: &str = "TooManyReplacements";

async fn two_fleets(t: &TestContext) -> Result<(Fleet<'_>, Fleet<'_>)> {
    t.operator.start_with(&["--max-concurrent-replacements=1"]).await?;
    let [first, second] =
        ["first", "second"].map(|it| t.persistent(it).with(json!({"replicas": 2})));
    tokio::try_join!(first.running(), second.running())
}

/// Leaves a fleet with a replacement that is unfinished until its member 0 is cured.
async fn take_a_place(fleet: &Fleet<'_>) -> Result<()> {
    fleet.fail(0, Fault::Unready).await?;
    fleet.remove_volume(0).await?;
    fleet.gets_new_claims(0).await
}

async fn the_limit_counts_across_fleets_and_across_a_restart(t: &TestContext) -> Result<()> {
    // The fleet that waits is listed first, so a new operator meets it before the other.
    let (waiting, busy) = two_fleets(t).await?;
    take_a_place(&busy).await?;

    waiting.lose_volume(0).await?;
    let message = waiting.blocked(0, BRAKED).await?;
    assert!(message.contains("--max-concurrent-replacements"), "{message}");

    t.operator.start().await?;
    waiting.reconciled().await?;
    waiting.blocked(0, BRAKED).await?;

    busy.cure(0);
    waiting.replaced(0).await
}

async fn of_two_fleets_that_reach_for_the_last_place_one_gets_it(t: &TestContext) -> Result<()> {
    let (first, second) = two_fleets(t).await?;
    let record = t.proxy.hold(records_a_replacement);

    check_one_place(&first, &second, record).await
}

async fn a_decision_that_is_written_at_the_second_attempt_still_needs_a_place(
    t: &TestContext,
) -> Result<()> {
    let (first, second) = two_fleets(t).await?;
    let _failure = t.proxy.inject(Trouble::Status(500), 1, records_a_replacement);
    let record = t.proxy.hold(records_a_replacement);

    check_one_place(&first, &second, record).await
}

/// While the first fleet's decision is on its way to the API server, the second must wait.
async fn check_one_place(
    first: &Fleet<'_>,
    second: &Fleet<'_>,
    record: fleetwright_proxy::Held,
) -> Result<()> {
    first.lose_volume(0).await?;
    record.arrived().await?;

    second.lose_volume(0).await?;
    second.blocked(0, BRAKED).await?;

    record.release();
    first.replaced(0).await?;
    second.replaced(0).await
}

async fn a_deleted_fleet_frees_its_place(t: &TestContext) -> Result<()> {
    let (waiting, busy) = two_fleets(t).await?;
    take_a_place(&busy).await?;
    waiting.lose_volume(0).await?;
    waiting.blocked(0, BRAKED).await?;

    busy.delete().await?;

    waiting.replaced(0).await
}

async fn a_new_operator_counts_namespaces_that_it_has_not_finished_listing(
    t: &TestContext,
) -> Result<()> {
    t.operator.start().await?;
    let waiting = t.persistent("queue").with(json!({"replicas": 2})).running().await?;
    t.operator.kill();
    waiting.lose_volume(0).await?;

    t.with_neighbour(async |other| {
        let busy = other.persistent("queue").with(json!({"replicas": 2})).running().await?;
        take_a_place(&busy).await?;
        hand_over(other, t).await?;
        let both = format!("--namespaces={},{}", t.namespace, other.namespace);

        for slow in ["fleets", "pods"] {
            let there = other.namespace.clone();
            let list = move |call: &Call| call.is(Verb::List, slow) && call.namespace == there;
            let list = t.proxy.hold(list);
            t.operator.start_with(&["--max-concurrent-replacements=1", &both]).await?;
            list.arrived().await?;
            waiting.reconciled().await?;
            waiting.blocked(0, BRAKED).await?;
        }
        busy.cure(0);
        waiting.replaced(0).await
    })
    .await
}

/// Stops a namespace's own operator, and gives its permissions there to another's.
async fn hand_over(from: &TestContext, to: &TestContext) -> Result<()> {
    from.operator.kill();
    let subjects = json!({"subjects": [{"kind": "User", "name": to.account.user()}]});
    for binding in from.names::<RoleBinding>().await? {
        from.patch::<RoleBinding>(&binding, subjects.clone()).await?;
    }
    let account = format!("--as={}", to.account.user());
    let question = ["auth", "can-i", "list", "pods", &account];
    from.eventually("the permissions", async || from.kubectl(&question).await.map(drop)).await
}
