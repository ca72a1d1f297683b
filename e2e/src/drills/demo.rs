//! The demo: run a fleet, roll it, power off a member's node, watch it heal, and undo a slip.

use std::collections::HashSet;
use std::convert::Infallible;
use std::fmt;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use fleetwright_cluster::RealCluster;
use fleetwright_sim::POOL;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::api::events::v1::Event;
use kube::ResourceExt;
use serde_json::json;

use super::Site;
use super::ledger::Audit;
use super::nats::{self, NATS};
use super::release::Release;
use super::service::settled;
use super::slip::delete_everything_and_recover;
use crate::{PodExt, SimulatedCluster};

const NAMESPACE: &str = "demo";
const VICTIM: &str = nats::MEMBERS[1];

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

/// Plays the story with NATS, passing each line of narration to `say`. The node stays off.
pub async fn demo(cluster: &RealCluster, say: &dyn Fn(&str)) -> Result<Outcome> {
    say("Building the operator's image, and installing its chart with Helm. Only timers are set.");
    let site = Site::without_operator(cluster.control_plane(), NAMESPACE, nats::FLEET).await?;
    let values = json!({"forceDeleteDelay": "2s", "peerStabilityWindow": "5s"});
    Release::install(cluster, "fleetwright-system", &values).await?;
    let story = async {
        say("Applying docs/examples/nats.yaml, with a local image and short timings.");
        let mut ledger = NATS.start(cluster, &site).await?;
        say("A client now writes to a stream with three replicas, and will not pause.");
        roll(&site, say).await?;
        settled(&site, &ledger).await?;
        let time_to_heal =
            lose_node(&site, say, async |node| cluster.power_off(node).await).await?;
        settled(&site, &ledger).await?;
        delete_everything_and_recover(cluster.control_plane(), &site, NATS.manifest()?, say)
            .await?;
        ledger.read_from(NATS.address(&site).await?);
        say("Reading every acknowledged message back.");
        let writes =
            site.eventually("the stream to be read", async || ledger.audit().await).await?;
        Ok(Outcome { time_to_heal, writes: Some(writes) })
    };
    narrated(&site, say, story).await
}

/// Plays the same story with Pods that only pretend to run.
pub async fn simulated_demo(cluster: &SimulatedCluster, say: &dyn Fn(&str)) -> Result<Outcome> {
    cluster.sim.add_pool(NAMESPACE, 4).await?;
    let mut manifest = NATS.manifest()?;
    let unreachable = json!({"key": "node.kubernetes.io/unreachable", "effect": "NoExecute", "tolerationSeconds": 3});
    let pod = json!({"nodeSelector": {POOL: NAMESPACE}, "tolerations": [{"key": POOL, "value": NAMESPACE}, unreachable]});
    let disks = &mut manifest["spec"]["disks"];
    disks[0]["storageClassName"] = json!(fleetwright_sim::LOCAL);
    json_patch::merge(&mut manifest["spec"], &json!({"gate": null, "template": {"spec": pod}}));

    say("Starting the operator.");
    let site = Site::open(&cluster.control_plane, NAMESPACE, nats::FLEET).await?;
    let story = async {
        say(
            "Applying docs/examples/nats.yaml, with short timings and without its gate, which nothing would answer.",
        );
        site.create(manifest.clone()).await?;
        site.ready().await?;
        roll(&site, say).await?;
        let time_to_heal =
            lose_node(&site, say, async |node| cluster.sim.kill_node(node).await).await?;
        delete_everything_and_recover(&cluster.control_plane, &site, manifest, say).await?;
        Ok(Outcome { time_to_heal, writes: None })
    };
    narrated(&site, say, story).await
}

async fn roll(site: &Site, say: &dyn Fn(&str)) -> Result<()> {
    say("Rolling the fleet with a new restartToken: one member at a time, each on its own disk.");
    site.recorder.mark();
    site.restart().await?;
    site.ready().await?;
    let history = site.recorder.history();
    ensure!(
        history.stopped().iter().rev().eq(nats::MEMBERS),
        "the members did not restart once each, highest first"
    );
    ensure!(history.deleted_claims().is_empty(), "the rollout deleted a disk");
    Ok(())
}

async fn lose_node(
    site: &Site,
    say: &dyn Fn(&str),
    power_off: impl AsyncFnOnce(&str) -> Result<()>,
) -> Result<Duration> {
    let (pod, disk) = (site.api::<Pod>().get(VICTIM).await?, site.claim_of(VICTIM).await?);
    say(&format!(
        "Powering off {}, which holds {VICTIM} and its disk. It will not come back.",
        pod.node()
    ));
    let started = Instant::now();
    power_off(pod.node()).await?;
    site.replaced(VICTIM, &disk).await?;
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
        "Healed: {VICTIM} is Ready on {}, on a new disk.",
        site.api::<Pod>().get(VICTIM).await?.node()
    ));
    Ok(time_to_heal)
}

/// Runs the story while repeating what the operator reports.
async fn narrated(
    site: &Site,
    say: &dyn Fn(&str),
    story: impl Future<Output = Result<Outcome>>,
) -> Result<Outcome> {
    let outcome = tokio::select! {
        outcome = story => outcome?,
        never = repeat_reports(site, say) => match never {},
    };
    let violations = site.violations();
    ensure!(violations.is_empty(), "the operator misbehaved:\n{}", violations.join("\n"));
    Ok(outcome)
}

async fn repeat_reports(site: &Site, say: &dyn Fn(&str)) -> Infallible {
    let mut told = HashSet::new();
    let mut were_ready = Vec::new();
    loop {
        for event in events(site).await.unwrap_or_default() {
            if told.insert(event.uid()) {
                say(&format!(
                    "  {}: {}",
                    event.reason.unwrap_or_default(),
                    event.note.unwrap_or_default()
                ));
            }
        }
        if let Ok(pods) = site.pods().await {
            let ready: Vec<_> =
                pods.iter().filter(|pod| pod.is_available()).map(Pod::name_any).collect();
            if ready != were_ready {
                say(&format!(
                    "  {} of {} Ready: {}",
                    ready.len(),
                    nats::MEMBERS.len(),
                    ready.join(" ")
                ));
                were_ready = ready;
            }
        }
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
}

async fn events(site: &Site) -> Result<Vec<Event>> {
    let about_the_fleet = kube::api::ListParams::default().fields("regarding.kind=Fleet");
    Ok(site.api::<Event>().list(&about_the_fleet).await?.items)
}
