//! How long a member with a local disk takes to heal once its dead node is given up, at default timers.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use fleetwright_cluster::wait_for;
use fleetwright_e2e::SimulatedCluster;
use fleetwright_sim::{LOCAL, POOL};
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::{Api, ResourceExt};
use serde_json::json;

use super::{
    Bench, Measure,
    fleets::{FLEETS, await_all, fleet, is_ready},
    stage::{Operator, PATIENCE, api, apply_all},
};

/// The operator's default. It replaces no disk beside a peer that has been Ready for less.
const PEER_STABILITY_WINDOW: Duration = Duration::from_secs(300);
/// A name for each way to give a node up, and its command.
const WAYS: [(&str, &str); 2] = [
    ("deleted", "delete node NODE"),
    ("tainted", "taint node NODE node.kubernetes.io/out-of-service=:NoExecute"),
];

pub(super) async fn heal(bench: &Bench) -> Result<Vec<Measure>> {
    // Each has its own cluster, since an operator replaces only so many members at a time.
    let (deleted, tainted) = tokio::try_join!(time(bench, WAYS[0]), time(bench, WAYS[1]))?;
    Ok(vec![deleted, tainted])
}

async fn time(bench: &Bench, (way, command): (&str, &str)) -> Result<Measure> {
    let cluster = SimulatedCluster::start().await?;
    let (plane, client) = (&cluster.control_plane, cluster.control_plane.client());
    cluster.sim.add_pool("own", 4).await?;
    let mut manifest = fleet("db", 3);
    manifest["spec"]["disks"][0]["storageClassName"] = json!(LOCAL);
    manifest["spec"]["placement"] = json!({"mode": "Strict"});
    let pod = &mut manifest["spec"]["template"]["spec"];
    pod["nodeSelector"] = json!({POOL: "own"});
    pod["tolerations"] = json!([{"key": POOL, "operator": "Exists"}]);
    pod["containers"][0]["readinessProbe"] = json!({"tcpSocket": {"port": 4222}});
    apply_all(&client, [manifest]).await?;
    let _operator = Operator::start(bench, plane, &[]).await?;
    await_all(&client, FLEETS, "Fleet", is_ready).await?;
    tokio::time::sleep(PEER_STABILITY_WINDOW).await;

    let claims = Api::<PersistentVolumeClaim>::namespaced(client.clone(), "default");
    let old = claims.get("data-db-0").await?.uid();
    let pod = Api::<Pod>::namespaced(client.clone(), "default").get("db-0").await?;
    let node = pod.spec.and_then(|spec| spec.node_name).context("the member has no node")?;
    cluster.sim.kill_node(&node).await?;
    let started = Instant::now();
    let output = plane.kubectl().args(command.replace("NODE", &node).split(' ')).output().await?;
    ensure!(output.status.success(), "{output:?}");
    let fleets = api(&client, FLEETS, "Fleet", "default")?;
    let healed = || async {
        let is_new = claims.get("data-db-0").await?.uid() != old;
        Ok((is_new && is_ready(&json!(fleets.get("db").await?))).then_some(()))
    };
    wait_for("the member to be Ready on a new disk", PATIENCE, healed).await?;
    let name = format!("a dead node that is {way}: until Ready on a new disk");
    Ok(Measure::new(name, started.elapsed().as_secs_f64(), "s", Some(180.0)))
}
