//! `holdControllers`, and the two races that it closes.

use std::process::Stdio;

use fleetwright_api_types::keys;
use fleetwright_e2e::{binary, prelude::*};
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use tokio::io::AsyncWriteExt;

use super::shop::{NEW, Shop};

pub(super) fn tests() -> Tests {
    tests![
        without_a_hold_keys_are_rotated_and_a_backup_fails_for_good,
        with_a_hold_neither_happens,
        it_stops_writing_when_a_controller_is_scaled_back_up,
        a_controller_is_restored_after_a_failure_a_timeout_or_a_signal,
        a_broken_hold_stops_a_large_family_midway,
        a_run_that_is_refused_restores_what_a_killed_one_held,
    ]
}

const NAME: &str = "books-operator";

/// The Deployment of a stand-in for the new Kind's controller.
pub(super) struct Controller<'a>(&'a TestContext);

impl<'a> Controller<'a> {
    async fn start(t: &'a TestContext) -> Result<Self> {
        let labels = json!({"app": NAME});
        let pod = json!({"nodeSelector": {fleetwright_sim::POOL: fleetwright_sim::SHARED_POOL}, "containers": [{"name": "main", "image": V1}]});
        let spec = json!({"replicas": 2, "selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}});
        t.create(json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": NAME}, "spec": spec})).await?;
        // Until then its status keeps changing, and the first write of a hold can meet a conflict.
        let settled = async || {
            let status = t.json::<Deployment>(NAME).await?["status"].take();
            ensure!(status["availableReplicas"] == 2, "{status}");
            Ok(Self(t))
        };
        t.eventually("the controller to be available", settled).await
    }

    pub(super) async fn held_by(shop: &mut Shop<'a>) -> Result<Self> {
        shop.migration["spec"]["holdControllers"] =
            json!([{"namespace": shop.t.namespace, "name": NAME}]);
        Self::start(shop.t).await
    }

    async fn await_pods(&self) -> Result<()> {
        let running = async || {
            let pods = self.0.api::<Pod>().list(&Default::default()).await?.items;
            ensure!(
                pods.len() == 2 && pods.iter().all(|it| !it.node().is_empty()),
                "they do not run"
            );
            Ok(())
        };
        self.0.eventually("the controller's Pods", running).await
    }

    pub(super) async fn replicas(&self) -> Result<Value> {
        Ok(self.0.json::<Deployment>(NAME).await?["spec"]["replicas"].take())
    }

    pub(super) async fn scale(&self, replicas: i32) -> Result<()> {
        self.0.patch::<Deployment>(NAME, json!({"spec": {"replicas": replicas}})).await.map(drop)
    }

    pub(super) async fn check_restored(&self) -> Result<()> {
        let live = self.0.json::<Deployment>(NAME).await?;
        let traces =
            ["labels", "annotations"].map(|map| live["metadata"][map][keys::HELD].is_null());
        ensure!(
            live["spec"]["replicas"] == 2 && traces == [true; 2],
            "it is still held: {}",
            live["metadata"]
        );
        Ok(())
    }

    /// One reconcile, if a Pod is there to make it. Keys whose Cluster is missing count as orphans
    /// and are made anew, and a backup run whose Cluster is missing fails and is not looked at again.
    async fn reconcile(&self, shop: &Shop<'_>) -> Result<()> {
        let t = self.0;
        if t.names::<Pod>().await?.is_empty() {
            return Ok(());
        }
        let exists = shop.get(NEW, "second").await?.is_object();
        if !exists {
            t.delete::<Secret>("keys").await?;
            t.create(keys_secret()).await?;
        }
        if t.get::<ConfigMap>("backup-run").await?.data.is_none() {
            let phase = if exists { "Succeeded" } else { "Failed" };
            t.patch::<ConfigMap>("backup-run", json!({"data": {"phase": phase}})).await?;
        }
        Ok(())
    }
}

fn keys_secret() -> Value {
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys"}})
}

/// Gives the controller a turn just before the second target is made, and one at the end. Returns
/// whether the keys are the same, and how the backup went.
async fn race(shop: &Shop<'_>, controller: &Controller<'_>) -> Result<(bool, Value)> {
    let t = shop.t;
    shop.source("first").await?;
    shop.source("second").await?;
    let keys = t.create(keys_secret()).await?.uid();
    t.create(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "backup-run"}}))
        .await?;
    let create = shop
        .proxy
        .hold(|it| it.is(Verb::Create, "clusters") && it.is_write() && it.name == "second");
    let early_turn = async {
        create.arrived().await?;
        controller.reconcile(shop).await?;
        create.release();
        Ok(())
    };
    tokio::try_join!(shop.migrate(&[]), early_turn)?.0.expect(0, &["2 of 2 sources"]);
    controller.check_restored().await?;
    controller.await_pods().await?;
    controller.reconcile(shop).await?;
    let phase = t.json::<ConfigMap>("backup-run").await?["data"]["phase"].take();
    Ok((t.get::<Secret>("keys").await?.uid() == keys, phase))
}

