//! Node objects and their heartbeats.

use anyhow::{Context, Result};
use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::{Node, Taint};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{MicroTime, Time};
use kube::api::{Patch, PatchParams};
use kube::{Api, Client};
use serde_json::{Value, json};

/// The label that names a node's pool. It is also a taint on every pool but the shared one.
pub const POOL: &str = "sim.fleetwright.dev/pool";
/// The pool that any Pod may run on. Its nodes cannot be killed.
pub const SHARED_POOL: &str = "shared";
/// The label that names a node's zone.
pub const ZONE: &str = "topology.kubernetes.io/zone";
/// A pool's nodes are dealt to these zones in turn.
pub const ZONES: [&str; 3] = ["a", "b", "c"];

pub(crate) const HOSTNAME: &str = "kubernetes.io/hostname";
const UNREACHABLE: &str = "node.kubernetes.io/unreachable";

pub(crate) async fn register(client: &Client, name: &str, pool: &str, zone: &str) -> Result<()> {
    let taint = json!({"key": POOL, "value": pool, "effect": "NoSchedule"});
    let room = json!({"cpu": "256", "memory": "1Ti", "ephemeral-storage": "1Ti", "pods": "1000"});
    let node = serde_json::from_value(json!({
        "metadata": {
            "name": name,
            "labels": {HOSTNAME: name, ZONE: zone, POOL: pool, "kubernetes.io/os": "linux"},
        },
        "spec": {"taints": Vec::from_iter((pool != SHARED_POOL).then_some(taint))},
        "status": {"capacity": room, "allocatable": room, "conditions": [ready_condition(true)]},
    }))?;
    let nodes = Api::<Node>::all(client.clone());
    nodes.create(&Default::default(), &node).await.with_context(|| format!("creating {name}"))?;
    Ok(renew_lease(client, name).await?)
}

/// Does what the node controller does when its grace period ends, without the wait.
pub(crate) async fn report(client: &Client, name: &str, reachable: bool) -> Result<()> {
    let nodes = Api::<Node>::all(client.clone());
    let status = json!({"status": {"conditions": [ready_condition(reachable)]}});
    nodes.patch_status(name, &PatchParams::default(), &Patch::Strategic(status)).await?;
    loop {
        let mut node = nodes.get(name).await?;
        let taints = node.spec.get_or_insert_default().taints.get_or_insert_default();
        taints.retain(|taint| taint.key != UNREACHABLE);
        if !reachable {
            taints.extend(["NoSchedule", "NoExecute"].map(unreachable_taint));
        }
        match nodes.replace(name, &Default::default(), &node).await {
            Err(kube::Error::Api(status)) if status.is_conflict() => {}
            outcome => return Ok(outcome.map(drop)?),
        }
    }
}

pub(crate) async fn renew_lease(client: &Client, node: &str) -> kube::Result<()> {
    let lease = json!({
        "apiVersion": "coordination.k8s.io/v1",
        "kind": "Lease",
        "metadata": {"name": node},
        "spec": {"holderIdentity": node, "renewTime": MicroTime(Timestamp::now())},
    });
    let leases = Api::<Lease>::namespaced(client.clone(), "kube-node-lease");
    leases.patch(node, &PatchParams::apply("simulator"), &Patch::Apply(lease)).await.map(drop)
}

fn unreachable_taint(effect: &str) -> Taint {
    Taint {
        key: UNREACHABLE.into(),
        effect: effect.into(),
        time_added: Some(Time(Timestamp::now())),
        value: None,
    }
}

fn ready_condition(reachable: bool) -> Value {
    let now = Time(Timestamp::now());
    let (status, reason) =
        if reachable { ("True", "KubeletReady") } else { ("Unknown", "NodeStatusUnknown") };
    json!({
        "type": "Ready",
        "status": status,
        "reason": reason,
        "lastHeartbeatTime": now,
        "lastTransitionTime": now,
    })
}
