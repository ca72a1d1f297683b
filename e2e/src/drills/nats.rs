//! The manual's NATS example, with a local image and short timings.

use std::time::Duration;

use anyhow::{Context, Result};
use fleetwright_cluster::{Image, Program, RealCluster, repository_root};
use serde_json::{Value, json};

use super::Site;
use super::ledger::Ledger;

pub(super) const FLEET: &str = "nats";
pub(super) const MEMBERS: [&str; 3] = ["nats-0", "nats-1", "nats-2"];
pub(super) const REPLACEMENT_DELAY: Duration = Duration::from_secs(15);
const IMAGE: &str = "fleetwright.invalid/nats:1";

pub(super) fn manifest() -> Result<Value> {
    let path = repository_root().join("docs/examples/nats.yaml");
    let text = std::fs::read_to_string(&path)
        .with_context(|| format!("cannot read {}", path.display()))?;
    let mut fleet: Value = serde_saphyr::from_str(&text)?;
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
    let server = cluster.control_plane().tools().path(Program::NatsServer).await?;
    cluster
        .load(&Image {
            name: IMAGE.into(),
            entrypoint: vec!["/bin/nats-server".into()],
            binaries: vec![server],
        })
        .await?;
    site.create(manifest).await?;
    site.ready().await?;
    let address = format!("{}:4222", site.address().await?);
    let ledger =
        site.eventually("a stream to be created", async || Ledger::open(&address).await).await?;
    settled(site, &ledger).await?;
    Ok(ledger)
}

/// Waits until the Fleet is Ready, writes are acknowledged and every copy of the stream is current.
pub(super) async fn settled(site: &Site, ledger: &Ledger) -> Result<()> {
    let before = ledger.acknowledged();
    site.eventually("the stream to take writes on all members", async || {
        ledger.check_whole(before).await
    })
    .await?;
    site.ready().await
}