async fn without_a_hold_keys_are_rotated_and_a_backup_fails_for_good(
    t: &TestContext,
) -> Result<()> {
    let (shop, controller) = (Shop::with_plain_children(t).await?, Controller::start(t).await?);
    assert_eq!(race(&shop, &controller).await?, (false, json!("Failed")));
    Ok(())
}

async fn with_a_hold_neither_happens(t: &TestContext) -> Result<()> {
    let mut shop = Shop::with_plain_children(t).await?;
    let controller = Controller::held_by(&mut shop).await?;

    assert_eq!(race(&shop, &controller).await?, (true, json!("Succeeded")));

    let writes = shop.proxy.writes();
    let ends =
        [writes.first(), writes.last()].map(|it| it.map(|it| it.body["spec"]["replicas"].clone()));
    assert_eq!(ends, [Some(json!(0)), Some(json!(2))]);
    shop.migrate_nothing(&[]).await?.expect(0, &[]);
    Ok(())
}

async fn it_stops_writing_when_a_controller_is_scaled_back_up(t: &TestContext) -> Result<()> {
    let mut shop = Shop::with_plain_children(t).await?;
    let controller = Controller::held_by(&mut shop).await?;
    shop.source("main").await?;
    let create = shop.proxy.hold(|call| call.is(Verb::Create, "clusters") && call.is_write());
    let git_ops = async {
        create.arrived().await?;
        controller.scale(1).await?;
        create.release();
        Ok(())
    };

    tokio::try_join!(shop.migrate(&[]), git_ops)?.0.expect(1, &["scaled Deployment", "back up"]);

    assert_eq!(shop.owners().await?, "main-data:BookService");
    assert_eq!(controller.replicas().await?, 1);
    Ok(())
}

async fn a_controller_is_restored_after_a_failure_a_timeout_or_a_signal(
    t: &TestContext,
) -> Result<()> {
    let mut shop = Shop::with_plain_children(t).await?;
    let controller = Controller::held_by(&mut shop).await?;
    shop.source("main").await?;
    let is_create = |call: &Call| call.is(Verb::Create, "clusters") && call.is_write();
    let failure = shop.proxy.inject(Trouble::Status(500), usize::MAX, is_create);
    let restores = |it: &Call| it.resource == "deployments" && it.body["spec"]["replicas"] == 2;
    let outage = shop.proxy.inject(Trouble::Status(500), 2, restores);
    shop.migrate(&[]).await?.expect(1, &["RequestFailed"]);
    controller.check_restored().await?;
    assert_eq!(outage.hits(), 2);
    drop(failure);

    // A Pod that does not stop keeps the migration waiting.
    let patient = shop.migration.to_string();
    controller.await_pods().await?;
    for pod in t.names::<Pod>().await? {
        t.patch::<Pod>(&pod, json!({"metadata": {"finalizers": ["example.com/stay"]}})).await?;
    }
    shop.migration["spec"]["holdTimeout"] = json!("2s");
    shop.migrate(&[]).await?.expect(1, &["holdTimeout of 2s"]);
    controller.check_restored().await?;

    let mut command = tokio::process::Command::new(binary("fleetwright")?);
    command.args(["migrate", "-f-"]).env("KUBECONFIG", t.kubeconfig()).kill_on_drop(true);
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    child.stdin.take().context("no input")?.write_all(patient.as_bytes()).await?;
    let held = async || {
        ensure!(controller.replicas().await? == 0, "it runs");
        Ok(())
    };
    t.eventually("the hold", held).await?;
    let pid = child.id().context("it has ended")?.to_string();
    t.run("sh", &["-c", "kill -INT $0", &pid], "").await?.expect(0, &[]);
    assert_eq!(child.wait().await?.code(), Some(2));
    controller.check_restored().await?;

    assert!(shop.get(NEW, "main").await?.is_null());
    for pod in t.names::<Pod>().await? {
        t.patch::<Pod>(&pod, json!({"metadata": {"finalizers": null}})).await.ok();
    }
    Ok(())
}

async fn a_broken_hold_stops_a_large_family_midway(t: &TestContext) -> Result<()> {
    let mut shop = Shop::with_plain_children(t).await?;
    let controller = Controller::held_by(&mut shop).await?;

    let output = shop.disturb_large_family(controller.scale(1)).await?;

    output.expect(1, &["back up"]);
    assert_eq!(shop.owners().await?.matches(":Cluster").count(), 16);
    Ok(())
}

async fn a_run_that_is_refused_restores_what_a_killed_one_held(t: &TestContext) -> Result<()> {
    let mut shop = Shop::with_plain_children(t).await?;
    let controller = Controller::held_by(&mut shop).await?;
    shop.source("main").await?;
    let death = shop.proxy.cut_off_after_write(1);
    tokio::select! {
        ended = shop.migrate(&[]) => bail!("it ended: {ended:?}"),
        caught = death.caught(1) => caught?,
    };
    t.last_write_landed(&shop.proxy).await?;
    shop.proxy.reconnect();
    assert_eq!(controller.replicas().await?, 0);

    shop.migration["spec"]["to"]["kind"] = json!("Removed");
    shop.migrate(&[]).await?.expect(2, &["Removed"]);

    controller.check_restored().await
}
