//! `fleetwright migrate` beside a bare client that makes the same writes.

use std::{process::Command, time::Instant};

use anyhow::{Result, ensure};
use fleetwright_api_types::keys;
use fleetwright_cluster::{TOKEN_USER, repository_root};
use futures::{StreamExt, TryStreamExt, stream};
use kube::{Client, api::Patch};
use serde_json::{Value, json};

use super::{
    Bench, Measure, process,
    stage::{self, api_of, apply_all},
};

const CHILDREN: usize = 8;
/// As many as a migration has in flight.
const SOURCES_AT_ONCE: usize = 8;

pub(super) async fn many(bench: &Bench) -> Result<Vec<Measure>> {
    let (plane, count) = (stage::plane_with("garbage-collector-controller").await?, bench.fleets);
    let (client, example) = (plane.client(), repository_root().join("docs/migration-example"));
    plane.install_crds(example.join("crds.yaml")).await?;
    let families = populate(&client, "bare", count).await?;
    populate(&client, "measured", count).await?;

    let started = Instant::now();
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
    let report: Value = serde_json::from_slice(&std::fs::read(output)?)?;
    let report = &report["migrations"][0];
    ensure!(
        report["migrated"] == count && report["childrenMoved"] == count * CHILDREN,
        "it did not finish: {report}"
    );

    let requests = plane.requests_by(TOKEN_USER)?;
    let writes = requests.iter().filter(|it| it.is_write()).count();
    ensure!(
        writes == count * (2 * CHILDREN + 9),
        "it made {writes} writes, and the bare client others"
    );
    let scans = requests.iter().filter(|it| {
        it.verb == "list" && it.uri.contains("/configmaps") && !it.uri.contains("continue=")
    });
    let figures = [
        ("time", cost.elapsed.as_secs_f64(), "s", None),
        ("over a bare client's", cost.elapsed.div_duration_f64(bare), "times", Some(1.5)),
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
    let (api, name) =
        (api_of(client, object)?, object["metadata"]["name"].as_str().unwrap_or_default());
    match patch.get("status") {
        Some(_) => api.patch_status(name, &Default::default(), &Patch::Merge(patch)).await?,
        None => api.patch(name, &Default::default(), &Patch::Merge(patch)).await?,
    };
    Ok(())
}

async fn move_bare(client: &Client, source: &Value, children: &[Value]) -> Result<()> {
    let annotate = |key: &str| json!({"metadata": {"annotations": {key: "x"}}});
    let finalizers = |names: &[&str]| json!({"metadata": {"finalizers": names}});
    patch(client, source, finalizers(&[keys::SOURCE_PROTECTION])).await?;
    let target = json!({"apiVersion": source["apiVersion"], "kind": "Cluster",
        "metadata": {"name": source["metadata"]["name"], "namespace": source["metadata"]["namespace"],
            "finalizers": [keys::TARGET_PROTECTION]},
        "spec": {"size": 3, "superuser": true, "clusterID": "default"}});
    let target = json!(
        api_of(client, &target)?
            .create(&Default::default(), &serde_json::from_value(target)?)
            .await?
    );
    patch(client, &target, json!({"status": {"phase": "Running"}})).await?;
    patch(client, &target, annotate(keys::MIGRATED_FROM)).await?;
    patch(client, source, annotate(keys::MIGRATION_TARGET)).await?;
    let mut both = json!([reference(&target)[0], reference(source)[0]]);
    both[1]["controller"] = json!(false);
    for child in children {
        patch(client, child, json!({"metadata": {"ownerReferences": both}})).await?;
    }
    patch(
        client,
        source,
        json!({"status": {"conditions": [{"type": "Migrated", "status": "True"}]}}),
    )
    .await?;
    patch(client, source, annotate(keys::MIGRATED_TO)).await?;
    for child in children {
        patch(client, child, json!({"metadata": {"ownerReferences": reference(&target)}})).await?;
    }
    patch(client, source, finalizers(&[])).await?;
    patch(client, &target, finalizers(&[])).await
}
