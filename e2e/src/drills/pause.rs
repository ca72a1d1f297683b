//! What a rollout costs a client of etcd: under a Fleet, and under a plain StatefulSet beside it.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use fleetwright_cluster::RealCluster;
use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::Pod;
use serde_json::json;

use super::Site;
use super::etcd::ETCD;
use super::ledger::{Disruption, Ledger};
use super::service::{Member, settled};

/// The length of the pause between two rollouts, so that etcd's last election is over.
const REST: Duration = Duration::from_secs(5);

/// Rolls each of the two so many times, in turn, and returns what the Fleet's client and the
/// StatefulSet's saw in each round. Fails if either loses a write.
pub async fn compare_rollouts(
    cluster: &RealCluster,
    rounds: usize,
) -> Result<Vec<[Disruption; 2]>> {
    let fleet = Site::open(cluster.control_plane(), "fleet", ETCD.name()).await?;
    let plain = Site::without_operator(cluster.control_plane(), "plain", ETCD.name()).await?;
    let mut of_fleet = ETCD.start(cluster, &fleet).await?;
    create_plain(&plain).await?;
    let mut of_plain =
        Ledger::open(ETCD, &format!("{}:{}", plain.address().await?, ETCD.port())).await?;
    rolled_out(&plain, &of_plain).await?;
    let mut results = Vec::new();
    for _ in 0..rounds {
        let roll_fleet = async || {
            fleet.restart().await?;
            settled(&fleet, &of_fleet).await.map(drop)
        };
        let roll_plain = async || {
            plain.api::<StatefulSet>().restart(ETCD.name()).await?;
            rolled_out(&plain, &of_plain).await
        };
        results
            .push([measure(&of_fleet, roll_fleet).await?, measure(&of_plain, roll_plain).await?]);
    }
    for ledger in [&mut of_fleet, &mut of_plain] {
        let lost =
            fleet.eventually("the writes to be read", async || ledger.audit().await).await?.lost;
        ensure!(lost.is_empty(), "{} acknowledged writes were lost", lost.len());
    }
    Ok(results)
}

async fn measure(ledger: &Ledger, roll: impl AsyncFnOnce() -> Result<()>) -> Result<Disruption> {
    let started = Instant::now();
    tokio::time::sleep(REST).await;
    roll().await?;
    Ok(ledger.disruption_since(started))
}

/// The example's Pod, behind a Service that leads to every member that is Ready.
async fn create_plain(site: &Site) -> Result<()> {
    let (name, labels) = (ETCD.name(), json!({"app": ETCD.name()}));
    let domain = format!("peers.{}.svc", site.namespace());
    let peers = [0, 1, 2].map(|at| format!("{name}-{at}=http://{name}-{at}.{domain}:2380"));
    let mut pod = ETCD.manifest()?["spec"]["template"]["spec"].take();
    pod["containers"][0]["volumeMounts"] = json!([{"name": "data", "mountPath": "/data"}]);
    pod["containers"][0]["env"] = json!([
        {"name": "FLEET_MEMBER", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
        {"name": "FLEET_HOST", "value": format!("$(FLEET_MEMBER).{domain}")},
        {"name": "FLEET_PEERS", "value": peers.join(",")},
        {"name": "FLEET_STATE", "value": "new"},
    ]);
    let disk =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let set = json!({
        "replicas": peers.len(),
        "serviceName": "peers",
        "podManagementPolicy": "Parallel",
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": pod},
        "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": disk}],
    });
    let headless =
        json!({"selector": labels, "clusterIP": "None", "publishNotReadyAddresses": true});
    let clients = json!({"selector": labels, "ports": [{"port": ETCD.port()}]});
    for (version, kind, name, spec) in [
        ("v1", "Service", "peers", headless),
        ("v1", "Service", name, clients),
        ("apps/v1", "StatefulSet", name, set),
    ] {
        let metadata = json!({"name": name});
        site.create(
            json!({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec}),
        )
        .await?;
    }
    Ok(())
}

async fn rolled_out(site: &Site, ledger: &Ledger) -> Result<()> {
    let is_done = async || {
        let set = json!(site.api::<StatefulSet>().get(ETCD.name()).await?);
        let (status, wanted) = (&set["status"], &set["spec"]["replicas"]);
        let is_current = status["observedGeneration"] == set["metadata"]["generation"];
        let is_whole = status["updatedReplicas"] == *wanted && status["readyReplicas"] == *wanted;
        ensure!(is_current && is_whole, "its status is {status}");
        Ok(())
    };
    site.eventually("the StatefulSet to be rolled out", is_done).await?;
    let (before, pods) =
        (ledger.acknowledged(), site.api::<Pod>().list(&Default::default()).await?);
    let members: Vec<_> = pods.iter().map(Member::of).collect();
    site.eventually("etcd to take writes", async || ledger.check_whole(before, &members).await)
        .await
}
