//! What an upgrade does to one CRD that the cluster has, and to each of its objects.

use std::path::Path;

use fleetwright_schema_check::{Change, Finding};
use serde::Serialize;
use serde_json::Value;

use super::reshape;
use crate::{
    Error, FieldRules,
    backup::{self, Backup, Index},
    crd,
    managed_fields::ManagedFields,
    object::Object,
    secrets,
    transition::{self, SchemaTransition},
};

/// What an upgrade does to one CRD.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Outline {
    /// Its name.
    pub crd: String,
    /// `create`, `upgrade`, `resume` or `none`.
    pub action: &'static str,
    /// How many objects it has.
    pub objects: usize,
    /// The objects that the field rules change.
    pub rewritten: Vec<String>,
    /// The Secrets that get a credential, as `NAMESPACE/NAME`.
    pub secrets: Vec<String>,
    /// What a person should know, none of which loses a value.
    pub warnings: Vec<String>,
    /// What changes in the schema, for manifests and programs that still use the old one.
    pub findings: Vec<Finding>,
}

/// Takes over what an unfinished run has saved. `root` is the user's choice, if there is one.
pub(super) fn resume(transition: &mut SchemaTransition, root: Option<&Path>) -> Result<(), Error> {
    let Some(named) = crd::unfinished(&transition.from) else { return Ok(()) };
    let backup = Backup::of(root.unwrap_or(Path::new(named)), transition.to.name());
    if let Some(index) = backup.index()? {
        transition.crd_owners = ManagedFields::of(&index.old);
        transition.journal = backup.upgrade_journal()?;
    }
    Ok(())
}

/// Refuses if any value would be lost, or if a dry run fails.
pub(super) async fn outline(transition: &SchemaTransition<'_>) -> Result<Outline, Error> {
    let objects = transition.list_old().await?;
    let mut outline = Outline { objects: objects.len(), ..Outline::default() };
    let (mut refusals, mut has_stale_owners) = (Vec::new(), false);
    for object in objects.iter() {
        let mut object = object?;
        let owners = ManagedFields::take(&mut object);
        has_stale_owners |= transition::at_versions_of(&transition.to, &owners) != owners;
        match add_object(transition, &object, &mut outline).await {
            Err(Error::Refused(causes)) => refusals.extend(causes),
            added => added?,
        }
    }
    Error::unless_empty(refusals)?;
    if outline.rewritten.is_empty() && !has_stale_owners && transition.is_crd_final().await? {
        return Ok(Outline { action: "none", ..outline });
    }
    transition.dry_run(&objects).await?;
    if transition.is_resumed() {
        return Ok(Outline { action: "resume", ..outline });
    }
    let findings = Change::new(transition.from.clone(), transition.to.clone()).schema_findings();
    Ok(Outline { action: "upgrade", findings, ..outline })
}

async fn add_object(
    SchemaTransition { client, to, reshape, journal, .. }: &SchemaTransition<'_>,
    object: &Value,
    outline: &mut Outline,
) -> Result<(), Error> {
    let new = reshape(journal, object)?;
    outline.warnings.extend(reshape::check_valid(object, &new.object, to.storage_version())?);
    outline.rewritten.extend((new.object != *object).then(|| object.full_name()));
    for credential in &new.credentials {
        secrets::provide(&client.dry_run(), object, credential).await?;
        let name = || format!("{}/{}", object.namespace().unwrap_or_default(), credential.secret);
        outline.secrets.extend(credential.create.then(name));
    }
    Ok(())
}

/// Never writes over the backup of another upgrade, nor over what this one started from.
pub(super) async fn save(
    transition: &mut SchemaTransition<'_>,
    rules: &FieldRules,
) -> Result<(), Error> {
    let SchemaTransition { from, to, backup_root: root, .. } = &*transition;
    let (backup, live) = (Backup::of(root, to.name()), from.manifest());
    let index = |old: &Value| Index::new(old.clone(), to.manifest().clone(), rules.hold.clone());
    let mut saved = backup.index()?;
    let is_own = |it: &Index| it.old.uid() == live.uid();
    if saved.take_if(|it| is_own(it) && it.is_rolling_back && !transition.is_resumed()).is_some() {
        backup.move_into(&backup::aside(root))?;
    }
    match saved.filter(|it| !is_own(it) || it.old.meta("generation") != live.meta("generation")) {
        None => backup.save(&index(live), &transition.list_old().await?)?,
        Some(it) if is_own(&it) && transition.is_resumed() => backup.save_index(&index(&it.old))?,
        Some(_) => {
            return Err(Error::refused(format!(
                "{} holds the backup of another upgrade of {}. Choose a new folder with --backup",
                root.display(),
                to.name()
            )));
        }
    }
    transition.journal = backup.upgrade_journal()?;
    Ok(())
}
