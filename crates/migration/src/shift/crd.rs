//! Writes to the CRD itself, each awaited until the API server serves it.

use std::time::Duration;

use fleetwright_ownership::{Failure, Target, Writer};
use fleetwright_schema_check::Crd;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::ApiResource;
use serde_json::{Value, json};

use super::{Shift, bridge, bridge::Stage};
use crate::Error;

/// Annotation on a CRD that is a bridge. The value is the folder of the backup.
pub(crate) const UNFINISHED: &str = "fleetwright.dev/upgrade-backup";

const PROBE_PREFIX: &str = "fleetwright bridge ";
const POLL: Duration = Duration::from_millis(100);
const POLLS: usize = 600;

pub(crate) fn target(name: &str) -> Target {
    Target::global::<CustomResourceDefinition>(name)
}

/// The kind's objects in every namespace, at its storage version.
pub(crate) fn objects_of(crd: &Crd) -> Target {
    let (group, version) = (crd.group(), crd.storage_version().name());
    let resource = ApiResource {
        group: group.into(),
        version: version.into(),
        api_version: format!("{group}/{version}"),
        kind: crd.kind().into(),
        plural: crd.plural().into(),
    };
    Target { resource, namespace: None, name: String::new() }
}

/// The OpenAPI schema of one version in the `spec` of a CRD.
pub(crate) fn schema_of<'a>(spec: &'a Value, version: &str) -> &'a Value {
    let mut versions = spec["versions"].as_array().into_iter().flatten();
    &versions.find(|it| it["name"] == version).unwrap_or(&Value::Null)["schema"]["openAPIV3Schema"]
}

pub(crate) fn parse(manifest: &Value) -> Result<Crd, Error> {
    Crd::parse(manifest).map_err(|error| Error::Input(error.to_string()))
}

pub(crate) async fn read(writer: &Writer, name: &str) -> Result<Option<Crd>, Error> {
    writer.get::<Value>(&target(name)).await?.as_ref().map(parse).transpose()
}

/// A CRD as a manifest has it, without what a cluster gave it.
pub(crate) fn as_new(crd: &Crd) -> Value {
    let (manifest, meta) = (crd.manifest(), &crd.manifest()["metadata"]);
    json!({"metadata": {"labels": meta["labels"], "annotations": meta["annotations"]}, "spec": manifest["spec"]})
}

/// `live` with the spec of `wanted`, and its labels and annotations on top of its own.
pub(crate) fn updated(live: &Value, wanted: &Value) -> Value {
    let mut crd = live.clone();
    crd["spec"] = wanted["spec"].clone();
    for map in ["labels", "annotations"] {
        for (key, value) in wanted["metadata"][map].as_object().into_iter().flatten() {
            crd["metadata"][map][key] = value.clone();
        }
    }
    if let Some(annotations) = crd["metadata"].get_mut("annotations").and_then(Value::as_object_mut)
    {
        annotations.remove(UNFINISHED);
    }
    crd
}

impl Shift<'_> {
    fn bridged(&self, live: &Value, stage: Stage) -> Value {
        let probe = format!("{PROBE_PREFIX}{}", live["metadata"]["generation"]);
        let (from, to) = (&self.from.manifest()["spec"], &self.to.manifest()["spec"]);
        let mut crd = live.clone();
        crd["spec"] = bridge::spec(from, to, &self.touched, stage, &probe);
        crd["metadata"]["annotations"][UNFINISHED] = json!(self.backup_root.to_string_lossy());
        crd
    }

    /// Shows, with no write, that the API server takes both bridges and the final CRD.
    pub(crate) async fn rehearse(&self) -> Result<(), Error> {
        let (writer, target) = (self.writer.dry_run(), target(self.to.name()));
        match writer.create(&target, as_new(self.to)).await {
            Err(error) if error.failure != Failure::Stale => return Err(error.into()),
            _ => {}
        }
        for stage in [Stage::Open, Stage::Sealed] {
            let generation = &self.from.manifest()["metadata"]["generation"];
            self.edit(&writer, generation, None, |live| self.bridged(live, stage)).await?;
        }
        Ok(())
    }

    /// Each of these takes the generation that the last write left, and returns the next.
    pub(super) async fn serve_bridge(
        &self,
        generation: &Value,
        stage: Stage,
    ) -> Result<Value, Error> {
        let crd =
            self.edit(self.writer, generation, None, |live| self.bridged(live, stage)).await?;
        self.await_serving(Some(&format!("{PROBE_PREFIX}{generation}"))).await?;
        Ok(crd["metadata"]["generation"].clone())
    }

    pub(super) async fn serve_final(&self, generation: &Value) -> Result<(), Error> {
        let trim = |live: &Value| {
            let mut crd = live.clone();
            crd["status"]["storedVersions"] = json!([self.to.storage_version().name()]);
            crd
        };
        self.edit(self.writer, generation, Some("status"), trim).await?;
        self.edit(self.writer, generation, None, |live| updated(live, &as_new(self.to))).await?;
        self.await_serving(None).await
    }

    async fn edit(
        &self,
        writer: &Writer,
        generation: &Value,
        subresource: Option<&str>,
        change: impl Fn(&Value) -> Value,
    ) -> Result<Value, Error> {
        let target = target(self.to.name());
        for _ in 0..super::ATTEMPTS {
            let live: Value = writer.get(&target).await?.unwrap_or_default();
            if live["metadata"]["generation"] != *generation {
                break;
            }
            match writer.rewrite(&target, subresource, &live, &change(&live)).await {
                Err(error) if error.failure == Failure::Stale => {}
                written => return Ok(written?),
            }
        }
        Err(Error::refused(format!(
            "something else changed {target} meanwhile. Stop whatever applies it, such as a GitOps \
             tool, and run the same command again"
        )))
    }

    /// The API server takes up a changed CRD a moment after it has stored it.
    async fn await_serving(&self, probe: Option<&str>) -> Result<(), Error> {
        for _ in 0..POLLS {
            let columns = self.writer.columns(&objects_of(self.to)).await;
            let serves = |all: Vec<String>| {
                all.iter().find(|it| it.starts_with(PROBE_PREFIX)).map(String::as_str) == probe
            };
            if columns.is_ok_and(serves) {
                tokio::time::sleep(self.settings.settle).await;
                return Ok(());
            }
            tokio::time::sleep(POLL).await;
        }
        let name = self.to.name();
        Err(Error::refused(format!(
            "the API server has not taken up the change to {name}. See `kubectl describe crd \
             {name}`, and run the same command again"
        )))
    }
}
