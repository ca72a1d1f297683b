//! Writes to the CRD itself, each awaited until the API server serves it.

use std::time::Duration;

use fleetwright_api_types::json::is_true;
use fleetwright_client::{GuardedClient, MayConflict, retry_on_conflict};
use fleetwright_ownership::Failure;
use fleetwright_schema_check::Crd;
use serde_json::{Value, json};

use super::{
    bridge::{self, Stage},
    conversion,
    state::{ATTEMPTS, MANAGER, SchemaTransition},
};
use crate::{
    Error,
    crd::{self, UNFINISHED},
    managed_fields::ManagedFields,
    object::{Object, fields, items},
};

const PROBE_PREFIX: &str = "fleetwright bridge ";
const POLL: Duration = Duration::from_millis(100);
const POLLS: usize = 600;

/// A CRD as a manifest has it, without what a cluster gave it.
fn as_new(crd: &Crd) -> Value {
    let (manifest, meta) = (crd.manifest(), &crd.manifest()["metadata"]);
    json!({"metadata": {"labels": meta["labels"], "annotations": meta["annotations"]}, "spec": manifest["spec"]})
}

/// Creates a CRD, and leaves its fields to whoever applies it next. A dry run stops at the create.
pub(crate) async fn create(client: &GuardedClient, crd: &Crd) -> Result<(), Error> {
    let (client, target) = (client.as_manager(MANAGER), crd::key(crd.name()));
    client.create(&target, as_new(crd)).await?;
    if client.is_dry_run() {
        return Ok(());
    }
    // Until the API server has written the status, that would leave no entry at all, and the next
    // apply would then find every field owned by `before-first-apply`.
    let is_established = async || {
        let live: Value = client.get(&target).await.ok().flatten().unwrap_or_default();
        is_true(&live["status"], "Established")
    };
    await_taken_up(crd, is_established).await?;
    let release = |live: &Value| {
        let owners = ManagedFields::of(live).release(MANAGER, &ManagedFields::default());
        Some(json!({"metadata": {"managedFields": owners.to_value()}}))
    };
    Ok(client.update(&target, release).await.map(drop)?)
}

impl SchemaTransition<'_> {
    pub(super) fn bridged(&self, live: &Value, stage: Stage) -> Value {
        let probe = format!("{PROBE_PREFIX}{}", live.meta("generation"));
        let (from, to) = (&self.from.manifest()["spec"], &self.to.manifest()["spec"]);
        let mut crd = live.clone();
        crd["spec"] = bridge::spec(from, to, &self.touched, stage, &probe);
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
            for (key, value) in fields(wanted.meta(map)).filter(|(key, _)| *key != UNFINISHED) {
                crd["metadata"][map][key] = value.clone();
            }
        }
        crd
    }

    /// Whether the CRD itself is as this would leave it, and objects are stored at one version.
    pub(crate) async fn is_crd_final(&self) -> Result<bool, Error> {
        let live = self.from.manifest();
        if self.from.stored_versions() != [self.to.storage_version().name()]
            || self.is_resumed()
            || ManagedFields::of(live).has(MANAGER)
        {
            return Ok(false);
        }
        let applied = self.edit(&self.client.dry_run(), None, |live| self.finalized(live)).await?;
        Ok(applied["spec"] == live["spec"]
            && ["labels", "annotations"].iter().all(|map| applied.meta(map) == live.meta(map)))
    }

    /// Shows, with no write, that the API server takes both bridges and the final CRD.
    pub(super) async fn dry_run_crd(&self) -> Result<(), Error> {
        let client = self.client.dry_run();
        let last = self.finalized(self.from.manifest());
        let last = json!({"metadata": as_new(&self.to)["metadata"], "spec": last["spec"]});
        match client.create(&crd::key(self.to.name()), last).await {
            Err(error) if error.failure != Failure::Stale => return Err(error.into()),
            _ => {}
        }
        for stage in [Stage::Open, Stage::Sealed] {
            self.edit(&client, None, |live| self.bridged(live, stage)).await?;
        }
        self.edit(&client, Some("status"), Value::clone).await.map(drop)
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
        self.edit(&self.client, Some("status"), trim).await?;
        self.serve(|live| self.finalized(live)).await
    }

    /// Marks the run as ended, and gives the CRD's fields back to their owners.
    pub(crate) async fn finish(&self) -> Result<(), Error> {
        let finish = |live: &Value| {
            let owners = ManagedFields::of(live).release(MANAGER, &self.crd_owners).to_value();
            Some(json!({"metadata": {"annotations": {UNFINISHED: null}, "managedFields": owners}}))
        };
        Ok(self.client.update(&crd::key(self.to.name()), finish).await.map(drop)?)
    }

    async fn serve(&self, change: impl Fn(&Value) -> Value) -> Result<(), Error> {
        let spec = self.edit(&self.client, None, change).await?["spec"].take();
        self.await_served(&self.to, &spec).await?;
        self.served.replace(spec);
        tokio::time::sleep(self.settings.settle).await;
        Ok(())
    }

    /// A run that was killed may not have waited for its last change.
    pub(crate) async fn await_resumed(&self) -> Result<(), Error> {
        if !self.is_resumed() {
            return Ok(());
        }
        self.await_served(&self.from, &self.from.manifest()["spec"]).await
    }

    /// The API server takes up a changed CRD a moment after it has stored it.
    async fn await_served(&self, crd: &Crd, spec: &Value) -> Result<(), Error> {
        let columns = items(&spec["versions"][0]["additionalPrinterColumns"]);
        let mut descriptions = columns.filter_map(|it| it["description"].as_str());
        let probe = descriptions.find(|it| it.starts_with(PROBE_PREFIX));
        let is_served = async || {
            self.client.columns(&crd::objects_of(crd)).await.is_ok_and(|all| {
                all.iter().map(String::as_str).find(|it| it.starts_with(PROBE_PREFIX)) == probe
            })
        };
        await_taken_up(crd, is_served).await
    }

    async fn edit(
        &self,
        client: &GuardedClient,
        subresource: Option<&str>,
        change: impl Fn(&Value) -> Value,
    ) -> Result<Value, Error> {
        let target = crd::key(self.to.name());
        let write = async |_| {
            let live: Value = client.get(&target).await?.unwrap_or_default();
            if !conversion::is_same_spec(&live["spec"], &self.served.borrow()) {
                return Ok(None);
            }
            client.rewrite(&target, subresource, &live, &change(&live)).await.map(Some)
        };
        match retry_on_conflict(ATTEMPTS, write).await {
            Ok(Some(written)) => Ok(written),
            Err(error) if !error.is_conflict() => Err(error.into()),
            _ => Err(Error::refused(format!(
                "something else changed {target} meanwhile. Stop whatever applies it, such as a \
                 GitOps tool, and run the same command again"
            ))),
        }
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
