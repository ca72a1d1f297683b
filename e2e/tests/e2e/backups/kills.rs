//! A backup is killed at each of its steps, with no chance to tidy up.

use fleetwright_e2e::prelude::*;
use tokio::process::Command;

use super::store::Store;

/// Stands in for restic. With a file named `kill-COMMAND`, it kills the real one once that has its
/// lock, and then the whole container.
const KILLER: &str = r#"#!/bin/sh
here=${0%/*}
for word; do [ ! -e "$here/kill-$word" ] || doomed=yes; done
[ "$doomed" ] || exec "$here/real-restic" "$@"
"$here/real-restic" "$@" &
until ls "$RESTIC_REPOSITORY/locks" | grep -qx '[0-9a-f]*' || ! kill -s 0 $!; do sleep 0.01; done
kill -s KILL $!
wait
kill -s KILL 0
"#;

pub(super) fn tests() -> Tests {
    tests![a_kill_at_any_step_spares_the_last_good_backup]
}

async fn a_kill_at_any_step_spares_the_last_good_backup(t: &TestContext) -> Result<()> {
    let store = Store::new(t).await?;
    // Another process writes it, since a file that any thread has open for writing cannot be run.
    let install = r#"ln -s "$1" real-restic && printf %s "$2" >restic && chmod +x restic"#;
    let mut shell = Command::new("sh");
    shell.args(["-c", install, "sh"]).arg(&store.restic).arg(KILLER).current_dir(&store.folder);
    ensure!(shell.status().await?.success(), "cannot install the stand-in");
    let db = store.fleet("db").with(json!({"replicas": 1})).running().await?;
    let good = store.back_up("db", "1\nend\n").await?;

    // The hooks and restic's commands, up to the one that makes a backup count.
    for (step, container) in [
        ("backup", "upload"),
        ("dump", "dump"),
        ("load", "load"),
        ("restore", "download"),
        ("verify", "verify"),
    ] {
        let run = killed_at(step, &store).await?;
        assert_eq!(run["result"], "Interrupted", "{run}");
        assert!(run["message"].to_string().contains(&format!("-c {container}`")), "{run}");
    }
    assert_eq!(verified(&store).await?, [&*good]);

    // From here on the copy has answered, so the new snapshot may count.
    for (step, result) in
        [("tag", "Interrupted"), ("forget", "PruneFailed"), ("prune", "PruneFailed")]
    {
        let run = killed_at(step, &store).await?;
        assert_eq!(run["result"], result, "{run}");
        let needed = if step == "tag" { json!(good) } else { run["snapshot"].clone() };
        assert!(verified(&store).await?.iter().any(|id| needed == *id), "{step}: {run}");
    }

    let newest = store.back_up("db", "2\nend\n").await?;
    assert_eq!(store.snapshots().await?, [newest]);
    let check = store.restic().args(["check", "--read-data"]).output().await?;
    assert!(check.status.success(), "{check:?}");
    db.until("to be current", |it| it.is("BackupCurrent") && it.is("Ready")).await.map(drop)
}

async fn killed_at(step: &str, store: &Store<'_>) -> Result<Value> {
    store.put(&format!("kill-{step}"), "")?;
    let output = store.cli("backup now db -o json").await?;
    store.remove(&format!("kill-{step}"))?;
    output.expect(1, &[]);
    Ok(serde_json::from_str(&output.stdout)?)
}

async fn verified(store: &Store<'_>) -> Result<Vec<String>> {
    store.snapshots_with(&["--tag=verified"]).await
}
