//! Promise 3: a new disk must be able to help.

use fleetwright_e2e::prelude::*;
use fleetwright_sim::LOCAL;
use jiff::Timestamp;

use super::running_gated;

pub(super) fn tests() -> Tests {
    tests![
        a_member_waiting_on_its_image_or_configuration_is_left_alone,
        a_member_held_by_a_scheduling_gate_is_left_alone,
        a_member_that_no_node_would_take_is_left_alone,
        a_member_on_a_revision_that_no_ready_member_runs_is_left_alone,
        an_unproven_revision_does_not_save_a_disk_that_keeps_its_member_unscheduled,
        a_member_that_was_never_ready_on_its_first_disk_is_left_alone,
        a_replacement_that_does_not_help_is_not_repeated,
        a_member_that_an_earlier_revision_left_down_is_first_restarted_on_its_disk,
    ]
}

/// Lets a hastened delay run out with room to spare, and gives the operator a turn.
async fn outlast_the_delay(t: &TestContext, fleet: &Fleet<'_>) -> Result<()> {
    fleet.hasten().await?;
    t.outlast(Timestamp::now(), 3).await;
    fleet.reconciled().await?;
    fleet.check_disks_kept().await
}

async fn a_member_waiting_on_its_image_or_configuration_is_left_alone(
    t: &TestContext,
) -> Result<()> {
    let queue = t.persistent("queue").running().await?;

    for (fault, reason) in
        [(Fault::ImageError, "WaitingForImage"), (Fault::ConfigError, "WaitingForConfiguration")]
    {
        queue.fail(1, fault).await?;
        queue.hasten().await?;

        let message = queue.blocked(1, reason).await?;
        assert!(message.contains("kubectl describe pod queue-1"), "{message}");
        queue.warning("HealingBlocked", &message).await?;
    }
    t.check_undisturbed().await
}

async fn a_member_held_by_a_scheduling_gate_is_left_alone(t: &TestContext) -> Result<()> {
    let queue = running_gated(t, t.persistent("queue"), 3).await?;

    queue.recreate(1).await?;
    queue.hasten().await?;
    queue.blocked(1, "SchedulingGated").await?;

    queue.remove_volume(1).await?;
    queue.event("MemberDiskLost").await?;
    queue.reconciled().await?;
    queue.blocked(1, "SchedulingGated").await.map(drop)
}

async fn a_member_that_no_node_would_take_is_left_alone(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").on_own_nodes(3).running().await?;
    t.kubectl(&["cordon", "-l", &format!("{}={}", fleetwright_sim::POOL, t.namespace)]).await?;

    queue.recreate(1).await?;
    queue.pod_that(1, "is unschedulable", Pod::is_unschedulable).await?;

    outlast_the_delay(t, &queue).await?;
    queue.blocked(1, "Unschedulable").await.map(drop)
}

async fn a_member_on_a_revision_that_no_ready_member_runs_is_left_alone(
    t: &TestContext,
) -> Result<()> {
    let queue = t.persistent("queue").running().await?;

    queue.set_image(Fault::CrashLoop.image()).await?;
    queue.stalled("RolloutFailed").await?;

    outlast_the_delay(t, &queue).await?;
    queue.stalled("RolloutFailed").await.map(drop)
}

async fn an_unproven_revision_does_not_save_a_disk_that_keeps_its_member_unscheduled(
    t: &TestContext,
) -> Result<()> {
    let disk =
        json!({"name": "data", "mountPath": "/data", "size": "1Gi", "storageClassName": LOCAL});
    let queue = t.persistent("queue").with(json!({"disks": [disk]})).on_own_nodes(4);
    // The hour keeps the rollout from going on to the other members while the delay is short.
    let queue = queue.with(json!({"rollout": {"minReady": "1h"}})).running().await?;
    queue.kill_node_of(2).await?;
    queue.pod_that(2, "is unschedulable", Pod::is_unschedulable).await?;
    queue.set_image(V2).await?;
    queue.pod_that(2, "is updated", |pod| pod.image() == V2 && pod.is_unschedulable()).await?;

    queue.hasten().await?;

    queue.gets_new_claims(2).await?;
    queue.counts_ready(3).await?;
    assert_eq!(queue.images().await?, [V1, V1, V2]);
    Ok(())
}

async fn a_member_that_was_never_ready_on_its_first_disk_is_left_alone(
    t: &TestContext,
) -> Result<()> {
    t.sim.set_fault(&t.namespace, "queue-1", Fault::CrashLoop);
    let queue = t.persistent("queue").create().await?;
    queue.counts_ready(2).await?;

    outlast_the_delay(t, &queue).await?;

    queue.blocked(1, "NeverReadyOnDisk").await.map(drop)
}

async fn a_replacement_that_does_not_help_is_not_repeated(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    queue.fail(1, Fault::CrashLoop).await?;
    queue.hasten().await?;
    queue.gets_new_claims(1).await?;
    t.mark().await?;

    queue.blocked(1, "NeverReadyOnDisk").await?;
    t.operator.start().await?;

    outlast_the_delay(t, &queue).await?;
    queue.blocked(1, "NeverReadyOnDisk").await.map(drop)
}

async fn a_member_that_an_earlier_revision_left_down_is_first_restarted_on_its_disk(
    t: &TestContext,
) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    let disk = queue.spoil_disk(0).await?;
    let due = t.proxy.hold(super::records_a_replacement);
    queue.hasten().await?;
    due.arrived().await?;

    queue.set_image(V2).await?;
    due.release();

    queue.pod_that(0, "is updated", |pod| pod.image() == V2).await?;
    queue.relax().await?;
    t.sim.mend_volume(&disk.volume);
    queue.ready().await?;
    queue.check_disks_kept().await
}
