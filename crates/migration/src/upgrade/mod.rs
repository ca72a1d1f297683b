//! `upgrade`: judge every CRD and object, save them, and change the CRDs. If admission or another
//! writer gets in the way, roll back.

mod item;
mod reshape;

use std::path::{Path, PathBuf};

use fleetwright_client::GuardedClient;
use fleetwright_schema_check::{Change, Crd, Finding};
use jiff::Timestamp;
use serde::Serialize;

use self::item::Item;
use crate::{
    Error, FieldRules, Settings,
    backup::{self, Backup},
    object::Object,
    restore,
    transition::{MANAGER, OtherWriters, SchemaTransition, crd},
};

/// An upgrade that has been judged to lose nothing, and has written nothing yet.
pub struct Upgrade {
    writer: GuardedClient,
    absent: Vec<Crd>,
    items: Vec<Item>,
    outlines: Vec<Outline>,
    writers: OtherWriters,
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

/// An upgrade that did not get through.
#[derive(Debug)]
pub struct Stopped {
    /// Why not.
    pub error: Error,
    /// How it left the cluster.
    pub outcome: Outcome,
}

/// How an upgrade that stopped has left the cluster.
#[derive(Debug)]
pub enum Outcome {
    /// No CRD or object was written.
    Unchanged,
    /// The CRDs and objects are back in their old shape. The backups have moved to this folder.
    RolledBack(PathBuf),
    /// A CRD may be a bridge, and held controllers stay held.
    Unfinished {
        /// Why rolling back failed, if it was tried.
        rollback: Option<Box<Error>>,
    },
}

impl Upgrade {
    /// Reads the cluster, and refuses if any value would be lost. With `overwrite`, a `move`
    /// replaces a value that is already in its new place. `backup` is the user's choice of folder.
    pub async fn plan(
        writer: &GuardedClient,
        new: Vec<Crd>,
        rules: &[FieldRules],
        overwrite: bool,
        backup: Option<&Path>,
        settings: Settings<'_>,
    ) -> Result<Self, Error> {
        check_rules(&new, rules)?;
        let mut upgrade = Self {
            writer: writer.as_manager(MANAGER),
            absent: vec![],
            items: vec![],
            outlines: vec![],
            writers: OtherWriters::default(),
        };
        let mut refusals = Vec::new();
        for new in new {
            let rules = rules.iter().find(|it| it.applies_to(new.group(), new.kind()));
            let (name, rules) = (new.name().to_owned(), rules.cloned().unwrap_or_default());
            upgrade.writers.add_hold(writer, &name, rules.hold());
            let added = match crd::read(writer, &name).await? {
                Some(live) => match Item::new(live, new, rules, overwrite, backup) {
                    Ok(item) => upgrade.add(item, settings).await,
                    Err(error) => Err(error),
                },
                None => upgrade.add_absent(new).await,
            };
            match added {
                Ok(outline) => upgrade.outlines.push(Outline { crd: name, ..outline }),
                Err(Error::Refused(causes) | Error::Interference(causes)) => {
                    refusals.extend(causes.into_iter().map(|it| format!("{name}: {it}")))
                }
                Err(other) => return Err(other),
            }
        }
        Error::unless_empty(refusals)?;
        upgrade.rule_out_other_writers(settings).await?;
        Ok(upgrade)
    }

    /// What it does to each CRD.
    pub fn outlines(&self) -> &[Outline] {
        &self.outlines
    }

    /// Whether controllers are held while it runs.
    pub fn holds_controllers(&self) -> bool {
        self.writers.has_holds()
    }

    /// The backup folder of the run that this one takes up, or else a new one in `parent` whose
    /// name is the same until the cluster's CRDs change. `None` if there is nothing to save.
    pub fn backup_folder(&self, parent: &Path) -> Option<PathBuf> {
        let earlier = self.items.iter().find_map(|item| crd::unfinished(&item.live));
        let first = self.items.first()?.live.manifest();
        let cluster: String = first.uid().chars().take(8).collect();
        let name = format!("{}-{cluster}-{}", first.name(), first.meta("generation"));
        Some(earlier.map_or(parent.join(name), PathBuf::from))
    }

