//! The series of the cluster's objects, made at each scrape so that a deleted one leaves none behind.

use std::{collections::BTreeMap, time::SystemTime};

use crate::{catalog, fleet::Fleet, page::Page};

/// A Fleet's volumes whose claim has gone.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct KeptVolumes {
    /// How many there are.
    pub count: u32,
    /// Their capacity.
    pub bytes: f64,
}

/// What is exported of one Migration.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MigrationFigures {
    /// Sources that are selected.
    pub sources: u32,
    /// Those that are marked as migrated.
    pub migrated: u32,
    /// Children that name a source as an owner.
    pub children_left: u32,
    /// Problems and warnings.
    pub problems: u32,
    /// Whether it needs a person.
    pub stalled: bool,
}

/// The Ready condition of an Application or a definition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Readiness {
    /// Whether it is true.
    pub ready: bool,
    /// Its reason.
    pub reason: String,
}

/// What the leader knows of each object, by the values of the labels that name it.
#[derive(Default)]
pub(crate) struct Objects {
    /// Boxed, since about half of a tree's slots stay empty.
    pub(crate) fleets: BTreeMap<[String; 2], Box<Fleet>>,
    pub(crate) kept: BTreeMap<[String; 2], KeptVolumes>,
    pub(crate) standing_back: BTreeMap<[String; 2], ()>,
    pub(crate) migrations: BTreeMap<[String; 1], MigrationFigures>,
    pub(crate) applications: BTreeMap<[String; 3], Readiness>,
    pub(crate) definitions: BTreeMap<[String; 1], Readiness>,
}

impl Objects {
    pub(crate) fn write(&self, page: &mut Page, now: SystemTime) -> prometheus::Result<()> {
        let Self { fleets, kept, standing_back, migrations, applications, definitions } = self;
        page.gauge(catalog::DESIRED, fleets, |it| it.figures.desired)?;
        page.gauge(catalog::READY, fleets, |it| it.figures.ready)?;
        page.gauge(catalog::UPDATED, fleets, |it| it.figures.updated)?;
        page.gauge(catalog::PAUSED, fleets, |it| it.figures.paused)?;
        page.family(catalog::STALLED, fleets, |it| {
            let reason = it.figures.stalled.as_deref();
            [(vec![reason.unwrap_or_default()], reason.is_some().into())]
        })?;
        page.family(catalog::REPLACEMENT_DUE, fleets, |it| {
            let left = it.figures.replacement_at?.duration_since(now).unwrap_or_default();
            Some((Vec::new(), left.as_secs_f64()))
        })?;
        page.family(catalog::HEALING_ACTIONS, fleets, |it| {
            it.actions().into_iter().map(|(action, count)| (action.to_vec(), count as f64))
        })?;
        page.family(catalog::HEALING_REFUSALS, fleets, |it| {
            it.refusals.iter().map(|(reason, count)| (vec![*reason], *count as f64))
        })?;
        page.family(catalog::HAS_LEADER, fleets, |it| {
            let has_leader = it.figures.members.iter().any(|member| member.role == "leader");
            it.figures.max_lag.map(|_| (Vec::new(), has_leader.into()))
        })?;
        page.family(catalog::MEMBER_ROLE, fleets, |it| {
            it.figures.members.iter().map(|member| (vec![&*member.name, member.role], 1.0))
        })?;
        page.family(catalog::MEMBER_LAG, fleets, |it| {
            it.figures.members.iter().filter_map(|it| Some((vec![&*it.name], it.lag? as f64)))
        })?;
        page.family(catalog::MAX_LAG, fleets, |it| Some((Vec::new(), it.figures.max_lag? as f64)))?;
        page.family(catalog::HOOK_FAILING, fleets, |it| {
            Some((vec![it.figures.failed_hook?], 1.0))
        })?;
        page.family(catalog::LAST_BACKUP, fleets, |it| {
            Some((Vec::new(), it.figures.backup.as_ref()?.verified_at? as f64))
        })?;
        page.family(catalog::BACKUP_OVERDUE, fleets, |it| {
            Some((Vec::new(), it.figures.backup.as_ref()?.is_overdue.into()))
        })?;
        page.family(catalog::BACKUP_FAILING, fleets, |it| {
            Some((vec![it.figures.backup.as_ref()?.failure.as_deref()?], 1.0))
        })?;
        page.gauge(catalog::KEPT_VOLUMES, kept, |it| it.count)?;
        page.gauge(catalog::KEPT_VOLUME_BYTES, kept, |it| it.bytes)?;
        page.gauge(catalog::STANDING_BACK, standing_back, |()| 1)?;
        page.gauge(catalog::MIGRATION_SOURCES, migrations, |it| it.sources)?;
        page.gauge(catalog::MIGRATION_MIGRATED, migrations, |it| it.migrated)?;
        page.gauge(catalog::MIGRATION_CHILDREN_LEFT, migrations, |it| it.children_left)?;
        page.gauge(catalog::MIGRATION_PROBLEMS, migrations, |it| it.problems)?;
        page.gauge(catalog::MIGRATION_STALLED, migrations, |it| it.stalled)?;
        page.family(catalog::APPLICATION_READY, applications, Readiness::sample)?;
        page.family(catalog::DEFINITION_READY, definitions, Readiness::sample)
    }
}

impl Readiness {
    fn sample(&self) -> [(Vec<&str>, f64); 1] {
        [(vec![&self.reason], self.ready.into())]
    }
}
