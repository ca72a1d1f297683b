//! Takes one CRD and its objects from one schema to another, for `upgrade` and `restore` alike.
//!
//! Serve a bridge with room for both shapes, and rewrite every object. Seal the bridge against the
//! shape that is going, and rewrite what came in meanwhile. Serve the final CRD, and read back.

mod bridge;
pub(crate) mod crd;
pub(crate) mod secrets;

use std::{collections::HashMap, path::Path as FilePath, time::Duration};

use fleetwright_ownership::{Failure, Target, Writer};
use fleetwright_schema_check::Crd;
use futures::{StreamExt, stream};
use serde_json::Value;

use self::bridge::Stage;
use crate::{Credential, Error, backup::Journal, rules::path::Path};

/// How often one write is tried against other writers.
const ATTEMPTS: usize = 50;
/// How many passes may find something to change once the bridge is sealed.
const SEALED_PASSES: usize = 10;
const CONCURRENT_WRITES: usize = 8;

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
    /// Told of each stage and each object.
    pub progress: &'a dyn Fn(Progress),
}

impl Settings<'_> {
    /// For a rehearsal, which waits for nothing and tells nothing.
    pub(crate) const QUIET: Self = Self { settle: Duration::ZERO, progress: &|_| () };
}

/// An object in its new shape, and the Secrets that this needs.
pub(crate) struct Reshaped {
    pub(crate) object: Value,
    pub(crate) credentials: Vec<Credential>,
}

/// Gives an object's new shape, or why it has none that loses nothing.
pub(crate) type Reshape<'a> = &'a dyn Fn(&Value) -> Result<Reshaped, Error>;

pub(crate) struct Shift<'a> {
    pub(crate) writer: &'a Writer,
    /// The CRD as the cluster has it, which may be the bridge of an earlier run.
    pub(crate) from: &'a Crd,
    pub(crate) to: &'a Crd,
    /// The paths that reshaping may change.
    pub(crate) touched: Vec<Path>,
    pub(crate) backup_root: &'a FilePath,
    pub(crate) settings: Settings<'a>,
}

/// One visit to every object.
struct Pass<'a> {
    stage: &'static str,
    /// The CRD at whose storage version objects are read and written.
    crd: &'a Crd,
    reshape: Reshape<'a>,
    /// Write an object even if its shape is right, so that it is stored as it is now served.
    store_all: bool,
    journal: &'a Journal,
}

/// `NAMESPACE/NAME`, or the name alone.
pub(crate) fn label(object: &Value) -> String {
    let text = |key| object["metadata"][key].as_str();
    [text("namespace"), text("name")].into_iter().flatten().collect::<Vec<_>>().join("/")
}

