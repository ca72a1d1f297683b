//! A Migration in the cluster, run by the operator under the chart's and `migrate rbac`'s roles.

use fleetwright_api_types::{Migration, keys::HELD};
use fleetwright_e2e::prelude::*;
use kube::{Api, api::Patch};

use super::{
    holding::Controller,
    shop::{NEW, OLD, Shop, is_marked},
};

pub(super) fn tests() -> Tests {
    tests![
        it_follows_the_sources_while_it_exists,
        it_plans_migrates_and_reverts_with_the_narrow_role,
        the_operator_has_no_rights_of_its_own,
        one_that_cannot_work_is_stalled_or_refused,
        a_hold_outlives_the_operator_and_ends_with_its_migration,
        a_hold_that_timed_out_or_was_broken_is_not_taken_again,
        a_release_that_is_denied_is_reported_and_tried_again,
        an_orphaned_hold_ends_although_another_cannot,
        a_refused_watch_is_counted_until_it_runs,
    ]
}

/// The shop's Migration, as an object in the cluster.
struct Live<'a> {
    shop: &'a Shop<'a>,
    api: Api<Migration>,
}

impl<'a> Live<'a> {
    /// Grants the roles, and starts the operator.
    async fn prepare(shop: &'a Shop<'a>, rbac: &[&str]) -> Result<Self> {
        let t = shop.t;
        let arguments = [&["rbac", "--operator-namespace", &t.namespace], rbac].concat();
        let roles = shop.migrate_nothing(&arguments).await?;
        roles.expect(0, &[]);
        t.run(t.kubectl_path(), &["apply", "-f-"], &roles.stdout).await?.expect(0, &[]);
        t.account.allow_migrations().await?;
        // The operator looks for orphaned holds when it starts, and can find another test's.
        t.proxy.expect_refusals("deployments");
        t.operator
            .start_with(&["--migrations=true", &format!("--migration-accounts={}", t.namespace)])
            .await?;
        Ok(Self { shop, api: Api::all(t.client.clone()) })
    }

    async fn start(shop: &'a Shop<'a>, rbac: &[&str]) -> Result<Self> {
        let live = Self::prepare(shop, rbac).await?;
        shop.t.create(shop.migration.clone()).await.map(|_| live)
    }

    async fn edit(&self, spec: Value) -> Result<()> {
        let patch = Patch::Merge(json!({"spec": spec}));
        Ok(self.api.patch(&self.shop.t.namespace, &Default::default(), &patch).await.map(drop)?)
    }

    async fn delete(&self) -> Result<()> {
        Ok(self.api.delete(&self.shop.t.namespace, &Default::default()).await.map(drop)?)
    }

    /// Waits until the status of the current spec, as JSON, has each of `words`.
    async fn says(&self, words: &[&str]) -> Result<()> {
        let t = self.shop.t;
        t.eventually(&format!("a status with {words:?}"), async || {
            let live = self.api.get(&t.namespace).await?;
            let status = live.status.context("it has none")?;
            let text = json!(status).to_string().replace('"', "");
            ensure!(status.observed_generation == live.metadata.generation, "it is behind: {text}");
            ensure!(words.iter().all(|it| text.contains(it)), "it is {text}");
            Ok(())
        })
        .await
    }

    async fn is_ready(&self, reason: &str) -> Result<()> {
        self.says(&[&format!("reason:{reason},status:True,type:Ready")]).await
    }
}

async fn it_follows_the_sources_while_it_exists(t: &TestContext) -> Result<()> {
    let shop = Shop::open(t).await?;
    shop.source("main").await?;
    let live = Live::start(&shop, &[]).await?;
    live.is_ready("Migrated").await?;

    shop.source("later").await?;
    shop.edit(OLD, "main", json!({"spec": {"size": 5}})).await?;
    live.says(&["sources:2", "migrated:2", "childrenMoved:2", "problemCount:0"]).await?;
    t.eventually("the edit", async || {
        ensure!(shop.get(NEW, "main").await?["spec"]["size"] == 5, "it has not arrived");
        Ok(())
    })
    .await?;
    let label = format!("{{migration=\"{}\"}}", t.namespace);
    let metric = format!("fleetwright_migration_migrated_sources{label} 2");
    assert!(t.operator.get("/metrics").await?.1.contains(&metric));
    for command in [&[][..], &["--revert"]] {
        shop.migrate_nothing(command).await?.expect(1, &["the operator runs it"]);
    }

    shop.edit(NEW, "main", json!({"spec": {"size": 6}})).await?;
    shop.edit(OLD, "main", json!({"spec": {"size": 7}})).await?;
    shop.api(NEW).delete("later", &Default::default()).await?;
    live.says(&["reason:Conflict,status:True,type:Stalled", "spec.size", "TargetDeleted"]).await?;
    assert_eq!(shop.get(NEW, "main").await?["spec"]["size"], 6);
    assert!(shop.get(NEW, "later").await?.is_null());
    let regarding = format!("--field-selector=involvedObject.name={}", t.namespace);
    let events = t.kubectl(&["get", "events", "--namespace=default", &regarding]).await?;
    assert!(events.contains("Migrated") && events.contains("TargetDeleted"), "{events}");

    live.delete().await?;
    t.eventually("the series to go", async || {
        ensure!(!t.operator.get("/metrics").await?.1.contains(&label), "they are there");
        Ok(())
    })
    .await?;
    assert!(
        is_marked(&shop.get(OLD, "main").await?)
            && shop.owners().await?.contains("main-data:Cluster")
    );
    Ok(())
}

