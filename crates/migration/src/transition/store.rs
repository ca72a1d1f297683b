//! The writes to one object: its new shape, its status, and who owns its fields.

use fleetwright_ownership::{Failure, ObjectKey};
use serde_json::{Value, json};

use super::{
    ATTEMPTS, MANAGER, Reshaped, SchemaTransition, crd, label,
    pass::{Pass, Shape, Writes},
    read_back, rejection, secrets,
};
use crate::{
    Error,
    backup::Rewrite,
    managed_fields::{ManagedFields, Typed},
    object::Object,
    rules::path::differences,
};

/// An object as the API server last returned it.
#[derive(Clone)]
struct Live {
    object: Value,
    owners: ManagedFields,
}

impl From<Value> for Live {
    fn from(mut object: Value) -> Self {
        Self { owners: ManagedFields::take(&mut object), object }
    }
}

/// One object's part of a pass.
pub(super) struct Visit<'a> {
    transition: &'a SchemaTransition<'a>,
    pass: Pass,
    pub(super) target: ObjectKey,
}

impl<'a> Visit<'a> {
    pub(super) fn new(transition: &'a SchemaTransition<'a>, pass: Pass, object: &Value) -> Self {
        let (namespace, name) = (object.namespace().map(String::from), object.name().into());
        let target =
            ObjectKey { namespace, name, ..crd::objects_of(transition.crd_of(pass.shape)) };
        Self { transition, pass, target }
    }

    /// Returns whether the object's shape had to change. After a conflict it reads it again.
    pub(super) async fn run(&self, listed: Value) -> Result<bool, Error> {
        let (name, mut read) = (label(&listed), listed);
        for _ in 0..ATTEMPTS {
            let live = Live::from(read.clone());
            let stored = match self.pass.writes {
                Writes::Owners => self.return_fields(live).await.map(|_| false),
                _ => {
                    self.transition.writers.check(self.transition.to, &read)?;
                    self.store(live).await
                }
            };
            match stored {
                Err(Error::Request(it))
                    if matches!(it.failure, Failure::Stale | Failure::Missing) => {}
                stored => return stored,
            }
            let Some(again) = self.transition.writer.get(&self.target).await? else {
                return Ok(false);
            };
            read = again;
        }
        Err(Error::refused(format!(
            "{name}: someone else changed it ahead of each of {ATTEMPTS} writes. Stop that, and run \
             the same command again"
        )))
    }

    async fn store(&self, mut live: Live) -> Result<bool, Error> {
        let is_for_good = self.pass.shape == Shape::New && self.pass.writes != Writes::DryRun;
        // A kill or a conflict came between an earlier write and the return of its fields.
        if is_for_good && live.owners.has(MANAGER) {
            live = self.return_fields(live).await?;
        }
        let new = self.reshape(&live.object)?;
        let changes = new.object != live.object;
        let owners = self.at_known_versions(&live.owners);
        if !changes && owners == live.owners && self.pass.writes == Writes::Changed {
            return Ok(false);
        }
        if is_for_good {
            self.record(&live, &new, &owners)?;
        }
        let writer = self.transition.writer_for(self.pass);
        for credential in new.credentials.iter().filter(|it| it.value.is_some()) {
            secrets::provide(&writer, &live.object, credential).await?;
        }
        let stored = self.write_shape(&live, new.object, &owners).await?;
        let is_settled =
            !stored.owners.has(MANAGER) && self.at_known_versions(&stored.owners) == stored.owners;
        if is_for_good && !is_settled {
            self.return_fields(stored).await?;
        }
        Ok(changes)
    }

    fn reshape(&self, object: &Value) -> Result<Reshaped, Error> {
        match self.pass.shape {
            Shape::Old => Ok(Reshaped { object: object.clone(), ..Reshaped::default() }),
            Shape::New => (self.transition.reshape)(object),
        }
    }

    fn at_known_versions(&self, owners: &ManagedFields) -> ManagedFields {
        super::at_versions_of(self.transition.crd_of(self.pass.shape), owners)
    }

    /// Puts on disk what is about to change, and who is to own what afterwards.
    fn record(&self, live: &Live, new: &Reshaped, owners: &ManagedFields) -> Result<(), Error> {
        let (served, version) = (self.transition.served.borrow(), &self.target.resource.version);
        let last = &self.transition.to.manifest()["spec"];
        // If the bridge has made a list atomic, only an earlier record knows its items' owners.
        let earlier = self.transition.journal.last_of(live.object.uid())?.unwrap_or_default();
        let owners = owners.release(MANAGER, &earlier.managed_fields_after);
        let carried = owners.carry(
            Typed { value: &live.object, schema: crd::schema_of(&served, version) },
            &new.moves,
            Typed { value: &new.object, schema: crd::schema_of(last, version) },
        );
        let wanted = carried.union(&self.at_known_versions(&new.earlier_owners));
        if new.object == live.object && owners.union(&carried) == owners {
            return Ok(());
        }
        self.transition.journal.record(&Rewrite {
            before: live.object.clone(),
            after: new.object.clone(),
            managed_fields_before: live.owners.clone(),
            managed_fields_after: wanted,
        })
    }

