//! What goes with a Fleet, and what stays.

use fleetwright_e2e::prelude::*;
use k8s_openapi::api::core::v1::Namespace;
use kube::Api;

pub(super) fn tests() -> Tests {
    tests![
        disks_outlive_a_fleet_and_return_to_its_namesake,
        with_the_delete_policy_every_disk_goes_with_the_fleet,
        disks_never_go_with_the_stateful_set_alone,
        a_switch_to_delete_takes_effect_while_paused,
        a_switch_to_retain_takes_effect_while_paused,
        the_status_shows_a_policy_only_once_it_is_in_force,
        a_namespace_can_be_deleted_with_no_operator,
    ]
}

async fn in_force(fleet: &Fleet<'_>, policy: &str) -> Result<()> {
    let what = format!("to report the policy {policy}");
    fleet.until(&what, |status| status.json["deletionPolicy"] == policy).await.map(drop)
}

/// A fleet of two with a third disk left over from scaling in.
async fn scaled_in<'t>(t: &'t TestContext, policy: &str) -> Result<Fleet<'t>> {
    let spec = json!({"deletionPolicy": policy, "isolation": {"clients": []}});
    let queue = t.persistent("queue").with(spec).running().await?;
    queue.scale(2).await?;
    queue.ready().await?;
    in_force(&queue, policy).await?;
    Ok(queue)
}

async fn delete_without_operator(t: &TestContext, fleet: &Fleet<'_>) -> Result<()> {
    t.operator.kill();
    fleet.delete().await?;
    let kinds = "fleets,statefulsets,pods,services,poddisruptionbudgets,networkpolicies";
    t.gone::<Pod>(&fleet.member(0)).await?;
    t.eventually("the workload to go", async || {
        let left = t.kubectl(&["get", kinds, "-o=name"]).await?;
        ensure!(left.is_empty(), "these are left: {left}");
        Ok(())
    })
    .await
}

async fn all_disks_go(t: &TestContext) -> Result<()> {
    for ordinal in 0..3 {
        t.gone::<PersistentVolumeClaim>(&format!("data-queue-{ordinal}")).await?;
    }
    Ok(())
}

/// With no owner, a claim is out of the garbage collector's reach for good.
async fn all_disks_stay(t: &TestContext) -> Result<()> {
    let claims = t.api::<PersistentVolumeClaim>().list(&Default::default()).await?.items;
    assert_eq!(claims.len(), 3);
    assert!(claims.iter().all(|claim| claim.owner_references().is_empty()));
    assert_eq!(t.history().await?.deleted_claims(), [""; 0]);
    Ok(())
}

async fn disks_outlive_a_fleet_and_return_to_its_namesake(t: &TestContext) -> Result<()> {
    let queue = scaled_in(t, "Retain").await?;
    let disks = queue.disks().await?;

    delete_without_operator(t, &queue).await?;
    all_disks_stay(t).await?;

    t.operator.start().await?;
    let reborn = t.persistent("queue").running().await?;
    assert_eq!(reborn.disks().await?, disks);
    Ok(())
}

async fn with_the_delete_policy_every_disk_goes_with_the_fleet(t: &TestContext) -> Result<()> {
    let queue = scaled_in(t, "Delete").await?;
    assert_eq!(queue.disks().await?.len(), 3, "scaling in keeps the disk");

    delete_without_operator(t, &queue).await?;

    all_disks_go(t).await
}

async fn disks_never_go_with_the_stateful_set_alone(t: &TestContext) -> Result<()> {
    let queue = scaled_in(t, "Delete").await?;
    let disks = queue.disks().await?;
    t.operator.kill();

    t.delete::<StatefulSet>("queue").await?;
    t.gone::<Pod>("queue-0").await?;
    t.gone::<Pod>("queue-1").await?;
    t.operator.start().await?;

    queue.runs(0, V1).await?;
    queue.runs(1, V1).await?;
    assert_eq!(queue.disks().await?, disks);
    Ok(())
}

async fn switched_while_paused(t: &TestContext, from: &str, to: &str) -> Result<()> {
    let queue = scaled_in(t, from).await?;
    queue.set_paused(true).await?;
    queue.reason("Paused").await?;
    queue.patch(json!({"deletionPolicy": to})).await?;
    in_force(&queue, to).await?;
    delete_without_operator(t, &queue).await
}

async fn a_switch_to_delete_takes_effect_while_paused(t: &TestContext) -> Result<()> {
    switched_while_paused(t, "Retain", "Delete").await?;
    all_disks_go(t).await
}

async fn a_switch_to_retain_takes_effect_while_paused(t: &TestContext) -> Result<()> {
    switched_while_paused(t, "Delete", "Retain").await?;
    all_disks_stay(t).await
}

async fn the_status_shows_a_policy_only_once_it_is_in_force(t: &TestContext) -> Result<()> {
    let queue = scaled_in(t, "Delete").await?;
    let last_claim = |call: &Call| call.is_write() && call.name == "data-queue-2";
    let outage = t.proxy.inject(Trouble::Status(500), usize::MAX, last_claim);

    queue.patch(json!({"deletionPolicy": "Retain"})).await?;
    outage.caught(2).await?;
    assert_ne!(queue.status().await?.json["deletionPolicy"], "Retain", "one disk would still go");

    drop(outage);
    in_force(&queue, "Retain").await?;
    all_disks_stay(t).await
}

async fn a_namespace_can_be_deleted_with_no_operator(t: &TestContext) -> Result<()> {
    t.persistent("queue").with(json!({"deletionPolicy": "Delete"})).running().await?;
    t.bucket("web").running().await?;
    t.operator.kill();

    let namespaces = Api::<Namespace>::all(t.client.clone());
    namespaces.delete(&t.namespace, &Default::default()).await?;

    t.eventually("the namespace to go", async || {
        let left = namespaces.get_opt(&t.namespace).await?;
        ensure!(left.is_none(), "{:?}", left.map(|namespace| namespace.status));
        Ok(())
    })
    .await
}
