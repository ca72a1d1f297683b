//! The writes to one object: its new shape, its status, and who owns its fields.

use fleetwright_client::{GuardedClient, MayConflict, retry_on_conflict};
use fleetwright_ownership::ObjectKey;
use fleetwright_schema_check::Crd;
use serde_json::{Value, json};

use super::{
    read_back, rejection,
    state::{ATTEMPTS, MANAGER, Reshaped, SchemaTransition, at_versions_of},
};
use crate::{
    Error,
    backup::Rewrite,
    crd,
    managed_fields::{ManagedFields, Typed},
    object::Object,
    rules::path::{Path, differences},
    secrets,
};

/// What is written, and in which shape.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pass {
    /// Every object as it is, as a server-side dry run.
    DryRunOld,
    /// Every object as it is, so that each is stored as it is now served.
    StoreOld,
    /// Every object in its new shape, as a server-side dry run.
    DryRunNew,
    /// Every object in its new shape.
    StoreAll,
    /// The objects that do not have their new shape.
    StoreChanged,
    /// Only `managedFields`, where they are wrong.
    Owners,
}

impl Pass {
    pub(super) fn is_dry_run(self) -> bool {
        matches!(self, Self::DryRunOld | Self::DryRunNew)
    }

    fn reshapes(self) -> bool {
        !matches!(self, Self::DryRunOld | Self::StoreOld)
    }
}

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
    /// The CRD at whose storage version the object is written.
    crd: &'a Crd,
    client: GuardedClient,
    pub(super) target: ObjectKey,
}

impl<'a> Visit<'a> {
    pub(super) fn new(transition: &'a SchemaTransition<'a>, pass: Pass, object: &Value) -> Self {
        let SchemaTransition { client, from, to, .. } = transition;
        let crd = if pass.reshapes() { to } else { from };
        let client = if pass.is_dry_run() { client.dry_run() } else { client.clone() };
        let (namespace, name) = (object.namespace().map(String::from), object.name().into());
        let target = ObjectKey { namespace, name, ..crd::objects_of(crd) };
        Self { transition, pass, crd, client, target }
    }

    /// Returns whether the object's shape had to change. After a conflict it reads it again.
    pub(super) async fn run(&self, listed: Value) -> Result<bool, Error> {
        let (name, mut listed) = (listed.full_name(), Some(listed));
        let write = async |is_retry| {
            let read = if is_retry { self.client.get(&self.target).await? } else { listed.take() };
            let Some(read) = read else { return Ok(false) };
            if self.pass == Pass::Owners {
                return self.return_fields(read.into()).await.map(|_| false);
            }
            self.transition.writers.check(&self.transition.to, &read)?;
            self.store(read.into()).await
        };
        match retry_on_conflict(ATTEMPTS, write).await {
            Err(error) if error.is_conflict() => Err(Error::refused(format!(
                "{name}: someone else changed it ahead of each of {ATTEMPTS} writes. Stop that, and \
                 run the same command again"
            ))),
            stored => stored,
        }
    }

    async fn store(&self, mut live: Live) -> Result<bool, Error> {
        let is_for_good = self.pass.reshapes() && !self.pass.is_dry_run();
        // A kill or a conflict came between an earlier write and the return of its fields.
        if is_for_good && live.owners.has(MANAGER) {
            live = self.return_fields(live).await?;
        }
        let new = self.reshape(&live.object)?;
        let changes = new.object != live.object;
        let owners = at_versions_of(self.crd, &live.owners);
        if !changes && owners == live.owners && self.pass == Pass::StoreChanged {
            return Ok(false);
        }
        if is_for_good {
            self.record(&live, &new, &owners)?;
        }
        for credential in new.credentials.iter().filter(|it| it.value.is_some()) {
            secrets::provide(&self.client, &live.object, credential).await?;
        }
        let stored = self.write_shape(&live, new.object, &owners).await?;
        let is_settled = !stored.owners.has(MANAGER)
            && at_versions_of(self.crd, &stored.owners) == stored.owners;
        if is_for_good && !is_settled {
            self.return_fields(stored).await?;
        }
        Ok(changes)
    }

    fn reshape(&self, object: &Value) -> Result<Reshaped, Error> {
        match self.pass.reshapes() {
            false => Ok(Reshaped { object: object.clone(), ..Reshaped::default() }),
            true => (self.transition.reshape)(&self.transition.journal, object),
        }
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
        let wanted = carried.union(&at_versions_of(self.crd, &new.earlier_owners));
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
                live.object.full_name()
            )));
        }
        // The status goes last: a value that moves out of it is then never in neither place.
        if self.writes_status(&live.object, &wanted) {
            wanted["status"] = wanted.get("status").cloned().unwrap_or_else(|| json!({}));
            let mut with_status = stored.object.clone();
            with_status["status"] = wanted["status"].clone();
            let answer = self.write(Some("status"), &stored.object, &with_status, None).await?;
            match self.pass.is_dry_run() {
                // The first write was not stored, so this answer does not have it.
                true => stored.object["status"] = answer.object["status"].clone(),
                false => stored = answer,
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
            && differences(&live.object, wanted).iter().all(Path::is_in_status)
            && live.owners.api_versions().all(is_served)
    }

    /// The first dry run also tries a status that will change later.
    fn writes_status(&self, live: &Value, wanted: &Value) -> bool {
        let will_change = self.pass == Pass::DryRunOld
            && !live["status"].is_null()
            && self.transition.touched.iter().any(Path::is_in_status);
        self.crd.storage_version().has_subresource("status")
            && (will_change || wanted["status"] != live["status"])
    }

    fn check_answer(&self, before: &Value, sent: &Value, stored: &Value) -> Result<(), Error> {
        let what = match read_back::not_stored(before, sent, stored) {
            Some(path) => format!("removes or changes {path}"),
            // On the next pass, such a value would replace the one that was moved.
            None if self.pass.reshapes() && !self.is_reshaped(stored)? => {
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
            before.full_name()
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
        let owners = at_versions_of(self.crd, &owners);
        if owners == live.owners {
            return Ok(live);
        }
        let stored = self.write(None, &live.object, &live.object, Some(&owners)).await?;
        if let Some(path) = read_back::not_stored(&live.object, &live.object, &stored.object) {
            let why = format!("{}: admission removed or changed {path}", live.object.full_name());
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
        let mut sent = wanted.clone();
        if let Some(owners) = owners {
            sent["metadata"]["managedFields"] = owners.to_value();
        }
        let written = self.client.rewrite(&self.target, subresource, live, &sent).await;
        let stored = written.map_err(|error| rejection::explain(error, live, wanted))?;
        self.transition.writers.note_write(&self.transition.to, live, &stored);
        Ok(stored.into())
    }
}
