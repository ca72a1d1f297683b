//! The CRDs as kubectl shows them, and what the API server admits. The cases are in `admission.yaml`.

use fleetwright_api_types::FleetSpec;
use fleetwright_cluster::repository_root;
use fleetwright_e2e::Output;
use fleetwright_e2e::prelude::*;
use futures::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;

pub(crate) fn tests() -> Tests {
    tests![
        each_rule_refuses_with_the_field_and_the_fix,
        the_template_is_stored_as_written,
        a_reservation_cannot_change,
        crds_apply_client_side_without_warnings,
        explain_describes_the_fields,
        get_and_scale_work_on_a_fleet,
    ]
    .without_operator()
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Table {
    persistent: Value,
    bucket: Value,
    on_persistent: Vec<Case>,
    on_bucket: Vec<Case>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: Option<String>,
    create: Option<Value>,
    from: Option<Value>,
    change: Option<Value>,
    field: Option<String>,
    says: Option<String>,
}

impl Case {
    async fn attempt(&self, t: &TestContext, number: usize, base: &Value) -> Result<Output> {
        let name = self.name.clone().unwrap_or_else(|| format!("case-{number}"));
        let mut fleet = t.persistent(&name).json();
        fleet["spec"] = base.clone();
        if let Some(patch) = self.create.as_ref().or(self.from.as_ref()) {
            json_patch::merge(&mut fleet["spec"], patch);
        }
        let Some(change) = &self.change else {
            let create = ["create", "--dry-run=server", "-ojson", "-f-"];
            return t.run(t.kubectl_path(), &create, &fleet.to_string()).await;
        };
        t.create(fleet).await?;
        let patch = json!({"spec": change}).to_string();
        let patch = ["patch", "fleet", &name, "--type=merge", "-ojson", "-p", &patch];
        t.run(t.kubectl_path(), &patch, "").await
    }

    fn check(&self, Output { code, stdout, stderr }: &Output) -> Result<()> {
        let Some((field, says)) = self.field.as_ref().zip(self.says.as_ref()) else {
            ensure!(*code == 0, "it was refused: {stderr}");
            // What the API server admits, the operator must be able to read.
            let spec = serde_json::from_str::<Value>(stdout)?["spec"].take();
            return Ok(serde_json::from_value::<FleetSpec>(spec)?.validate()?);
        };
        ensure!(*code != 0, "it was admitted");
        let told = stderr.lines().any(|line| line.contains(field) && line.contains(says));
        ensure!(told && !stderr.contains("hunter2"), "the refusal reads: {stderr}");
        Ok(())
    }
}

async fn each_rule_refuses_with_the_field_and_the_fix(t: &TestContext) -> Result<()> {
    let table: Table = serde_saphyr::from_str(include_str!("admission.yaml"))?;
    let persistent = table.on_persistent.iter().map(|case| (case, &table.persistent));
    let bucket = table.on_bucket.iter().map(|case| (case, &table.bucket));
    let cases: Vec<_> = persistent.chain(bucket).collect();
    let attempts = cases.iter().enumerate().map(|(n, (case, base))| case.attempt(t, n, base));
    let outputs: Vec<Output> = stream::iter(attempts).buffered(2).try_collect().await?;

    let failures = cases.iter().zip(&outputs).filter_map(|((case, _), output)| {
        case.check(output).err().map(|error| format!("{case:?}\n  {error:#}\n"))
    });
    let failures: String = failures.collect();
    ensure!(failures.is_empty(), "{failures}");

    let crd = fleetwright_api_types::crds().into_iter().find(|crd| crd.spec.names.kind == "Fleet");
    let schema = json!(crd)["spec"]["versions"][0]["schema"]["openAPIV3Schema"].take();
    let refusals: Vec<_> = outputs.iter().flat_map(|output| output.stderr.lines()).collect();
    let rules = rules_in("", &schema);
    ensure!(!rules.is_empty(), "the CRD has no rules");
    let is_unmet = |(field, message): &(String, String)| {
        !refusals.iter().any(|line| line.contains(field) && line.contains(message))
    };
    let unmet = Vec::from_iter(rules.into_iter().filter(is_unmet));
    ensure!(unmet.is_empty(), "no case meets these rules: {unmet:?}");
    Ok(())
}

/// Each CEL rule's message, with the name of the field that it is on.
fn rules_in(field: &str, schema: &Value) -> Vec<(String, String)> {
    let own = schema["x-kubernetes-validations"].as_array().into_iter().flatten().map(|rule| {
        let field = rule["fieldPath"].as_str().unwrap_or(field).trim_start_matches('.');
        (field.to_owned(), rule["message"].as_str().unwrap_or_default().to_owned())
    });
    let properties = schema["properties"].as_object().into_iter().flatten();
    let properties = properties.flat_map(|(name, schema)| rules_in(name, schema));
    let items = schema.get("items").into_iter().flat_map(|items| rules_in(field, items));
    own.chain(properties).chain(items).collect()
}

async fn the_template_is_stored_as_written(t: &TestContext) -> Result<()> {
    let metadata = json!({"labels": {"app": "queue"}, "annotations": {"example.com/note": "kept"}});
    let claim =
        json!({"metadata": metadata, "spec": {"resources": {"requests": {"storage": "1Gi"}}}});
    let manifest = t.persistent("queue").with(json!({"isolation": {}, "template": {
        "metadata": metadata,
        "spec": {
            "containers": [{"name": "a", "resources": {"requests": {"cpu": 0.5, "memory": "1024Mi"}}}],
            "volumes": [{"name": "scratch", "ephemeral": {"volumeClaimTemplate": claim}}],
        },
    }}));
    let stored = manifest.create().await?.get().await?;
    assert_eq!(stored.data["spec"], manifest.with(json!({"replicas": 3})).json()["spec"]);
    Ok(())
}

async fn a_reservation_cannot_change(t: &TestContext) -> Result<()> {
    let name = &t.namespace;
    t.create(json!({
        "apiVersion": "fleetwright.dev/v1alpha1",
        "kind": "BucketReservation",
        "metadata": {"name": name},
        "spec": {"bucket": name, "prefix": "cells", "fleet": {"namespace": name, "name": "web"}},
    }))
    .await?;
    for change in [json!({"fleet": {"name": "other"}}), json!({"prefix": null})] {
        let patch = json!({"spec": change}).to_string();
        let patched =
            t.kubectl(&["patch", "bucketreservation", name, "--type=merge", "-p", &patch]).await;
        assert!(patched.unwrap_err().to_string().contains("cannot change; delete it"));
    }
    t.kubectl(&["label", "bucketreservation", name, "team=web"]).await?;
    let row = t.kubectl(&["get", "bucketreservation", name, "--no-headers"]).await?;
    assert_eq!(words(&row)[..5], [name, name, "cells", name, "web"]);
    Ok(())
}

async fn crds_apply_client_side_without_warnings(t: &TestContext) -> Result<()> {
    let folder = repository_root().join("crds").display().to_string();
    let applied =
        t.run(t.kubectl_path(), &["apply", "--dry-run=server", "-f", &folder], "").await?;
    assert_eq!((applied.code, applied.stderr.as_str()), (0, ""));
    assert_eq!(applied.stdout.lines().count(), fleetwright_api_types::crds().len());
    Ok(())
}

async fn explain_describes_the_fields(t: &TestContext) -> Result<()> {
    for (field, says) in [
        ("fleet", "runs a replicated stateful service"),
        ("fleet.spec.replicated", "a wrong guess loses data"),
        ("fleet.spec.disks.size", "Raising it grows the live claims"),
        ("fleet.spec.gate.equals", "string, number or boolean"),
        ("fleet.spec.template", "An ordinary Pod template"),
        ("fleet.spec.template.spec.containers", "readinessProbe"),
        ("bucketreservation.spec.prefix", "Empty for the whole bucket"),
    ] {
        let explain = async || t.kubectl(&["explain", field]).await;
        let text = t.eventually("the schema to be published", explain).await?;
        ensure!(words(&text).join(" ").contains(says), "{field}: {text}");
    }
    Ok(())
}

async fn get_and_scale_work_on_a_fleet(t: &TestContext) -> Result<()> {
    t.persistent("queue").create().await?;
    let condition = |kind, reason| json!({"type": kind, "status": "False", "reason": reason, "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"});
    let conditions = [condition("Stalled", "Other"), condition("Ready", "Rolling")];
    let status = json!({"status": {"replicas": 3, "readyReplicas": 2, "selector": "a=b", "conditions": conditions}});
    let status = status.to_string();
    t.kubectl(&["patch", "fleet/queue", "--subresource=status", "--type=merge", "-p", &status])
        .await?;
    t.kubectl(&["scale", "fleet/queue", "--replicas=5"]).await?;

    let table = t.kubectl(&["get", "fleets"]).await?;
    assert_eq!(words(&table)[..9].join(" "), "NAME READY DESIRED REASON AGE queue 2 5 Rolling");
    let scale = t.kubectl(&["get", "fleet/queue", "--subresource=scale", "-ojson"]).await?;
    assert_eq!(
        serde_json::from_str::<Value>(&scale)?["status"],
        json!({"replicas": 3, "selector": "a=b"})
    );
    Ok(())
}

fn words(text: &str) -> Vec<&str> {
    text.split_whitespace().collect()
}
