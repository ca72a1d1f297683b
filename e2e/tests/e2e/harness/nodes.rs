//! Simulated nodes under a plain StatefulSet.

use fleetwright_e2e::prelude::*;
use fleetwright_sim::LOCAL;

pub(super) fn tests() -> Tests {
    tests![
        a_dead_node_strands_its_pod_until_it_returns,
        a_bad_disk_fails_every_pod_until_it_is_replaced,
        a_pod_stays_ready_on_a_removed_volume,
        a_quorum_service_is_not_ready_alone,
        a_claim_grows_under_a_running_pod,
    ]
}

/// Three members named like a fleet's, on nodes of their own, with no operator involved.
pub(super) async fn plain_members(t: &TestContext) -> Result<Fleet<'_>> {
    t.sim.add_pool(&t.namespace, 3).await?;
    let mut template = t.persistent("db").on_own_nodes(3).json()["spec"]["template"].take();
    template["spec"]["terminationGracePeriodSeconds"] = json!(3600);
    let labels = json!({"fleetwright.dev/fleet": "db"});
    template["metadata"] = json!({"labels": labels});
    let claim = json!({
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": LOCAL,
        "resources": {"requests": {"storage": "1Gi"}},
    });
    let spec = json!({
        "replicas": 3,
        "podManagementPolicy": "Parallel",
        "selector": {"matchLabels": labels},
        "template": template,
        "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}],
    });
    let metadata = json!({"name": "db"});
    t.create(
        json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": metadata, "spec": spec}),
    )
    .await?;
    let db = t.fleet("db");
    for ordinal in 0..3 {
        db.runs(ordinal, V1).await?;
    }
    t.mark().await?;
    Ok(db)
}

async fn a_dead_node_strands_its_pod_until_it_returns(t: &TestContext) -> Result<()> {
    let db = plain_members(t).await?;
    let before = db.pod(1).await?;

    let node = db.kill_node_of(1).await?;
    let is_down = |pod: &Pod| {
        let mut conditions = pod.status.iter().flat_map(|it| it.conditions.iter().flatten());
        conditions.any(|it| it.type_ == "Ready" && it.status == "False" && it.reason.is_none())
    };
    let stranded = db.pod_that(1, "is evicted", |pod| pod.is_terminating() && is_down(pod)).await?;
    let containers = |pod: &Pod| pod.status.clone().and_then(|status| status.container_statuses);
    assert_eq!(containers(&stranded), containers(&before));

    t.sim.revive_node(&node).await?;
    let back = db.runs(1, V1).await?;
    assert_ne!(back.uid(), before.uid());
    assert_eq!(back.node(), node, "a local volume ties it to its node");
    Ok(())
}

async fn a_bad_disk_fails_every_pod_until_it_is_replaced(t: &TestContext) -> Result<()> {
    let db = plain_members(t).await?;
    let bad = db.spoil_disk(1).await?;

    db.recreate(1).await?;
    db.pod_that(1, "crashes", |pod| pod.waiting_reason() == Some("CrashLoopBackOff")).await?;

    t.patch::<StatefulSet>("db", json!({"spec": {"replicas": 1}})).await?;
    t.delete::<PersistentVolumeClaim>("data-db-1").await?;
    t.gone::<PersistentVolumeClaim>("data-db-1").await?;
    t.patch::<StatefulSet>("db", json!({"spec": {"replicas": 2}})).await?;
    db.runs(1, V1).await?;

    assert_ne!(db.disk(1).await?, bad);
    let history = t.history().await?;
    assert_eq!(history.deleted_claims(), ["data-db-1"]);
    assert_eq!(history.started(), ["db-1", "db-1"]);
    assert_eq!(history.fewest_available(), 1);
    Ok(())
}

async fn a_pod_stays_ready_on_a_removed_volume(t: &TestContext) -> Result<()> {
    let db = plain_members(t).await?;

    db.remove_volume(0).await?;

    assert_eq!(t.json::<PersistentVolumeClaim>("data-db-0").await?["status"]["phase"], "Lost");
    assert_eq!(t.history().await?.fewest_available(), 3);
    Ok(())
}

async fn a_quorum_service_is_not_ready_alone(t: &TestContext) -> Result<()> {
    let db = plain_members(t).await?;
    t.sim.require_quorum(&t.namespace, 2);

    db.fail(0, Fault::CrashLoop).await?;
    db.fail(1, Fault::ImageError).await?;
    db.pod_that(2, "has lost its quorum", |pod| !pod.is_available()).await?;

    db.cure(0);
    db.runs(2, V1).await?;
    assert_eq!(db.pod(1).await?.waiting_reason(), Some("ImagePullBackOff"));
    Ok(())
}

async fn a_claim_grows_under_a_running_pod(t: &TestContext) -> Result<()> {
    plain_members(t).await?;

    let larger = json!({"spec": {"resources": {"requests": {"storage": "2Gi"}}}});
    t.patch::<PersistentVolumeClaim>("data-db-0", larger).await?;

    t.eventually("the claim to grow", async || {
        let claim = t.json::<PersistentVolumeClaim>("data-db-0").await?;
        ensure!(claim["status"]["capacity"]["storage"] == "2Gi");
        Ok(())
    })
    .await
}