pub(crate) fn uid(object: &Value) -> &str {
    object["metadata"]["uid"].as_str().unwrap_or_default()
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

impl Shift<'_> {
    /// Stores each object with the defaults that it now reads with, since the bridge drops some.
    pub(crate) async fn pin_defaults(&self, journal: &Journal) -> Result<(), Error> {
        let reshape = &|it: &Value| Ok(Reshaped { object: it.clone(), credentials: Vec::new() });
        let stage = "storing the values that rest on defaults";
        self.pass(&Pass { stage, crd: self.from, reshape, store_all: true, journal })
            .await
            .map(drop)
    }

    pub(crate) async fn run(&self, reshape: Reshape<'_>, journal: &Journal) -> Result<(), Error> {
        let pass = |stage, store_all| Pass { stage, crd: self.to, reshape, store_all, journal };
        self.begin("serving both the old and the new fields");
        let generation = &self.from.manifest()["metadata"]["generation"];
        let generation = self.serve_bridge(generation, Stage::Open).await?;
        self.pass(&pass("rewriting objects", true)).await?;
        self.begin("refusing writes in the shape that is going");
        let generation = self.serve_bridge(&generation, Stage::Sealed).await?;
        for _ in 0..SEALED_PASSES {
            let (objects, changed) =
                self.pass(&pass("rewriting what was written meanwhile", false)).await?;
            if !changed {
                self.begin("trimming storedVersions and applying the CRD");
                self.serve_final(&generation).await?;
                return self.verify(&objects).await;
            }
        }
        Err(Error::refused(format!(
            "something keeps undoing the changes to {}. Stop it, and run the same command again",
            self.to.name()
        )))
    }

    fn begin(&self, stage: &'static str) {
        (self.settings.progress)(Progress { crd: self.to.name(), stage, objects: (0, 0) });
    }

    /// Returns the objects as they were listed, and whether any had to change. One that cannot be
    /// reshaped holds up no other, and fails the pass.
    async fn pass(&self, pass: &Pass<'_>) -> Result<(Vec<Value>, bool), Error> {
        self.begin(pass.stage);
        let objects = self.writer.list_all(&crd::objects_of(pass.crd)).await?;
        let (mut changed, mut refusals) = (false, Vec::new());
        let visits = stream::iter(&objects).map(|object| self.visit(object, pass));
        let mut visits = visits.buffer_unordered(CONCURRENT_WRITES).enumerate();
        while let Some((index, visited)) = visits.next().await {
            match visited {
                Ok(this_changed) => changed |= this_changed,
                Err(Error::Refused(causes)) => refusals.extend(causes),
                Err(other) => return Err(other),
            }
            let objects = (index + 1, objects.len());
            (self.settings.progress)(Progress { crd: self.to.name(), stage: pass.stage, objects });
        }
        drop(visits);
        Error::unless_empty(refusals).map(|()| (objects, changed))
    }

    /// Returns whether the object's shape had to change.
    async fn visit(&self, listed: &Value, pass: &Pass<'_>) -> Result<bool, Error> {
        let text = |key| listed["metadata"][key].as_str().map(String::from);
        let name = text("name").unwrap_or_default();
        let target = Target { namespace: text("namespace"), name, ..crd::objects_of(pass.crd) };
        let mut live = listed.clone();
        for attempt in 0..ATTEMPTS {
            let reshaped = (pass.reshape)(&live)?;
            let changes = reshaped.object != live;
            if !changes && !pass.store_all {
                return Ok(attempt > 0);
            }
            match self.store(&target, &live, &reshaped, pass).await {
                Err(Error::Request(it))
                    if matches!(it.failure, Failure::Stale | Failure::Missing) => {}
                Err(Error::Request(it)) if matches!(it.failure, Failure::Invalid(_)) => break,
                stored => return stored.map(|()| changes),
            }
            let Some(read) = self.writer.get(&target).await? else { return Ok(false) };
            live = read;
        }
        // The API server's own words would quote the object's values.
        Err(Error::refused(format!(
            "{}: the API server did not take a write to it. Mend it until `kubectl annotate` \
             works on it, and run the same command again",
            label(listed)
        )))
    }

    async fn store(
        &self,
        target: &Target,
        live: &Value,
        new: &Reshaped,
        pass: &Pass<'_>,
    ) -> Result<(), Error> {
        let wanted = &new.object;
        if wanted != live {
            pass.journal.record(live, wanted)?;
        }
        for credential in new.credentials.iter().filter(|it| it.value.is_some()) {
            secrets::provide(self.writer, live, credential).await?;
        }
        // The status goes last: a value that moves out of it is then never in neither place.
        let status_changes = pass.crd.storage_version().has_status_subresource()
            && wanted["status"] != live["status"];
        let stored = match status_changes && differ_only_in_status(live, wanted) {
            true => live.clone(),
            false => self.writer.rewrite(target, None, live, wanted).await?,
        };
        if status_changes {
            let mut with_status = stored.clone();
            with_status["status"] =
                wanted.get("status").cloned().unwrap_or_else(|| serde_json::json!({}));
            self.writer.rewrite(target, Some("status"), &stored, &with_status).await?;
        }
        Ok(())
    }

    /// Every object that nobody has written since must still have every value that it had.
    async fn verify(&self, expected: &[Value]) -> Result<(), Error> {
        self.begin("reading back");
        let expected: HashMap<_, _> = expected.iter().map(|it| (uid(it), it)).collect();
        let version = |object: &Value| object["metadata"]["resourceVersion"].clone();
        let lacks = |read: &Value| {
            let before = expected.get(uid(read)).filter(|it| version(it) == version(read))?;
            let path = first_missing(before, read, &Path::default())?;
            Some(format!(
                "{}: {path} did not read back. It is in the backup, and in storage until the \
                 object's next write; run `fleetwright restore` now",
                label(read)
            ))
        };
        let read = self.writer.list_all(&crd::objects_of(self.to)).await?;
        Error::unless_empty(read.iter().filter_map(lacks).collect())
    }
}

fn differ_only_in_status(one: &Value, other: &Value) -> bool {
    let mut keys = [one, other].into_iter().filter_map(Value::as_object).flat_map(|it| it.keys());
    keys.all(|key| key == "status" || one[key] == other[key])
}

/// A value of `before` that `after` lacks. Defaults may have added others, and filled in nulls.
fn first_missing(before: &Value, after: &Value, at: &Path) -> Option<Path> {
    use crate::rules::path::Segment::{Index, Key};
    match before {
        Value::Object(fields) if after.is_object() => fields
            .iter()
            .find_map(|(key, it)| first_missing(it, &after[key], &at.with(Key(key.clone())))),
        Value::Array(items) if after.is_array() => items
            .iter()
            .enumerate()
            .find_map(|(n, it)| first_missing(it, &after[n], &at.with(Index(n)))),
        _ => (!before.is_null() && before != after).then(|| at.clone()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn reading_back_notices_a_lost_or_changed_value_and_not_a_new_default() {
        let before = json!({"spec": {"rules": [{"a": 1}], "none": null}});
        for (after, missing) in [
            (json!({"spec": {"rules": [{"a": 1, "b": 2}], "none": "default"}}), None),
            (json!({"spec": {"rules": [{}]}}), Some("spec.rules[0].a")),
            (json!({"spec": {"rules": [{"a": 2}]}}), Some("spec.rules[0].a")),
            (json!({}), Some("spec")),
        ] {
            let found = first_missing(&before, &after, &Path::default()).map(|it| it.to_string());
            assert_eq!(found.as_deref(), missing);
        }
    }
}
