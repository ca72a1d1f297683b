//! A paused fleet is left as it is.

use fleetwright_e2e::prelude::*;

pub(super) fn tests() -> Tests {
    tests![
        a_pause_holds_back_rolling_and_scaling_and_is_no_error,
        a_pause_holds_back_a_deployment,
        a_pause_halts_a_rollout_under_way,
        a_pause_holds_back_the_replacement_of_a_lost_disk,
        a_pause_holds_back_a_force_delete,
    ]
}

async fn a_pause_holds_back_rolling_and_scaling_and_is_no_error(t: &TestContext) -> Result<()> {
    change_while_paused(t, t.persistent("queue").running().await?).await
}

async fn a_pause_holds_back_a_deployment(t: &TestContext) -> Result<()> {
    change_while_paused(t, t.bucket("web").running().await?).await
}

async fn change_while_paused(t: &TestContext, fleet: Fleet<'_>) -> Result<()> {
    fleet.set_paused(true).await?;
    assert_eq!(fleet.ready().await?.reason_of("Ready"), "Paused");

    fleet.set_image(V2).await?;
    for replicas in [2, 4] {
        fleet.scale(replicas).await?;
        let status = fleet.reconciled().await?;
        assert!(!status.is("Stalled") && status.reason_of("Ready") == "Paused", "it {status}");
    }
    t.check_undisturbed().await?;

    fleet.set_paused(false).await?;
    fleet.ready().await?;
    assert_eq!(fleet.history().await?.started_on(V2).len(), 4);
    Ok(())
}

async fn a_pause_halts_a_rollout_under_way(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    queue.hang_on_stop(2);
    queue.set_image(V2).await?;
    queue.pod_that(2, "is stopping", Pod::is_terminating).await?;

    queue.set_paused(true).await?;
    queue.reason("Paused").await?;
    queue.let_restart(2).await?;
    queue.counts_ready(3).await?;
    queue.reconciled().await?;
    assert_eq!(queue.history().await?.stopped(), ["queue-2"]);

    queue.set_paused(false).await?;
    queue.ready().await?;
    assert_eq!(queue.images().await?, [V2; 3]);
    assert_eq!(queue.history().await?.fewest_available(), 2);
    Ok(())
}

async fn a_pause_holds_back_the_replacement_of_a_lost_disk(t: &TestContext) -> Result<()> {
    let spec = json!({"healing": {"replacementDelay": "1s"}});
    let queue = t.persistent("queue").with(spec).running().await?;
    queue.set_paused(true).await?;
    queue.reason("Paused").await?;

    let lost = queue.lose_volume(1).await?;
    t.outlast(queue.pod(1).await?.since(), 4).await;
    assert!(!queue.reconciled().await?.is("Stalled"));
    t.check_undisturbed().await?;

    queue.set_paused(false).await?;
    queue.ready().await?;
    assert_ne!(queue.disk(1).await?, lost);
    Ok(())
}

async fn a_pause_holds_back_a_force_delete(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").on_own_nodes(6).running().await?;
    queue.set_paused(true).await?;
    queue.reason("Paused").await?;

    queue.kill_node_of(1).await?;
    let stranded = queue.pod_that(1, "is evicted", Pod::is_terminating).await?;
    t.outlast(stranded.metadata.deletion_timestamp.clone().context("no deadline")?.0, 3).await;
    queue.reconciled().await?;
    assert_eq!(queue.pod(1).await?.uid(), stranded.uid());

    queue.set_paused(false).await?;
    queue.ready().await.map(drop)
}
