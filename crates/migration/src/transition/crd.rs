//! Writes to the CRD itself, each awaited until the API server serves it.

use std::time::Duration;

use fleetwright_client::GuardedClient;
use fleetwright_ownership::{Failure, ObjectKey};
use fleetwright_schema_check::Crd;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::ApiResource;
use serde_json::{Value, json};

use super::{ATTEMPTS, MANAGER, SchemaTransition, bridge, bridge::Stage, conversion};
use crate::{Error, managed_fields::ManagedFields, object::Object};

/// Annotation on a CRD from its first bridge until its objects have been read back. The value is
/// the folder of the backup.
const UNFINISHED: &str = "fleetwright.dev/upgrade-backup";

const PROBE_PREFIX: &str = "fleetwright bridge ";
const POLL: Duration = Duration::from_millis(100);
const POLLS: usize = 600;

pub(crate) fn target(name: &str) -> ObjectKey {
    ObjectKey::global::<CustomResourceDefinition>(name)
}

/// The kind's objects in every namespace, at its storage version.
pub(crate) fn objects_of(crd: &Crd) -> ObjectKey {
    let (group, version) = (crd.group(), crd.storage_version().name());
    let resource = ApiResource {
        group: group.into(),
        version: version.into(),
        api_version: format!("{group}/{version}"),
        kind: crd.kind().into(),
        plural: crd.plural().into(),
    };
    ObjectKey { resource, namespace: None, name: String::new() }
}

/// The OpenAPI schema of one version in the `spec` of a CRD.
pub(crate) fn schema_of<'a>(spec: &'a Value, version: &str) -> &'a Value {
    let mut versions = spec["versions"].as_array().into_iter().flatten();
    &versions.find(|it| it["name"] == version).unwrap_or(&Value::Null)["schema"]["openAPIV3Schema"]
}

pub(crate) fn parse(manifest: &Value) -> Result<Crd, Error> {
    Crd::parse(manifest).map_err(|error| Error::Input(error.to_string()))
}

pub(crate) async fn read(writer: &GuardedClient, name: &str) -> Result<Option<Crd>, Error> {
    writer.get::<Value>(&target(name)).await?.as_ref().map(parse).transpose()
}

/// The backup folder of a run that has begun with this CRD and has not ended.
pub(crate) fn unfinished(crd: &Crd) -> Option<&str> {
    crd.manifest().annotation(UNFINISHED)
}

/// A CRD as a manifest has it, without what a cluster gave it.
pub(crate) fn as_new(crd: &Crd) -> Value {
    let (manifest, meta) = (crd.manifest(), &crd.manifest()["metadata"]);
    json!({"metadata": {"labels": meta["labels"], "annotations": meta["annotations"]}, "spec": manifest["spec"]})
}

/// Creates a CRD, and leaves its fields to whoever applies it next.
pub(crate) async fn create(writer: &GuardedClient, crd: &Crd) -> Result<(), Error> {
    let target = target(crd.name());
    writer.create(&target, as_new(crd)).await?;
    // Until the API server has written the status, that would leave no entry at all, and the next
    // apply would then find every field owned by `before-first-apply`.
    let is_established = async || {
        let live: Value = writer.get(&target).await.ok().flatten().unwrap_or_default();
        let mut conditions = live["status"]["conditions"].as_array().into_iter().flatten();
        conditions.any(|it| it["type"] == "Established" && it["status"] == "True")
    };
    await_taken_up(crd, is_established).await?;
    let release = |live: &Value| {
        let owners = ManagedFields::of(live).release(MANAGER, &ManagedFields::default());
        Some(json!({"metadata": {"managedFields": owners.to_value()}}))
    };
    Ok(writer.update(&target, release).await?)
}

