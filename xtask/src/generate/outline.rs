//! The names of every CRD's fields, which the operator compares with what is installed.
//!
//! It could derive them as it starts, but that builds the schema of a whole Pod template, and holds
//! up its one thread just when a new leader has to renew its lease.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use serde_json::{Value, json};

pub(super) const PATH: &str = "crates/fleet-controller/src/watches/crds.generated.json";

/// The `spec` of each CRD by its name, with nothing but its versions and their fields.
pub(super) fn file(crds: &[CustomResourceDefinition]) -> String {
    let outline = |crd: &CustomResourceDefinition| {
        let versions = crd.spec.versions.iter().map(|version| {
            let schema = fields(&json!(version.schema)["openAPIV3Schema"]);
            json!({
                "name": version.name,
                "schema": {"openAPIV3Schema": schema},
                "subresources": version.subresources,
            })
        });
        (
            crd.metadata.name.clone().unwrap_or_default(),
            json!({"versions": Value::from_iter(versions)}),
        )
    };
    format!("{}\n", Value::from_iter(crds.iter().map(outline)))
}

fn fields(schema: &Value) -> Value {
    let named = schema["properties"].as_object().map(|properties| {
        ("properties", properties.iter().map(|(name, field)| (name, fields(field))).collect())
    });
    let unnamed = ["additionalProperties", "items"].into_iter().filter(|it| schema[it].is_object());
    unnamed.map(|keyword| (keyword, fields(&schema[keyword]))).chain(named).collect()
}
