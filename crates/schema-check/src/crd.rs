//! A CustomResourceDefinition, and what each of its versions does to an object.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use crate::{
    Path, Violation,
    schema::{Schema, Type},
    server::{self, OldValue},
};

const API_VERSION: &str = "apiextensions.k8s.io/v1";

/// A parsed CRD. Clones share it.
#[derive(Debug, Clone)]
pub struct Crd {
    manifest: Arc<Value>,
    spec: Arc<Spec>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    group: String,
    names: Names,
    scope: Scope,
    versions: Vec<Version>,
    preserve_unknown_fields: Option<bool>,
    /// The index of the storage version.
    #[serde(skip)]
    storage: usize,
    #[serde(skip)]
    stored_versions: Vec<String>,
}

#[derive(Debug, Deserialize)]
struct Names {
    kind: String,
    plural: String,
}

#[derive(Debug, PartialEq, Deserialize)]
enum Scope {
    Namespaced,
    Cluster,
}

/// One version of a CRD.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Version {
    name: String,
    #[serde(default)]
    served: bool,
    #[serde(default)]
    storage: bool,
    #[serde(default)]
    schema: Validation,
    #[serde(default)]
    subresources: Value,
    #[serde(default)]
    selectable_fields: Value,
    #[serde(skip)]
    keeps_all: bool,
}

#[derive(Debug, Default, Deserialize)]
struct Validation {
    #[serde(default, rename = "openAPIV3Schema")]
    root: Schema,
}

/// A CRD that the API server would refuse.
#[derive(Debug, thiserror::Error)]
#[error("the CRD {name} is invalid: {reason}")]
pub struct InvalidCrd {
    name: String,
    reason: String,
}

impl Crd {
    /// Whether a manifest claims to be a CRD.
    pub fn is_crd(manifest: &Value) -> bool {
        manifest["kind"] == "CustomResourceDefinition"
    }

    pub fn parse(manifest: &Value) -> Result<Self, InvalidCrd> {
        let name = manifest["metadata"]["name"].as_str().unwrap_or("without a name");
        let invalid = |reason| InvalidCrd { name: name.into(), reason };
        let spec = Spec::parse(manifest, name).map_err(invalid)?;
        Ok(Self { manifest: manifest.clone().into(), spec: spec.into() })
    }

    pub fn name(&self) -> &str {
        self.manifest["metadata"]["name"].as_str().unwrap_or_default()
    }

    pub fn group(&self) -> &str {
        &self.spec.group
    }

    pub fn kind(&self) -> &str {
        &self.spec.names.kind
    }

    pub fn plural(&self) -> &str {
        &self.spec.names.plural
    }

    pub fn is_namespaced(&self) -> bool {
        self.spec.scope == Scope::Namespaced
    }

    pub fn versions(&self) -> &[Version] {
        &self.spec.versions
    }

    pub fn version(&self, name: &str) -> Option<&Version> {
        self.versions().iter().find(|version| version.name == name)
    }

    pub fn storage_version(&self) -> &Version {
        &self.versions()[self.spec.storage]
    }

    /// The version to read objects in: the storage version if that is served, else any that is.
    pub fn readable_version(&self) -> Option<&Version> {
        std::iter::once(self.storage_version()).chain(self.versions()).find(|it| it.served)
    }

    /// `status.storedVersions`. It always has the storage version, also for a CRD from a file.
    pub fn stored_versions(&self) -> &[String] {
        &self.spec.stored_versions
    }

    pub fn converts_by_webhook(&self) -> bool {
        self.manifest["spec"]["conversion"]["strategy"] == "Webhook"
    }

    /// `spec.preserveUnknownFields`, which only a CRD that began as `v1beta1` can have.
    pub fn preserves_unknown_fields(&self) -> bool {
        self.spec.preserve_unknown_fields == Some(true)
    }

    /// Whether this was read from a cluster, or from a dump of one.
    pub fn is_installed(&self) -> bool {
        self.manifest["metadata"]["uid"].is_string()
    }

    pub fn manifest(&self) -> &Value {
        &self.manifest
    }

    /// The version in `typed.apiVersion`, if that object or reference is of this CRD's Kind.
    pub fn version_named_by<'a>(&self, typed: &'a Value) -> Option<&'a str> {
        let (group, version) = typed["apiVersion"].as_str()?.split_once('/')?;
        (group == self.group() && typed["kind"] == self.kind()).then_some(version)
    }

    pub fn serves(&self, version: &str) -> bool {
        self.version(version).is_some_and(Version::is_served)
    }

    /// Whether objects may be stored in this version.
    pub(crate) fn stores(&self, version: &str) -> bool {
        self.stored_versions().iter().any(|it| it == version)
    }
}

