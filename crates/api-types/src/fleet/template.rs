//! The Pod template, kept as the user wrote it.

use k8s_openapi::api::core::v1::PodTemplateSpec;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A Pod template as raw JSON.
///
/// A typed one would drop fields newer than this build, and refuse `cpu: 0.5`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(schema_with = "slim_schema::<PodTemplateSpec>")]
pub struct PodTemplate(pub Value);

impl PodTemplate {
    /// The entries of a list in the Pod's spec, such as `containers`.
    pub fn list(&self, name: &str) -> &[Value] {
        crate::json::items(&self.0["spec"][name])
    }
}

/// The schema of one of Kubernetes' own types, for a field that is kept as raw JSON.
pub(super) fn slim_schema<T: JsonSchema>(generator: &mut SchemaGenerator) -> Schema {
    let mut schema = T::json_schema(generator).to_value();
    slim("", &mut schema);
    Schema::try_from(schema).unwrap_or_default()
}

/// The group's name is the only way to get advice into the API server's message: CEL cannot see
/// a value that may be a string or a fraction.
const QUANTITY: &str = r"^(?<a_quantity_such_as_500m_or_2Gi>\+?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d+)?)$";

/// Drops descriptions, which would make the CRD too large for client-side `kubectl apply`, and
/// mends the schemas of quantities and metadata.
fn slim(name: &str, schema: &mut Value) {
    // Ports and quantities are the only values that have this shape.
    if schema["x-kubernetes-int-or-string"] == true && name != "port" {
        *schema = quantity_schema().to_value();
    } else if name == "metadata" {
        *schema = metadata_schema().to_value();
    }
    let Some(schema) = schema.as_object_mut() else { return };
    schema.remove("description");
    for (keyword, value) in schema {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(properties)) => {
                properties.iter_mut().for_each(|(name, property)| slim(name, property));
            }
            ("items" | "additionalProperties", value) => slim("", value),
            _ => {}
        }
    }
}

fn quantity_schema() -> Schema {
    json_schema!({"x-kubernetes-preserve-unknown-fields": true, "pattern": QUANTITY, "minimum": 0})
}

fn metadata_schema() -> Schema {
    let texts = json_schema!({"type": "object", "additionalProperties": {"type": "string"}});
    json_schema!({
        "type": "object",
        "properties": {
            "labels": texts,
            "annotations": texts,
            // Meaningless here, but charts and `kubectl create -o yaml` write them.
            "name": {"type": "string"},
            "namespace": {"type": "string"},
            "creationTimestamp": {"type": "string"},
        },
    })
}