    /// Saves everything into `backup`, and upgrades. After a failure, plan and run again.
    pub async fn run(&mut self, backup: &Path, settings: Settings<'_>) -> Result<(), Stopped> {
        let unfinished = |error| Stopped { error, outcome: Outcome::Unfinished { rollback: None } };
        let root = match self.prepare(backup, settings).await {
            Ok(root) => root,
            Err(error) if self.items.iter().any(Item::is_resumed) => return Err(unfinished(error)),
            Err(error) => return Err(self.release(error, Outcome::Unchanged).await),
        };
        match self.transition_all(&root, settings).await {
            Ok(()) => self.writers.release().await.map_err(unfinished),
            Err(
                error @ (Error::Interference(_) | Error::HoldBroken(_) | Error::HoldTimedOut(_)),
            ) => Err(match self.roll_back(&root, settings).await {
                Ok(aside) => self.release(error, Outcome::RolledBack(aside)).await,
                Err(why) => {
                    Stopped { error, outcome: Outcome::Unfinished { rollback: Some(why.into()) } }
                }
            }),
            Err(error) => Err(unfinished(error)),
        }
    }

    async fn add_absent(&mut self, new: Crd) -> Result<Outline, Error> {
        self.writer.dry_run().create(&crd::target(new.name()), crd::as_new(&new)).await?;
        self.absent.push(new);
        Ok(Outline { action: "create", ..Outline::default() })
    }

    async fn add(&mut self, item: Item, settings: Settings<'_>) -> Result<Outline, Error> {
        let (outline, has_stale_owners) = item.judge(&self.writer).await?;
        let transition = item.transition(&self.writer, &self.writers, Path::new(""), settings);
        if outline.rewritten.is_empty() && !has_stale_owners && transition.is_crd_final().await? {
            return Ok(Outline { action: "none", ..outline });
        }
        transition.dry_run().await?;
        drop(transition);
        let (action, findings) = match item.is_resumed() {
            true => ("resume", Vec::new()),
            false => {
                ("upgrade", Change::new(item.live.clone(), item.new.clone()).schema_findings())
            }
        };
        self.items.push(item);
        Ok(Outline { action, findings, ..outline })
    }

    /// A controller can keep running through an upgrade that moves no value.
    async fn rule_out_other_writers(&mut self, settings: Settings<'_>) -> Result<(), Error> {
        let mut moving: Vec<_> =
            self.outlines.iter_mut().filter(|it| !it.rewritten.is_empty()).collect();
        let crds = self.items.iter().map(|item| &item.live);
        let crds: Vec<_> =
            crds.filter(|crd| moving.iter().any(|it| it.crd == crd.name())).collect();
        let warning = self.writers.rule_out(&self.writer, &crds, settings).await?;
        for outline in &mut moving {
            outline.warnings.extend(warning.clone());
        }
        Ok(())
    }

    /// Holds the controllers and saves the backup. Returns the whole path of its folder.
    async fn prepare(&mut self, backup: &Path, settings: Settings<'_>) -> Result<PathBuf, Error> {
        let root = backup::absolute(backup)?;
        self.writers.hold(&self.transitions(&root, settings)).await?;
        for item in &mut self.items {
            item.journal = item.save(&self.writer, &root).await?;
        }
        Ok(root)
    }

    fn transitions<'a>(
        &'a self,
        root: &'a Path,
        settings: Settings<'a>,
    ) -> Vec<SchemaTransition<'a>> {
        self.items
            .iter()
            .map(|it| it.transition(&self.writer, &self.writers, root, settings))
            .collect()
    }

    /// No value moves until every CRD has passed its dry run, and none is finished before the rest.
    async fn transition_all(&self, root: &Path, settings: Settings<'_>) -> Result<(), Error> {
        let (transitions, mut canaries) = (self.transitions(root, settings), Vec::new());
        for transition in &transitions {
            canaries.push(transition.open().await?);
        }
        for new in &self.absent {
            crd::create(&self.writer, new).await?;
        }
        for (transition, canary) in transitions.iter().zip(canaries) {
            transition.rewrite(canary).await?;
        }
        for transition in &transitions {
            transition.finish().await?;
        }
        Ok(())
    }

    /// Returns the folder that the backups have moved to.
    async fn roll_back(&self, root: &Path, settings: Settings<'_>) -> Result<PathBuf, Error> {
        let backups = || self.items.iter().map(|item| Backup::of(root, item.new.name()));
        for backup in backups() {
            restore::roll_back(&self.writer, root, &backup, settings).await?;
        }
        let aside = root.join(format!("rolled-back-{}", Timestamp::now().as_millisecond()));
        backups().try_for_each(|backup| backup.move_into(&aside)).map(|()| aside)
    }

    /// Ends the holds of a run that has stopped with every object in its old shape.
    async fn release(&self, error: Error, outcome: Outcome) -> Stopped {
        match self.writers.release().await {
            Ok(()) => Stopped { error, outcome },
            Err(why) => {
                Stopped { error, outcome: Outcome::Unfinished { rollback: Some(why.into()) } }
            }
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