impl SchemaTransition<'_> {
    pub(super) fn bridged(&self, live: &Value, stage: Stage) -> Value {
        let probe = format!("{PROBE_PREFIX}{}", live.meta("generation"));
        let (from, to) = (&self.from.manifest()["spec"], &self.to.manifest()["spec"]);
        let mut crd = live.clone();
        crd["spec"] = bridge::spec(from, to, self.touched, stage, &probe);
        // The old versions are still served, and only the webhook that runs now can convert them.
        if self.from.converts_by_webhook() {
            crd["spec"]["conversion"] = live["spec"]["conversion"].clone();
        } else {
            crd["spec"] = conversion::keep_injected(&live["spec"], &crd["spec"], &self.crd_owners);
        }
        crd["metadata"]["annotations"][UNFINISHED] = json!(self.backup_root.to_string_lossy());
        crd
    }

    /// `live` with the final spec, and with the final labels and annotations on top of its own.
    fn finalized(&self, live: &Value) -> Value {
        let (mut crd, wanted) = (live.clone(), self.to.manifest());
        crd["spec"] = conversion::keep_injected(&live["spec"], &wanted["spec"], &self.crd_owners);
        for map in ["labels", "annotations"] {
            let entries = wanted.meta(map).as_object().into_iter().flatten();
            for (key, value) in entries.filter(|(key, _)| *key != UNFINISHED) {
                crd["metadata"][map][key] = value.clone();
            }
        }
        crd
    }

    /// Whether the CRD itself is as this would leave it, and objects are stored at one version.
    pub(crate) async fn is_crd_final(&self) -> Result<bool, Error> {
        let live = self.from.manifest();
        if self.from.stored_versions() != [self.to.storage_version().name()]
            || unfinished(self.from).is_some()
            || ManagedFields::of(live).has(MANAGER)
        {
            return Ok(false);
        }
        let applied = self.edit(&self.writer.dry_run(), None, |live| self.finalized(live)).await?;
        Ok(applied["spec"] == live["spec"]
            && ["labels", "annotations"].iter().all(|map| applied.meta(map) == live.meta(map)))
    }

    /// Shows, with no write, that the API server takes both bridges and the final CRD.
    pub(super) async fn dry_run_crd(&self) -> Result<(), Error> {
        let writer = self.writer.dry_run();
        let last = self.finalized(self.from.manifest());
        let last = json!({"metadata": as_new(self.to)["metadata"], "spec": last["spec"]});
        match writer.create(&target(self.to.name()), last).await {
            Err(error) if error.failure != Failure::Stale => return Err(error.into()),
            _ => {}
        }
        for stage in [Stage::Open, Stage::Sealed] {
            self.edit(&writer, None, |live| self.bridged(live, stage)).await?;
        }
        self.edit(&writer, Some("status"), Value::clone).await.map(drop)
    }

    pub(super) async fn serve_bridge(&self, stage: Stage) -> Result<(), Error> {
        self.serve(|live| self.bridged(live, stage)).await
    }

    pub(super) async fn serve_final(&self) -> Result<(), Error> {
        let trim = |live: &Value| {
            let mut crd = live.clone();
            crd["status"]["storedVersions"] = json!([self.to.storage_version().name()]);
            crd
        };
        self.edit(self.writer, Some("status"), trim).await?;
        self.serve(|live| self.finalized(live)).await
    }

    /// Marks the run as ended, and gives the CRD's fields back to their owners.
    pub(crate) async fn finish(&self) -> Result<(), Error> {
        let finish = |live: &Value| {
            let owners = ManagedFields::of(live).release(MANAGER, &self.crd_owners).to_value();
            Some(json!({"metadata": {"annotations": {UNFINISHED: null}, "managedFields": owners}}))
        };
        Ok(self.writer.update(&target(self.to.name()), finish).await?)
    }

    /// The API server takes up a changed CRD a moment after it has stored it.
    async fn serve(&self, change: impl Fn(&Value) -> Value) -> Result<(), Error> {
        let spec = self.edit(self.writer, None, change).await?["spec"].take();
        let columns = spec["versions"][0]["additionalPrinterColumns"].as_array();
        let mut descriptions =
            columns.into_iter().flatten().filter_map(|it| it["description"].as_str());
        let probe = descriptions.find(|it| it.starts_with(PROBE_PREFIX));
        let is_served = async || {
            self.writer.columns(&objects_of(self.to)).await.is_ok_and(|all| {
                all.iter().map(String::as_str).find(|it| it.starts_with(PROBE_PREFIX)) == probe
            })
        };
        await_taken_up(self.to, is_served).await?;
        self.served.replace(spec);
        tokio::time::sleep(self.settings.settle).await;
        Ok(())
    }

    async fn edit(
        &self,
        writer: &GuardedClient,
        subresource: Option<&str>,
        change: impl Fn(&Value) -> Value,
    ) -> Result<Value, Error> {
        let target = target(self.to.name());
        for _ in 0..ATTEMPTS {
            let live: Value = writer.get(&target).await?.unwrap_or_default();
            if !conversion::is_same_spec(&live["spec"], &self.served.borrow()) {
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
}

async fn await_taken_up(crd: &Crd, is_taken_up: impl AsyncFn() -> bool) -> Result<(), Error> {
    for _ in 0..POLLS {
        if is_taken_up().await {
            return Ok(());
        }
        tokio::time::sleep(POLL).await;
    }
    let name = crd.name();
    Err(Error::refused(format!(
        "the API server has not taken up the change to {name}. See `kubectl describe crd {name}`, \
         and run the same command again"
    )))
}
