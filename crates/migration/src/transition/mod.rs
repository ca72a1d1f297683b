//! Takes one CRD and its objects from one schema to another, for `upgrade` and `restore` alike.
//!
//! Serve a bridge with room for both shapes, try every write as a dry run, and rewrite every
//! object. Seal the bridge against the shape that is going, and rewrite what came in meanwhile.
//! Serve the final CRD, and read back.

mod bridge;
mod controllers;
mod conversion;
mod pass;
mod read_back;
mod rejection;
mod serve;
mod state;
mod store;
mod writers;

use futures::{StreamExt, TryStreamExt, stream};
use serde_json::Value;

use self::{
    bridge::Stage,
    store::{Pass, Visit},
};
pub(crate) use self::{
    bridge::preserving_by_schema,
    read_back::check_kept,
    serve::create,
    state::{Reshaped, SchemaTransition, at_versions_of},
    writers::OtherWriters,
};
use crate::{Error, crd, object::Object, snapshot::Snapshot};

/// How many passes may find something to change once the bridge is sealed.
const SEALED_PASSES: usize = 10;

/// Scales the held controllers to zero, and waits until their Pods are gone. It then repeats the
/// dry runs, since a webhook may have gone with those Pods.
pub(crate) async fn hold_controllers(transitions: &[SchemaTransition<'_>]) -> Result<(), Error> {
    let Some(first) = transitions.first().filter(|it| it.writers.has_holds()) else {
        return Ok(());
    };
    first.begin("stopping the held controllers");
    first.writers.engage_holds().await?;
    for transition in transitions {
        transition.dry_run(&transition.list_old().await?).await?;
    }
    Ok(())
}

/// Opens each in turn, and returns their canaries.
pub(crate) async fn open_all(
    transitions: &[SchemaTransition<'_>],
) -> Result<Vec<Option<Value>>, Error> {
    stream::iter(transitions).then(SchemaTransition::open).try_collect().await
}

impl SchemaTransition<'_> {
    /// The objects at the storage version that the run starts from.
    pub(crate) async fn list_old(&self) -> Result<Snapshot, Error> {
        Snapshot::take(&self.client, &self.from).await
    }

    async fn list_new(&self) -> Result<Snapshot, Error> {
        Snapshot::take(&self.client, &self.to).await
    }

    /// Finds what the API server and admission would refuse, as far as that can be asked before
    /// the new fields are served. It writes nothing.
    pub(crate) async fn dry_run(&self, objects: &Snapshot) -> Result<(), Error> {
        self.dry_run_crd().await?;
        if !self.is_resumed() {
            let stage = "trying a write to each object, as a dry run";
            self.pass(stage, Pass::DryRunOld, objects).await?;
        }
        Ok(())
    }

    /// Serves the bridge, and tries each object's new shape as a dry run. No value moves yet.
    /// Returns an object that has to change, if any has.
    async fn open(&self) -> Result<Option<Value>, Error> {
        if self.bridge_changes_reads() {
            let stage = "storing each object as it reads now";
            self.pass(stage, Pass::StoreOld, &self.list_old().await?).await?;
        }
        self.begin("serving both the old and the new fields");
        let before = self.list_old().await?;
        self.serve_bridge(Stage::Open).await?;
        let objects = self.list_new().await?;
        let stage = "trying the new shape of each object, as a dry run";
        let first_changed = self.pass(stage, Pass::DryRunNew, &objects).await?;
        self.compare(&before, &objects)?;
        first_changed.map(|place| objects.get(place)).transpose()
    }

    /// Whether a stored object may rest on a default or a conversion that is about to go.
    fn bridge_changes_reads(&self) -> bool {
        let (live, version) = (self.from.manifest(), self.from.storage_version().name());
        let bridge = self.bridged(live, Stage::Open);
        let [old, bridge] = [live, &bridge].map(|it| crd::schema_of(&it["spec"], version));
        bridge::drops_default(old, bridge)
            || (self.from.converts_by_webhook() && !self.is_resumed())
    }

    /// Takes every object and then the CRD to the new shape, beginning with `canary`.
    pub(crate) async fn rewrite(&self, canary: Option<Value>) -> Result<(), Error> {
        if let Some(canary) = canary.filter(|_| self.writers.is_watching(&self.to)) {
            self.try_on(canary).await?;
        }
        self.pass("rewriting objects", Pass::StoreAll, &self.list_new().await?).await?;
        self.begin("refusing writes in the shape that is going");
        self.serve_bridge(Stage::Sealed).await?;
        for _ in 0..SEALED_PASSES {
            let (stage, sealed) = ("rewriting what was written meanwhile", self.list_new().await?);
            if self.pass(stage, Pass::StoreChanged, &sealed).await?.is_none() {
                self.begin("trimming storedVersions and applying the CRD");
                self.serve_final().await?;
                self.begin("reading back");
                let objects = self.list_new().await?;
                self.compare(&sealed, &objects)?;
                return self
                    .pass("checking who owns each field", Pass::Owners, &objects)
                    .await
                    .map(drop);
            }
        }
        Err(Error::refused(format!(
            "something keeps undoing the changes to {}. Stop it, and run the same command again",
            self.to.name()
        )))
    }

    /// A controller that has been idle shows itself once an object changes.
    async fn try_on(&self, canary: Value) -> Result<(), Error> {
        self.begin("rewriting one object, to see who reacts");
        let visit = Visit::new(self, Pass::StoreChanged, &canary);
        visit.run(canary).await?;
        tokio::time::sleep(self.settings.quiet_period).await;
        let now = self.client.get(&visit.target).await?;
        now.map_or(Ok(()), |now| self.writers.check(&self.to, &now))
    }

    /// After a change to the CRD, an object that nobody has written must have every value that it
    /// had, and any other must still have those that the run put there.
    fn compare(&self, earlier: &Snapshot, now: &Snapshot) -> Result<(), Error> {
        let mut refusals = Vec::new();
        for object in now.iter() {
            let object = object?;
            let is_unwritten =
                |it: &Value| it.meta("resourceVersion") == object.meta("resourceVersion");
            if let Some(before) = earlier.find(object.uid())?.filter(is_unwritten) {
                refusals.extend(read_back::not_stored(&before, &before, &object).map(|path| {
                    format!(
                        "{}: {path} did not read back. It is in the backup, and in storage until \
                         the object's next write; run `fleetwright restore` now",
                        object.full_name()
                    )
                }));
            } else if let Some(rewrite) = self.journal.last_of(object.uid())? {
                refusals.extend(check_kept(&rewrite, &object).err().map(|it| it.to_string()));
            }
        }
        Error::unless_empty(refusals)
    }
}
