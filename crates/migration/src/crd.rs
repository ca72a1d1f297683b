//! Reading a CRD, and what its schemas make of an object.

use fleetwright_client::GuardedClient;
use fleetwright_ownership::ObjectKey;
use fleetwright_schema_check::{Crd, Version};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::{ApiResource, GroupVersionKind};
use serde_json::Value;

use crate::{
    Error,
    object::{Object, items},
    rules::path::Path,
};

pub(crate) const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";
/// Annotation on a CRD from its first bridge until its objects have been read back. The value is
/// the folder of the backup.
pub(crate) const UNFINISHED: &str = "fleetwright.dev/upgrade-backup";

pub(crate) fn key(name: &str) -> ObjectKey {
    ObjectKey::global::<CustomResourceDefinition>(name)
}

/// The kind's objects in every namespace, at its storage version.
pub(crate) fn objects_of(crd: &Crd) -> ObjectKey {
    let kind = GroupVersionKind::gvk(crd.group(), crd.storage_version().name(), crd.kind());
    let resource = ApiResource::from_gvk_with_plural(&kind, crd.plural());
    ObjectKey { resource, namespace: None, name: String::new() }
}

/// One version in the `spec` of a CRD.
pub(crate) fn version<'a>(spec: &'a Value, name: &str) -> Option<&'a Value> {
    items(&spec["versions"]).find(|it| it["name"] == name)
}

/// The OpenAPI schema of one version in the `spec` of a CRD.
pub(crate) fn schema_of<'a>(spec: &'a Value, name: &str) -> &'a Value {
    &version(spec, name).unwrap_or(&Value::Null)["schema"]["openAPIV3Schema"]
}

pub(crate) fn parse(manifest: &Value) -> Result<Crd, Error> {
    Crd::parse(manifest).map_err(|error| Error::Input(error.to_string()))
}

pub(crate) async fn read(client: &GuardedClient, name: &str) -> Result<Option<Crd>, Error> {
    client.get::<Value>(&key(name)).await?.as_ref().map(parse).transpose()
}

/// The backup folder of a run that has begun with this CRD and has not ended.
pub(crate) fn unfinished(crd: &Crd) -> Option<&str> {
    crd.manifest().annotation(UNFINISHED)
}

/// The values of `object` that `schema` has no room for.
pub(crate) fn pruned_values(schema: &Version, object: &Value) -> Vec<Path> {
    let paths = schema.pruned(object).into_iter().map(|it| Path::from(&it));
    paths.filter(|path| path.get(object).is_some_and(|it| !it.is_null())).collect()
}

/// `object` as the API server would serve it under `schema`.
pub(crate) fn as_served(schema: &Version, object: &Value) -> Value {
    let mut object = object.clone();
    schema.prune(&mut object);
    schema.apply_defaults(&mut object);
    object
}
