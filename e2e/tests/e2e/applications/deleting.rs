//! Each way to delete an Application, in each order of Flux and the garbage collector.

use fleetwright_api_types::flux::FINALIZER;
use fleetwright_e2e::prelude::*;
use k8s_openapi::api::events::v1::Event;
use kube::api::DeleteParams;

use super::{
    Platform,
    flux::set_finalizer,
    platform::{Objects, message, refusal},
};

const HOLD: &str = "example.com/hold";

pub(super) fn tests() -> Tests {
    tests![
        a_background_deletion_uninstalls_even_without_the_operator,
        a_foreground_deletion_waits_for_whoever_is_last,
        an_orphaned_release_keeps_running_until_its_name_is_used_again,
        a_terminating_release_is_never_written,
        a_deletion_waits_while_the_release_is_suspended,
        a_suspended_release_that_is_deleted_all_the_same_is_reported,
    ]
}

fn is_held_by(release: &Value, finalizer: &str) -> bool {
    release["metadata"]["deletionTimestamp"].is_string()
        && release["metadata"]["finalizers"] == json!([finalizer])
}

async fn a_background_deletion_uninstalls_even_without_the_operator(t: &TestContext) -> Result<()> {
    let (platform, postgres) = Platform::with_postgres(t).await?;
    let releases = &platform.releases;
    postgres.running("db", json!({})).await?;
    let hold = platform.flux.hold().await?;
    postgres.create("unseen", json!({})).await?;
    releases.until("postgres-unseen", "to exist", |_| true).await?;
    t.operator.kill();

    for name in ["db", "unseen"] {
        postgres.delete(name, DeleteParams::background()).await?;
    }

    assert_eq!(postgres.names().await?, [""; 0]);
    releases.gone("postgres-unseen").await?;
    releases.until("postgres-db", "to wait for Flux", |it| is_held_by(it, FINALIZER)).await?;
    drop(hold);
    releases.gone("postgres-db").await?;
    assert_eq!(platform.installed().await?, [""; 0]);
    Ok(())
}

async fn a_foreground_deletion_waits_for_whoever_is_last(t: &TestContext) -> Result<()> {
    let (platform, postgres) = Platform::with_postgres(t).await?;
    let (releases, children) = (&platform.releases, Objects::of(t, "v1", "ConfigMap"));
    for last in [FINALIZER, "foregroundDeletion"] {
        postgres.running("db", json!({})).await?;
        // A dependent gives the release the garbage collector's finalizer beside Flux's.
        let release = releases.get("postgres-db").await?;
        let owner = json!({
            "apiVersion": release["apiVersion"], "kind": "HelmRelease", "name": "postgres-db",
            "uid": release["metadata"]["uid"], "blockOwnerDeletion": true,
        });
        let gone = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "gone", "uid": "1"});
        let owners = [&owner, &gone];
        let metadata = json!({"name": "child", "ownerReferences": owners, "finalizers": [HOLD]});
        t.create(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})).await?;
        let tidied = |it: &Value| it["metadata"]["ownerReferences"] == json!([owner]);
        children.until("child", "to be seen by the collector", tidied).await?;
        let (hold, writes) = (platform.flux.hold().await?, platform.release_writes().len());

        postgres.delete("db", DeleteParams::foreground()).await?;

        children.until("child", "to be deleted", |it| is_held_by(it, HOLD)).await?;
        let hold = (last == FINALIZER).then_some(hold);
        set_finalizer(&children.api, "child", HOLD, hold.is_none()).await?;
        releases.until("postgres-db", "to wait for one", |it| is_held_by(it, last)).await?;
        assert_eq!(platform.installed().await?.len(), usize::from(hold.is_some()));
        postgres.patch("db", json!({"spec": {"replicas": 9}})).await?;
        let db = postgres.reaches("db", "Deleting").await?;
        assert_eq!(message(&db), "HelmRelease postgres-db is being uninstalled.");

        drop(hold);
        set_finalizer(&children.api, "child", HOLD, false).await?;
        postgres.gone("db").await?;
        assert_eq!((releases.names().await?, platform.installed().await?), (vec![], vec![]));
        assert_eq!(platform.release_writes().len(), writes);
    }
    Ok(())
}

async fn an_orphaned_release_keeps_running_until_its_name_is_used_again(
    t: &TestContext,
) -> Result<()> {
    let (platform, postgres) = Platform::with_postgres(t).await?;
    let releases = &platform.releases;
    postgres.running("db", json!({"tier": "large"})).await?;
    // The collector orphans only what it has seen, and it shows that by dropping a dead owner.
    let owner = releases.get("postgres-db").await?["metadata"]["ownerReferences"][0].take();
    let gone = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "gone", "uid": "1"});
    releases.patch("postgres-db", json!({"metadata": {"ownerReferences": [&owner, gone]}})).await?;
    let tidied = |it: &Value| it["metadata"]["ownerReferences"] == json!([owner]);
    releases.until("postgres-db", "to be seen by the collector", tidied).await?;
    // The collector orphans the release between the operator's read and its write.
    let held = t.proxy.hold(|call| call.is(Verb::Patch, "helmreleases"));
    postgres.patch("db", json!({"metadata": {"labels": {"team": "a"}}})).await?;
    held.arrived().await?;
    set_finalizer(&postgres.api, "db", HOLD, true).await?;

    postgres.delete("db", DeleteParams::orphan()).await?;

    postgres.until("db", "to be let go", |it| is_held_by(it, HOLD)).await?;
    held.release();
    postgres.reaches("db", "Deleting").await?;
    set_finalizer(&postgres.api, "db", HOLD, false).await?;
    postgres.gone("db").await?;
    let orphan = releases.get("postgres-db").await?["metadata"].take();
    assert_eq!((orphan.get("ownerReferences"), orphan.get("deletionTimestamp")), (None, None));
    assert_eq!(platform.installed().await?, ["postgres-db"]);

    let again = postgres.running("db", json!({"replicas": 3})).await?;
    let release = releases.get("postgres-db").await?;
    assert_eq!(release["metadata"]["uid"], orphan["uid"]);
    assert_eq!(release["metadata"]["ownerReferences"][0]["uid"], again["metadata"]["uid"]);
    assert_eq!(release["spec"]["values"], json!({"replicas": 3}));
    Ok(())
}

