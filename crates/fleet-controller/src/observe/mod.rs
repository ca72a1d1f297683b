//! What the cluster holds of one fleet, as compact views: from the cache, or read just now.

mod cache;
mod claim;
mod crds;
mod fleet;
mod node;
pub(crate) mod outline;
mod pod;
mod read;
mod reservation;
mod strays;
mod survey;
mod unready;
mod volume;
mod watch;
mod workload;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

pub(crate) use cache::{Cache, Coverage, NODES};
pub(crate) use claim::{ClaimView, Holder, intent_text, request_text};
pub(crate) use crds::crd_problem;
pub(crate) use fleet::FleetView;
use fleetwright_api_types::Layout;
use fleetwright_fleet_state::{Object, Ordinal};
use fleetwright_ownership::Footprint;
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time};
pub(crate) use node::NodeView;
pub(crate) use pod::PodView;
pub(crate) use read::read;
pub(crate) use reservation::Reservation;
use serde_json::Value;
pub(crate) use strays::Stray;
pub use survey::survey;
pub(crate) use volume::{VolumeView, claim_uid};
pub(crate) use watch::watch_all;
pub(crate) use workload::{WorkloadKind, WorkloadView};

/// One fleet at one moment.
#[derive(Clone, Debug)]
pub(crate) struct Observed {
    pub(crate) fleet: Arc<FleetView>,
    pub(crate) workload: Option<Arc<WorkloadView>>,
    /// The whole workload. Only an uncached read has it.
    pub(crate) workload_json: Option<Value>,
    /// The workload is being re-created.
    pub(crate) stashed: bool,
    /// The Pods that carry the fleet's label.
    pub(crate) pods: Vec<Arc<PodView>>,
    /// The claims that carry the fleet's label and, after an uncached read, any other that has a
    /// member's name.
    pub(crate) claims: BTreeMap<String, Arc<ClaimView>>,
    /// What an adopted workload has made without that label. Only an uncached read has them.
    pub(crate) strays: Vec<Stray>,
    /// The volumes of marked claims that an uncached read has found not to be kept.
    pub(crate) unkept: BTreeSet<String>,
}

/// Services, budget and NetworkPolicy by kind and name. They always come from the cache, since a
/// write to one is judged anew on a conflict.
pub(crate) type Companions = BTreeMap<(&'static str, String), Arc<Footprint>>;

/// What the watches across the cluster hold for one fleet.
#[derive(Debug, Default)]
pub(crate) struct Surroundings {
    /// The volumes that carry its record.
    pub(crate) volumes: Vec<Arc<VolumeView>>,
    /// Why the volumes cannot be watched.
    pub(crate) volumes_refused: Option<fleetwright_ownership::Error>,
    /// The nodes of its Pods that are known not to be Ready.
    pub(crate) nodes_down: BTreeSet<String>,
}

/// The UID and version of each object that a read saw.
#[derive(Debug, Default)]
pub(crate) struct Versions(BTreeMap<String, u64>);

impl Observed {
    fn of(fleet: Arc<FleetView>) -> Self {
        let (pods, claims, strays, unkept) = Default::default();
        Self {
            fleet,
            workload: None,
            workload_json: None,
            stashed: false,
            pods,
            claims,
            strays,
            unkept,
        }
    }

    /// The Pods that are the workload's, which a label alone does not make them.
    pub(crate) fn members(&self) -> impl Iterator<Item = &Arc<PodView>> {
        let (name, layout) = (&self.fleet.key.name, self.fleet.layout());
        self.pods.iter().filter(move |pod| match layout {
            Layout::Ordered => pod.ordinal(name).is_some(),
            Layout::Deployment => pod.is_replica_of(name),
        })
    }

    pub(crate) fn versions(&self) -> Versions {
        let mut versions = Versions::default();
        let pods = self.pods.iter().map(|view| &view.pod.object);
        let claims = self.claims.values().map(|view| &view.claim.object);
        for Object { uid, version, .. } in pods.chain(claims) {
            versions.note(uid, version);
        }
        if let Some(workload) = &self.workload {
            versions.note(&workload.footprint.uid, &workload.footprint.version);
        }
        versions.note(&self.fleet.owner.uid, &self.fleet.version);
        versions
    }
}

impl Versions {
    pub(crate) fn note(&mut self, uid: &str, version: &str) {
        self.0.insert(uid.into(), version.parse().unwrap_or(0));
    }

    /// Whether this has every object of `earlier`, and none at an older version.
    pub(crate) fn has_caught_up_with(&self, earlier: &Self) -> bool {
        earlier.0.iter().all(|(uid, version)| self.0.get(uid) >= Some(version))
    }

    /// Whether this has an object of `earlier` at an older version, so that its watch owes an event.
    pub(crate) fn lags_behind(&self, earlier: &Self) -> bool {
        earlier.0.iter().any(|(uid, version)| self.0.get(uid).is_some_and(|own| own < version))
    }
}

/// The ordinal in `PREFIX-ORDINAL`, spelled as a StatefulSet spells it.
pub(crate) fn ordinal_in(name: &str, prefix: &str) -> Option<Ordinal> {
    let digits = name.strip_prefix(prefix)?.strip_prefix('-')?;
    digits.parse().ok().filter(|ordinal: &Ordinal| *ordinal >= 0 && ordinal.to_string() == digits)
}

fn object(meta: &ObjectMeta) -> Object {
    Object {
        name: meta.name.clone().unwrap_or_default(),
        uid: meta.uid.clone().unwrap_or_default(),
        version: meta.resource_version.clone().unwrap_or_default(),
    }
}

fn instant(time: &Option<Time>) -> Option<Timestamp> {
    time.as_ref().map(|time| time.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_members_own_spelling_has_an_ordinal() {
        let names = ["q-0", "q-12", "q-01", "q--1", "q-+1", "q-a-1", "q1", "q-99999999999"];
        let ordinals: Vec<_> = names.into_iter().filter_map(|name| ordinal_in(name, "q")).collect();
        assert_eq!(ordinals, [0, 12]);
    }

    #[test]
    fn a_missing_object_may_be_gone_so_no_event_is_owed_for_it() {
        let versions = |all: &[(&str, u64)]| {
            Versions(all.iter().map(|(uid, version)| (uid.to_string(), *version)).collect())
        };
        let read = versions(&[("a", 5), ("b", 5)]);
        for (cached, caught_up, lags) in [
            (&[("a", 5), ("b", 6), ("c", 1)][..], true, false),
            (&[("a", 6), ("b", 4)], false, true),
            (&[("a", 5)], false, false),
        ] {
            let cache = versions(cached);
            let found = (cache.has_caught_up_with(&read), cache.lags_behind(&read));
            assert_eq!(found, (caught_up, lags), "{cached:?}");
        }
    }
}