impl Spec {
    fn parse(manifest: &Value, name: &str) -> Result<Self, String> {
        if manifest["apiVersion"] != API_VERSION {
            return Err(format!("its apiVersion must be {API_VERSION}; convert it"));
        }
        let mut spec: Spec = serde_path_to_error::deserialize(&manifest["spec"]).map_err(|it| {
            format!("spec.{}: {}", it.path(), it.inner()).replace("spec..:", "spec:")
        })?;
        spec.storage = spec.check(name)?;
        let keeps_all = spec.preserve_unknown_fields == Some(true);
        for (index, version) in spec.versions.iter_mut().enumerate() {
            let source = &manifest["spec"]["versions"][index]["schema"]["openAPIV3Schema"];
            if source.is_null() {
                if !keeps_all {
                    return Err(format!("spec.versions[{index}] has no schema.openAPIV3Schema"));
                }
                version.schema.root.kind = Type::Object;
            }
            version.keeps_all = keeps_all;
            version.schema.root.is_resource = true;
            version.schema.root.complete(source, keeps_all);
        }
        let stored = manifest["status"]["storedVersions"].as_array().into_iter().flatten();
        spec.stored_versions = stored.filter_map(Value::as_str).map(String::from).collect();
        let storage = &spec.versions[spec.storage].name;
        if !spec.stored_versions.contains(storage) {
            spec.stored_versions.push(storage.clone());
        }
        Ok(spec)
    }

    /// Returns the index of the storage version.
    fn check(&self, name: &str) -> Result<usize, String> {
        let expected = format!("{}.{}", self.names.plural, self.group);
        // These go into URLs.
        let is_plain = |name: &str| {
            name.starts_with(|c: char| c.is_ascii_alphanumeric())
                && name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-' | '.'))
        };
        if name != expected {
            return Err(format!("its name must be its plural and its group, {expected}"));
        }
        let versions = self.versions.iter().map(Version::name);
        if !versions.chain([name, &self.group]).all(is_plain) {
            return Err("names have only lower-case letters, digits, hyphens and dots".into());
        }
        let mut storage = self.versions.iter().enumerate().filter(|(_, version)| version.storage);
        match (storage.next(), storage.next()) {
            (Some((index, _)), None) => Ok(index),
            _ => Err("exactly one version must have `storage: true`".into()),
        }
    }
}

impl Version {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn is_served(&self) -> bool {
        self.served
    }

    /// Removes unknown fields, and nulls that may not be null. Returns the topmost of them.
    pub fn prune(&self, object: &mut Value) -> Vec<Path> {
        let pruned = self.pruned(object);
        for path in &pruned {
            path.remove(object);
        }
        pruned
    }

    /// What [`Self::prune`] would remove.
    pub fn pruned(&self, object: &Value) -> Vec<Path> {
        if self.keeps_all { Vec::new() } else { server::pruned(self.schema(), object) }
    }

    pub fn apply_defaults(&self, object: &mut Value) {
        server::apply_defaults(self.schema(), object);
    }

    /// Why a create would be refused. The object must be pruned and have its defaults.
    pub fn validate(&self, object: &Value) -> Vec<Violation> {
        server::validate(self.schema(), object, OldValue::Nothing)
    }

    /// Why an update would be refused. Ratcheting forgives most faults in values that stay as they
    /// are. Both objects must be pruned and have their defaults.
    pub fn validate_update(&self, object: &Value, old: &Value) -> Vec<Violation> {
        server::validate(self.schema(), object, OldValue::Value(old))
    }

    pub fn has_subresource(&self, name: &str) -> bool {
        self.subresources[name].is_object()
    }

    /// `Null` without the scale subresource.
    pub(crate) fn scale(&self) -> &Value {
        &self.subresources["scale"]
    }

    pub(crate) fn selectable_fields(&self) -> impl Iterator<Item = &str> {
        let fields = self.selectable_fields.as_array().into_iter().flatten();
        fields.map(|field| field["jsonPath"].as_str().unwrap_or_default())
    }

    pub(crate) fn schema(&self) -> &Schema {
        &self.schema.root
    }
}
