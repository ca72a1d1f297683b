//! Questions about what happened in a namespace.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::sync::Arc;

use fleetwright_api_types::keys::HOOK_LABEL;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::ResourceExt;
use kube::api::{DynamicObject, ObjectMeta};

use crate::{PodExt, Status};

#[derive(Clone)]
pub(crate) enum Object {
    Pod(Arc<Pod>),
    Claim(Arc<PersistentVolumeClaim>),
    Fleet(Arc<DynamicObject>),
}

#[derive(Clone)]
pub(crate) struct Change {
    pub(crate) uid: String,
    pub(crate) version: u64,
    pub(crate) gone: bool,
    pub(crate) object: Object,
}

impl Change {
    fn metadata(&self) -> &ObjectMeta {
        match &self.object {
            Object::Pod(pod) => &pod.metadata,
            Object::Claim(claim) => &claim.metadata,
            Object::Fleet(fleet) => &fleet.metadata,
        }
    }

    pub(crate) fn name(&self) -> String {
        self.metadata().name.clone().unwrap_or_default()
    }

    fn revision(&self) -> Option<&String> {
        self.metadata().labels.as_ref()?.get("controller-revision-hash")
    }

    fn is_pod(&self) -> bool {
        matches!(self.object, Object::Pod(_))
    }

    fn is_claim(&self) -> bool {
        matches!(self.object, Object::Claim(_))
    }

    fn is_deleted(&self) -> bool {
        self.gone || self.metadata().deletion_timestamp.is_some()
    }
}

/// The changes since a mark, in the order in which the API server stored them.
pub struct History {
    changes: Vec<Change>,
    mark: u64,
}

impl History {
    pub(crate) fn new(mut changes: Vec<Change>, mark: u64) -> Self {
        changes.sort_by_key(|change| change.version);
        Self { changes, mark }
    }

    /// Leaves out what belongs to other fleets.
    pub fn of(mut self, fleet: &str) -> Self {
        self.changes.retain(|change| match &change.object {
            Object::Fleet(object) => object.name_any() == fleet,
            _ => (change.metadata().labels.iter().flatten())
                .any(|(key, value)| key == "fleetwright.dev/fleet" && value == fleet),
        });
        self
    }

    /// Leaves out the Pods that run hooks.
    pub(crate) fn without_hooks(mut self) -> Self {
        let is_hook =
            |it: &Change| it.metadata().labels.iter().any(|it| it.contains_key(HOOK_LABEL));
        self.changes.retain(|change| !is_hook(change));
        self
    }

    /// The Pods that were asked to stop, in order. A name repeats for each of its Pods.
    pub fn stopped(&self) -> Vec<String> {
        self.firsts(|change| change.is_pod() && change.is_deleted())
    }

    /// Like [`Self::stopped`], but stops of one member on one revision count once if nothing is
    /// between them. A Pod that stops faster than a busy operator lowers the partition returns on
    /// its old revision, and is stopped again.
    pub fn restarted(&self) -> Vec<String> {
        let mut stops = self.first_changes(|change| change.is_pod() && change.is_deleted());
        stops.dedup_by_key(|stop| (stop.name(), stop.revision().cloned()));
        stops.into_iter().map(Change::name).collect()
    }

    /// The Pods that were created, in order.
    pub fn started(&self) -> Vec<String> {
        self.firsts(Change::is_pod)
    }

    /// The Pods that were created with this image, in order.
    pub fn started_on(&self, image: &str) -> Vec<String> {
        self.firsts(|change| matches!(&change.object, Object::Pod(pod) if pod.image() == image))
    }

    /// The claims that were asked to go, in order.
    pub fn deleted_claims(&self) -> Vec<String> {
        self.firsts(|change| change.is_claim() && change.is_deleted())
    }

    /// The claims that were created, in order.
    pub fn created_claims(&self) -> Vec<String> {
        self.firsts(Change::is_claim)
    }

    /// The Pods that existed at the mark, and after each change to a Pod since.
    pub fn moments(&self) -> Vec<Vec<Arc<Pod>>> {
        let mut pods = BTreeMap::new();
        let mut moments = vec![Vec::new()];
        for change in &self.changes {
            let Object::Pod(pod) = &change.object else { continue };
            match change.gone {
                true => pods.remove(&pod.name_any()),
                false => pods.insert(pod.name_any(), pod.clone()),
            };
            if change.version <= self.mark {
                moments.clear();
            }
            moments.push(pods.values().cloned().collect());
        }
        moments
    }

    /// The fewest Pods that were ever available at once.
    pub fn fewest_available(&self) -> usize {
        self.counts(Pod::is_available).into_iter().min().unwrap_or_default()
    }

    /// The most Pods that ever met a condition at once.
    pub fn most(&self, condition: impl Fn(&Pod) -> bool) -> usize {
        self.counts(condition).into_iter().max().unwrap_or_default()
    }

    /// Whether no Pod was created or asked to stop, and no claim either.
    pub(crate) fn is_uneventful(&self) -> bool {
        let events = [self.stopped(), self.started(), self.deleted_claims(), self.created_claims()];
        events.iter().all(Vec::is_empty)
    }

    /// Each status that a Fleet had.
    pub fn statuses(&self) -> Vec<Status> {
        let recent = self.changes.iter().filter(|change| change.version > self.mark);
        let statuses = recent.filter_map(|change| match &change.object {
            Object::Fleet(fleet) => Some(Status::of(fleet)),
            _ => None,
        });
        statuses.collect()
    }

    /// Each reason for which a Fleet was `Stalled`, without repeats in a row.
    pub fn stalls(&self) -> Vec<String> {
        let statuses = self.statuses().into_iter().filter(|status| status.is("Stalled"));
        let mut reasons: Vec<_> = statuses.map(|it| it.reason_of("Stalled").to_owned()).collect();
        reasons.dedup();
        reasons
    }

    fn counts(&self, condition: impl Fn(&Pod) -> bool) -> Vec<usize> {
        self.moments().iter().map(|pods| pods.iter().filter(|pod| condition(pod)).count()).collect()
    }

    /// The names of the objects that first met a condition after the mark.
    fn firsts(&self, condition: impl Fn(&Change) -> bool) -> Vec<String> {
        self.first_changes(condition).into_iter().map(Change::name).collect()
    }

    fn first_changes(&self, condition: impl Fn(&Change) -> bool) -> Vec<&Change> {
        let mut seen = HashSet::new();
        let firsts = self.changes.iter().filter(|it| condition(it) && seen.insert(&it.uid));
        firsts.filter(|change| change.version > self.mark).collect()
    }
}

impl fmt::Display for History {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut last = BTreeMap::new();
        for change in &self.changes {
            let state = describe(change);
            let is_news = last.insert(&change.uid, state.clone()).as_ref() != Some(&state);
            if is_news && change.version > self.mark {
                writeln!(out, "{} ({:.4}) {state}", change.name(), change.uid)?;
            }
        }
        Ok(())
    }
}

fn describe(change: &Change) -> String {
    match &change.object {
        _ if change.gone => "is gone".to_owned(),
        _ if change.is_deleted() => "is terminating".to_owned(),
        Object::Pod(pod) if pod.is_available() => format!("is Ready on {}", pod.image()),
        Object::Pod(pod) => format!("is not Ready on {}", pod.image()),
        Object::Claim(claim) => {
            format!("is {}", claim.status.clone().and_then(|it| it.phase).unwrap_or_default())
        }
        Object::Fleet(fleet) => Status::of(fleet).to_string(),
    }
}
