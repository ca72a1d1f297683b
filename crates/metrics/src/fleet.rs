//! The series of each Fleet, made at each scrape so that a deleted Fleet leaves none behind.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Mutex,
    time::SystemTime,
};

use crate::{Metric, catalog, lock::lock, page};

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

struct Record {
    figures: FleetFigures,
    actions: BTreeMap<Action, u64>,
    refusals: BTreeMap<&'static str, u64>,
}

impl Record {
    /// Actions start at 0, because `increase()` cannot see the first of a series that starts at 1.
    fn new() -> Self {
        let replacements = ["Down", "Lost", "Requested", "Forced"].map(|cause| [REPLACE, cause]);
        let actions = replacements.into_iter().chain([FORCE_DELETE]).map(|it| (it, 0)).collect();
        Self { figures: FleetFigures::default(), actions, refusals: BTreeMap::new() }
    }

    fn count(&mut self, healing: Healing) {
        *match healing {
            Healing::ForceDeleted => self.actions.entry(FORCE_DELETE).or_default(),
            Healing::Replaced(cause) => self.actions.entry([REPLACE, cause]).or_default(),
            Healing::Refused(reason) => self.refusals.entry(reason).or_default(),
        } += 1;
    }
}

/// By namespace and name.
type Records = BTreeMap<[String; 2], Record>;

#[derive(Default)]
pub(crate) struct Fleets(Mutex<Records>);

impl Fleets {
    pub(crate) fn set(&self, namespace: &str, name: &str, figures: Option<FleetFigures>) {
        let (mut records, key) = (lock(&self.0), [namespace.into(), name.into()]);
        let Some(figures) = figures else { return drop(records.remove(&key)) };
        let record = records.entry(key).or_insert_with(Record::new);
        for (_, reason) in &figures.held_back - &record.figures.held_back {
            record.count(Healing::Refused(reason));
        }
        record.figures = figures;
    }

    pub(crate) fn count(&self, namespace: &str, name: &str, healing: Healing) {
        let key = [namespace.into(), name.into()];
        lock(&self.0).entry(key).or_insert_with(Record::new).count(healing);
    }

    pub(crate) fn clear(&self) {
        lock(&self.0).clear();
    }

    pub(crate) fn append_to(&self, text: &mut String, now: SystemTime) -> prometheus::Result<()> {
        let all = &lock(&self.0);
        let plain = |value: i32| Some((None, value.into()));
        let until = |at: SystemTime| at.duration_since(now).unwrap_or_default().as_secs_f64();
        gauge(text, all, catalog::DESIRED, |it| plain(it.desired))?;
        gauge(text, all, catalog::READY, |it| plain(it.ready))?;
        gauge(text, all, catalog::UPDATED, |it| plain(it.updated))?;
        gauge(text, all, catalog::PAUSED, |it| plain(it.paused.into()))?;
        gauge(text, all, catalog::STALLED, |it| {
            Some((it.stalled.as_deref().or(Some("")), it.stalled.is_some().into()))
        })?;
        gauge(text, all, catalog::REPLACEMENT_DUE, |it| Some((None, until(it.replacement_at?))))?;
        counter(text, all, catalog::HEALING_ACTIONS, |it| &it.actions, |labels| labels)?;
        counter(text, all, catalog::HEALING_REFUSALS, |it| &it.refusals, std::slice::from_ref)
    }
}

/// `sample` gives a fleet's value, if it has one, and the third label of a metric that has three.
fn gauge(
    text: &mut String,
    records: &Records,
    metric: Metric,
    sample: impl Fn(&FleetFigures) -> Option<(Option<&str>, f64)>,
) -> prometheus::Result<()> {
    let samples = records.iter().filter_map(|(key, record)| {
        let (label, value) = sample(&record.figures)?;
        Some((labels(key, label.as_slice()), value))
    });
    page::append(text, metric, samples)
}

fn counter<K>(
    text: &mut String,
    records: &Records,
    metric: Metric,
    counts: fn(&Record) -> &BTreeMap<K, u64>,
    labels_of: fn(&K) -> &[&'static str],
) -> prometheus::Result<()> {
    let samples = records.iter().flat_map(|(key, record)| {
        counts(record).iter().map(|(what, count)| (labels(key, labels_of(what)), *count as f64))
    });
    page::append(text, metric, samples)
}

fn labels<'a>([namespace, name]: &'a [String; 2], more: &[&'a str]) -> Vec<&'a str> {
    [&[namespace.as_str(), name], more].concat()
}
