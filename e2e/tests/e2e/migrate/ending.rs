//! `--finish` and `--revert`, beside a controller whose clean-up deletes by name.

use std::pin::pin;

use fleetwright_api_types::keys;
use fleetwright_e2e::{Output, prelude::*};
use futures::TryStreamExt;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::runtime::{WatchStreamExt, watcher};

use super::shop::{NEW, OLD, Shop, is_marked, reference};

pub(super) fn tests() -> Tests {
    tests![
        finish_runs_no_clean_up_and_removes_only_named_finalizers,
        revert_runs_no_clean_up,
        control_a_deletion_by_hand_runs_the_clean_up,
        finish_refuses_a_source_that_anything_still_rests_on,
        revert_keeps_a_target_that_was_edited_or_has_no_source,
    ]
}

const FINALIZER: &str = "example.com/clean-up";

/// Plays `story` beside a stand-in controller of `kind`. It keeps its finalizer on each object,
/// and when one is deleted it deletes `NAME-data`, whoever owns that.
async fn beside_controller(
    shop: &Shop<'_>,
    kind: &str,
    story: impl Future<Output = Result<()>>,
) -> Result<()> {
    let controller = async {
        let mut objects = pin!(watcher(shop.api(kind), Default::default()).applied_objects());
        while let Some(object) = objects.try_next().await? {
            let has_it = object.finalizers().iter().any(|it| it == FINALIZER);
            let finalizers = match (object.metadata.deletion_timestamp.is_some(), has_it) {
                (false, false) => json!([FINALIZER]),
                (true, true) => {
                    shop.t.delete::<ConfigMap>(&format!("{}-data", object.name_any())).await?;
                    json!([])
                }
                _ => continue,
            };
            let metadata =
                json!({"finalizers": finalizers, "resourceVersion": object.resource_version()});
            // A conflict brings another event.
            shop.edit(kind, &object.name_any(), json!({"metadata": metadata})).await.ok();
        }
        bail!("the stand-in's watch ended")
    };
    let story = async {
        let guarded = async || {
            ensure!(
                shop.get(kind, "main").await?["metadata"]["finalizers"][0] == FINALIZER,
                "it has none"
            );
            Ok(())
        };
        shop.t.eventually("the finalizer", guarded).await?;
        story.await
    };
    tokio::select! { outcome = story => outcome, failure = controller => failure }
}

async fn migrated(t: &TestContext) -> Result<Shop<'_>> {
    let shop = Shop::with_plain_children(t).await?;
    shop.source("main").await?;
    shop.migrate(&[]).await?.expect(0, &[]);
    Ok(shop)
}

/// Keeps the first delete back until the controller has put its finalizer on again.
async fn lose_the_first_race(shop: &Shop<'_>, kind: &str, arguments: &[&str]) -> Result<Output> {
    let delete = shop.proxy.hold(|call| call.verb == Verb::Delete && call.is_write());
    let race = async {
        delete.arrived().await?;
        let is_back = async || {
            ensure!(
                shop.get(kind, "main").await?["metadata"]["finalizers"][0] == FINALIZER,
                "it is not"
            );
            Ok(())
        };
        shop.t.eventually("the finalizer to be back", is_back).await?;
        delete.release();
        Ok(())
    };
    Ok(tokio::try_join!(shop.migrate(arguments), race)?.0)
}

/// The later races are real, and the controller may win them all. Neither end runs its clean-up.
#[track_caller]
fn check_won_or_gave_up(output: &Output, won: &str) {
    match output.code {
        0 => output.expect(0, &[won]),
        _ => output.expect(1, &["keeps putting a finalizer back"]),
    }
}

async fn finish_runs_no_clean_up_and_removes_only_named_finalizers(t: &TestContext) -> Result<()> {
    let shop = migrated(t).await?;
    let finish = ["--finish", "--remove-finalizer", FINALIZER];
    beside_controller(&shop, OLD, async {
        shop.migrate_nothing(&["--finish"]).await?.expect(1, &[FINALIZER, "--remove-finalizer"]);
        let output = lose_the_first_race(&shop, OLD, &finish).await?;
        check_won_or_gave_up(&output, "1 sources were removed");
        Ok(())
    })
    .await?;
    shop.migrate(&finish).await?.expect(0, &["and 0 are left"]);

    assert!(shop.get(OLD, "main").await?.is_null());
    shop.await_collector(OLD).await?;
    assert_eq!(shop.owners().await?, "main-data:Cluster");
    Ok(())
}

