//! No volume of a fleet is destroyed at the moment its claim goes.

use fleetwright_e2e::Disk;
use fleetwright_e2e::prelude::*;
use k8s_openapi::api::core::v1::PersistentVolume;
use kube::{Api, api::Patch};

pub(super) fn tests() -> Tests {
    tests![
        a_running_fleet_gets_its_volumes_kept_with_no_restart,
        a_volume_outlives_a_fleet_that_deletes_its_claims_while_the_operator_is_away,
        a_volume_stays_past_its_time_while_its_fleet_is_not_ready,
        a_disk_whose_volume_cannot_be_kept_is_not_replaced,
    ]
}

async fn volume(t: &TestContext, disk: &Disk) -> Result<Value> {
    Ok(json!(Api::<PersistentVolume>::all(t.client.clone()).get_opt(&disk.volume).await?))
}

/// Waits until the volume has this reclaim policy and phase or, with neither, is gone.
async fn becomes(t: &TestContext, disk: &Disk, policy: &str, phase: &str) -> Result<Value> {
    let check = async || {
        let live = volume(t, disk).await?;
        let found = [&live["spec"]["persistentVolumeReclaimPolicy"], &live["status"]["phase"]];
        let found = found.map(|it| it.as_str().unwrap_or_default());
        ensure!(found == [policy, phase], "it is {found:?}");
        Ok(live)
    };
    t.eventually(&format!("{} to be {policy:?} {phase:?}", disk.volume), check).await
}

async fn a_running_fleet_gets_its_volumes_kept_with_no_restart(t: &TestContext) -> Result<()> {
    t.operator.start_with(&["--retain-replaced-volumes=false"]).await?;
    let queue = t.persistent("queue").running().await?;
    let disk = queue.disk(2).await?;
    becomes(t, &disk, "Delete", "Bound").await?;

    t.operator.start_with(&[]).await?;

    let kept = becomes(t, &disk, "Retain", "Bound").await?;
    assert_eq!(kept["metadata"]["labels"]["fleetwright.dev/fleet"], "queue");
    let record = kept["metadata"]["annotations"]["fleetwright.dev/kept-for"].as_str();
    let record: Value = serde_json::from_str(record.unwrap_or_default())?;
    let fields = ["namespace", "member", "disk", "keepFor"].map(|it| record[it].as_str());
    assert_eq!(fields, [&*t.namespace, "queue-2", "data", "168h"].map(Some));

    let undo = Patch::Merge(json!({"spec": {"persistentVolumeReclaimPolicy": "Delete"}}));
    Api::<PersistentVolume>::all(t.client.clone())
        .patch(&disk.volume, &Default::default(), &undo)
        .await?;
    becomes(t, &disk, "Retain", "Bound").await?;

    queue.patch(json!({"keepVolumesFor": "0s"})).await?;
    assert!(becomes(t, &disk, "Delete", "Bound").await?["metadata"]["labels"].is_null());
    t.check_undisturbed().await
}

async fn a_volume_outlives_a_fleet_that_deletes_its_claims_while_the_operator_is_away(
    t: &TestContext,
) -> Result<()> {
    let spec = json!({"replicas": 1, "deletionPolicy": "Delete"});
    let [long, short] = ["long", "short"].map(|name| t.persistent(name).with(spec.clone()));
    let long = long.running().await?;
    let short = short.with(json!({"keepVolumesFor": "1s"})).running().await?;
    let disks = [long.disk(0).await?, short.disk(0).await?];
    for disk in &disks {
        becomes(t, disk, "Retain", "Bound").await?;
    }
    t.operator.kill();

    long.delete().await?;
    short.delete().await?;
    for disk in &disks {
        becomes(t, disk, "Retain", "Released").await?;
    }
    t.operator.start().await?;

    becomes(t, &disks[1], "", "").await?;
    becomes(t, &disks[0], "Retain", "Released").await?;
    let labels = format!(r#"{{fleet="long",namespace="{}"}}"#, t.namespace);
    let check = async || {
        let (_, metrics) = t.operator.get("/metrics").await?;
        for (name, value) in [("kept_volumes", 1), ("kept_volume_bytes", 1 << 30)] {
            let sample = format!("fleetwright_{name}{labels} {value}\n");
            ensure!(metrics.contains(&sample), "{metrics}");
        }
        Ok(())
    };
    t.eventually("the kept volume to be counted", check).await
}

async fn a_volume_stays_past_its_time_while_its_fleet_is_not_ready(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").with(json!({"keepVolumesFor": "1s"})).running().await?;
    let old = queue.disk(1).await?;
    queue.fail(1, Fault::CrashLoop).await?;
    queue.hasten().await?;
    queue.gets_new_claims(1).await?;
    t.mark().await?;

    let command = format!("`fleetwright volumes recover {}`", old.volume);
    let says_so = |it: &fleetwright_e2e::Status| it.message_of("Stalled").contains(&command);
    queue.until("to give the way back", says_so).await?;
    t.outlast(jiff::Timestamp::now(), 4).await;
    assert_eq!(volume(t, &old).await?["spec"]["persistentVolumeReclaimPolicy"], "Retain");

    queue.cure(1);
    becomes(t, &old, "", "").await.map(drop)
}

async fn a_disk_whose_volume_cannot_be_kept_is_not_replaced(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    let old = queue.spoil_disk(1).await?;
    t.kubectl(&["delete", "pv", &old.volume, "--wait=false"]).await?;

    queue.hasten().await?;
    assert!(queue.blocked(1, "CannotKeepVolume").await?.contains(&old.volume));

    queue.patch(json!({"keepVolumesFor": "0s"})).await?;
    queue.gets_new_claims(1).await
}