async fn a_terminating_release_is_never_written(t: &TestContext) -> Result<()> {
    let (platform, postgres) = Platform::with_postgres(t).await?;
    let (releases, name) = (&platform.releases, "postgres-db");
    postgres.running("db", json!({})).await?;
    // A person deletes the release. Its Application stays, or goes and is created anew.
    let ways = [None, Some(DeleteParams::background()), Some(DeleteParams::orphan())];
    for (replicas, how) in (3..).zip(ways) {
        let (hold, writes) = (platform.flux.hold().await?, platform.release_writes().len());
        let old = releases.get(name).await?;
        releases.delete(name, DeleteParams::background()).await?;
        if let Some(how) = how {
            postgres.delete("db", how).await?;
            postgres.gone("db").await?;
            postgres.create("db", json!({})).await?;
        }

        postgres.patch("db", json!({"spec": {"replicas": replicas}})).await?;

        postgres.reaches("db", "ReleaseTerminating").await?;
        assert_eq!(platform.release_writes().len(), writes);
        drop(hold);
        postgres.ready("db").await?;
        assert_ne!(releases.get(name).await?["metadata"]["uid"], old["metadata"]["uid"]);
        assert_eq!(platform.rendered(name).await?["replicas"], replicas);
    }
    Ok(())
}

/// Waits for the Event with this reason on the Application `name`, and returns its note.
async fn warning(t: &TestContext, name: &str, reason: &str) -> Result<String> {
    let is_it = |it: &Event| {
        it.reason.as_deref() == Some(reason)
            && it.regarding.as_ref().is_some_and(|it| it.name.as_deref() == Some(name))
    };
    t.eventually(&format!("the Event {reason}"), async || {
        let events = t.api::<Event>().list(&Default::default()).await?;
        events.into_iter().find(is_it).and_then(|it| it.note).context("there is none")
    })
    .await
}

async fn a_deletion_waits_while_the_release_is_suspended(t: &TestContext) -> Result<()> {
    let (platform, postgres) = Platform::with_postgres(t).await?;
    let releases = &platform.releases;
    for name in ["kept", "resumed"] {
        postgres.running(name, json!({})).await?;
        releases.patch(&format!("postgres-{name}"), json!({"spec": {"suspend": true}})).await?;
        postgres.reaches(name, "Suspended").await?;
        let at_once = async || {
            let attempt = postgres.delete(name, DeleteParams::foreground().dry_run());
            refusal(attempt, "its HelmRelease is suspended").await
        };
        t.eventually("a foreground deletion to be refused", at_once).await?;

        t.kubectl(&["delete", "postgres", name, "--wait=false"]).await?;

        let waiting = postgres.reaches(name, "DeletionBlocked").await?;
        assert!(message(&waiting).contains(&format!("flux resume helmrelease postgres-{name}")));
        assert_eq!(warning(t, name, "DeletionBlocked").await?, message(&waiting));
    }
    assert_eq!(platform.installed().await?, ["postgres-kept", "postgres-resumed"]);

    postgres.delete("kept", DeleteParams::orphan()).await?;
    releases.patch("postgres-resumed", json!({"spec": {"suspend": false}})).await?;

    postgres.gone("kept").await?;
    postgres.gone("resumed").await?;
    releases.gone("postgres-resumed").await?;
    assert_eq!(platform.installed().await?, ["postgres-kept"]);
    let kept = releases.get("postgres-kept").await?["metadata"].take();
    assert_eq!((kept.get("ownerReferences"), kept.get("deletionTimestamp")), (None, None));
    Ok(())
}

async fn a_suspended_release_that_is_deleted_all_the_same_is_reported(
    t: &TestContext,
) -> Result<()> {
    let (platform, postgres) = Platform::with_postgres(t).await?;
    postgres.running("db", json!({})).await?;
    let held = t.proxy.hold(|call| call.is(Verb::Patch, "postgreses"));
    platform.releases.patch("postgres-db", json!({"spec": {"suspend": true}})).await?;
    held.arrived().await?;

    postgres.delete("db", DeleteParams::background()).await?;
    held.release();

    let note = warning(t, "db", "ReleaseLeftInstalled").await?;
    assert!(note.contains(&format!("`helm uninstall postgres-db -n {}`", t.namespace)), "{note}");
    assert_eq!(platform.installed().await?, ["postgres-db"]);
    Ok(())
}
