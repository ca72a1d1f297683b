//! What others wrote is kept.

use fleetwright_e2e::prelude::*;

pub(super) fn tests() -> Tests {
    tests![
        foreign_metadata_and_fields_survive_every_kind_of_change,
        a_foreign_write_to_the_workload_survives_a_race_with_ours,
        a_foreign_write_to_a_claim_survives_a_race_with_ours,
        a_foreign_service_of_the_same_name_is_left_alone,
        a_foreign_workload_of_the_same_name_is_left_alone,
        foreign_objects_are_found_for_many_new_fleets_at_once,
        a_foreign_object_that_appears_at_the_last_moment_is_left_alone,
        a_foreign_network_policy_is_not_removed,
    ]
}

const MARK: &str = "example.com/backup";

/// Metadata as another controller would add it, as a patch.
async fn foreign_metadata(t: &TestContext) -> Result<Value> {
    let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "backup"}});
    let uid = t.create(owner).await?.uid();
    Ok(json!({"metadata": {
        "labels": {MARK: "daily"},
        "annotations": {MARK: "daily"},
        "finalizers": [MARK],
        "ownerReferences": [{"apiVersion": "v1", "kind": "ConfigMap", "name": "backup", "uid": uid}],
    }}))
}

#[track_caller]
fn assert_kept(object: &impl ResourceExt) {
    let name = object.name_any();
    assert!(object.labels().contains_key(MARK), "{name} lost a label");
    assert!(object.annotations().contains_key(MARK), "{name} lost an annotation");
    assert!(object.finalizers().iter().any(|it| it == MARK), "{name} lost a finalizer");
    assert!(object.owner_references().iter().any(|it| it.name == "backup"), "{name} lost an owner");
}

async fn foreign_metadata_and_fields_survive_every_kind_of_change(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").with(json!({"isolation": {"clients": []}})).running().await?;
    let foreign = foreign_metadata(t).await?;
    queue.patch_object(foreign.clone()).await?;
    t.patch::<StatefulSet>("queue", foreign.clone()).await?;
    t.patch::<Service>("queue", foreign.clone()).await?;
    t.patch::<Service>("queue-peers", foreign.clone()).await?;
    t.patch::<PodDisruptionBudget>("queue", foreign.clone()).await?;
    t.patch::<NetworkPolicy>("queue", foreign.clone()).await?;
    t.patch::<PersistentVolumeClaim>("data-queue-0", foreign).await?;
    t.patch::<Service>("queue", json!({"spec": {"sessionAffinity": "ClientIP"}})).await?;
    let sidecar = json!({"spec": {"containers": [{"name": "mesh", "image": "mesh:1"}]}});
    t.patch::<StatefulSet>("queue", json!({"spec": {"template": sidecar}})).await?;

    queue.set_image(V2).await?;
    let ports =
        json!([{"name": "client", "port": 4333}, {"name": "gossip", "port": 7946, "peer": true}]);
    queue.patch(json!({"ports": ports, "replicas": 2, "deletionPolicy": "Delete"})).await?;
    queue.ready().await?;
    assert_kept(&t.get::<PersistentVolumeClaim>("data-queue-0").await?);
    queue.patch(json!({"deletionPolicy": "Retain"})).await?;
    queue.ready().await?;

    assert_kept(&queue.get().await?);
    assert_kept(&t.get::<StatefulSet>("queue").await?);
    assert_kept(&t.get::<Service>("queue").await?);
    assert_kept(&t.get::<Service>("queue-peers").await?);
    assert_kept(&t.get::<PodDisruptionBudget>("queue").await?);
    assert_kept(&t.get::<NetworkPolicy>("queue").await?);
    assert_kept(&t.get::<PersistentVolumeClaim>("data-queue-0").await?);
    let service = t.json::<Service>("queue").await?["spec"].take();
    assert_eq!(
        (&service["sessionAffinity"], &service["ports"][0]["port"]),
        (&json!("ClientIP"), &json!(4333))
    );
    let containers = queue.pod(0).await?.spec.unwrap_or_default().containers;
    let mut images: Vec<_> = containers.into_iter().filter_map(|it| it.image).collect();
    images.sort();
    assert_eq!(images, ["mesh:1", V2]);
    Ok(())
}

async fn a_foreign_write_to_the_workload_survives_a_race_with_ours(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    let on_workload = |call: &Call| call.is_write() && call.resource == "statefulsets";
    let ours = t.proxy.hold(on_workload);
    let conflicts = t.proxy.inject(Trouble::Status(409), 2, on_workload);

    queue.set_image(V2).await?;
    ours.arrived().await?;
    t.patch::<StatefulSet>("queue", foreign_metadata(t).await?).await?;
    ours.release();

    queue.ready().await?;
    assert_eq!(conflicts.hits(), 2);
    assert_eq!(queue.images().await?, [V2; 3]);
    assert_kept(&t.get::<StatefulSet>("queue").await?);
    Ok(())
}

