//! Restoring a new Fleet, and leaving every other alone.

use std::collections::BTreeSet;

use fleetwright_e2e::prelude::*;
use fleetwright_sim::LOCAL;

use super::store::Store;
use crate::crashes::kill_throughout;

pub(super) fn tests() -> Tests {
    tests![
        a_restore_resumes_after_each_write_and_never_acts_again,
        no_member_starts_on_a_guess_or_on_a_half_loaded_disk,
    ]
}

async fn a_restore_resumes_after_each_write_and_never_acts_again(t: &TestContext) -> Result<()> {
    let store = Store::new(t).await?;
    store.fleet("db").with(json!({"replicas": 1})).running().await?;
    let id = store.back_up("db", "1\nend\n").await?;
    let disks =
        json!([{"name": "data", "mountPath": "/data", "size": "1Gi", "storageClassName": LOCAL}]);
    let spec =
        json!({"restore": {}, "replicas": 2, "disks": disks, "placement": {"mode": "Strict"}});
    let (manifest, copy) = (store.fleet("copy").with(spec), t.fleet("copy"));

    let begin = async { manifest.create().await.map(drop) };
    let end = async || copy.ready().await.map(drop);
    let last_writes = kill_throughout(t, &copy, (1, 1), begin, end).await?;

    for verb in [Verb::Create, Verb::Patch] {
        assert!(last_writes.iter().any(|it| it.is(verb, "persistentvolumeclaims")));
    }
    let restore = copy.status().await?.json["restore"].take();
    assert_eq!(
        [&restore["state"], &restore["source"]],
        ["Restored", &format!("{}/db", t.namespace)]
    );
    assert!(restore["snapshot"].as_str().is_some_and(|it| it.starts_with(&id)), "{restore}");
    assert_eq!(["data-copy-0/rows", "data-copy-1/rows"].map(|it| store.read(it)), ["1\nend\n"; 2]);
    let nodes = copy.pods().await?.into_iter().filter_map(|pod| pod.spec?.node_name);
    assert_eq!(BTreeSet::from_iter(nodes).len(), 2);
    let was_new = |it: &Call| it.name == "copy-peers" && it.body["data"]["FLEET_STATE"] == "new";
    assert!(t.proxy.writes().iter().any(was_new));

    t.mark().await?;
    copy.lose_volume(1).await?;
    copy.replaced(1).await?;
    copy.scale(3).await?;
    copy.counts_ready(3).await?;
    copy.delete().await?;
    t.gone::<StatefulSet>("copy").await?;
    let again = manifest.running().await?;
    assert_eq!(again.status().await?.json["restore"]["state"], "Skipped");
    assert_eq!(store.read("ran").matches("Restore").count(), 2);
    Ok(())
}

async fn no_member_starts_on_a_guess_or_on_a_half_loaded_disk(t: &TestContext) -> Result<()> {
    let store = Store::new(t).await?;
    let lenient = json!({"restore": {"ifNone": "StartEmpty"}, "replicas": 1});
    let db = store.fleet("db").with(lenient.clone()).running().await?;
    assert_eq!(db.status().await?.json["restore"]["state"], "StartedEmpty");
    let id = store.back_up("db", "1\nend\n").await?;

    let wrong = json!({"restore": {"credentialsSecret": "wrong-keys"}, "replicas": 2});
    let copy = store.fleet("copy").with(lenient).with(wrong).create().await?;
    copy.stalled("WrongPassword").await?;
    copy.patch(json!({"restore": {"credentialsSecret": null, "snapshot": "deadbeef"}})).await?;
    copy.stalled("SnapshotNotFound").await?;
    assert_eq!(
        t.names::<PersistentVolumeClaim>().await?.iter().filter(|it| it.contains("copy")).count(),
        0
    );

    store.put("fail-copy-1", "")?;
    copy.patch(json!({"restore": {"snapshot": id}})).await?;
    assert!(!copy.stalled("LoadFailed").await?.contains("secret-output"));
    copy.patch(json!({"restore": null})).await?;
    assert!(copy.stalled("RestoreBlocked").await?.contains("data-copy-1"));
    assert!(!t.exists::<StatefulSet>("copy").await?);

    store.remove("fail-copy-1")?;
    copy.patch(json!({"restore": {"snapshot": id}})).await?;
    copy.ready().await?;
    assert_eq!(store.read("data-copy-1/rows"), "1\nend\n");
    recover_during_a_restore(t, &store, &db).await
}

/// The Fleet and its claim are deleted by mistake, and the manifest is applied again.
async fn recover_during_a_restore(
    t: &TestContext,
    store: &Store<'_>,
    db: &Fleet<'_>,
) -> Result<()> {
    let volume = db.disk(0).await?.volume;
    db.delete().await?;
    t.delete::<PersistentVolumeClaim>(&db.claim(0)).await?;
    store.put("hold-load", "")?;
    store.fleet("db").with(json!({"restore": {}, "replicas": 1})).create().await?;
    store.ran("load db-0 Restore").await?;

    t.operator.kill();
    let recover = format!("volumes recover {volume} --yes --timeout=");
    store.cli(&format!("{recover}3s")).await?.expect(1, &["the restore of db has not stopped"]);
    t.operator.start().await?;
    store.cli(&format!("{recover}240s")).await?.expect(0, &[]);

    assert_eq!(db.ready().await?.json["restore"]["state"], "Skipped");
    assert_eq!(db.disk(0).await?.volume, volume);
    Ok(())
}
