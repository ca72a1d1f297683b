//! `upgrade`: judge every CRD and object, save them, then shift each CRD in turn.

mod reshape;

use std::{
    cell::RefCell,
    collections::HashSet,
    path::{Path, PathBuf},
};

use fleetwright_ownership::{Failure, Writer};
use fleetwright_schema_check::{Change, Crd, Finding};
use serde::Serialize;
use serde_json::Value;

use crate::{
    Error, FieldRules, Settings,
    backup::Backup,
    shift::{self, Shift, crd, secrets},
};

/// An upgrade that has been judged to lose nothing, and has written nothing yet.
pub struct Upgrade {
    writer: Writer,
    overwrite: bool,
    absent: Vec<Crd>,
    items: Vec<Item>,
    outlines: Vec<Outline>,
}

/// What an upgrade does to one CRD.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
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

struct Item {
    live: Crd,
    new: Crd,
    rules: FieldRules,
    objects: Vec<Value>,
}

impl Upgrade {
    /// Reads the cluster, and refuses if any value would be lost. With `overwrite`, a `move`
    /// replaces a value that is already in its new place.
    pub async fn plan(
        writer: &Writer,
        new: Vec<Crd>,
        rules: &[FieldRules],
        overwrite: bool,
    ) -> Result<Self, Error> {
        check_rules(&new, rules)?;
        let mut upgrade = Self {
            writer: writer.clone(),
            overwrite,
            absent: vec![],
            items: vec![],
            outlines: vec![],
        };
        let mut refusals = Vec::new();
        for new in new {
            let rules = rules.iter().find(|it| it.applies_to(new.group(), new.kind()));
            let name = new.name().to_owned();
            match upgrade.add(new, rules.cloned().unwrap_or_default()).await {
                Ok(outline) => upgrade.outlines.push(Outline { crd: name, ..outline }),
                Err(Error::Refused(causes)) => {
                    refusals.extend(causes.iter().map(|it| format!("{name}: {it}")))
                }
                Err(other) => return Err(other),
            }
        }
        Error::unless_empty(refusals).map(|()| upgrade)
    }

    /// What it does to each CRD.
    pub fn outlines(&self) -> &[Outline] {
        &self.outlines
    }

    /// The backup folder of the run that this one takes up, or else a name for a new one that is
    /// the same until the cluster's CRDs change. `None` if there is nothing to save.
    pub fn backup_folder(&self) -> Option<PathBuf> {
        let earlier = self.items.iter().find_map(|item| item.unfinished().map(PathBuf::from));
        let meta = &self.items.first()?.live.manifest()["metadata"];
        let cluster: String = meta["uid"].as_str().unwrap_or_default().chars().take(8).collect();
        earlier
            .or_else(|| Some(format!("fleetwright-backup-{cluster}-{}", meta["generation"]).into()))
    }

    /// Saves everything into `backup`, and upgrades. After a failure, plan and run again.
    pub async fn run(&self, backup: &Path, settings: Settings<'_>) -> Result<(), Error> {
        let root = std::path::absolute(backup)
            .map_err(|cause| Error::Backup { path: backup.into(), cause })?;
        for item in &self.items {
            item.save(&Backup::of(&root, item.new.name()), &root)?;
        }
        for new in &self.absent {
            self.writer.create(&crd::target(new.name()), crd::as_new(new)).await?;
        }
        for item in &self.items {
            self.shift(item, &root, settings).await?;
        }
        Ok(())
    }

    async fn add(&mut self, new: Crd, rules: FieldRules) -> Result<Outline, Error> {
        let Some(live) = crd::read(&self.writer, new.name()).await? else {
            self.writer.dry_run().create(&crd::target(new.name()), crd::as_new(&new)).await?;
            self.absent.push(new);
            return Ok(Outline { action: "create", ..Outline::default() });
        };
        shift::check_ends(&live, &new)?;
        let objects = self.writer.list_all(&crd::objects_of(&live)).await?;
        let item = Item { live, new, rules, objects };
        let outline = self.judge(&item).await?;
        if outline.rewritten.is_empty() && self.is_current(&item).await? {
            return Ok(Outline { action: "none", ..outline });
        }
        item.shift(&self.writer, Path::new(""), Settings::QUIET).rehearse().await?;
        let (action, findings) = match item.unfinished() {
            Some(_) => ("resume", Vec::new()),
            None => ("upgrade", Change::new(item.live.clone(), item.new.clone()).schema_findings()),
        };
        self.items.push(item);
        Ok(Outline { action, findings, ..outline })
    }

    async fn judge(&self, item: &Item) -> Result<Outline, Error> {
        let mut outline = Outline { objects: item.objects.len(), ..Outline::default() };
        let mut refusals = Vec::new();
        for object in &item.objects {
            match self.judge_object(object, item, &mut outline).await {
                Err(Error::Refused(causes)) => refusals.extend(causes),
                judged => judged?,
            }
        }
        Error::unless_empty(refusals).map(|()| outline)
    }

