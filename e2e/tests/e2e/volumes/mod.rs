//! `fleetwright volumes`. The manual's own commands run in `healing::undo`.

mod fleets;
mod kills;
mod members;
mod release;

use fleetwright_api_types::keys::VOLUME_RECORD;
use fleetwright_e2e::{Output, binary, prelude::*};
use k8s_openapi::api::core::v1::PersistentVolume;
use kube::{Api, api::Patch};

pub(crate) fn tests() -> Tests {
    kills::tests().and(fleets::tests()).and(members::tests()).and(release::tests())
}

async fn run(t: &TestContext, line: &str) -> Result<Output> {
    let arguments: Vec<_> = ["volumes"].into_iter().chain(line.split(' ')).collect();
    t.run(binary("fleetwright")?, &arguments, "").await
}

async fn recover(t: &TestContext, volume: &str) -> Result<Output> {
    run(t, &format!("recover {volume} --yes --timeout=240s")).await
}

fn api(t: &TestContext) -> Api<PersistentVolume> {
    Api::all(t.client.clone())
}

async fn edit(t: &TestContext, volume: &str, patch: Value) -> Result<()> {
    Ok(api(t).patch(volume, &Default::default(), &Patch::Merge(patch)).await.map(drop)?)
}

/// The volumes of all its disks, in the order of their claims' names, once each has its record.
async fn kept_volumes(t: &TestContext, fleet: &Fleet<'_>) -> Result<Vec<String>> {
    let volumes = volumes_of(fleet).await?;
    for name in &volumes {
        t.eventually("a record on the volume", async || {
            ensure!(api(t).get(name).await?.annotations().contains_key(VOLUME_RECORD), "none yet");
            Ok(())
        })
        .await?;
    }
    Ok(volumes)
}

async fn volumes_of(fleet: &Fleet<'_>) -> Result<Vec<String>> {
    Ok(fleet.disks().await?.into_iter().map(|disk| disk.volume).collect())
}

/// Waits until `volumes list` shows just these as released, and returns their entries.
async fn listed(t: &TestContext, volumes: &[String]) -> Result<Vec<Value>> {
    t.eventually("the volumes to be listed", async || {
        let report: Value = serde_json::from_str(&run(t, "list -o json").await?.stdout)?;
        let rows = report["volumes"].as_array().cloned().unwrap_or_default();
        let has =
            |name: &String| rows.iter().any(|it| it["name"] == *name && it["state"] == "Released");
        ensure!(rows.len() == volumes.len() && volumes.iter().all(has), "{report}");
        Ok(rows)
    })
    .await
}

/// Deletes claims and their member's Pod by hand, and waits until it is Ready on new ones.
async fn slip(t: &TestContext, fleet: &Fleet<'_>, ordinal: usize, disks: &[&str]) -> Result<()> {
    for disk in disks {
        t.delete::<PersistentVolumeClaim>(&format!("{disk}-{}", fleet.member(ordinal))).await?;
    }
    fleet.recreate(ordinal).await?;
    fleet.runs(ordinal, V1).await.map(drop)
}
