//! The demo: run a fleet, roll it, power off a member's node, watch it heal, and undo a slip.

use std::fmt;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use fleetwright_cluster::RealCluster;
use fleetwright_sim::POOL;
use k8s_openapi::api::core::v1::Pod;
use serde_json::json;

use super::Site;
use super::etcd::ETCD;
use super::leader::{Endpoints, check_handed_over};
use super::ledger::Audit;
use super::narration::{events, narrated};
use super::nats::{self, NATS_WITHOUT_HOOKS};
use super::release::Release;
use super::service::settled;
use super::slip::delete_everything_and_recover;
use crate::{PodExt, SimulatedCluster};

const NAMESPACE: &str = "demo";

/// How the demo ended.
#[derive(Debug)]
pub struct Outcome {
    /// From the loss of power until the Fleet was Ready again.
    pub time_to_heal: Duration,
    /// `None` on simulated nodes.
    pub writes: Option<Audit>,
}

impl Outcome {
    /// Fails if a write was lost.
    pub fn verdict(&self) -> Result<()> {
        let lost = self.writes.as_ref().map_or(0, |writes| writes.lost.len());
        ensure!(lost == 0, "{lost} acknowledged writes were lost");
        Ok(())
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.writes {
            Some(writes) => writeln!(
                out,
                "acknowledged  {}\nlost          {}",
                writes.acknowledged,
                writes.lost.len()
            )?,
            None => writeln!(
                out,
                "The nodes were simulated: no real service ran, so nothing was written or read back."
            )?,
        }
        write!(out, "time to heal  {}s", self.time_to_heal.as_secs())
    }
}

/// Plays the story with etcd, passing each line of narration to `say`. The node stays off.
pub async fn demo(cluster: &RealCluster, say: &dyn Fn(&str)) -> Result<Outcome> {
    say("Building the operator's image, and installing its chart with Helm. Only timers are set.");
    let site = Site::without_operator(cluster.control_plane(), NAMESPACE, ETCD.name()).await?;
    let values = json!({"forceDeleteDelay": "2s", "peerStabilityWindow": "5s"});
    Release::install(cluster, "fleetwright-system", &values).await?;
    let endpoints = Endpoints::watch(&site, ETCD.name());
    let story = async {
        say("Applying docs/examples/etcd.yaml, with a local image and short timings.");
        let mut ledger = ETCD.start(cluster, &site).await?;
        say("A client now writes through the Service etcd-rw, and will not pause.");
        roll(&site, say).await?;
        check_handed_over(&site.history())?;
        settled(&site, &ledger).await?;
        let leader = endpoints.leader(&site).await?;
        let power_off = async |node: &str| cluster.power_off(node).await;
        let time_to_heal = lose_node(&site, &leader, say, power_off).await?;
        settled(&site, &ledger).await?;
        endpoints.check_never_two()?;
        let (plane, manifest) = (cluster.control_plane(), ETCD.manifest()?);
        delete_everything_and_recover(plane, &site, manifest, Some(&mut ledger), say).await?;
        ledger.read_from(ETCD.address(&site).await?);
        say("Reading every acknowledged write back.");
        let writes =
            site.eventually("the writes to be read", async || ledger.audit().await).await?;
        Ok(Outcome { time_to_heal, writes: Some(writes) })
    };
    judged(&site, narrated(&site, say, story).await?)
}

/// Plays the same story with Pods that only pretend to run, and so with a Fleet that has no hooks.
pub async fn simulated_demo(cluster: &SimulatedCluster, say: &dyn Fn(&str)) -> Result<Outcome> {
    cluster.sim.add_pool(NAMESPACE, 4).await?;
    let mut manifest = NATS_WITHOUT_HOOKS.manifest()?;
    let unreachable = json!({"key": "node.kubernetes.io/unreachable", "effect": "NoExecute", "tolerationSeconds": 3});
    let pod = json!({"nodeSelector": {POOL: NAMESPACE}, "tolerations": [{"key": POOL, "value": NAMESPACE}, unreachable]});
    let disks = &mut manifest["spec"]["disks"];
    disks[0]["storageClassName"] = json!(fleetwright_sim::LOCAL);
    json_patch::merge(&mut manifest["spec"], &json!({"gate": null, "template": {"spec": pod}}));

    say("Starting the operator.");
    let site = Site::open(&cluster.control_plane, NAMESPACE, nats::FLEET).await?;
    let story = async {
        say(
            "Applying docs/examples/nats.yaml, with short timings and without its hooks and gate, which nothing would answer.",
        );
        site.create(manifest.clone()).await?;
        site.ready().await?;
        roll(&site, say).await?;
        let time_to_heal =
            lose_node(&site, nats::MEMBERS[1], say, async |node| cluster.sim.kill_node(node).await)
                .await?;
        delete_everything_and_recover(&cluster.control_plane, &site, manifest, None, say).await?;
        Ok(Outcome { time_to_heal, writes: None })
    };
    judged(&site, narrated(&site, say, story).await?)
}

fn judged(site: &Site, outcome: Outcome) -> Result<Outcome> {
    let violations = site.violations();
    ensure!(violations.is_empty(), "the operator misbehaved:\n{}", violations.join("\n"));
    Ok(outcome)
}

async fn roll(site: &Site, say: &dyn Fn(&str)) -> Result<()> {
    say("Rolling the fleet with a new restartToken: one member at a time, each on its own disk.");
    site.recorder.mark();
    site.restart().await?;
    site.ready().await?;
    let history = site.history();
    let mut restarted = history.restarted();
    restarted.sort();
    ensure!(restarted == site.members().await?, "the rollout restarted {restarted:?}");
    ensure!(history.deleted_claims().is_empty(), "the rollout deleted a disk");
    Ok(())
}

async fn lose_node(
    site: &Site,
    victim: &str,
    say: &dyn Fn(&str),
    power_off: impl AsyncFnOnce(&str) -> Result<()>,
) -> Result<Duration> {
    let (pod, disk) = (site.api::<Pod>().get(victim).await?, site.claim_of(victim).await?);
    // It is short only in this part, so that a slow start elsewhere in the story costs no disk.
    let set_delay =
        async |it: Option<&str>| site.patch(json!({"healing": {"replacementDelay": it}})).await;
    set_delay(Some("15s")).await?;
    say(&format!(
        "Powering off {}, which holds {victim} and its disk. It will not come back.",
        pod.node()
    ));
    let started = Instant::now();
    power_off(pod.node()).await?;
    site.replaced(victim, &disk).await?;
    set_delay(None).await?;
    site.ready().await?;
    let time_to_heal = started.elapsed();
    for reason in ["MemberForceDeleted", "MemberReplaced"] {
        let find = async || {
            events(site)
                .await?
                .into_iter()
                .find(|event| event.reason.as_deref() == Some(reason))
                .context("there is none")
        };
        site.eventually(&format!("the Event {reason}"), find).await?;
    }
    say(&format!(
        "Healed: {victim} is Ready on {}, on a new disk.",
        site.api::<Pod>().get(victim).await?.node()
    ));
    Ok(time_to_heal)
}
