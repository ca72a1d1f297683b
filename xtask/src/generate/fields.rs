//! The reference page of every field, from the CRDs' own schemas.

use std::fmt::Write;

use anyhow::Result;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use serde_json::Value;

use super::NOTICE;

/// Kubernetes' own types, which its manual describes.
const EMBEDDED: &[(&str, &str)] = &[
    ("spec.template", "PodTemplateSpec"),
    ("spec.selector", "LabelSelector"),
    ("spec.isolation.clients", "list of NetworkPolicyPeer"),
    ("spec.services[].clients", "list of NetworkPolicyPeer"),
    ("spec.hooks.env", "list of EnvVar"),
    ("spec.hooks.envFrom", "list of EnvFromSource"),
    ("spec.hooks.resources", "ResourceRequirements"),
    ("spec.hooks.volumes", "list of Volume"),
    ("spec.hooks.volumeMounts", "list of VolumeMount"),
    ("status.conditions", "list of Condition"),
];

pub(super) fn page(crds: &[CustomResourceDefinition]) -> Result<String> {
    let mut page =
        format!("<!-- {NOTICE} -->\n\n# Fields\n\n`kubectl explain` prints the same text.\n");
    for crd in crds {
        for version in &crd.spec.versions {
            let schema = &serde_json::to_value(&version.schema)?["openAPIV3Schema"];
            let scope = if crd.spec.scope == "Cluster" { "cluster-scoped" } else { "namespaced" };
            writeln!(page, "\n## {}\n", crd.spec.names.kind)?;
            writeln!(
                page,
                "`{}/{}`, {scope}. {}\n",
                crd.spec.group,
                version.name,
                description(schema)
            )?;
            writeln!(page, "| Field | Type | Description |\n|---|---|---|")?;
            for part in ["spec", "status"] {
                rows(&mut page, part, &schema["properties"][part])?;
            }
        }
    }
    Ok(page)
}

fn rows(page: &mut String, parent: &str, schema: &Value) -> Result<()> {
    if let Some(items) = schema.get("items") {
        return rows(page, &format!("{parent}[]"), items);
    }
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let path = format!("{parent}.{name}");
        let embedded = EMBEDDED.iter().find(|(at, _)| *at == path);
        let mut kind = embedded.map_or_else(|| type_of(field), |(_, name)| name.to_string());
        if schema["required"].as_array().into_iter().flatten().any(|required| required == name) {
            kind.push_str(", required");
        }
        if let Some(default) = field.get("default") {
            write!(kind, ", default `{default}`")?;
        }
        writeln!(page, "| `{path}` | {kind} | {} |", description(field))?;
        if embedded.is_none() {
            rows(page, &path, field)?;
        }
    }
    Ok(())
}

pub(super) fn type_of(schema: &Value) -> String {
    if let Some(choices) = schema["enum"].as_array() {
        let choices = choices.iter().filter_map(Value::as_str).map(|choice| format!("`{choice}`"));
        return choices.collect::<Vec<_>>().join(" \\| ");
    }
    match schema["type"].as_str() {
        Some("array") => format!("list of {}", type_of(&schema["items"])),
        Some(name) => name.into(),
        None => "any".into(),
    }
}

fn description(schema: &Value) -> String {
    schema["description"].as_str().unwrap_or_default().replace('\n', " ").replace('|', "\\|")
}