async fn it_plans_migrates_and_reverts_with_the_narrow_role(t: &TestContext) -> Result<()> {
    let mut shop = Shop::open(t).await?;
    let controller = Controller::held_by(&mut shop).await?;
    shop.source("main").await?;
    shop.edit(OLD, "main", json!({"spec": {"token": "hunter2"}})).await?;
    shop.migration["spec"]["mode"] = json!("DryRun");
    let live = Live::start(&shop, &["--only-found-kinds"]).await?;
    live.is_ready("Planned").await?;
    assert!(shop.get(NEW, "main").await?.is_null());

    live.edit(json!({"mode": "Migrate"})).await?;
    live.is_ready("Migrated").await?;
    assert_eq!(shop.owners().await?, "main-data:Cluster");
    controller.check_restored().await?;

    live.edit(json!({"mode": "Revert"})).await?;
    live.is_ready("Reverted").await?;
    assert_eq!(shop.owners().await?, "main-data:BookService");
    assert!(shop.get(NEW, "main").await?.is_null() && !t.operator.log().contains("hunter2"));
    let mut from_file = Shop::open(t).await?;
    from_file.migration["metadata"]["name"] = json!("another");
    from_file.migrate_nothing(&["--finish"]).await?.expect(1, &["in mode Revert"]);
    controller.check_restored().await.and(live.delete().await)
}

async fn the_operator_has_no_rights_of_its_own(t: &TestContext) -> Result<()> {
    let mut shop = Shop::open(t).await?;
    shop.source("main").await?;
    let (account, user) = (t.namespace.clone(), format!("--as={}", t.account.user()));
    shop.migration["spec"]["serviceAccountName"] = json!(format!("{account}-unlisted"));
    let live = Live::start(&shop, &[]).await?;

    live.says(&["InfrastructureBlocked", "migration.serviceAccounts"]).await?;

    for (verb, resource, answer) in [
        ("impersonate", format!("serviceaccounts/{account}"), "yes"),
        ("impersonate", format!("serviceaccounts/{account}-unlisted"), "no"),
        ("list", format!("bookservices.{}", super::shop::GROUP), "no"),
        ("patch", "secrets".into(), "no"),
    ] {
        let asked = t.run(t.kubectl_path(), &["auth", "can-i", verb, &resource, &user], "").await?;
        assert_eq!(asked.stdout.trim(), answer, "{verb} {resource}");
    }
    assert!(shop.get(NEW, "main").await?.is_null());
    live.delete().await
}

async fn one_that_cannot_work_is_stalled_or_refused(t: &TestContext) -> Result<()> {
    let shop = Shop::open(t).await?;
    shop.source("main").await?;
    let live = Live::prepare(&shop, &[]).await?;
    let (mut back, spec) = (shop.migration.clone(), &shop.migration["spec"]);
    back["metadata"]["name"] = json!(format!("{}-back", t.namespace));
    back["spec"]["to"] = spec["from"].clone();
    assert!(
        format!("{:#}", t.create(back.clone()).await.unwrap_err())
            .contains("the same Kind as `from`")
    );
    (back["spec"]["from"], back["spec"]["fields"]) = (spec["to"].clone(), Value::Null);
    let back = t.create(back).await?.name_any();
    t.create(shop.migration.clone()).await?;

    live.says(&["InvalidConfiguration", "makes a circle"]).await?;
    live.edit(json!({"fields": [{"drop": {"path": "spec..a"}}]})).await?;
    live.api.delete(&back, &Default::default()).await?;
    live.says(&["InvalidConfiguration", "spec.fields[0]"]).await?;

    assert!(
        format!("{:#}", live.edit(json!({"to": {"kind": "Other"}})).await.unwrap_err())
            .contains("immutable")
    );
    assert!(shop.get(NEW, "main").await?.is_null());
    live.delete().await
}

/// A shop whose migration cannot end, since one kind cannot be listed.
async fn stuck(
    t: &TestContext,
) -> Result<(Shop<'_>, Controller<'_>, fleetwright_proxy::Injection)> {
    let mut shop = Shop::open(t).await?;
    let controller = Controller::held_by(&mut shop).await?;
    shop.source("main").await?;
    let lists = |call: &Call| call.is(Verb::List, "dnsendpoints");
    Ok((shop, controller, t.proxy.inject(Trouble::Status(500), usize::MAX, lists)))
}

