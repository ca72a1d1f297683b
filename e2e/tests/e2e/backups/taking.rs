//! Taking backups, and what a failed one leaves.

use std::process::Stdio;

use fleetwright_e2e::{Group, Status, binary, prelude::*};
use k8s_openapi::api::batch::v1::CronJob;

use super::{parent, store::Store};

pub(super) fn tests() -> Tests {
    let migrating = tests![a_backup_outlasts_a_rollout_a_migration_the_operator_and_a_stale_lock];
    tests![
        only_a_verified_backup_counts_and_none_removes_another_fleets,
        a_backup_that_is_asked_for_has_the_newest_spec,
        a_spec_that_changes_midway_is_carried_out_before_it_is_reported,
    ]
    .and(migrating.group(Group::Owners))
}

async fn only_a_verified_backup_counts_and_none_removes_another_fleets(
    t: &TestContext,
) -> Result<()> {
    let store = Store::new(t).await?;
    let (db, _other) = tokio::try_join!(async { store.fleet("db").running().await }, async {
        store.fleet("other").with(json!({"replicas": 1})).running().await
    },)?;
    assert_eq!(db.status().await?.reason_of("BackupCurrent"), "NoBackup");
    let theirs = store.back_up("other", "theirs\nend\n").await?;
    let good = store.back_up("db", "1\nend\n").await?;
    assert!(store.read("ran").ends_with("dump db-1 Backup\nload db-0 Verify\n"));

    db.patch(json!({"hooks": {"timeout": "5s"}})).await?;
    store.put("rows", "cut short")?;
    store.cli("backup now db").await?.expect(1, &["VerifyFailed", "kubectl logs job/db-backup-"]);

    let has_failed = |it: &Status| it.json["backup"]["runs"][0]["result"] == "VerifyFailed";
    let status = db.until("to report the failure", has_failed).await?;
    assert!(status.is("Ready") && status.is("BackupCurrent"), "{}", status.json);
    assert_eq!(store.snapshots().await?[..2], [&*theirs, &good]);
    store.cli("backup list db").await?.expect(0, &[&good, "6 B", V1, "Verified", "VerifyFailed"]);
    assert!(db.event("BackupFailed").await?.contains("VerifyFailed"));

    db.patch(json!({"hooks": {"timeout": null}})).await?;
    db.patch(json!({"backup": {"maxAge": "1s", "credentialsSecret": "wrong-keys"}})).await?;
    store.cli("backup now db").await?.expect(1, &["WrongPassword"]);
    db.until("to be overdue", |it| it.reason_of("BackupCurrent") == "WrongPassword").await?;
    store.cli("status db").await?.expect(0, &["longer ago than backup.maxAge", "WrongPassword"]);
    let labels = format!(r#"{{fleet="db",namespace="{}"}}"#, t.namespace);
    let (_, metrics) = t.operator.get("/metrics").await?;
    assert!(metrics.contains(&format!("fleetwright_fleet_backup_overdue{labels} 1")), "{metrics}");

    db.patch(json!({"backup": {"maxAge": "1h", "credentialsSecret": "keys"}})).await?;
    let newer = store.back_up("db", "2\nend\n").await?;
    assert_eq!(store.snapshots().await?, [theirs, newer]);
    db.until("to be current", |it| it.is("BackupCurrent")).await?;
    assert!(!store.cli("plan").await?.stdout.contains("db-backup"));
    let mut changed = store.fleet("db").json();
    changed["spec"]["backup"]["schedule"] = json!("@daily");
    let planned = t.run(binary("fleetwright")?, &["plan", "-f-"], &changed.to_string()).await?;
    planned.expect(0, &["db-backup", "spec.schedule"]);

    db.patch(json!({"backup": null})).await?;
    t.gone::<CronJob>("db-backup").await?;
    db.until("to forget its backups", |it| it.condition("BackupCurrent").is_null()).await.map(drop)
}

fn writes_the_cron_job(call: &Call) -> bool {
    call.is(Verb::Patch, "cronjobs")
}

async fn a_backup_that_is_asked_for_has_the_newest_spec(t: &TestContext) -> Result<()> {
    let store = Store::new(t).await?;
    let db = store.fleet("db").with(json!({"replicas": 1})).running().await?;
    store.back_up("db", "1\nend\n").await?;

    let outage = t.proxy.inject(Trouble::Status(503), usize::MAX, writes_the_cron_job);
    db.patch(json!({"backup": {"credentialsSecret": "wrong-keys"}})).await?;
    db.reason("Retrying").await?;
    let early = store.cli("backup now db --timeout 1s").await?;
    early.expect(1, &["not done after"]);
    assert!(!early.stderr.contains("Started"), "{}", early.stderr);

    // A fleet that needs a person is the last that should go without a backup.
    let refusal = t.proxy.inject(Trouble::Status(403), usize::MAX, writes_the_cron_job);
    outage.withdraw();
    db.stalled("InfrastructureBlocked").await?;
    store.cli("backup now db").await?.expect(0, &["an earlier spec", "is verified"]);

    refusal.withdraw();
    db.patch(json!({"backup": {"maxAge": "1h"}})).await?;
    store.cli("backup now db").await?.expect(1, &["WrongPassword"]);
    Ok(())
}

async fn a_spec_that_changes_midway_is_carried_out_before_it_is_reported(
    t: &TestContext,
) -> Result<()> {
    let store = Store::new(t).await?;
    let db = store.fleet("db").with(json!({"replicas": 1})).running().await?;
    let held = t.proxy.hold(writes_the_cron_job);
    db.patch(json!({"backup": {"schedule": "0 1 29 2 *"}})).await?;
    held.arrived().await?;
    db.patch(json!({"backup": {"schedule": "0 2 29 2 *"}})).await?;
    held.release();
    let generation = json!(db.get().await?.metadata.generation);
    db.until("to see the change", |it| it.json["observedGeneration"] == generation).await?;

    let writes = t.proxy.writes();
    let mut earlier =
        writes.iter().take_while(|it| it.body["status"]["observedGeneration"] != generation);
    assert!(earlier.any(|it| it.body["spec"]["schedule"] == "0 2 29 2 *"));
    Ok(())
}

async fn a_backup_outlasts_a_rollout_a_migration_the_operator_and_a_stale_lock(
    t: &TestContext,
) -> Result<()> {
    let store = Store::new(t).await?;
    let db = store.fleet("db").running().await?;
    let settled = t.get::<CronJob>("db-backup").await?.metadata.resource_version;
    leave_a_lock(t, &store).await?;
    store.put("hold-dump", "")?;

    let disturb = async {
        store.ran("dump db-1").await?;
        t.operator.start().await?;
        db.reconciled().await?;
        assert_eq!(t.get::<CronJob>("db-backup").await?.metadata.resource_version, settled);
        // As an upgrade does that changes the CronJob.
        t.operator.start_with(&["--backup-image=restic/restic:later"]).await?;
        let is_upgraded = async || {
            let cron_job = json!(t.get::<CronJob>("db-backup").await?).to_string();
            cron_job.find("restic:later").context("it has the old image")
        };
        t.eventually("the CronJob to change", is_upgraded).await?;
        db.set_image(V2).await?;
        db.runs(1, V2).await?;
        parent::migrate(t, &store, &db).await?;
        t.operator.kill();
        store.put("fail-db-1", "")?;
        store.remove("hold-dump")
    };
    let (id, ()) = tokio::try_join!(store.back_up("db", "1\nend\n"), disturb)?;

    assert!(store.read("ran").starts_with("dump db-1 Backup\ndump db-2 Backup\n"));
    store.cli("backup list db -o json").await?.expect(0, &[&id, V1]);
    t.operator.start().await?;
    let status = db.until("to be current", |it| it.is("BackupCurrent")).await?;
    assert!(!status.json.to_string().contains("secret-output"));
    Ok(())
}

/// As the kill of an upload does.
async fn leave_a_lock(t: &TestContext, store: &Store<'_>) -> Result<()> {
    ensure!(store.restic().arg("init").output().await?.status.success(), "restic init failed");
    let mut upload = store.restic();
    upload.args(["backup", "--stdin"]).stdin(Stdio::piped()).stdout(Stdio::null());
    let mut upload = upload.spawn()?;
    let is_locked = async || {
        let mut locks = std::fs::read_dir(store.repository().join("locks"))?.flatten();
        locks.find(|it| it.file_name().len() == 64).context("there is no lock")
    };
    t.eventually("restic to take its lock", is_locked).await?;
    Ok(upload.kill().await?)
}