async fn a_foreign_write_to_a_claim_survives_a_race_with_ours(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    let foreign = foreign_metadata(t).await?;

    // One race as the Fleet becomes an owner, and one as it stops being one.
    for (policy, claim, owners) in [("Delete", "data-queue-0", 2), ("Retain", "data-queue-1", 1)] {
        let ours = t.proxy.hold(move |call| call.is_write() && call.name == claim);
        queue.patch(json!({"deletionPolicy": policy})).await?;
        ours.arrived().await?;
        t.patch::<PersistentVolumeClaim>(claim, foreign.clone()).await?;
        ours.release();

        queue
            .until("to apply the policy", |status| status.json["deletionPolicy"] == policy)
            .await?;
        let claim = t.get::<PersistentVolumeClaim>(claim).await?;
        assert_kept(&claim);
        assert_eq!(claim.owner_references().len(), owners);
    }
    Ok(())
}

fn foreign_service(name: &str) -> Value {
    let spec = json!({"selector": {"app": "legacy"}, "ports": [{"name": "web", "port": 80}]});
    json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec})
}

async fn a_foreign_service_of_the_same_name_is_left_alone(t: &TestContext) -> Result<()> {
    let theirs = t.create(foreign_service("queue")).await?;

    let queue = t.persistent("queue").create().await?;

    let message = queue.stalled("InfrastructureBlocked").await?;
    assert!(message.contains("Service") && message.contains("queue"), "{message}");
    assert_eq!(t.get::<Service>("queue").await?.resource_version(), theirs.resource_version());

    t.delete::<Service>("queue").await?;
    queue.ready().await.map(drop)
}

async fn a_foreign_workload_of_the_same_name_is_left_alone(t: &TestContext) -> Result<()> {
    // Even our label does not make it ours.
    let labels = json!({"fleetwright.dev/fleet": "queue"});
    let pod = json!({"containers": [{"name": "legacy", "image": "legacy:1"}]});
    t.create(json!({
        "apiVersion": "apps/v1",
        "kind": "StatefulSet",
        "metadata": {"name": "queue", "labels": labels},
        "spec": {
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": pod},
        },
    }))
    .await?;
    t.fleet("queue").runs(0, "legacy:1").await?;
    t.mark().await?;

    let queue = t.persistent("queue").create().await?;

    let message = queue.stalled("InfrastructureBlocked").await?;
    assert!(message.contains("StatefulSet queue"), "{message}");
    queue.reconciled().await?;
    assert!(t.proxy.writes().iter().all(|write| write.resource != "statefulsets"));
    t.check_undisturbed().await
}

async fn foreign_objects_are_found_for_many_new_fleets_at_once(t: &TestContext) -> Result<()> {
    t.operator.kill();
    let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "backup"}});
    let uid = t.create(owner).await?.uid();
    let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "backup", "uid": uid});
    let labels = json!({"app": "legacy"});
    let pod = json!({"metadata": {"labels": labels},
        "spec": {"containers": [{"name": "legacy", "image": "legacy:1"}]}});
    // Whichever fleet is first asks for the list and waits for it, so each has something to find.
    let names = Vec::from_iter((0..16).map(|n| format!("queue{n}")));
    for (name, is_claim) in names.iter().zip([true, false].into_iter().cycle()) {
        t.create(match is_claim {
            true => json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim",
                "metadata": {"name": format!("data-{name}-2"), "ownerReferences": [owner]},
                "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}}),
            false => json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": name},
                "spec": {"replicas": 0, "selector": {"matchLabels": labels}, "template": pod}}),
        })
        .await?;
        t.persistent(name).create().await?;
    }

    t.operator.start().await?;

    let reasons = ["StorageIdentityConflict", "InfrastructureBlocked"].into_iter().cycle();
    for (name, reason) in names.iter().zip(reasons) {
        t.fleet(name).stalled(reason).await?;
    }
    assert!(t.proxy.writes().iter().all(|write| write.resource != "statefulsets"));
    let lists_all = |call: &Call| {
        call.is(Verb::List, "persistentvolumeclaims") && !call.query.contains("labelSelector")
    };
    assert!(t.proxy.calls().iter().any(lists_all));
    Ok(())
}

async fn a_foreign_object_that_appears_at_the_last_moment_is_left_alone(
    t: &TestContext,
) -> Result<()> {
    let ours = t.proxy.hold(|call| call.is_write() && call.resource == "services");
    let queue = t.persistent("queue").create().await?;

    let name = ours.arrived().await?.name;
    let theirs = t.create(foreign_service(&name)).await?;
    ours.release();

    queue.stalled("InfrastructureBlocked").await?;
    assert_eq!(t.get::<Service>(&name).await?.resource_version(), theirs.resource_version());
    Ok(())
}

async fn a_foreign_network_policy_is_not_removed(t: &TestContext) -> Result<()> {
    let policy = json!({
        "apiVersion": "networking.k8s.io/v1",
        "kind": "NetworkPolicy",
        "metadata": {"name": "queue"},
        "spec": {"podSelector": {}},
    });
    let theirs = t.create(policy).await?;

    let queue = t.persistent("queue").running().await?;
    queue.patch(json!({"isolation": {"clients": []}})).await?;
    queue.stalled("InfrastructureBlocked").await?;
    queue.patch(json!({"isolation": null})).await?;
    queue.ready().await?;

    assert_eq!(
        t.get::<NetworkPolicy>("queue").await?.resource_version(),
        theirs.resource_version()
    );
    Ok(())
}
