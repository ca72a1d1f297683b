//! The measures of `fleetwright check`.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader, BufWriter, Write},
    path::Path,
    process::Command,
};

use anyhow::{Context, Result, ensure};
use fleetwright_cluster::repository_root;
use serde_json::{Value, json};

use super::{
    Bench, Measure, median,
    process::{self, Cost},
};

const OBJECTS: usize = 100_000;

/// The largest pair of real releases. They belong to other projects, so they may be absent.
pub(super) fn schemas(bench: &Bench) -> Result<Vec<Measure>> {
    let Ok(corpus) = fs::read_dir(repository_root().join("../shared/crd-corpus")) else {
        eprintln!("skipped: ../shared/crd-corpus is absent");
        return Ok(Vec::new());
    };
    let size = |file: &Path| file.metadata().map_or(0, |it| it.len());
    let pairs = corpus.flatten().map(|entry| entry.path());
    let pair = pairs.max_by_key(|it| size(&it.join("old.yaml")) + size(&it.join("new.yaml")));
    let pair = pair.context("the corpus is empty")?;
    let cost = repeat(11, || check(bench, &pair, &[]))?;
    ensure!(count_findings(bench, "field-removed")? > 0, "{} gave no findings", pair.display());
    let name = format!("{}: time", pair.file_name().unwrap_or_default().display());
    Ok(vec![Measure {
        name,
        value: cost.elapsed.as_secs_f64() * 1e3,
        unit: "ms",
        target: Some(100.0),
    }])
}

/// Objects of which each loses two values and breaks a CEL rule, in each form that people have them.
pub(super) fn objects(bench: &Bench) -> Result<Vec<Measure>> {
    let folder = bench.folder.path();
    fs::write(folder.join("old.yaml"), crd(true).to_string())?;
    fs::write(folder.join("new.yaml"), crd(false).to_string())?;
    let mut measures = Vec::new();
    for form in &FORMS {
        let (quarter, whole) = (form.cost(bench, OBJECTS / 4)?, form.cost(bench, OBJECTS)?);
        let growth = whole.elapsed.div_duration_f64(quarter.elapsed);
        let figures = [
            ("memory", whole.mebibytes, "MiB", Some(100.0)),
            ("time", whole.elapsed.as_secs_f64(), "s", None),
            // Linear growth gives 4, and quadratic 16.
            ("time over a quarter's", growth, "times", Some(5.0)),
        ];
        measures.extend(figures.map(|(what, value, unit, target)| Measure {
            name: format!("{OBJECTS} objects, {}: {what}", form.name),
            value,
            unit,
            target,
        }));
    }
    Ok(measures)
}

struct Form {
    name: &'static str,
    /// What stands before, between and after the objects.
    frame: [&'static str; 3],
    write: fn(&Value) -> Result<String>,
}

const FORMS: [Form; 3] = [
    Form {
        name: "documents",
        frame: ["", "---\n", ""],
        write: |it| Ok(serde_saphyr::to_string(it)?),
    },
    Form {
        name: "YAML List",
        frame: ["apiVersion: v1\nitems:\n", "", "kind: List\n"],
        write: |it| Ok(serde_saphyr::to_string(&[it])?),
    },
    Form {
        name: "JSON List",
        frame: [r#"{"apiVersion": "v1", "items": ["#, ",\n", r#"], "kind": "List"}"#],
        write: |it| Ok(format!("{it:#}")),
    },
];

impl Form {
    fn cost(&self, bench: &Bench, count: usize) -> Result<Cost> {
        let mut file = BufWriter::new(File::create(bench.folder.path().join("objects"))?);
        let object = (self.write)(&object())?;
        for index in 0..count {
            let before = self.frame[usize::from(index > 0)];
            write!(file, "{before}{}", object.replace("NUMBER", &index.to_string()))?;
        }
        file.write_all(self.frame[2].as_bytes())?;
        file.flush()?;
        let cost = repeat(3, || check(bench, bench.folder.path(), &["--objects=objects"]))?;
        let found =
            [count_findings(bench, "value-pruned")?, count_findings(bench, "object-invalid")?];
        ensure!(found == [2 * count, count], "{count} objects gave {found:?} findings");
        Ok(cost)
    }
}

fn check(bench: &Bench, folder: &Path, flags: &[&str]) -> Result<Cost> {
    let mut command = Command::new(std::path::absolute(&bench.cli)?);
    command.args(["check", "--from=old.yaml", "-f", "new.yaml", "-o", "json"]).args(flags);
    process::measure(command.current_dir(folder), &bench.folder.path().join("report"))
}

/// In the last report. A run that failed early must not pass for a fast one.
fn count_findings(bench: &Bench, rule: &str) -> Result<usize> {
    let report = BufReader::new(File::open(bench.folder.path().join("report"))?);
    let wanted = format!("\"{rule}\",");
    Ok(report.lines().map_while(Result::ok).filter(|line| line.ends_with(&wanted)).count())
}

/// The median time, and the most memory.
fn repeat(runs: usize, run: impl Fn() -> Result<Cost>) -> Result<Cost> {
    let costs = (0..runs).map(|_| run()).collect::<Result<Vec<_>>>()?;
    let mebibytes = costs.iter().map(|cost| cost.mebibytes).fold(0.0, f64::max);
    let succeeded = costs.iter().all(|cost| cost.succeeded);
    Ok(Cost { succeeded, elapsed: median(costs.iter().map(|cost| cost.elapsed)), mebibytes })
}

fn crd(is_old: bool) -> Value {
    let mut rule = json!({"host": {"type": "string", "pattern": "^[a-z0-9.-]+$"}});
    let mut replicas = json!({"type": "integer"});
    match is_old {
        true => rule["timeout"] = json!({"type": "string"}),
        false => replicas["x-kubernetes-validations"] = json!([{"rule": "self % 2 == 1"}]),
    }
    let spec = json!({"type": "object", "properties": {
        "replicas": replicas,
        "mode": {"type": "string", "enum": ["Fast", "Safe"], "default": "Safe"},
        "settings": {"type": "object", "additionalProperties": {"type": "string"}},
        "rules": {"type": "array", "items": {"type": "object", "properties": rule}},
    }});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "shops.example.com"},
        "spec": {
            "group": "example.com",
            "scope": "Namespaced",
            "names": {"kind": "Shop", "plural": "shops"},
            "versions": [{"name": "v1", "served": true, "storage": true,
                "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}}],
        },
    })
}

fn object() -> Value {
    let rule = |host: &str| json!({"host": format!("{host}-NUMBER.example.com"), "timeout": "30s"});
    json!({
        "apiVersion": "example.com/v1",
        "kind": "Shop",
        "metadata": {"name": "shop-NUMBER", "namespace": "town", "labels": {"tier": "web"}},
        "spec": {"replicas": 2, "settings": {"owner": "team-NUMBER"}, "rules": [rule("www"), rule("api")]},
    })
}