    async fn judge_object(
        &self,
        object: &Value,
        item: &Item,
        outline: &mut Outline,
    ) -> Result<(), Error> {
        let new = item.new.storage_version();
        // On a bridge only the backup knows which field was written last, so the run judges that.
        let old_wins = self.overwrite || item.unfinished().is_some();
        let reshaped = reshape::reshape(object, &item.rules, new, old_wins)?;
        let (refusals, warnings) = reshape::violations(object, &reshaped.object, new);
        Error::unless_empty(refusals)?;
        outline.warnings.extend(warnings);
        outline.rewritten.extend((reshaped.object != *object).then(|| shift::label(object)));
        for credential in &reshaped.credentials {
            secrets::provide(&self.writer.dry_run(), object, credential).await?;
            let namespace = object["metadata"]["namespace"].as_str().unwrap_or_default();
            outline
                .secrets
                .extend(credential.create.then(|| format!("{namespace}/{}", credential.secret)));
        }
        Ok(())
    }

    /// Whether applying the new CRD would change nothing, and objects are stored at one version.
    async fn is_current(&self, item: &Item) -> Result<bool, Error> {
        let (live, target) = (item.live.manifest(), crd::target(item.new.name()));
        if item.live.stored_versions() != [item.new.storage_version().name()] {
            return Ok(false);
        }
        let wanted = crd::updated(live, &crd::as_new(&item.new));
        let view = |crd: &Value| {
            ["/spec", "/metadata/labels", "/metadata/annotations"]
                .map(|it| crd.pointer(it).cloned())
        };
        match self.writer.dry_run().rewrite(&target, None, live, &wanted).await {
            Err(error) if error.failure == Failure::Stale => Ok(false),
            applied => Ok(view(&applied?) == view(live)),
        }
    }

    async fn shift(&self, item: &Item, root: &Path, settings: Settings<'_>) -> Result<(), Error> {
        let backup = Backup::of(root, item.new.name());
        let journal = backup.upgrade_journal()?;
        let shift = item.shift(&self.writer, root, settings);
        if item.unfinished().is_none() {
            shift.pin_defaults(&journal).await?;
        }
        // Once an object has lost its old fields, one that is there again was written later.
        let earlier = backup.rewrites()?.into_iter().map(|it| shift::uid(&it.before).to_owned());
        let rewritten = RefCell::new(earlier.collect::<HashSet<_>>());
        let reshape = |object: &Value| {
            let old_wins = self.overwrite || rewritten.borrow().contains(shift::uid(object));
            let reshaped =
                reshape::reshape(object, &item.rules, item.new.storage_version(), old_wins)?;
            rewritten.borrow_mut().insert(shift::uid(object).into());
            Ok(reshaped)
        };
        shift.run(&reshape, &journal).await
    }
}

impl Item {
    /// The backup folder of an earlier run that left its bridge.
    fn unfinished(&self) -> Option<&str> {
        self.live.manifest()["metadata"]["annotations"][crd::UNFINISHED].as_str()
    }

    fn shift<'a>(
        &'a self,
        writer: &'a Writer,
        backup_root: &'a Path,
        settings: Settings<'a>,
    ) -> Shift<'a> {
        let touched = self.rules.paths().cloned().collect();
        Shift { writer, from: &self.live, to: &self.new, touched, backup_root, settings }
    }

    /// Never writes over the backup of another upgrade, nor over what this one started from.
    fn save(&self, backup: &Backup, root: &Path) -> Result<(), Error> {
        let (live, new) = (self.live.manifest(), self.new.manifest());
        let Some(saved) = backup.index()? else { return backup.save(live, new, &self.objects) };
        let same = |key| saved.old["metadata"][key] == live["metadata"][key];
        match (same("uid"), same("generation")) {
            (true, true) => backup.save(live, new, &self.objects),
            (true, false) if self.unfinished().is_some() => backup.save_index(&saved.old, new),
            _ => Err(Error::refused(format!(
                "{} holds the backup of another upgrade of {}. Choose a new folder with --backup",
                root.display(),
                self.new.name()
            ))),
        }
    }
}

fn check_rules(crds: &[Crd], rules: &[FieldRules]) -> Result<(), Error> {
    for one in rules {
        let applies = |crd: &&Crd| one.applies_to(crd.group(), crd.kind());
        let Some(crd) = crds.iter().find(applies) else {
            return Err(Error::Input(format!(
                "the Migration is for {one}, and no CRD given with -f defines that. Correct its \
                 spec.from; to move to another Kind, use `fleetwright migrate`"
            )));
        };
        if rules.iter().filter(|it| it.applies_to(crd.group(), crd.kind())).count() > 1 {
            return Err(Error::Input(format!("two Migrations are for {one}. Join their rules")));
        }
        if let Some(path) = one.move_into_status() {
            return Err(Error::Input(format!(
                "a rule moves a value into {path}, and no single write can move one into the \
                 status. Drop it, and let the controller report it"
            )));
        }
    }
    Ok(())
}