async fn a_hold_outlives_the_operator_and_ends_with_its_migration(t: &TestContext) -> Result<()> {
    let (shop, controller, outage) = stuck(t).await?;
    let restored =
        async || t.eventually("the controller", async || controller.check_restored().await).await;
    let live = Live::start(&shop, &[]).await?;
    live.says(&["Unsearchable"]).await?;
    assert_eq!(controller.replicas().await?, 0);
    // The hold of a deleted Migration is ended although the first tries are refused.
    let refuse_releases = || {
        let namespace = t.namespace.clone();
        let restores =
            move |it: &Call| it.namespace == namespace && it.body["spec"]["replicas"] == 2;
        t.proxy.inject(Trouble::Status(403), 2, restores)
    };
    let refusals = refuse_releases();
    live.delete().await?;
    restored().await?;
    assert_eq!(refusals.hits(), 2);

    for deleted in [true, false] {
        shop.source(&format!("deleted-{deleted}")).await?;
        t.create(shop.migration.clone()).await?;
        live.says(&["Unsearchable"]).await?;
        t.operator.kill();
        assert_eq!(controller.replicas().await?, 0);
        if deleted {
            live.delete().await?;
            let refusals = refuse_releases();
            t.operator.start().await?;
            restored().await?;
            assert_eq!(refusals.hits(), 2);
        }
    }
    drop(outage);
    t.operator.start().await?;
    live.is_ready("Migrated").await?;
    controller.check_restored().await.and(live.delete().await)
}

async fn a_hold_that_timed_out_or_was_broken_is_not_taken_again(t: &TestContext) -> Result<()> {
    let (mut shop, controller, outage) = stuck(t).await?;
    shop.migration["spec"]["holdTimeout"] = json!("3s");
    let live = Live::start(&shop, &[]).await?;
    live.says(&["reason:HoldTimedOut,status:True,type:Stalled"]).await?;
    t.eventually("the controller", async || controller.check_restored().await).await?;

    shop.source("second").await?;
    live.edit(json!({"holdTimeout": "10m"})).await?;
    live.says(&["Unsearchable", "sources:2"]).await?;
    controller.scale(2).await?;
    live.says(&["reason:HoldBroken,status:True,type:Stalled"]).await?;
    t.eventually("the controller", async || controller.check_restored().await).await?;

    drop(outage);
    shop.source("third").await?;
    let before = t.proxy.calls().len();
    t.operator.start().await?;
    t.eventually("the operator to look at its hold", async || {
        let looks = |it: &Call| it.is(Verb::Get, "deployments");
        ensure!(t.proxy.calls()[before..].iter().any(looks), "it has not");
        Ok(())
    })
    .await?;
    live.delete().await?;
    assert!(!t.proxy.calls()[before..].iter().any(|it| it.resource == "bookservices"));
    Ok(())
}

async fn a_release_that_is_denied_is_reported_and_tried_again(t: &TestContext) -> Result<()> {
    let mut shop = Shop::open(t).await?;
    let controller = Controller::held_by(&mut shop).await?;
    shop.source("main").await?;
    let restores = |it: &Call| it.resource == "deployments" && it.body["spec"]["replicas"] == 2;
    let denial = t.proxy.inject(Trouble::Status(403), usize::MAX, restores);
    let live = Live::start(&shop, &[]).await?;

    live.says(&["cannot patch Deployment", "status:False,type:Ready", "migrated:1"]).await?;
    drop(denial);

    live.is_ready("Migrated").await?;
    controller.check_restored().await.and(live.delete().await)
}

async fn an_orphaned_hold_ends_although_another_cannot(t: &TestContext) -> Result<()> {
    let mut shop = Shop::open(t).await?;
    let controller = Controller::held_by(&mut shop).await?;
    let holder = json!({"caller": "Command", "until": "2020-01-01T00:00:00Z"});
    let record = json!({"replicas": 2, "holders": {"killed": holder}}).to_string();
    let marks = json!({"labels": {HELD: "true"}, "annotations": {HELD: record}});
    let held = json!({"metadata": marks, "spec": {"replicas": 0}});
    let mut first = json!(t.patch::<Deployment>("books-operator", held).await?);
    first["metadata"] = marks;
    first["metadata"]["name"] = json!("a-first");
    t.create(first).await?;
    let _denial = t.proxy.inject(Trouble::Status(403), usize::MAX, |it| it.name == "a-first");

    Live::prepare(&shop, &[]).await?;

    t.eventually("the controller", async || controller.check_restored().await).await
}

async fn a_refused_watch_is_counted_until_it_runs(t: &TestContext) -> Result<()> {
    let shop = Shop::open(t).await?;
    let counts = async |count: usize| {
        t.eventually(&format!("{count} refused watches"), async || {
            let metrics = t.operator.get("/metrics").await?.1;
            ensure!(
                metrics.contains(&format!("\nfleetwright_refused_watches {count}\n")),
                "{metrics}"
            );
            Ok(())
        })
        .await
    };
    let [migrations, sources] = ["migrations", "bookservices"].map(|resource| {
        t.proxy.inject(Trouble::Status(403), usize::MAX, move |it| it.is(Verb::Watch, resource))
    });
    let live = Live::prepare(&shop, &[]).await?;

    counts(1).await?;
    drop(migrations);
    counts(0).await?;

    t.create(shop.migration.clone()).await?;
    sources.caught(1).await?;
    counts(1).await?;
    live.delete().await?;
    counts(0).await
}
