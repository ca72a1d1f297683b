//! A patch and at once a delete, many times over, while others write to the same releases.

use fleetwright_e2e::{binary, prelude::*};
use futures::{StreamExt, TryStreamExt, stream};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{DeleteParams, DynamicObject};

use super::{
    Platform,
    flux::set_finalizer,
    platform::{Objects, SHARD, has_reached},
    watched::Watched,
};

const ROUNDS: usize = 200;
const CONTROL_ROUNDS: usize = 8;
const AT_ONCE: usize = 10;
const THEIRS: &str = "example.com/backup";

pub(super) fn tests() -> Tests {
    let control = tests![a_writer_that_replaces_the_release_orphans_some_and_audit_finds_them];
    control.and(tests![two_hundred_rounds_of_patch_and_delete_orphan_nothing].group(Group::Alone))
}

/// Installs each round's Application, has `patch` change it amid foreign writes, and deletes it.
/// Returns the Helm releases that are left once every HelmRelease is gone.
async fn play(
    t: &TestContext,
    (platform, postgres): &(Platform<'_>, Objects<'_>),
    rounds: usize,
    patch: impl AsyncFn(usize, &str) -> Result<()>,
) -> Result<Vec<String>> {
    let (releases, applications) = (&platform.releases, Watched::start(t, &postgres.api));
    let round = async |number: usize| {
        let (name, release) = (format!("db{number}"), format!("postgres-db{number}"));
        postgres.create(&name, json!({})).await?;
        applications
            .until(&name, "to be installed", |it| has_reached(it, "InstallSucceeded"))
            .await?;
        let tenant = async {
            patch(number, &name).await?;
            let how = if number.is_multiple_of(3) {
                DeleteParams::foreground()
            } else {
                DeleteParams::background()
            };
            postgres.delete(&name, how).await
        };
        tokio::join!(tenant, interfere(releases, &release)).0?;
        set_finalizer(&releases.api, &release, THEIRS, false).await.or_else(unless_gone)
    };
    stream::iter(0..rounds).map(round).buffer_unordered(AT_ONCE).try_collect::<()>().await?;
    t.eventually("every deletion to finish", async || {
        let left = [postgres.names().await?, releases.names().await?].concat();
        ensure!(left.is_empty(), "{left:?} are still there");
        Ok(())
    })
    .await?;
    platform.installed().await
}

fn unless_gone(error: anyhow::Error) -> Result<()> {
    match error.downcast_ref() {
        Some(kube::Error::Api(status)) if status.code == 404 => Ok(()),
        _ => Err(error),
    }
}

/// A sharding controller and a backup tool. The deletion may overtake either, which then fails.
async fn interfere(releases: &Objects<'_>, name: &str) {
    let shards = async {
        for shard in ["a", "b", "c"] {
            releases.patch(name, json!({"metadata": {"labels": {SHARD: shard}}})).await?;
        }
        anyhow::Ok(())
    };
    let _ = tokio::join!(shards, set_finalizer(&releases.api, name, THEIRS, true));
}

async fn two_hundred_rounds_of_patch_and_delete_orphan_nothing(t: &TestContext) -> Result<()> {
    let stage = Platform::with_postgres(t).await?;
    let (platform, postgres) = &stage;
    let releases = Watched::start(t, &platform.releases.api);
    let patch = async |number: usize, name: &str| {
        let spec = if number % 10 < 2 { json!({"replicas": 3}) } else { json!({}) };
        postgres.patch(name, json!({"metadata": {"labels": {"round": "1"}}, "spec": spec})).await?;
        // In every other round the operator's write is sure to land before the delete.
        if number.is_multiple_of(2) {
            let landed = |it: &Value| it["metadata"]["labels"]["apps.fleetwright.dev-round"] == "1";
            releases.until(&format!("postgres-{name}"), "to get the label", landed).await?;
        }
        Ok(())
    };

    let orphans = play(t, &stage, ROUNDS, patch).await?;

    assert_eq!(orphans, [""; 0]);
    assert!(t.names::<ConfigMap>().await?.iter().all(|it| !it.starts_with("postgres-")));
    let patches = t.proxy.writes().into_iter().filter(|it| it.is(Verb::Patch, "helmreleases"));
    let (landed, conflicts): (Vec<_>, Vec<_>) = patches.partition(Call::succeeded);
    assert!(
        landed.len() >= ROUNDS / 2 && !conflicts.is_empty(),
        "{}, {}",
        landed.len(),
        conflicts.len()
    );
    Ok(())
}

async fn a_writer_that_replaces_the_release_orphans_some_and_audit_finds_them(
    t: &TestContext,
) -> Result<()> {
    let stage = Platform::with_postgres(t).await?;
    let api = &stage.0.releases.api;
    let rebuild = async |name: &str| {
        let live = api.get(name).await?;
        let mut rebuilt = DynamicObject { metadata: Default::default(), ..live.clone() };
        rebuilt.metadata.name = live.metadata.name;
        rebuilt.metadata.resource_version = live.metadata.resource_version;
        rebuilt.metadata.owner_references = live.metadata.owner_references;
        rebuilt.labels_mut().insert("round".into(), "1".into());
        Ok(api.replace(name, &Default::default(), &rebuilt).await.map(drop)?)
    };
    let patch = async |_, name: &str| {
        t.eventually("a replace without a conflict", async || {
            rebuild(&format!("postgres-{name}")).await
        })
        .await
    };

    let orphans = play(t, &stage, CONTROL_ROUNDS, patch).await?;

    assert!(!orphans.is_empty());
    let audit = t.run(binary("fleetwright")?, &["audit", "-n", &t.namespace, "-ojson"], "").await?;
    let report: Value = serde_json::from_str(&audit.stdout)?;
    let found = report["findings"].as_array().context("no findings")?.iter();
    let found: Vec<_> = found.map(|it| json!([it["rule"], it["name"], it["nextStep"]])).collect();
    let expected = orphans.iter().map(|name| {
        let uninstall = format!("`helm uninstall {name} -n {}`", t.namespace);
        let step = format!("To keep it, create that HelmRelease again. If not, {uninstall}.");
        json!(["release-orphaned", name, step])
    });
    assert_eq!((audit.code, found), (1, expected.collect()));
    Ok(())
}
