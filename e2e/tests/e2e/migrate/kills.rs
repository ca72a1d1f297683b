//! A kill after the Nth write, for every N.

use fleetwright_e2e::prelude::*;
use k8s_openapi::api::core::v1::Secret;

use super::{
    holding::Controller,
    shop::{NEW, OLD, Shop, is_marked},
};

pub(super) fn tests() -> Tests {
    tests![
        migrate_and_revert_resume_after_a_kill_at_any_write,
        finish_resumes_after_a_kill_at_any_write,
    ]
    .slow()
}

/// More than any run makes, so that a sweep that never ends fails.
const MOST_WRITES: usize = 30;
const FINALIZER: &str = "example.com/clean-up";

/// Runs the command until its `nth` write is made, and then again. Returns whether it made that many.
async fn kill_and_resume(shop: &Shop<'_>, nth: usize, arguments: &[&str]) -> Result<bool> {
    let killed = shop.kill_at(nth, arguments).await?;
    if killed {
        shop.migrate(arguments).await?.expect(0, &[]);
    }
    Ok(killed)
}

async fn migrate_and_revert_resume_after_a_kill_at_any_write(t: &TestContext) -> Result<()> {
    let mut shop = Shop::with_plain_children(t).await?;
    let controller = Controller::held_by(&mut shop).await?;
    shop.child("more", &shop.source("main").await?).await?;
    shop.edit(OLD, "main", json!({"spec": {"token": "hunter2"}})).await?;
    for nth in 1..MOST_WRITES {
        let migrate_was_killed = kill_and_resume(&shop, nth, &[]).await?;

        let (source, target) = (shop.get(OLD, "main").await?, shop.get(NEW, "main").await?);
        assert!(
            is_marked(&source) && source["status"]["conditions"][0]["type"] == "Migrated",
            "{nth}"
        );
        assert_eq!(target["status"], json!({"phase": "Running"}), "{nth}");
        assert_eq!(shop.owners().await?, "main-data:Cluster more:Cluster", "{nth}");
        assert!(
            [&source, &target].iter().all(|it| it["metadata"]["finalizers"].is_null()),
            "{nth}"
        );
        controller.check_restored().await?;
        t.delete::<Secret>("main-cluster-token").await?;
        shop.edit(NEW, "main", json!({"metadata": {"finalizers": [FINALIZER]}})).await?;

        let revert_was_killed = kill_and_resume(&shop, nth, &["--revert"]).await?;

        let source = shop.get(OLD, "main").await?;
        assert!(
            source["metadata"]["annotations"].is_null() && source["status"]["conditions"].is_null(),
            "{nth}"
        );
        assert!(source["metadata"]["finalizers"].is_null(), "{nth}");
        assert!(shop.get(NEW, "main").await?.is_null(), "{nth}");
        assert_eq!(shop.owners().await?, "main-data:BookService more:BookService", "{nth}");
        controller.check_restored().await?;
        if !migrate_was_killed && !revert_was_killed {
            ensure!(nth > 10, "they ended after only {nth} writes");
            return Ok(());
        }
    }
    bail!("they never ran to their end")
}

async fn finish_resumes_after_a_kill_at_any_write(t: &TestContext) -> Result<()> {
    let shop = Shop::with_plain_children(t).await?;
    for nth in 1..MOST_WRITES {
        let names = ["a", "b"].map(|it| format!("{it}{nth}"));
        for name in &names {
            shop.source(name).await?;
            shop.edit(OLD, name, json!({"metadata": {"finalizers": [FINALIZER]}})).await?;
        }
        shop.migrate(&[]).await?.expect(0, &[]);

        let killed =
            kill_and_resume(&shop, nth, &["--finish", "--remove-finalizer", FINALIZER]).await?;

        assert!(shop.api(OLD).list(&Default::default()).await?.items.is_empty(), "{nth}");
        if !killed {
            ensure!(nth > 4, "it ended after only {nth} writes");
            shop.await_collector(OLD).await?;
            assert_eq!(shop.owners().await?.matches(":Cluster").count(), 2 * nth);
            return Ok(());
        }
    }
    bail!("it never ran to its end")
}
