//! `fleetwright upgrade` of a CRD with many objects that all change, and the plan of its `restore`.

use std::process::Command;

use anyhow::{Result, ensure};
use fleetwright_cluster::repository_root;
use kube::api::ListParams;
use serde_json::{Value, json};

use super::{
    Bench, Measure, process,
    stage::{self, apply_all},
};

/// The default of 1,000 fleets stands for 100,000 objects.
const OBJECTS_PER_FLEET: usize = 100;
const MEBIBYTES: f64 = 100.0;

pub(super) async fn many(bench: &Bench) -> Result<Vec<Measure>> {
    let plane = stage::plane_with("namespace-controller").await?;
    let (client, example) = (plane.client(), repository_root().join("docs/crd-upgrade-example"));
    plane.install_crds(example.join("old-crd.yaml")).await?;
    let object = |n| {
        json!({"apiVersion": "books.example.com/v1alpha1", "kind": "Cluster",
            "metadata": {"name": format!("cluster-{n}"), "namespace": "default"},
            "spec": {"size": 3, "admin": true, "scopes": ["read", "write"],
                "endpoint": {"host": format!("cluster-{n}.example.com"), "port": 5432}}})
    };
    for batch in 0..bench.fleets {
        let first = batch * OBJECTS_PER_FLEET;
        apply_all(&client, (first..first + OBJECTS_PER_FLEET).map(object)).await?;
    }

    let (count, backup) = (bench.fleets * OBJECTS_PER_FLEET, bench.folder.path().join("backup"));
    let upgrade = ["upgrade", "-f=new-crd.yaml", "--migration=rules.yaml", "--backup"];
    let mut measures = Vec::new();
    for (name, arguments, changed) in [
        ("upgrade", &upgrade[..], "/crds/0/rewritten"),
        ("restore --dry-run", &["restore", "--dry-run"], "/objects"),
    ] {
        let mut command = Command::new(&bench.cli);
        command.args(arguments).arg(&backup).arg("-o=json").current_dir(&example);
        let output = bench.folder.path().join("report.json");
        let cost = process::measure(command.env("KUBECONFIG", plane.kubeconfig()), &output)?;

        ensure!(cost.succeeded, "{name} failed");
        let report: Value = serde_json::from_slice(&std::fs::read(output)?)?;
        let changed = report.pointer(changed).and_then(Value::as_array).map(Vec::len);
        let objects = stage::api(&client, "books.example.com/v1", "Cluster", "default")?;
        let sample = objects.list(&ListParams::default().limit(100)).await?;
        let has_moved = sample.iter().all(|it| it.data["spec"]["superuser"] == true);
        ensure!(changed == Some(count) && has_moved, "{name} left out an object");

        let about = |what| format!("{name} of {count} objects: {what}");
        measures.push(Measure::new(about("memory"), cost.mebibytes, "MiB", Some(MEBIBYTES)));
        measures.push(Measure::new(about("time"), cost.elapsed.as_secs_f64(), "s", None));
    }
    Ok(measures)
}
