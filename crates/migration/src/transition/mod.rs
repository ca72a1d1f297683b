//! Takes one CRD and its objects from one schema to another, for `upgrade` and `restore` alike.
//!
//! Serve a bridge with room for both shapes, try every write as a dry run, and rewrite every
//! object. Seal the bridge against the shape that is going, and rewrite what came in meanwhile.
//! Serve the final CRD, and read back.

mod bridge;
mod controllers;
mod conversion;
pub(crate) mod crd;
mod pass;
mod read_back;
mod rejection;
pub(crate) mod secrets;
mod store;
mod writers;

use std::{cell::RefCell, path::Path as FilePath, time::Duration};

use fleetwright_client::GuardedClient;
use fleetwright_schema_check::Crd;
use serde_json::Value;

use self::{
    bridge::Stage,
    pass::{Pass, Passed, Shape, Writes},
    store::Visit,
};
pub(crate) use self::{bridge::preserving_by_schema, writers::OtherWriters};
use crate::{
    Credential, Error,
    backup::{Journal, Rewrite},
    managed_fields::ManagedFields,
    object::Object,
    rules::{Move, path::Path},
    snapshot::Snapshot,
};

/// The field manager of all writes to CRDs and objects. It owns nothing once a run has ended.
pub(crate) const MANAGER: &str = "fleetwright-upgrade";
/// How often one write is tried against other writers.
const ATTEMPTS: usize = 50;
/// How many passes may find something to change once the bridge is sealed.
const SEALED_PASSES: usize = 10;

/// How far a run has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// The CRD, or the name of the Migration.
    pub crd: &'a str,
    /// What is being done, in words.
    pub stage: &'static str,
    /// How many objects are done, of how many. Both are 0 when a stage begins.
    pub objects: (usize, usize),
}

/// What a run needs from its caller.
#[derive(Clone, Copy)]
pub struct Settings<'a> {
    /// How long other API servers get to take up each change to a CRD, once one has.
    pub settle: Duration,
    /// How long others get to show that they write these objects, before any value moves and again
    /// after the first has.
    pub quiet_period: Duration,
    /// Go on although a controller is running, or someone else writes these objects.
    pub allow_writers: bool,
    /// Told of each stage and each object.
    pub progress: &'a dyn Fn(Progress),
}

impl Settings<'_> {
    pub(crate) fn begin(&self, crd: &Crd, stage: &'static str) {
        (self.progress)(Progress { crd: crd.name(), stage, objects: (0, 0) });
    }
}

/// An object in its new shape.
#[derive(Default)]
pub(crate) struct Reshaped {
    pub(crate) object: Value,
    /// The Secrets that it needs.
    pub(crate) credentials: Vec<Credential>,
    pub(crate) moves: Vec<Move>,
    /// Who owned the fields that come back.
    pub(crate) earlier_owners: ManagedFields,
}

/// Gives an object's new shape, or why it has none that loses nothing.
pub(crate) type Reshape<'a> = Box<dyn Fn(&Value) -> Result<Reshaped, Error> + 'a>;

pub(crate) struct SchemaTransition<'a> {
    /// Writes as [`MANAGER`].
    pub(crate) writer: &'a GuardedClient,
    /// The CRD as the cluster has it, which may be the bridge of an earlier run.
    pub(crate) from: &'a Crd,
    pub(crate) to: &'a Crd,
    pub(crate) reshape: Reshape<'a>,
    /// The paths that reshaping may change.
    pub(crate) touched: &'a [Path],
    /// Who owned the CRD's own fields before the first run began.
    pub(crate) crd_owners: ManagedFields,
    pub(crate) writers: &'a OtherWriters,
    pub(crate) backup_root: &'a FilePath,
    pub(crate) journal: &'a Journal,
    pub(crate) settings: Settings<'a>,
    /// The CRD's spec as this run last saw it served. It begins as that of `from`.
    pub(crate) served: RefCell<Value>,
}

/// `NAMESPACE/NAME`, or the name alone.
pub(crate) fn label(object: &Value) -> String {
    let text = |key| object["metadata"][key].as_str();
    [text("namespace"), text("name")].into_iter().flatten().collect::<Vec<_>>().join("/")
}

/// `owners`, with each entry at a version that `crd` has.
pub(crate) fn at_versions_of(crd: &Crd, owners: &ManagedFields) -> ManagedFields {
    let api_version = |version: &str| format!("{}/{version}", crd.group());
    let stays = |named: &str| crd.versions().iter().any(|it| api_version(it.name()) == named);
    owners.at_version(&api_version(crd.storage_version().name()), stays)
}

/// Refuses if someone has removed a value from `object` since `rewrite` put it there.
pub(crate) fn check_kept(rewrite: &Rewrite, object: &Value) -> Result<(), Error> {
    read_back::removed_since(rewrite, object).map_or(Ok(()), |path| {
        Err(Error::refused(format!(
            "{}: {path} was written, and someone has removed it since. Set it again, or bring the \
             old value back with `fleetwright restore --merge-edits`",
            label(object)
        )))
    })
}