    /// Writes `wanted`, and fails unless the API server's answer is that.
    async fn write_shape(
        &self,
        live: &Live,
        mut wanted: Value,
        owners: &ManagedFields,
    ) -> Result<Live, Error> {
        let renamed = (*owners != live.owners).then_some(owners);
        // With one write for each attempt, a busy neighbour cannot keep the status from its turn.
        let mut stored = match self.needs_only_status(live, &wanted) {
            true => live.clone(),
            false => self.write(None, &live.object, &wanted, renamed).await?,
        };
        if wanted == live.object && stored.owners.is_empty() && !owners.is_empty() {
            return Err(Error::interference(format!(
                "{}: the API server forgets who owns its fields when it is written, as it does \
                 while a conversion webhook fails. Mend that, and run the same command again",
                label(&live.object)
            )));
        }
        // The status goes last: a value that moves out of it is then never in neither place.
        if self.writes_status(&live.object, &wanted) {
            wanted["status"] = wanted.get("status").cloned().unwrap_or_else(|| json!({}));
            let mut with_status = stored.object.clone();
            with_status["status"] = wanted["status"].clone();
            let answer = self.write(Some("status"), &stored.object, &with_status, None).await?;
            match self.pass.writes {
                // The first write was not stored, so this answer does not have it.
                Writes::DryRun => stored.object["status"] = answer.object["status"].clone(),
                _ => stored = answer,
            }
        }
        self.check_answer(&live.object, &wanted, &stored.object).map(|()| stored)
    }

    /// A write to the status cannot mend `managedFields`, so those must name only versions that
    /// the CRD has now. Any that are about to go are renamed by a later write.
    fn needs_only_status(&self, live: &Live, wanted: &Value) -> bool {
        let served = self.transition.served.borrow();
        let is_served = |api_version: &str| {
            !crd::schema_of(&served, api_version.rsplit('/').next().unwrap_or_default()).is_null()
        };
        live.object != *wanted
            && self.writes_status(&live.object, wanted)
            && differences(&live.object, wanted).iter().all(|path| path.key(0) == Some("status"))
            && live.owners.api_versions().all(is_served)
    }

    /// The first dry run also tries a status that will change later.
    fn writes_status(&self, live: &Value, wanted: &Value) -> bool {
        let will_change = (self.pass.shape, self.pass.writes) == (Shape::Old, Writes::DryRun)
            && !live["status"].is_null()
            && self.transition.touched.iter().any(|path| path.key(0) == Some("status"));
        self.transition.crd_of(self.pass.shape).storage_version().has_status_subresource()
            && (will_change || wanted["status"] != live["status"])
    }

    fn check_answer(&self, before: &Value, sent: &Value, stored: &Value) -> Result<(), Error> {
        let what = match read_back::not_stored(before, sent, stored) {
            Some(path) => format!("removes or changes {path}"),
            // On the next pass, such a value would replace the one that was moved.
            None if self.pass.shape == Shape::New && !self.is_reshaped(stored)? => {
                let added = differences(sent, stored).into_iter();
                let mut added = added.filter(|path| path.key(0) != Some("metadata"));
                let example = added.next().map(|path| format!(", such as {path},"));
                format!("sets fields of the other shape{}", example.unwrap_or_default())
            }
            None => return Ok(()),
        };
        Err(Error::interference(format!(
            "{}: admission {what} when it is written. Update or remove the mutating webhook or \
             policy for this kind, and run the same command again",
            label(before)
        )))
    }

    fn is_reshaped(&self, object: &Value) -> Result<bool, Error> {
        match self.reshape(object) {
            Err(Error::Refused(_)) => Ok(false),
            again => Ok(again?.object == *object),
        }
    }

    /// Gives the fields that our writes took to those that the journal names.
    async fn return_fields(&self, live: Live) -> Result<Live, Error> {
        let rewrite = self.transition.journal.last_of(live.object.uid())?.unwrap_or_default();
        let owners = live.owners.release(MANAGER, &rewrite.managed_fields_after);
        let owners = self.at_known_versions(&owners);
        if owners == live.owners {
            return Ok(live);
        }
        let stored = self.write(None, &live.object, &live.object, Some(&owners)).await?;
        if let Some(path) = read_back::not_stored(&live.object, &live.object, &stored.object) {
            let why = format!("{}: admission removed or changed {path}", label(&live.object));
            return Err(Error::interference(why));
        }
        Ok(stored)
    }

    async fn write(
        &self,
        subresource: Option<&str>,
        live: &Value,
        wanted: &Value,
        owners: Option<&ManagedFields>,
    ) -> Result<Live, Error> {
        let (writer, owners) =
            (self.transition.writer_for(self.pass), owners.map(ManagedFields::to_value));
        let written = writer.rewrite_managed(&self.target, subresource, live, wanted, owners).await;
        let stored = written.map_err(|error| rejection::explain(error, live, wanted))?;
        self.transition.writers.note_write(self.transition.to, live, &stored);
        Ok(stored.into())
    }
}
