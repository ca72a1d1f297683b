//! Adding and removing members.

use fleetwright_e2e::Status;
use fleetwright_e2e::prelude::*;

pub(super) fn tests() -> Tests {
    tests![
        kept_disks_return_one_at_a_time,
        members_leave_one_at_a_time_and_return_to_their_disks,
        no_member_leaves_while_one_that_stays_is_down,
        a_member_that_is_down_may_itself_leave,
        scaling_to_zero_needs_no_ready_member,
        a_deployment_scales_in_one_member_at_a_time,
        a_fleet_can_start_empty,
        an_autoscaler_can_drive_a_fleet,
        a_claim_of_another_fleet_is_never_mounted,
        scaling_out_stops_at_a_claim_that_something_else_owns,
    ]
}

async fn members_leave_one_at_a_time_and_return_to_their_disks(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").with(json!({"replicas": 5})).running().await?;
    let disks = queue.disks().await?;
    queue.hang_on_stop(4);

    t.kubectl(&["scale", "fleet/queue", "--replicas=2"]).await?;
    queue.pod_that(4, "is stopping", Pod::is_terminating).await?;
    queue.reconciled().await?;
    queue.let_stop(4);
    queue.ready().await?;
    assert_eq!(t.names::<Pod>().await?, ["queue-0", "queue-1"]);

    queue.scale(5).await?;
    queue.ready().await?;
    let history = queue.history().await?;
    assert_eq!(history.stopped(), ["queue-4", "queue-3", "queue-2"]);
    assert_eq!(history.most(Pod::is_terminating), 1);
    assert_eq!(queue.disks().await?, disks);
    Ok(())
}

async fn no_member_leaves_while_one_that_stays_is_down(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    queue.fail(0, Fault::Unready).await?;

    queue.scale(2).await?;
    let status = queue.reconciled().await?;
    assert!(status.message_of("Ready").contains("queue-0"), "it {status}");
    assert_eq!(t.json::<StatefulSet>("queue").await?["spec"]["replicas"], 3);

    queue.cure(0);
    queue.ready().await?;
    assert_eq!(queue.history().await?.stopped(), ["queue-2"]);
    Ok(())
}

async fn a_member_that_is_down_may_itself_leave(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    let disk = queue.spoil_disk(2).await?;

    queue.scale(2).await?;

    queue.ready().await?;
    assert_eq!(queue.history().await?.stopped(), ["queue-2"]);
    assert_eq!(queue.disk(2).await?, disk);
    Ok(())
}

async fn scaling_to_zero_needs_no_ready_member(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    let disks = queue.disks().await?;
    for ordinal in 0..3 {
        queue.fail(ordinal, Fault::CrashLoop).await?;
    }

    queue.scale(0).await?;
    queue.ready().await?;
    assert!(queue.pods().await?.is_empty());

    (0..3).for_each(|ordinal| queue.cure(ordinal));
    queue.set_image(V2).await?;
    queue.scale(3).await?;
    queue.ready().await?;
    assert_eq!(queue.disks().await?, disks);
    assert_eq!(queue.history().await?.started_on(V1), [""; 0], "none returns on the old revision");
    Ok(())
}

async fn a_deployment_scales_in_one_member_at_a_time(t: &TestContext) -> Result<()> {
    let web = t.bucket("web").with(json!({"replicas": 4})).running().await?;

    web.scale(1).await?;

    web.ready().await?;
    let history = web.history().await?;
    let claims_ready = |status: &Status| status.is_current() && status.is("Ready");
    for status in history.statuses().into_iter().filter(claims_ready) {
        assert_eq!(status.json["readyReplicas"], 1, "it is not Ready between two steps");
    }
    assert_eq!(history.stopped().len(), 3);
    assert_eq!(history.most(Pod::is_terminating), 1);
    Ok(())
}

async fn a_fleet_can_start_empty(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").with(json!({"replicas": 0})).running().await?;

    queue.scale(1).await?;

    queue.ready().await?;
    assert_eq!(queue.history().await?.started(), ["queue-0"]);
    Ok(())
}

async fn an_autoscaler_can_drive_a_fleet(t: &TestContext) -> Result<()> {
    let web = t.bucket("web").running().await?;
    let target = json!({"apiVersion": "fleetwright.dev/v1alpha1", "kind": "Fleet", "name": "web"});

    t.create(json!({
        "apiVersion": "autoscaling/v2",
        "kind": "HorizontalPodAutoscaler",
        "metadata": {"name": "web"},
        "spec": {"scaleTargetRef": target, "minReplicas": 4, "maxReplicas": 6},
    }))
    .await?;

    web.counts_ready(4).await?;
    web.ready().await?;
    let scale = web.api().get_scale("web").await?.status.context("the scale has no status")?;
    assert_eq!(scale.replicas, 4);
    let selector = scale.selector.context("an autoscaler needs a selector to find metrics")?;
    assert_eq!(t.kubectl(&["get", "pods", "-o=name", "-l", &selector]).await?.lines().count(), 4);
    Ok(())
}

async fn a_claim_of_another_fleet_is_never_mounted(t: &TestContext) -> Result<()> {
    // Both fleets call their first claim data-eu-queue-0.
    t.persistent("eu-queue").with(json!({"replicas": 1})).running().await?;
    let disks = json!([{"name": "data-eu", "mountPath": "/data", "size": "1Gi"}]);

    let queue = t.persistent("queue").with(json!({"disks": disks})).create().await?;

    let message = queue.stalled("StorageIdentityConflict").await?;
    assert!(message.contains("data-eu-queue-0"), "{message}");
    assert!(!t.exists::<StatefulSet>("queue").await?);
    t.fleet("eu-queue").ready().await?;
    t.check_undisturbed().await
}

async fn scaling_out_stops_at_a_claim_that_something_else_owns(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").with(json!({"deletionPolicy": "Delete"})).running().await?;
    let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "backup"}});
    let uid = t.create(owner).await?.uid();
    let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "backup", "uid": uid});
    t.create(json!({
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": {"name": "data-queue-3", "ownerReferences": [owner]},
        "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
    }))
    .await?;

    queue.scale(4).await?;

    let message = queue.stalled("StorageIdentityConflict").await?;
    assert!(message.contains("data-queue-3"), "{message}");
    assert_eq!(t.json::<StatefulSet>("queue").await?["spec"]["replicas"], 3);
    assert!(t.proxy.writes().iter().all(|write| write.name != "data-queue-3"));

    t.delete::<PersistentVolumeClaim>("data-queue-3").await?;
    queue.ready().await?;
    assert_eq!(queue.history().await?.started(), ["queue-3"]);
    Ok(())
}

async fn kept_disks_return_one_at_a_time(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    queue.scale(1).await?;
    queue.ready().await?;
    t.sim.set_fault(&t.namespace, "queue-1", Fault::Unready);

    queue.scale(3).await?;
    queue.pod_that(1, "is on its node", |pod| !pod.node().is_empty()).await?;
    queue.until("to count it", |status| status.json["replicas"] != 1).await?;
    assert_eq!(queue.reconciled().await?.json["replicas"], 2);

    queue.cure(1);
    assert_eq!(queue.ready().await?.json["replicas"], 3);
    queue.check_disks_kept().await
}
