//! The CRD that a definition asks for. No I/O.

use std::sync::LazyLock;

use fleetwright_api_types::{
    APPLICATION_GROUP, ApplicationDefinitionSpec, FreeForm,
    keys::{DEFINITION_LABEL, TERMS},
};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1 as api;
use kube::api::ObjectMeta;
use regex::Regex;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Definition, crd_name};
use crate::{
    schema,
    served::{LONGEST_RELEASE_NAME, ReleaseSettings, VERSION},
};

/// A label, as `KEY=VALUE`.
static LABEL: LazyLock<Regex> = LazyLock::new(|| {
    let (host, name) =
        ("[a-z0-9]([-a-z0-9]*[a-z0-9])?", "[[:alnum:]]([-_.[:alnum:]]{0,61}[[:alnum:]])?");
    Regex::new(&format!(r"^({host}(\.{host})*/)?{name}=({name})?$")).expect("a valid pattern")
});

/// Where a CRD has the schema of an Application's `spec`.
const VALUES: &str = "/spec/versions/0/schema/openAPIV3Schema/properties/spec";

pub(super) struct Wanted {
    pub(super) name: String,
    pub(super) kind: String,
    /// It has no owner, so that it outlives its definition: deleting a CRD deletes its objects.
    pub(super) manifest: Value,
    pub(super) settings: ReleaseSettings,
    pub(super) free_form: Vec<FreeForm>,
}

impl Wanted {
    /// The CRD to write over `installed`, which prunes nothing that `installed` stores.
    pub(super) fn replacing(&self, installed: &Value) -> Value {
        let mut crd = self.manifest.clone();
        if let Some(values) = crd.pointer_mut(VALUES) {
            schema::widen(values, values_schema(installed));
        }
        crd
    }
}

pub(super) fn values_schema(crd: &Value) -> &Value {
    crd.pointer(VALUES).unwrap_or(&Value::Null)
}

/// The error says what is wrong with the definition.
pub(super) fn render(definition: &Definition) -> Result<Wanted, String> {
    let spec = definition.spec.as_ref().map_err(|error| format!("spec is unreadable: {error}"))?;
    let mut labels = spec.release.labels.iter().map(|(key, value)| format!("{key}={value}"));
    if let Some(label) = labels.find(|label| !LABEL.is_match(label)) {
        return Err(format!("spec.release.labels has {label}, which is no valid label"));
    }
    if spec.release.use_flux_service_account && spec.release.service_account_name.is_some() {
        return Err(
            "spec.release has both serviceAccountName and useFluxServiceAccount; remove one".into(),
        );
    }
    let values = schema::convert(&spec.schema).map_err(|why| format!("spec.schema {why}"))?;
    let crd_spec = crd_spec(spec, values.spec);
    let digest = hex::encode(&Sha256::digest(crd_spec.to_string())[..10]);
    let settings =
        ReleaseSettings { release: spec.release.clone(), required: values.required, digest };
    let metadata = ObjectMeta {
        name: Some(crd_name(spec)),
        labels: Some([(DEFINITION_LABEL.into(), definition.meta.name.clone())].into()),
        annotations: Some([(TERMS.into(), json!(settings).to_string())].into()),
        ..Default::default()
    };
    let mut manifest = json!(api::CustomResourceDefinition { metadata, ..Default::default() });
    manifest["spec"] = crd_spec;
    let (name, kind) = (crd_name(spec), spec.names.kind.clone());
    Ok(Wanted { name, kind, manifest, settings, free_form: values.free_form })
}

fn crd_spec(spec: &ApplicationDefinitionSpec, values: Value) -> Value {
    let column = |name: &str, type_: &str, path: &str| api::CustomResourceColumnDefinition {
        name: name.into(),
        type_: type_.into(),
        json_path: path.into(),
        ..Default::default()
    };
    let ready = |field| format!(r#".status.conditions[?(@.type=="Ready")].{field}"#);
    let status = Some(api::CustomResourceSubresourceStatus(json!({})));
    let version = api::CustomResourceDefinitionVersion {
        name: VERSION.into(),
        served: true,
        storage: true,
        subresources: Some(api::CustomResourceSubresources { status, scale: None }),
        additional_printer_columns: Some(vec![
            column("Ready", "string", &ready("status")),
            column("Version", "string", ".status.chartVersion"),
            column("Age", "date", ".metadata.creationTimestamp"),
            column("Message", "string", &ready("message")),
        ]),
        ..Default::default()
    };
    let names = api::CustomResourceDefinitionNames {
        kind: spec.names.kind.clone(),
        plural: spec.names.plural.clone(),
        short_names: Some(spec.names.short_names.clone()).filter(|names| !names.is_empty()),
        categories: Some(vec!["fleetwright-apps".into()]),
        ..Default::default()
    };
    let mut crd_spec = json!(api::CustomResourceDefinitionSpec {
        group: APPLICATION_GROUP.into(),
        scope: "Namespaced".into(),
        names,
        versions: vec![version],
        ..Default::default()
    });
    crd_spec["versions"][0]["schema"]["openAPIV3Schema"] = object_schema(spec, values);
    crd_spec
}

/// It holds the user's schema, whose whole numbers `JSONSchemaProps` would turn into floats.
fn object_schema(spec: &ApplicationDefinitionSpec, values: Value) -> Value {
    let (kind, prefix) = (&spec.names.kind, &spec.release.prefix);
    let longest = LONGEST_RELEASE_NAME.saturating_sub(prefix.len());
    let about =
        format!("Each {kind} is kept as the HelmRelease {prefix}NAME, with its spec as values.");
    json!({
        "type": "object",
        "description": about,
        "properties": {"spec": values, "status": status_schema()},
        "x-kubernetes-validations": [{
            "rule": format!("size(self.metadata.name) <= {longest}"),
            "message": format!(
                "choose a name of at most {longest} characters: the release is named {prefix}NAME, \
                 and Helm allows {LONGEST_RELEASE_NAME}"
            ),
        }],
    })
}

fn status_schema() -> Value {
    let (text, integer) =
        (json!({"type": "string"}), json!({"type": "integer", "format": "int64"}));
    let one = |about: &str| json!({"type": "string", "description": about});
    let many = |about: &str| json!({"type": "array", "items": text, "description": about});
    let condition = json!({"type": "object", "required": ["type", "status"], "properties": {
        "type": text,
        "status": text,
        "reason": text,
        "message": text,
        "observedGeneration": integer,
        "lastTransitionTime": {"type": "string", "format": "date-time"},
    }});
    json!({
        "type": "object",
        // Without it, kstatus takes an object that has no status yet for a healthy one.
        "default": {"observedGeneration": -1},
        "properties": {
            "observedGeneration": integer,
            "conditions": {
                "type": "array",
                "description": "Ready, Reconciling and Stalled.",
                "items": condition,
                "x-kubernetes-list-type": "map",
                "x-kubernetes-list-map-keys": ["type"],
            },
            "release": one("The name of its HelmRelease."),
            "chartVersion": one("The version of the chart that is deployed."),
            "unsetFields": many("Required fields with no value, left to the chart's default."),
            "skippedKeys": many("Labels and annotations too long to reach the release."),
        },
    })
}
