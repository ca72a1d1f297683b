//! What the operator wrote is kept as the Fleet says.

use fleetwright_e2e::prelude::*;

pub(super) fn tests() -> Tests {
    tests![
        what_leaves_the_fleet_leaves_its_children,
        drift_in_our_fields_is_repaired,
        drift_in_the_workload_is_undone_without_a_restart,
        deleted_children_come_back,
    ]
}

async fn what_leaves_the_fleet_leaves_its_children(t: &TestContext) -> Result<()> {
    let plain = t.persistent("queue").with(json!({"replicas": 1}));
    let client = json!({"name": "client", "port": 4222});
    let container =
        json!({"name": "service", "image": V1, "env": [{"name": "EXTRA", "value": "1"}]});
    let extras = json!({
        "ports": [client, {"name": "extra", "port": 8222}],
        "template": {
            "metadata": {"labels": {"extra": "1"}, "annotations": {"extra": "1"}},
            "spec": {"containers": [container], "initContainers": [{"name": "extra", "image": V1}]},
        },
    });
    let queue = plain.clone().with(extras).running().await?;
    let specs = async || {
        let (set, service) =
            (t.json::<StatefulSet>("queue").await?, t.json::<Service>("queue").await?);
        anyhow::Ok([set, service].map(|child| child["spec"].to_string().to_lowercase()))
    };
    assert!(specs().await?.iter().all(|spec| spec.contains(r#""extra""#)));

    let mut fleet = queue.get().await?;
    fleet.data["spec"] = plain.json()["spec"].take();
    queue.api().replace("queue", &Default::default(), &fleet).await?;
    queue.ready().await?;

    for spec in specs().await? {
        assert!(!spec.contains(r#""extra""#), "{spec}");
    }
    Ok(())
}

async fn drift_in_our_fields_is_repaired(t: &TestContext) -> Result<()> {
    t.persistent("queue").running().await?;
    let ours = async || {
        let (clients, peers) =
            (t.json::<Service>("queue").await?, t.json::<Service>("queue-peers").await?);
        let budget = t.json::<PodDisruptionBudget>("queue").await?;
        anyhow::Ok(json!([
            clients["spec"],
            peers["spec"],
            budget["spec"],
            budget["metadata"]["labels"]
        ]))
    };
    let before = ours().await?;

    t.patch::<Service>("queue", json!({"spec": {"selector": {"fleetwright.dev/fleet": "x"}}}))
        .await?;
    t.patch::<Service>("queue-peers", json!({"spec": {"publishNotReadyAddresses": false}})).await?;
    let unlabelled = json!({"labels": {"fleetwright.dev/fleet": null}});
    let loosened = json!({"metadata": unlabelled, "spec": {"maxUnavailable": 3}});
    t.patch::<PodDisruptionBudget>("queue", loosened).await?;

    t.eventually("the repair", async || {
        let now = ours().await?;
        ensure!(now == before, "{now} is not {before}");
        Ok(())
    })
    .await
}

async fn drift_in_the_workload_is_undone_without_a_restart(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").running().await?;

    t.kubectl(&["set", "image", "statefulset/queue", "service=service:by-hand"]).await?;

    t.eventually("the image to be put back", async || {
        let set = t.json::<StatefulSet>("queue").await?;
        ensure!(set["spec"]["template"]["spec"]["containers"][0]["image"] == V1);
        Ok(())
    })
    .await?;
    queue.reconciled().await?;
    queue.ready().await?;
    t.check_undisturbed().await
}

async fn deleted_children_come_back(t: &TestContext) -> Result<()> {
    t.persistent("queue").with(json!({"isolation": {"clients": []}})).running().await?;
    let children = ["service/queue", "service/queue-peers", "pdb/queue", "networkpolicy/queue"];

    t.kubectl(&[&["delete", "--wait=false"], &children[..]].concat()).await?;

    t.eventually("their return", async || t.kubectl(&[&["get"], &children[..]].concat()).await)
        .await?;
    t.check_undisturbed().await
}