async fn revert_runs_no_clean_up(t: &TestContext) -> Result<()> {
    let shop = migrated(t).await?;
    shop.child("born-later", &shop.get(NEW, "main").await?).await?;
    beside_controller(&shop, NEW, async {
        let output = lose_the_first_race(&shop, NEW, &["--revert"]).await?;
        check_won_or_gave_up(&output, "1 targets were removed");
        Ok(())
    })
    .await?;
    shop.migrate(&["--revert"]).await?.expect(0, &["and 0 are left"]);

    assert!(shop.get(NEW, "main").await?.is_null());
    shop.await_collector(NEW).await?;
    assert_eq!(shop.owners().await?, "born-later:BookService main-data:BookService");
    let source = shop.get(OLD, "main").await?;
    assert_eq!(
        (&source["metadata"]["annotations"], &source["status"]),
        (&Value::Null, &json!({"phase": "Running"}))
    );
    Ok(())
}

async fn control_a_deletion_by_hand_runs_the_clean_up(t: &TestContext) -> Result<()> {
    let shop = migrated(t).await?;
    beside_controller(&shop, OLD, async {
        shop.api(OLD).delete("main", &Default::default()).await?;
        shop.await_gone(OLD, "main").await
    })
    .await?;

    assert_eq!(shop.owners().await?, "");
    Ok(())
}

async fn finish_refuses_a_source_that_anything_still_rests_on(t: &TestContext) -> Result<()> {
    let shop = Shop::with_plain_children(t).await?;
    let (parent, templated) = (shop.source("parent").await?, shop.source("templated").await?);
    shop.source("edited").await?;
    shop.create(OLD, "secret", json!({"spec": {"token": "hunter2"}})).await?;
    let labels = json!({"app": "a"});
    let claim = json!({"metadata": {"name": "data", "ownerReferences": [reference(&templated, false)]},
        "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}});
    let pod = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "a", "image": V1}]}});
    let spec = json!({"replicas": 0, "selector": {"matchLabels": labels}, "template": pod, "volumeClaimTemplates": [claim]});
    t.create(json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "db"}, "spec": spec})).await?;
    shop.migrate(&[]).await?.expect(0, &["warning", "EmbeddedOwner", "StatefulSet db"]);
    shop.child("late", &parent).await?;
    shop.edit(OLD, "edited", json!({"spec": {"size": 5}})).await?;
    shop.source("new").await?;
    t.kubectl(&["delete", "secret", "secret-cluster-token"]).await?;

    let output = shop.migrate_nothing(&["--finish"]).await?;

    let causes = [
        "templated: EmbeddedOwner",
        "still owns ConfigMap late",
        "has not reached",
        "new: NotMigrated",
        "Secret secret-cluster-token, which does not exist",
    ];
    output.expect(1, &causes);
    Ok(())
}

async fn revert_keeps_a_target_that_was_edited_or_has_no_source(t: &TestContext) -> Result<()> {
    let shop = Shop::with_plain_children(t).await?;
    for name in ["edited", "orphaned"] {
        shop.source(name).await?;
    }
    shop.migrate(&[]).await?.expect(0, &[]);
    shop.edit(NEW, "edited", json!({"spec": {"size": 7}})).await?;
    shop.api(OLD).delete("orphaned", &Default::default()).await?;

    shop.migrate(&["--revert"]).await?.expect(1, &["edited: Conflict", "orphaned: SourceDeleted"]);

    assert_eq!(shop.owners().await?, "edited-data:BookService orphaned-data:Cluster");
    assert_eq!(shop.get(NEW, "edited").await?["spec"]["size"], 7);
    assert!(!is_marked(&shop.get(OLD, "edited").await?));
    shop.edit(NEW, "edited", json!({"metadata": {"annotations": {keys::DISCARD_EDITS: "true"}}}))
        .await?;
    shop.migrate(&["--revert"]).await?.expect(1, &["1 targets were removed"]);
    assert!(shop.get(NEW, "orphaned").await?.is_object());
    Ok(())
}
