//! The demo's second story: a slip deletes every copy of the data, and one command brings it back.

use anyhow::{Context, Result, ensure};
use fleetwright_cluster::ControlPlane;
use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use serde_json::Value;

use super::Site;
use super::ledger::Ledger;
use crate::{binary, user};

pub(super) async fn delete_everything_and_recover(
    plane: &ControlPlane,
    site: &Site,
    manifest: Value,
    ledger: Option<&mut Ledger>,
    say: &dyn Fn(&str),
) -> Result<()> {
    let run = async |mut command: tokio::process::Command, arguments: &[&str]| {
        command.args(arguments).args(["-n", site.namespace()]);
        let output = user::finish(command, "").await?;
        ensure!(output.code == 0, "{}: {}", arguments.join(" "), output.stderr.trim());
        Ok(output.stdout)
    };
    let fleetwright = || binary("fleetwright").map(|path| plane.command(path));
    let before = volumes(site).await?;

    say("A slip: `kubectl delete fleet,pvc --all` deletes the Fleet and every claim.");
    run(plane.kubectl(), &["delete", "fleet,pvc", "--all", "--timeout=5m"]).await?;
    // The next Service may get the same address, and the empty fleet would then take writes.
    if let Some(ledger) = ledger {
        ledger.stop().await;
    }
    say("The Fleet is applied again, and starts on empty disks.");
    site.create(manifest).await?;
    site.ready().await?;
    ensure!(volumes(site).await?.iter().all(|it| !before.contains(it)), "an old disk is in use");

    say("`fleetwright volumes list` shows that the old volumes are still there:");
    run(fleetwright()?, &["volumes", "list"]).await?.lines().for_each(|it| say(&format!("  {it}")));
    say(&format!("`fleetwright volumes recover {}` puts them back.", before[0]));
    run(fleetwright()?, &["volumes", "recover", &before[0], "--yes"]).await?;
    site.ready().await?;
    ensure!(volumes(site).await? == before, "not every member is on its old volume");
    say("Recovered: every member is Ready on the volume that it had.");
    Ok(())
}

async fn volumes(site: &Site) -> Result<Vec<String>> {
    let mut volumes = Vec::new();
    for member in site.members().await? {
        let PersistentVolumeClaim { spec, .. } = site.claim_of(&member).await?;
        volumes.push(spec.and_then(|it| it.volume_name).context("a claim has no volume")?);
    }
    Ok(volumes)
}
