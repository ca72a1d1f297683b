//! What an upgrade does to one CRD that the cluster has, and to each of its objects.

use std::path::Path;

use fleetwright_client::GuardedClient;
use fleetwright_schema_check::Crd;
use serde_json::Value;

use super::{Outline, reshape};
use crate::{
    Error, FieldRules, Settings,
    backup::{Backup, Index, Journal},
    managed_fields::ManagedFields,
    object::Object,
    rules::path::Path as FieldPath,
    snapshot::Snapshot,
    transition::{self, OtherWriters, Reshaped, SchemaTransition, crd, label, secrets},
};

pub(super) struct Item {
    pub(super) live: Crd,
    pub(super) new: Crd,
    rules: FieldRules,
    touched: Vec<FieldPath>,
    overwrite: bool,
    /// Who owned the CRD's fields before the first run began.
    crd_owners: ManagedFields,
    pub(super) journal: Journal,
}

impl Item {
    /// `backup_root` is the user's choice, if there is one.
    pub(super) fn new(
        live: Crd,
        new: Crd,
        rules: FieldRules,
        overwrite: bool,
        backup_root: Option<&Path>,
    ) -> Result<Self, Error> {
        transition::check_ends(&live, &new)?;
        let (mut crd_owners, mut journal) =
            (ManagedFields::of(live.manifest()), Journal::default());
        if let Some(named) = crd::unfinished(&live) {
            let backup = Backup::of(backup_root.unwrap_or(Path::new(named)), new.name());
            if let Some(index) = backup.index()? {
                (crd_owners, journal) = (ManagedFields::of(&index.old), backup.upgrade_journal()?);
            }
        }
        let touched = rules.paths().cloned().collect();
        Ok(Self { live, new, rules, touched, overwrite, crd_owners, journal })
    }

    pub(super) fn is_resumed(&self) -> bool {
        crd::unfinished(&self.live).is_some()
    }

    pub(super) fn transition<'a>(
        &'a self,
        writer: &'a GuardedClient,
        writers: &'a OtherWriters,
        backup_root: &'a Path,
        settings: Settings<'a>,
    ) -> SchemaTransition<'a> {
        SchemaTransition {
            writer,
            from: &self.live,
            to: &self.new,
            reshape: Box::new(|object| self.reshape(object)),
            touched: &self.touched,
            crd_owners: self.crd_owners.clone(),
            writers,
            backup_root,
            journal: &self.journal,
            settings,
            served: self.live.manifest()["spec"].clone().into(),
        }
    }

    fn reshape(&self, object: &Value) -> Result<Reshaped, Error> {
        let earlier = self.journal.last_of(object.uid())?;
        // Once an object has lost its old fields, one that is there again was written later.
        let old_wins = self.overwrite || earlier.is_some();
        let new = reshape::reshape(object, &self.rules, self.new.storage_version(), old_wins)?;
        earlier.map_or(Ok(()), |it| transition::check_kept(&it, &new.object)).map(|()| new)
    }

    /// Refuses if any value would be lost. Also returns whether the `managedFields` of an object
    /// name a version that the new CRD lacks.
    pub(super) async fn judge(&self, writer: &GuardedClient) -> Result<(Outline, bool), Error> {
        let objects = Snapshot::take(writer, &self.live).await?;
        let mut outline = Outline { objects: objects.len(), ..Outline::default() };
        let (mut refusals, mut has_stale_owners) = (Vec::new(), false);
        for object in objects.iter() {
            let mut object = object?;
            let owners = ManagedFields::take(&mut object);
            has_stale_owners |= transition::at_versions_of(&self.new, &owners) != owners;
            match self.judge_object(writer, &object, &mut outline).await {
                Err(Error::Refused(causes)) => refusals.extend(causes),
                judged => judged?,
            }
        }
        Error::unless_empty(refusals).map(|()| (outline, has_stale_owners))
    }

    async fn judge_object(
        &self,
        writer: &GuardedClient,
        object: &Value,
        outline: &mut Outline,
    ) -> Result<(), Error> {
        let new = self.reshape(object)?;
        let (refusals, warnings) =
            reshape::violations(object, &new.object, self.new.storage_version());
        Error::unless_empty(refusals)?;
        outline.warnings.extend(warnings);
        outline.rewritten.extend((new.object != *object).then(|| label(object)));
        for credential in &new.credentials {
            secrets::provide(&writer.dry_run(), object, credential).await?;
            let name =
                || format!("{}/{}", object.namespace().unwrap_or_default(), credential.secret);
            outline.secrets.extend(credential.create.then(name));
        }
        Ok(())
    }

    /// Never writes over the backup of another upgrade, nor over what this one started from.
    pub(super) async fn save(&self, writer: &GuardedClient, root: &Path) -> Result<Journal, Error> {
        let (backup, live) = (Backup::of(root, self.new.name()), self.live.manifest());
        let index = |old| Index::new(old, self.new.manifest(), self.rules.hold());
        let saved = backup.index()?;
        let same = |key| saved.as_ref().is_none_or(|it| it.old.meta(key) == live.meta(key));
        match (&saved, same("uid"), same("generation")) {
            (_, true, true) => {
                backup.save(&index(live), &Snapshot::take(writer, &self.live).await?)?
            }
            (Some(saved), true, false) if self.is_resumed() => {
                backup.save_index(&index(&saved.old))?
            }
            _ => {
                return Err(Error::refused(format!(
                    "{} holds the backup of another upgrade of {}. Choose a new folder with --backup",
                    root.display(),
                    self.new.name()
                )));
            }
        }
        backup.upgrade_journal()
    }
}
