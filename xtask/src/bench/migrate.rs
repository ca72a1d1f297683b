//! `fleetwright migrate` beside a bare client that sends the same dry runs and writes.

use std::{process::Command, time::Instant};

use anyhow::{Result, ensure};
use fleetwright_api_types::keys;
use fleetwright_cluster::{TOKEN_USER, repository_root};
use futures::{StreamExt, TryStreamExt, stream};
use kube::{
    Client,
    api::{Patch, PatchParams, PostParams},
};
use serde_json::{Value, json};

use super::{
    Bench, Measure, median, process,
    stage::{self, api_of, apply_all},
};

const CHILDREN: usize = 8;
/// As many as a migration has in flight while it writes, and while it sends dry runs.
const SOURCES_AT_ONCE: usize = 8;
const DRY_RUNS_AT_ONCE: usize = 32;
const ROUNDS: usize = 3;

pub(super) async fn many(bench: &Bench) -> Result<Vec<Measure>> {
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        rounds.push(round(bench).await?);
    }
    let middle = |(index, first): (usize, &Measure)| {
        let value = median(rounds.iter().map(|it| it[index].value));
        Measure::new(&first.name, value, first.unit, first.target)
    };
    Ok(rounds[0].iter().enumerate().map(middle).collect())
}

async fn round(bench: &Bench) -> Result<Vec<Measure>> {
    let (plane, count) = (stage::plane_with("garbage-collector-controller").await?, bench.fleets);
    let (client, example) = (plane.client(), repository_root().join("docs/migration-example"));
    plane.install_crds(example.join("crds.yaml")).await?;
    let families = populate(&client, "bare", count).await?;
    populate(&client, "measured", count).await?;

    let started = Instant::now();
    let tries =
        stream::iter(&families).map(|(source, children)| try_bare(&client, source, children));
    tries.buffer_unordered(DRY_RUNS_AT_ONCE).try_collect::<()>().await?;
    let dry_runs = started.elapsed();
    let moves =
        stream::iter(&families).map(|(source, children)| move_bare(&client, source, children));
    moves.buffer_unordered(SOURCES_AT_ONCE).try_collect::<()>().await?;
    let bare = started.elapsed();

    let mut command = Command::new(&bench.cli);
    command
        .args(["migrate", "--namespace=measured", "-o=json", "-f"])
        .arg(example.join("migration.yaml"));
    command.env("KUBECONFIG", plane.token_kubeconfig());
    let output = bench.folder.path().join("migration.json");
    let cost = process::measure(&mut command, &output)?;
    eprintln!("It took {:.1?}, and the bare client's writes {:.1?}", cost.elapsed, bare - dry_runs);
    let report: Value = serde_json::from_slice(&std::fs::read(output)?)?;
    let report = &report["migrations"][0];
    ensure!(
        report["migrated"] == count && report["childrenMoved"] == count * CHILDREN,
        "it did not finish: {report}"
    );

    let requests = plane.requests_by(TOKEN_USER)?;
    let writes = requests.iter().filter(|it| it.is_write()).count();
    let tried = requests.iter().filter(|it| it.uri.contains("dryRun=")).count();
    // It also tries the second write to a child, for each of the sources that it begins with.
    let second_tries = tried.saturating_sub(count * (CHILDREN + 3));
    ensure!(
        (1..=DRY_RUNS_AT_ONCE).contains(&second_tries) && writes == count * (2 * CHILDREN + 9),
        "it sent {tried} dry runs and {writes} writes, and the bare client others"
    );
    let scans = requests.iter().filter(|it| {
        it.verb == "list" && it.uri.contains("/configmaps") && !it.uri.contains("continue=")
    });
    let figures = [
        ("time", cost.elapsed.as_secs_f64(), "s", None),
        ("over a bare client's", cost.elapsed.div_duration_f64(bare), "times", None),
        (
            "over its writes alone",
            cost.elapsed.div_duration_f64(bare - dry_runs),
            "times",
            Some(1.5),
        ),
        // One to find the children, and one to show that each has moved.
        ("scans", scans.count() as f64, "", Some(2.0)),
        ("memory", cost.mebibytes, "MiB", None),
    ];
    let measure = |(what, value, unit, target)| {
        Measure::new(format!("migration of {count} sources: {what}"), value, unit, target)
    };
    Ok(figures.map(measure).into())
}

