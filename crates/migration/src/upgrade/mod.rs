//! `upgrade`: judge every CRD and object, save them, and change the CRDs. If admission or another
//! writer gets in the way, roll back.

mod item;
mod reshape;

use std::{
    path::{Path, PathBuf},
    rc::Rc,
};

use fleetwright_client::GuardedClient;
use fleetwright_schema_check::Crd;
use serde_json::Value;

pub use self::item::Outline;
use crate::{
    Error, FieldRules, Settings,
    backup::{self, Backup, Journal},
    crd,
    object::Object,
    restore,
    transition::{self, OtherWriters, SchemaTransition},
};

/// An upgrade that has been judged to lose nothing, and has written nothing yet.
pub struct Upgrade<'a> {
    client: GuardedClient,
    rules: &'a [FieldRules],
    absent: Vec<Crd>,
    transitions: Vec<SchemaTransition<'a>>,
    /// What it does to each CRD.
    pub outlines: Vec<Outline>,
    writers: Rc<OtherWriters>,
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

impl<'a> Upgrade<'a> {
    /// Reads the cluster, and refuses if any value would be lost. With `overwrite`, a `move`
    /// replaces a value that is already in its new place. `backup` is the user's choice of folder.
    pub async fn plan(
        client: &GuardedClient,
        new: Vec<Crd>,
        rules: &'a [FieldRules],
        overwrite: bool,
        backup: Option<&Path>,
        settings: Settings<'a>,
    ) -> Result<Self, Error> {
        check_rules(&new, rules)?;
        let mut writers = OtherWriters::default();
        new.iter()
            .for_each(|crd| writers.add_hold(client, crd.name(), &rules_for(crd, rules).hold));
        let (writers, mut absent, mut transitions) = (Rc::new(writers), Vec::new(), Vec::new());
        let mut add = async |new: Crd| {
            let Some(live) = crd::read(client, new.name()).await? else {
                transition::create(&client.dry_run(), &new).await?;
                absent.push(new);
                return Ok(Outline { action: "create", ..Outline::default() });
            };
            let (rules, to) = (rules_for(&new, rules), new.clone());
            let touched = rules.paths().cloned().collect();
            let reshape = Box::new(move |journal: &Journal, object: &Value| {
                let earlier = journal.last_of(object.uid())?;
                reshape::reshape(object, &rules, to.storage_version(), overwrite, earlier)
            });
            let transition = SchemaTransition::new(client, settings, live, new, reshape)?;
            let mut transition =
                SchemaTransition { touched, writers: writers.clone(), ..transition };
            item::resume(&mut transition, backup)?;
            transition.await_resumed().await?;
            let outline = item::outline(&transition).await?;
            transitions.extend((outline.action != "none").then_some(transition));
            Ok(outline)
        };
        let (mut outlines, mut refusals) = (Vec::new(), Vec::new());
        for new in &new {
            match add(new.clone()).await {
                Ok(outline) => outlines.push(Outline { crd: new.name().into(), ..outline }),
                Err(Error::Refused(causes) | Error::Interference(causes)) => {
                    refusals.extend(causes.iter().map(|it| format!("{}: {it}", new.name())))
                }
                Err(other) => return Err(other),
            }
        }
        Error::unless_empty(refusals)?;
        let client = client.clone();
        let mut upgrade = Self { client, rules, absent, transitions, outlines, writers };
        upgrade.rule_out_other_writers(settings).await.map(|()| upgrade)
    }

    /// Whether controllers are held while it runs.
    pub fn holds_controllers(&self) -> bool {
        self.writers.has_holds()
    }

    /// The backup folder of the run that this one takes up, or else a new one in `parent` whose
    /// name is the same until the cluster's CRDs change. `None` if there is nothing to save.
    pub fn backup_folder(&self, parent: &Path) -> Option<PathBuf> {
        let earlier = self.transitions.iter().find_map(|it| crd::unfinished(&it.from));
        let first = self.transitions.first()?.from.manifest();
        let cluster: String = first.uid().chars().take(8).collect();
        let name = format!("{}-{cluster}-{}", first.name(), first.meta("generation"));
        Some(earlier.map_or(parent.join(name), PathBuf::from))
    }

