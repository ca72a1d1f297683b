//! Raising a disk's `size`.

use fleetwright_e2e::prelude::*;
use fleetwright_sim::{FIXED, INFEASIBLE};

pub(super) fn tests() -> Tests {
    tests![
        a_size_that_the_driver_cannot_give_is_reported_and_can_be_taken_back,
        members_whose_file_system_waits_for_a_restart_get_one_in_turn,
        live_kept_and_later_claims_grow_and_no_pod_restarts,
        foreign_fields_survive_the_recreation_of_the_stateful_set,
        a_class_that_cannot_grow_blocks_nothing_else_and_the_size_can_be_taken_back,
        growth_during_a_failed_rollout_does_not_spread_the_bad_revision,
    ]
}

async fn size_of(t: &TestContext, claim: &str) -> Result<Value> {
    Ok(t.json::<PersistentVolumeClaim>(claim).await?["status"]["capacity"]["storage"].take())
}

async fn grows(t: &TestContext, claim: &str, size: &str) -> Result<()> {
    let check = async || {
        let now = size_of(t, claim).await?;
        ensure!(now == size, "it has {now}");
        Ok(())
    };
    t.eventually(&format!("{claim} to have {size}"), check).await
}

async fn live_kept_and_later_claims_grow_and_no_pod_restarts(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").with_two_disks().running().await?;
    queue.scale(2).await?;
    queue.ready().await?;
    t.mark().await?;

    queue.set_size("2Gi").await?;

    queue.ready().await?;
    grows(t, "data-queue-0", "2Gi").await?;
    grows(t, "data-queue-1", "2Gi").await?;
    assert_eq!(size_of(t, "log-queue-0").await?, "1Gi");
    t.check_undisturbed().await?;

    queue.scale(4).await?;
    queue.ready().await?;
    grows(t, "data-queue-2", "2Gi").await?;
    assert_eq!(size_of(t, "data-queue-3").await?, "2Gi");
    assert!(!t.proxy.writes().iter().any(|call| call.name == "data-queue-3"), "it was made so");
    let history = queue.history().await?;
    assert_eq!((history.stopped(), history.stalls()), (vec![], vec![]));
    Ok(())
}

async fn foreign_fields_survive_the_recreation_of_the_stateful_set(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    let config =
        t.create(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "app"}}));
    let owner =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "app", "uid": config.await?.uid()});
    let foreign = json!({
        "metadata": {"labels": {"team": "shop"}, "ownerReferences": [owner]},
        "spec": {"minReadySeconds": 1},
    });
    let old = t.patch::<StatefulSet>("queue", foreign).await?;
    let deletion = t.proxy.hold(|call| call.is(Verb::Delete, "statefulsets"));

    queue.set_size("2Gi").await?;
    deletion.arrived().await?;
    t.patch::<StatefulSet>("queue", json!({"metadata": {"annotations": {"late": "too"}}})).await?;
    deletion.release();
    queue.ready().await?;
    t.check_undisturbed().await?;

    // Had the operator taken these fields for its own, its next write would drop them.
    queue.set_image(V2).await?;
    queue.ready().await?;
    let new = t.get::<StatefulSet>("queue").await?;
    assert_ne!(new.uid(), old.uid());
    assert_eq!((new.labels(), new.owner_references()), (old.labels(), old.owner_references()));
    assert_eq!(new.annotations()["late"], "too");
    assert_eq!(json!(new.spec)["minReadySeconds"], 1);
    let theirs =
        new.managed_fields().iter().find(|it| it.manager.as_deref() == Some("someone-else"));
    assert!(json!(theirs).to_string().contains("f:team"), "their manager still owns them");
    Ok(())
}

/// Rolls, heals and scales a fleet that stays stalled for this reason throughout.
async fn check_nothing_else_is_blocked(
    t: &TestContext,
    queue: &Fleet<'_>,
    reason: &str,
) -> Result<()> {
    t.mark().await?;
    queue.set_image(V2).await?;
    queue.runs(0, V2).await?;
    queue.counts_ready(3).await?;
    queue.lose_volume(1).await?;
    queue.replaced(1).await?;
    queue.scale(4).await?;
    queue.runs(3, V2).await?;
    queue.stalled(reason).await.map(drop)
}