fn reference(owner: &Value) -> Value {
    let (name, uid) = (&owner["metadata"]["name"], &owner["metadata"]["uid"]);
    json!([{"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name, "uid": uid, "controller": true}])
}

/// Sources with a status, each with its children.
async fn populate(
    client: &Client,
    namespace: &str,
    count: usize,
) -> Result<Vec<(Value, Vec<Value>)>> {
    apply_all(
        client,
        [json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}})],
    )
    .await?;
    let source = |n| {
        json!({"apiVersion": "books.example.com/v1alpha1", "kind": "BookService",
            "metadata": {"name": format!("s{n}"), "namespace": namespace}, "spec": {"size": 3, "admin": true}})
    };
    let sources = apply_all(client, (0..count).map(source)).await?;
    let statuses =
        stream::iter(&sources).map(|it| patch(client, it, json!({"status": {"phase": "Running"}})));
    statuses.buffer_unordered(SOURCES_AT_ONCE).try_collect::<()>().await?;
    let child = |n: usize| {
        let metadata = json!({"name": format!("c{n}"), "namespace": namespace, "ownerReferences": reference(&sources[n / CHILDREN])});
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"a": "b"}})
    };
    let children = apply_all(client, (0..count * CHILDREN).map(child)).await?;
    Ok(sources.into_iter().zip(children.chunks(CHILDREN).map(Vec::from)).collect())
}

async fn patch(client: &Client, object: &Value, patch: Value) -> Result<()> {
    send_patch(client, object, patch, &PatchParams::default()).await
}

async fn send_patch(
    client: &Client,
    object: &Value,
    patch: Value,
    params: &PatchParams,
) -> Result<()> {
    let (api, name) =
        (api_of(client, object)?, object["metadata"]["name"].as_str().unwrap_or_default());
    match patch.get("status") {
        Some(_) => api.patch_status(name, params, &Patch::Merge(patch)).await?,
        None => api.patch(name, params, &Patch::Merge(patch)).await?,
    };
    Ok(())
}

async fn create_target(client: &Client, source: &Value, dry_run: bool) -> Result<Value> {
    let target = json!({"apiVersion": source["apiVersion"], "kind": "Cluster",
        "metadata": {"name": source["metadata"]["name"], "namespace": source["metadata"]["namespace"],
            "finalizers": [keys::TARGET_PROTECTION]},
        "spec": {"size": 3, "superuser": true, "clusterID": "default"}});
    let params = PostParams { dry_run, ..Default::default() };
    Ok(json!(api_of(client, &target)?.create(&params, &serde_json::from_value(target)?).await?))
}

fn annotation(key: &str) -> Value {
    json!({"metadata": {"annotations": {key: "x"}}})
}

fn condition() -> Value {
    json!({"status": {"conditions": [{"type": "Migrated", "status": "True"}]}})
}

/// The patches that make a child name both owners, and then the target alone.
fn child_patches(source: &Value, target: &Value) -> [Value; 2] {
    let mut both = json!([reference(target)[0], reference(source)[0]]);
    both[1]["controller"] = json!(false);
    [both, reference(target)].map(|owners| json!({"metadata": {"ownerReferences": owners}}))
}

async fn try_bare(client: &Client, source: &Value, children: &[Value]) -> Result<()> {
    let dry_run = PatchParams::default().dry_run();
    let target = create_target(client, source, true).await?;
    for patch in [annotation(keys::MIGRATED_TO), condition()] {
        send_patch(client, source, patch, &dry_run).await?;
    }
    let [shared, _] = child_patches(source, &target);
    for child in children {
        send_patch(client, child, shared.clone(), &dry_run).await?;
    }
    Ok(())
}

async fn move_bare(client: &Client, source: &Value, children: &[Value]) -> Result<()> {
    let finalizers = |names: &[&str]| json!({"metadata": {"finalizers": names}});
    patch(client, source, finalizers(&[keys::SOURCE_PROTECTION])).await?;
    let target = create_target(client, source, false).await?;
    patch(client, &target, json!({"status": {"phase": "Running"}})).await?;
    patch(client, &target, annotation(keys::MIGRATED_FROM)).await?;
    patch(client, source, annotation(keys::MIGRATION_TARGET)).await?;
    let [shared, moved] = child_patches(source, &target);
    for child in children {
        patch(client, child, shared.clone()).await?;
    }
    patch(client, source, condition()).await?;
    patch(client, source, annotation(keys::MIGRATED_TO)).await?;
    for child in children {
        patch(client, child, moved.clone()).await?;
    }
    patch(client, source, finalizers(&[])).await?;
    patch(client, &target, finalizers(&[])).await
}