    /// Saves everything into `backup`, and upgrades. After a failure, plan and run again.
    pub async fn run(&mut self, backup: &Path) -> Result<(), Stopped> {
        let unfinished = |error| Stopped { error, outcome: Outcome::Unfinished { rollback: None } };
        let is_resumed = self.transitions.iter().any(SchemaTransition::is_resumed);
        let (error, undone) = match self.prepare(backup).await {
            Err(error) if is_resumed => return Err(unfinished(error)),
            Err(error) => (error, Ok(Outcome::Unchanged)),
            Ok(root) => match self.transition_all().await {
                Ok(()) => return self.writers.release().await.map_err(unfinished),
                Err(
                    error
                    @ (Error::Interference(_) | Error::HoldBroken(_) | Error::HoldTimedOut(_)),
                ) => (error, self.roll_back(&root).await.map(Outcome::RolledBack)),
                Err(error) => return Err(unfinished(error)),
            },
        };
        // The holds end only if every object has its old shape.
        let released = match undone {
            Ok(outcome) => self.writers.release().await.map(|()| outcome),
            failed => failed,
        };
        let failed = |why: Error| Outcome::Unfinished { rollback: Some(why.into()) };
        Err(Stopped { error, outcome: released.unwrap_or_else(failed) })
    }

    /// A controller can keep running through an upgrade that moves no value.
    async fn rule_out_other_writers(&mut self, settings: Settings<'_>) -> Result<(), Error> {
        let moving: Vec<_> =
            self.outlines.iter_mut().filter(|it| !it.rewritten.is_empty()).collect();
        let mut crds: Vec<_> = self.transitions.iter().map(|it| &it.from).collect();
        crds.retain(|crd| moving.iter().any(|it| it.crd == crd.name()));
        let warning = self.writers.rule_out(&self.client, &crds, settings).await?;
        moving.into_iter().for_each(|outline| outline.warnings.extend(warning.clone()));
        Ok(())
    }

    /// Holds the controllers and saves the backup. Returns the whole path of its folder, which the
    /// CRD's annotation needs, since a run may be taken up from another folder.
    async fn prepare(&mut self, backup: &Path) -> Result<PathBuf, Error> {
        let root = std::path::absolute(backup).map_err(Error::backup(backup))?;
        self.transitions.iter_mut().for_each(|it| it.backup_root.clone_from(&root));
        transition::hold_controllers(&self.transitions).await?;
        for transition in &mut self.transitions {
            let rules = rules_for(&transition.to, self.rules);
            item::save(transition, &rules).await?;
        }
        Ok(root)
    }

    /// No value moves until every CRD has passed its dry run, and none is finished before the rest.
    async fn transition_all(&self) -> Result<(), Error> {
        let canaries = transition::open_all(&self.transitions).await?;
        for new in &self.absent {
            transition::create(&self.client, new).await?;
        }
        for (transition, canary) in self.transitions.iter().zip(canaries) {
            transition.rewrite(canary).await?;
        }
        for transition in &self.transitions {
            transition.finish().await?;
        }
        Ok(())
    }

    /// Returns the folder that the backups have moved to.
    async fn roll_back(&self, root: &Path) -> Result<PathBuf, Error> {
        let backup_of = |it: &SchemaTransition| Backup::of(root, it.to.name());
        for transition in &self.transitions {
            let backup = backup_of(transition);
            let mut index = backup.whole_index()?;
            index.is_rolling_back = true;
            backup.save_index(&index)?;
            restore::roll_back(&self.client, root, &backup, transition.settings).await?;
        }
        let aside = backup::aside(root);
        self.transitions.iter().try_for_each(|it| backup_of(it).move_into(&aside)).map(|()| aside)
    }
}

fn rules_for(crd: &Crd, rules: &[FieldRules]) -> FieldRules {
    rules.iter().find(|it| it.applies_to(crd.group(), crd.kind())).cloned().unwrap_or_default()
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
