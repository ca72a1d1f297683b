//! The series of each Migration.

use prometheus::{IntGaugeVec, Registry};

use crate::catalog::{self, Metric, register};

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

type Reading = fn(&MigrationFigures) -> u32;

const SERIES: [(Metric, Reading); 5] = [
    (catalog::MIGRATION_SOURCES, |it| it.sources),
    (catalog::MIGRATION_MIGRATED, |it| it.migrated),
    (catalog::MIGRATION_CHILDREN_LEFT, |it| it.children_left),
    (catalog::MIGRATION_PROBLEMS, |it| it.problems),
    (catalog::MIGRATION_STALLED, |it| it.stalled.into()),
];

pub(crate) struct Migrations(Vec<(IntGaugeVec, Reading)>);

impl Migrations {
    pub(crate) fn new(registry: &Registry) -> prometheus::Result<Self> {
        let gauge = |(it, reading): (Metric, _)| {
            Ok((register(registry, IntGaugeVec::new(it.options(), it.labels))?, reading))
        };
        SERIES.into_iter().map(gauge).collect::<Result<_, _>>().map(Self)
    }

    pub(crate) fn set(&self, name: &str, figures: Option<MigrationFigures>) {
        for (gauge, reading) in &self.0 {
            match &figures {
                Some(figures) => gauge.with_label_values(&[name]).set(reading(figures).into()),
                None => drop(gauge.remove_label_values(&[name])),
            }
        }
    }

    pub(crate) fn clear(&self) {
        self.0.iter().for_each(|(gauge, _)| gauge.reset());
    }
}
