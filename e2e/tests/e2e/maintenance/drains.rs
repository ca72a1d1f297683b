//! A drain and a rollout share one disruption budget.

use fleetwright_e2e::prelude::*;

use super::gate_server::{Gates, Reply};

pub(super) fn tests() -> Tests {
    tests![
        a_drain_that_gets_in_first_holds_back_the_rollout,
        a_drain_waits_while_the_rollout_has_a_member_down,
        a_drain_waits_while_the_gate_is_closed,
        kubectl_drain_beside_a_rollout_leaves_two_members_serving,
    ]
}

async fn rolled_safely(queue: &Fleet<'_>) -> Result<()> {
    queue.ready().await?;
    assert_eq!(queue.images().await?, [V2; 3]);
    assert_eq!(queue.history().await?.fewest_available(), 2);
    queue.check_disks_kept().await
}

async fn a_drain_that_gets_in_first_holds_back_the_rollout(t: &TestContext) -> Result<()> {
    let patient = json!({"terminationGracePeriodSeconds": 3600});
    let queue = t.persistent("queue").with_pod(patient).running().await?;
    let stop = t.proxy.hold(Call::is_destructive);
    queue.set_image(V2).await?;
    stop.arrived().await?;

    queue.hang_on_stop(0);
    t.eventually("the drain", async || queue.evict(0).await?.then_some(()).context("refused"))
        .await?;
    stop.release();

    let answer = async || t.proxy.writes().into_iter().find(Call::is_destructive)?.code;
    assert_eq!(t.eventually("the answer", async || answer().await.context("none")).await?, 429);
    queue.reconciled().await?;
    assert_eq!(queue.history().await?.stopped(), ["queue-0"]);
    queue.let_stop(0);
    rolled_safely(&queue).await
}

async fn a_drain_waits_while_the_rollout_has_a_member_down(t: &TestContext) -> Result<()> {
    let patient = json!({"terminationGracePeriodSeconds": 3600});
    let queue = t.persistent("queue").with_pod(patient).running().await?;
    queue.hang_on_stop(2);
    queue.set_image(V2).await?;

    queue.pod_that(2, "is stopping", Pod::is_terminating).await?;
    assert!(!queue.evict(0).await?, "the old Pod is stopping");
    t.sim.set_fault(&t.namespace, "queue-2", Fault::Unready);
    queue.let_stop(2);
    queue.pod_that(2, "is updated", |pod| pod.image() == V2).await?;
    assert!(!queue.evict(0).await?, "the new Pod is not Ready");

    queue.cure(2);
    rolled_safely(&queue).await
}

async fn a_drain_waits_while_the_gate_is_closed(t: &TestContext) -> Result<()> {
    let gates = Gates::start(&t.fleet("queue")).await?;
    let queue = t.persistent("queue").with(gates.spec()).running().await?;

    gates.set(0, Reply::closed());
    t.eventually("the budget to close", async || {
        let budget = t.json::<PodDisruptionBudget>("queue").await?;
        (budget["spec"]["maxUnavailable"] == 0).then_some(()).context("it is open")
    })
    .await?;
    assert!(!queue.evict(1).await?);

    gates.set(0, Reply::open());
    t.eventually("the eviction", async || queue.evict(1).await?.then_some(()).context("refused"))
        .await
}

async fn kubectl_drain_beside_a_rollout_leaves_two_members_serving(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").on_own_nodes(6).running().await?;
    let node = queue.pod(0).await?.node().to_owned();
    let drain = ["drain", &node, "--timeout=4m"];

    tokio::try_join!(t.kubectl(&drain), queue.set_image(V2))?;
    // A drain that was refused evicts by name later, and need not wait for that Pod.
    queue.runs(0, V2).await?;

    rolled_safely(&queue).await?;
    assert!(queue.pods().await?.iter().all(|pod| pod.node() != node));
    Ok(())
}
