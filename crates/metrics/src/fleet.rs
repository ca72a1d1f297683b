//! What is exported of a Fleet, and the counts of what healing has done to it.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::SystemTime,
};

/// What is exported of one Fleet.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FleetFigures {
    /// `spec.replicas`.
    pub desired: i32,
    /// Members that are Ready.
    pub ready: i32,
    /// Members on the newest revision.
    pub updated: i32,
    /// By the field or by the annotation.
    pub paused: bool,
    /// The reason of `Stalled`, while that is true.
    pub stalled: Option<String>,
    /// When the next disk will be replaced.
    pub replacement_at: Option<SystemTime>,
    /// The members whose repair is due and held back, by ordinal and reason.
    pub held_back: BTreeSet<(i32, &'static str)>,
    /// `hooks.maxLag`, for a fleet with members and a `status` hook.
    pub max_lag: Option<u64>,
    /// The members of such a fleet.
    pub members: Vec<MemberFigures>,
    /// The hook whose last attempt has failed.
    pub failed_hook: Option<&'static str>,
    /// For a fleet with `backup`.
    pub backup: Option<BackupFigures>,
}

/// How a fleet's backups stand.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BackupFigures {
    /// When the newest verified one began, in Unix time.
    pub verified_at: Option<i64>,
    /// There has been none for `maxAge`.
    pub is_overdue: bool,
    /// Why the last one failed, if it did.
    pub failure: Option<String>,
}

/// What the `status` hook says of one member.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MemberFigures {
    /// The name of its Pod.
    pub name: String,
    /// Its role, or `unknown`.
    pub role: &'static str,
    /// How far it trails the leader.
    pub lag: Option<u64>,
}

/// Something that healing has done, or declined to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Healing {
    /// A stranded Pod was force-deleted.
    ForceDeleted,
    /// A member's disks were replaced, for this cause.
    Replaced(&'static str),
    /// A repair was refused, for this reason.
    Refused(&'static str),
}

type Action = [&'static str; 2];

const FORCE_DELETE: Action = ["ForceDelete", "Stranded"];
const REPLACE: &str = "Replace";

#[derive(Default)]
pub(crate) struct Fleet {
    pub(crate) figures: FleetFigures,
    actions: BTreeMap<Action, u64>,
    pub(crate) refusals: BTreeMap<&'static str, u64>,
}

impl Fleet {
    /// Actions start at 0, because `increase()` cannot see the first of a series that starts at 1.
    pub(crate) fn actions(&self) -> BTreeMap<Action, u64> {
        let replacements = ["Down", "Lost", "Requested", "Forced"].map(|cause| [REPLACE, cause]);
        let zeros = replacements.into_iter().chain([FORCE_DELETE]).map(|it| (it, 0));
        let mut all = BTreeMap::from_iter(zeros);
        all.extend(&self.actions);
        all
    }

    pub(crate) fn set(&mut self, figures: FleetFigures) {
        for (_, reason) in &figures.held_back - &self.figures.held_back {
            self.count(Healing::Refused(reason));
        }
        self.figures = figures;
    }

    pub(crate) fn count(&mut self, healing: Healing) {
        *match healing {
            Healing::ForceDeleted => self.actions.entry(FORCE_DELETE).or_default(),
            Healing::Replaced(cause) => self.actions.entry([REPLACE, cause]).or_default(),
            Healing::Refused(reason) => self.refusals.entry(reason).or_default(),
        } += 1;
    }
}
