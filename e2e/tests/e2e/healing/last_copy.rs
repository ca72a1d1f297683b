//! Promise 1: never the last copy.

use fleetwright_e2e::prelude::*;

use super::deletes_a_pod;

pub(super) fn tests() -> Tests {
    tests![
        a_fleet_of_one_keeps_its_disk,
        no_disk_goes_until_the_last_replacement_is_ready,
        a_majority_will_do_for_a_lost_disk_and_not_for_a_timed_replacement,
        a_lost_disk_waits_while_only_half_the_fleet_is_ready,
        a_lost_disk_in_a_fleet_of_two_needs_only_the_other_member,
        a_member_that_is_ready_on_a_lost_claim_is_reported_and_left_running,
        a_peer_that_fails_in_mid_replacement_saves_the_disk,
        taking_back_replicated_in_mid_replacement_saves_the_disk,
    ]
}

async fn a_fleet_of_one_keeps_its_disk(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").with(json!({"replicas": 1})).running().await?;

    queue.spoil_disk(0).await?;
    queue.hasten().await?;
    let message = queue.blocked(0, "OnlyMember").await?;
    assert!(message.contains("--accept-data-loss"), "{message}");

    queue.remove_volume(0).await?;
    queue.event("MemberDiskLost").await?;
    queue.reconciled().await?;
    queue.blocked(0, "OnlyMember").await?;
    t.check_undisturbed().await
}

async fn no_disk_goes_until_the_last_replacement_is_ready(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").with(json!({"replicas": 5})).running().await?;
    queue.fail(0, Fault::Unready).await?;
    queue.remove_volume(0).await?;
    queue.gets_new_claims(0).await?;
    t.mark().await?;

    queue.lose_volume(1).await?;

    let message = queue.blocked(1, "PeerReplacing").await?;
    assert!(message.contains("queue-0"), "{message}");
    queue.cure(0);
    queue.replaced(1).await
}

async fn a_majority_will_do_for_a_lost_disk_and_not_for_a_timed_replacement(
    t: &TestContext,
) -> Result<()> {
    let queue = t.persistent("queue").with(json!({"replicas": 5})).running().await?;
    queue.fail(4, Fault::ImageError).await?;
    queue.spoil_disk(0).await?;

    queue.hasten().await?;
    t.outlast(queue.pod(0).await?.since(), 3).await;
    let message = queue.blocked(0, "PeersDown").await?;
    assert!(message.contains("queue-4"), "{message}");

    queue.relax().await?;
    queue.remove_volume(0).await?;
    queue.replaced(0).await
}

async fn a_lost_disk_waits_while_only_half_the_fleet_is_ready(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").with(json!({"replicas": 4})).running().await?;
    queue.fail(3, Fault::Unready).await?;

    queue.lose_volume(0).await?;

    queue.blocked(0, "PeersDown").await?;
    queue.cure(3);
    queue.replaced(0).await
}

async fn a_lost_disk_in_a_fleet_of_two_needs_only_the_other_member(t: &TestContext) -> Result<()> {
    t.operator.start_with(&["--peer-stability-window=1h"]).await?;
    let queue = t.persistent("queue").with(json!({"replicas": 2})).running().await?;

    queue.lose_volume(0).await?;

    queue.replaced(0).await
}

async fn a_member_that_is_ready_on_a_lost_claim_is_reported_and_left_running(
    t: &TestContext,
) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    let volume = queue.disk(2).await?.volume;

    queue.remove_volume(2).await?;

    let message = queue.blocked(2, "DiskAtRisk").await?;
    assert!(message.contains("data-queue-2") && message.contains("fleetwright replace"));
    queue.warning("MemberDiskLost", &volume).await?;
    // A restart or a scale-in would give up the data as surely as a replacement.
    queue.set_image(V2).await?;
    queue.blocked(2, "DiskAtRisk").await?;
    queue.scale(2).await?;
    queue.reconciled().await?;
    t.check_undisturbed().await
}

async fn a_peer_that_fails_in_mid_replacement_saves_the_disk(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    let removal = t.proxy.hold(deletes_a_pod);
    queue.spoil_disk(1).await?;
    queue.hasten().await?;
    removal.arrived().await?;

    queue.fail(0, Fault::Unready).await?;
    removal.release();

    queue.called_off().await?;
    queue.blocked(1, "PeersDown").await.map(drop)
}

async fn taking_back_replicated_in_mid_replacement_saves_the_disk(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    let removal = t.proxy.hold(deletes_a_pod);
    queue.spoil_disk(1).await?;
    queue.hasten().await?;
    removal.arrived().await?;

    queue.patch(json!({"replicated": false})).await?;
    removal.release();

    queue.called_off().await?;
    queue.blocked(1, "NotReplicated").await.map(drop)
}
