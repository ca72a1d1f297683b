//! The manual's NATS example, with a local image, short timings and streams of three replicas.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fleetwright_cluster::{Image, Program, RealCluster, repository_root};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::Site;
use super::ledger::Ledger;
use crate::PodExt;

pub(super) const FLEET: &str = "nats";
pub(super) const MEMBERS: [&str; 3] = ["nats-0", "nats-1", "nats-2"];
pub(super) const REPLACEMENT_DELAY: Duration = Duration::from_secs(15);
/// NATS can report health for a moment while it is still rebuilding a stream.
const STEADY: Duration = Duration::from_secs(4);
const IMAGE: &str = "fleetwright.invalid/nats:1";

pub(super) fn manifest() -> Result<Value> {
    let path = repository_root().join("docs/examples/nats.yaml");
    let text = std::fs::read_to_string(&path)
        .with_context(|| format!("cannot read {}", path.display()))?;
    let mut fleet: Value = serde_saphyr::from_str(&text)?;
    // The ledger's stream is the only one, and it is on every member.
    fleet["spec"]["replicated"] = json!(true);
    fleet["spec"]["healing"]["replacementDelay"] =
        json!(format!("{}s", REPLACEMENT_DELAY.as_secs()));
    let pod = &mut fleet["spec"]["template"]["spec"];
    pod["terminationGracePeriodSeconds"] = json!(3);
    pod["containers"][0]["image"] = json!(IMAGE);
    pod["containers"][0]["readinessProbe"]["periodSeconds"] = json!(1);
    Ok(fleet)
}

/// Creates the Fleet, and once it is Ready starts a client that writes to it.
pub(super) async fn start(cluster: &RealCluster, site: &Site, manifest: Value) -> Result<Ledger> {
    load_image(cluster).await?;
    site.create(manifest).await?;
    site.ready().await?;
    let ledger = write_to(site).await?;
    settled(site, &ledger).await?;
    Ok(ledger)
}

/// Gives every node the server's image, and returns its name.
pub(super) async fn load_image(cluster: &RealCluster) -> Result<&'static str> {
    let server = cluster.control_plane().tools().path(Program::NatsServer).await?;
    cluster
        .load(&Image {
            name: IMAGE.into(),
            entrypoint: vec!["/bin/nats-server".into()],
            binaries: vec![server],
        })
        .await?;
    Ok(IMAGE)
}

pub(super) async fn address(site: &Site) -> Result<String> {
    Ok(format!("{}:4222", site.address().await?))
}

/// Starts a client that writes through the client Service.
pub(super) async fn write_to(site: &Site) -> Result<Ledger> {
    let address = address(site).await?;
    site.eventually("a stream to be created", async || Ledger::open(&address).await).await
}

/// Waits until the Fleet is steadily Ready, writes are acknowledged and every copy of the stream is
/// current. Returns when the last member turned Ready.
pub(super) async fn settled(site: &Site, ledger: &Ledger) -> Result<Timestamp> {
    let before = ledger.acknowledged();
    site.ready().await?;
    let check = async || {
        ledger.check_whole(before).await?;
        let pods = site.pods().await?;
        ensure!(
            pods.iter().filter(|pod| pod.is_available()).count() == MEMBERS.len(),
            "a member is down"
        );
        let since = pods.iter().map(PodExt::since).max().unwrap_or_default();
        ensure!(since + STEADY <= Timestamp::now(), "a member has only just turned Ready");
        Ok(since)
    };
    site.eventually("the stream to take writes on all members", check).await
}
