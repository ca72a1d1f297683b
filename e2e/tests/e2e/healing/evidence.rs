//! Nothing is stopped or deleted on old evidence, or by its name alone.

use fleetwright_e2e::prelude::*;
use jiff::Timestamp;
use kube::api::DeleteParams;

use super::{after, conflict, deletes_a_pod, records_a_replacement};

pub(super) fn tests() -> Tests {
    tests![
        a_cache_that_missed_a_peers_failure_starts_no_replacement,
        a_read_that_took_too_long_is_not_acted_on,
        a_decision_is_not_recorded_on_a_fleet_that_has_changed,
        a_force_delete_does_not_strike_the_next_pod,
        an_eviction_does_not_strike_the_next_pod,
        a_partition_is_not_lowered_onto_a_template_that_has_changed,
    ]
}

async fn a_cache_that_missed_a_peers_failure_starts_no_replacement(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    queue.spoil_disk(1).await?;
    queue.replacement_time(1).await?;
    let deaf = t.proxy.inject(Trouble::Timeout, usize::MAX, |call| call.is(Verb::Watch, "pods"));
    t.proxy.drop_watches();
    deaf.caught(1).await?;

    queue.fail(0, Fault::Unready).await?;
    queue.hasten().await?;

    queue.member_waits(1, "PeersDown").await?;
    assert!(!t.proxy.writes().iter().any(records_a_replacement));
    t.check_undisturbed().await
}

async fn a_read_that_took_too_long_is_not_acted_on(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    let end_of_read = t.proxy.hold(after(deletes_a_pod, |call| call.reads("pods")));
    queue.spoil_disk(1).await?;
    queue.hasten().await?;
    end_of_read.arrived().await?;

    queue.set_paused(true).await?;
    t.outlast(Timestamp::now(), 10).await;
    end_of_read.release();

    queue.called_off().await
}

async fn a_decision_is_not_recorded_on_a_fleet_that_has_changed(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    let record = t.proxy.hold(records_a_replacement);
    queue.spoil_disk(1).await?;
    queue.hasten().await?;
    record.arrived().await?;

    queue.relax().await?;
    record.release();

    conflict(t, records_a_replacement).await?;
    queue.replacement_time(1).await?;
    t.check_undisturbed().await
}

async fn a_force_delete_does_not_strike_the_next_pod(t: &TestContext) -> Result<()> {
    let brief = json!({"terminationGracePeriodSeconds": 1});
    let queue = t.persistent("queue").with_pod(brief).running().await?;
    let force_delete = t.proxy.hold(deletes_a_pod);
    queue.hang_on_stop(1);
    t.delete::<Pod>("queue-1").await?;
    force_delete.arrived().await?;

    t.api::<Pod>().delete("queue-1", &DeleteParams::default().grace_period(0)).await?;
    queue.runs(1, V1).await?;
    t.mark().await?;
    force_delete.release();

    conflict(t, deletes_a_pod).await?;
    queue.ready().await?;
    assert!(queue.events("MemberForceDeleted").await?.is_empty());
    t.check_undisturbed().await
}

async fn an_eviction_does_not_strike_the_next_pod(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    let evicts = |call: &Call| call.is(Verb::Create, "pods/eviction");
    let eviction = t.proxy.hold(evicts);
    queue.set_image(V2).await?;
    eviction.arrived().await?;

    queue.set_paused(true).await?;
    // The budget lets a Pod go that is not Ready, so only the precondition saves this one.
    t.sim.set_fault(&t.namespace, "queue-2", Fault::ImageError);
    queue.recreate(2).await?;
    t.mark().await?;
    eviction.release();

    conflict(t, evicts).await?;
    assert_eq!(queue.history().await?.stopped(), [""; 0]);
    Ok(())
}

async fn a_partition_is_not_lowered_onto_a_template_that_has_changed(
    t: &TestContext,
) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    let lowers = |call: &Call| call.body[2]["value"]["rollingUpdate"]["partition"] == 2;
    let lowering = t.proxy.hold(lowers);
    queue.hang_on_stop(2);
    queue.set_image(V2).await?;
    lowering.arrived().await?;

    // The step was judged for another revision.
    t.kubectl(&["rollout", "restart", "statefulset/queue"]).await?;
    lowering.release();

    let answer = async || t.proxy.writes().into_iter().find(lowers)?.code;
    assert_eq!(t.eventually("the answer", async || answer().await.context("none")).await?, 422);
    queue.reconciled().await?;
    queue.let_stop(2);
    queue.ready().await?;
    assert_eq!(queue.history().await?.fewest_available(), 2);
    Ok(())
}
