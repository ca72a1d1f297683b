//! `rollout.restartOn`.

use fleetwright_e2e::{Manifest, binary, prelude::*};
use k8s_openapi::api::core::v1::ConfigMap;

use crate::crashes::kill_throughout;

pub(super) fn tests() -> Tests {
    tests![
        a_bad_configuration_stops_at_one_member_and_costs_no_disk,
        a_deployment_waits_for_its_config_map_and_outlives_it,
    ]
}

fn configured(manifest: Manifest<'_>) -> Manifest<'_> {
    let volumes = json!([{"name": "settings", "configMap": {"name": "settings"}}]);
    let rollout = json!({"restartOn": {"configMaps": ["settings"]}});
    manifest.with(json!({"rollout": rollout})).with_pod(json!({"volumes": volumes}))
}

async fn create(t: &TestContext, mode: &str) -> Result<()> {
    let (metadata, data) = (json!({"name": "settings"}), json!({"mode": mode}));
    let object =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data});
    t.create(object).await.map(drop)
}

async fn change(t: &TestContext, mode: &str) -> Result<()> {
    t.patch::<ConfigMap>("settings", json!({"data": {"mode": mode}})).await.map(drop)
}

/// What each member would read, if it started now.
async fn modes(t: &TestContext, fleet: &Fleet<'_>) -> Result<Vec<Value>> {
    let mut modes = Vec::new();
    for pod in fleet.pods().await?.into_iter().filter(|pod| !pod.is_terminating()) {
        let mut volumes = pod.spec.into_iter().flat_map(|spec| spec.volumes).flatten();
        let source = volumes.find_map(|volume| volume.config_map).context("it has none")?;
        modes.push(t.json::<ConfigMap>(&source.name).await?["data"]["mode"].take());
    }
    Ok(modes)
}

/// Waits until all three run with `mode`, and that is the one copy left.
async fn settles_on(t: &TestContext, fleet: &Fleet<'_>, mode: &str) -> Result<()> {
    let check = async || {
        let (modes, names) = (modes(t, fleet).await?, t.names::<ConfigMap>().await?);
        let copies = names.iter().filter(|name| name.contains("-copy-of-")).count();
        ensure!(modes == [mode; 3] && copies == 1, "they read {modes:?}, of {names:?}");
        Ok(())
    };
    t.eventually(&format!("every member to read {mode}"), check).await?;
    fleet.ready().await.map(drop)
}

async fn a_bad_configuration_stops_at_one_member_and_costs_no_disk(t: &TestContext) -> Result<()> {
    create(t, "good").await?;
    let queue = configured(t.persistent("queue")).running().await?;
    t.patch::<ConfigMap>("settings", json!({"metadata": {"labels": {"team": "shop"}}})).await?;
    queue.reconciled().await?;
    t.run(binary("fleetwright")?, &["plan"], "").await?.expect(0, &["no change"]);
    t.check_undisturbed().await?;

    queue.hang_on_stop(2);
    change(t, "bad").await?;
    queue.pod_that(2, "is stopping", Pod::is_terminating).await?;
    queue.fail(2, Fault::CrashLoop).await?;
    queue.let_restart(2).await?;
    queue.stalled("RolloutFailed").await?;
    queue.recreate(0).await?;
    queue.counts_ready(2).await?;
    assert_eq!(modes(t, &queue).await?, ["good", "good", "bad"]);
    queue.hasten().await?;
    queue.member_waits(2, "RolloutFailed").await?;
    queue.check_disks_kept().await?;
    queue.relax().await?;

    queue.cure(2);
    let end = async || settles_on(t, &queue, "better").await;
    let last_writes = kill_throughout(t, &queue, (1, 1), change(t, "better"), end).await?;
    assert!(last_writes.iter().any(|write| write.resource == "configmaps"));
    queue.check_disks_kept().await
}

async fn a_deployment_waits_for_its_config_map_and_outlives_it(t: &TestContext) -> Result<()> {
    let web = configured(t.bucket("web")).create().await?;
    assert!(web.stalled("WaitingForConfiguration").await?.contains("ConfigMap settings"));
    assert!(web.pods().await?.is_empty());
    create(t, "first").await?;
    settles_on(t, &web, "first").await?;
    change(t, "second").await?;
    settles_on(t, &web, "second").await?;
    t.mark().await?;

    t.delete::<ConfigMap>("settings").await?;

    web.stalled("WaitingForConfiguration").await?;
    assert_eq!(modes(t, &web).await?, ["second"; 3]);
    t.check_undisturbed().await
}