/// Refuses two CRDs between which the fate of values cannot be seen or foretold.
pub(crate) fn check_ends(from: &Crd, to: &Crd) -> Result<(), Error> {
    let (old, new) = (from.storage_version(), to.storage_version());
    if let Some(hidden) = [old, new].into_iter().find(|version| !version.is_served()) {
        let name = hidden.name();
        return Err(Error::refused(format!(
            "the storage version {name} is not served, so what is stored cannot be read. Serve it"
        )));
    }
    if old.name() != new.name() && (from.converts_by_webhook() || to.converts_by_webhook()) {
        return Err(Error::refused(format!(
            "a conversion webhook decides what becomes of values between {} and {}, so a loss \
             cannot be ruled out. Change the storage version as the CRD's own project describes",
            old.name(),
            new.name()
        )));
    }
    Ok(())
}

impl SchemaTransition<'_> {
    /// Finds what the API server and admission would refuse, as far as that can be asked before
    /// the new fields are served. It writes nothing.
    pub(crate) async fn dry_run(&self) -> Result<(), Error> {
        self.dry_run_crd().await?;
        if crd::unfinished(self.from).is_none() {
            let stage = "trying a write to each object, as a dry run";
            self.pass(Pass { stage, shape: Shape::Old, writes: Writes::DryRun }).await?;
        }
        Ok(())
    }

    /// Serves the bridge, and tries each object's new shape as a dry run. No value moves yet.
    /// Returns an object that has to change, if any has.
    pub(crate) async fn open(&self) -> Result<Option<Value>, Error> {
        if self.bridge_changes_reads() {
            let stage = "storing each object as it reads now";
            self.pass(Pass { stage, shape: Shape::Old, writes: Writes::All }).await?;
        }
        self.settings.begin(self.to, "serving both the old and the new fields");
        let before = Snapshot::take(self.writer, self.from).await?;
        self.serve_bridge(Stage::Open).await?;
        let stage = "trying the new shape of each object, as a dry run";
        let Passed { objects, first_changed } =
            self.pass(Pass { stage, shape: Shape::New, writes: Writes::DryRun }).await?;
        self.compare(&before, &objects)?;
        first_changed.map(|place| objects.get(place)).transpose()
    }

    /// Whether a stored object may rest on a default or a conversion that is about to go.
    fn bridge_changes_reads(&self) -> bool {
        let (live, version) = (self.from.manifest(), self.from.storage_version().name());
        let bridge = self.bridged(live, Stage::Open);
        let [old, bridge] = [live, &bridge].map(|it| crd::schema_of(&it["spec"], version));
        bridge::drops_default(old, bridge)
            || (self.from.converts_by_webhook() && crd::unfinished(self.from).is_none())
    }

    /// Takes every object and then the CRD to the new shape, beginning with `canary`.
    pub(crate) async fn rewrite(&self, canary: Option<Value>) -> Result<(), Error> {
        let pass = |stage, writes| Pass { stage, shape: Shape::New, writes };
        if let Some(canary) = canary.filter(|_| self.writers.is_watching(self.to)) {
            self.try_on(canary, pass("rewriting one object, to see who reacts", Writes::Changed))
                .await?;
        }
        self.pass(pass("rewriting objects", Writes::All)).await?;
        self.settings.begin(self.to, "refusing writes in the shape that is going");
        self.serve_bridge(Stage::Sealed).await?;
        for _ in 0..SEALED_PASSES {
            let passed =
                self.pass(pass("rewriting what was written meanwhile", Writes::Changed)).await?;
            if passed.first_changed.is_none() {
                self.settings.begin(self.to, "trimming storedVersions and applying the CRD");
                self.serve_final().await?;
                self.settings.begin(self.to, "reading back");
                self.compare(&passed.objects, &Snapshot::take(self.writer, self.to).await?)?;
                return self
                    .pass(pass("checking who owns each field", Writes::Owners))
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
    async fn try_on(&self, canary: Value, pass: Pass) -> Result<(), Error> {
        self.settings.begin(self.to, pass.stage);
        let visit = Visit::new(self, pass, &canary);
        visit.run(canary).await?;
        tokio::time::sleep(self.settings.quiet_period).await;
        let now = self.writer.get(&visit.target).await?;
        now.map_or(Ok(()), |now| self.writers.check(self.to, &now))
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
                        label(&object)
                    )
                }));
            } else if let Some(rewrite) = self.journal.last_of(object.uid())? {
                refusals.extend(check_kept(&rewrite, &object).err().map(|it| it.to_string()));
            }
        }
        Error::unless_empty(refusals)
    }
}