async fn a_class_that_cannot_grow_blocks_nothing_else_and_the_size_can_be_taken_back(
    t: &TestContext,
) -> Result<()> {
    let disk =
        json!({"name": "data", "mountPath": "/data", "size": "1Gi", "storageClassName": FIXED});
    let queue = t.persistent("queue").with(json!({"disks": [disk]})).running().await?;
    t.proxy.expect_refusals("persistentvolumeclaims");

    queue.set_size("100Gi").await?;

    let message = queue.stalled("InfrastructureBlocked").await?;
    assert!(message.contains("data-queue-0") && message.contains("StorageClass"), "{message}");
    check_nothing_else_is_blocked(t, &queue, "InfrastructureBlocked").await?;
    queue.set_size("1Gi").await?;
    queue.ready().await?;
    assert_eq!(size_of(t, "data-queue-3").await?, "1Gi", "no claim got the mistyped size");
    Ok(())
}

async fn growth_during_a_failed_rollout_does_not_spread_the_bad_revision(
    t: &TestContext,
) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    queue.set_image(Fault::CrashLoop.image()).await?;
    queue.stalled("RolloutFailed").await?;

    queue.set_size("2Gi").await?;

    grows(t, "data-queue-2", "2Gi").await?;
    queue.reconciled().await?;
    assert_eq!(queue.recreate(0).await?.image(), V1);
    queue.set_image(V2).await?;
    queue.ready().await?;
    let template = &t.json::<StatefulSet>("queue").await?["spec"]["volumeClaimTemplates"][0];
    assert_eq!(template["spec"]["resources"]["requests"]["storage"], "2Gi");
    Ok(())
}

async fn members_whose_file_system_waits_for_a_restart_get_one_in_turn(
    t: &TestContext,
) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    let claims = t.api::<PersistentVolumeClaim>();
    let report = async |ordinal, conditions: Value| {
        let status = kube::api::Patch::Merge(json!({"status": {"conditions": conditions}}));
        claims.patch_status(&queue.claim(ordinal), &Default::default(), &status).await
    };
    for ordinal in [0, 2] {
        let since = queue.pod(ordinal).await?.since();
        let pending = json!({"type": "FileSystemResizePending", "status": "True", "lastTransitionTime": since});
        report(ordinal, json!([pending])).await?;
    }
    queue.reason("Resizing").await?;
    t.check_undisturbed().await?;

    let old = queue.pod(0).await?.uid();
    queue.patch(json!({"healing": {"replacementDelay": "4s", "mode": "Observe"}})).await?;
    queue.pod_that(0, "has restarted", |pod| pod.uid() != old && pod.is_available()).await?;
    assert!(queue.stalled("InfrastructureBlocked").await?.contains("has not grown"));
    report(0, Value::Null).await?;
    report(2, Value::Null).await?;

    queue.ready().await?;
    let history = queue.history().await?;
    assert_eq!(history.restarted(), ["queue-2", "queue-0"]);
    assert_eq!(history.fewest_available(), 2);
    Ok(())
}

async fn a_size_that_the_driver_cannot_give_is_reported_and_can_be_taken_back(
    t: &TestContext,
) -> Result<()> {
    let queue = t.persistent("queue").running().await?;

    queue.set_size(INFEASIBLE).await?;
    let message = queue.stalled("InfrastructureBlocked").await?;
    assert!(
        message.contains("no volume is that large") && message.contains("back to 1Gi"),
        "{message}"
    );

    queue.set_size("1Gi").await?;
    queue.ready().await?;
    let template = &t.json::<StatefulSet>("queue").await?["spec"]["volumeClaimTemplates"][0];
    assert_eq!(template["spec"]["resources"]["requests"]["storage"], "1Gi");
    t.check_undisturbed().await
}
