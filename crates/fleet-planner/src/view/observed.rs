//! What the cluster holds of one fleet: from the cache, or read just now.

use std::{
    collections::{BTreeMap, BTreeSet},
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    sync::Arc,
};

use fleetwright_api_types::{Hook, HookReason, Layout, MAX_REPLICAS};
use fleetwright_backups::Runs;
use fleetwright_fleet_state::{Claim, Membership, Object};
use fleetwright_hooks::Readings;
use fleetwright_ownership::{Footprint, ObjectKey};
use kube::core::Selector;
use serde_json::Value;

use super::{ClaimView, FleetView, Holder, JobView, PodView, VolumeView, WorkloadView};

/// One fleet at one moment.
#[derive(Clone, Debug)]
pub struct Observed {
    pub fleet: Arc<FleetView>,
    pub workload: Option<Arc<WorkloadView>>,
    /// The whole workload. Only an uncached read has it.
    pub workload_json: Option<Value>,
    /// The workload is being re-created.
    pub stashed: bool,
    /// The Pods that carry the fleet's label.
    pub pods: Vec<Arc<PodView>>,
    /// The claims that carry the fleet's label and, after an uncached read, any other that has a
    /// member's name.
    pub claims: BTreeMap<String, Arc<ClaimView>>,
    /// What an adopted workload has made without that label. Only an uncached read has them.
    pub unlabelled: Vec<Unlabelled>,
    /// The volumes of marked claims that an uncached read has found not to be kept.
    pub unkept: BTreeSet<String>,
    /// The Job of the hook that the status records.
    pub hook_job: Option<Arc<JobView>>,
    /// The same, for `grant` or `revoke`.
    pub credential_job: Option<Arc<JobView>>,
    /// What an uncached read has found of [`Surroundings::runs`], while a restore may be under way.
    pub runs: Option<Runs>,
}

/// An object to be labelled, and its UID.
pub type Unlabelled = (ObjectKey, String);

/// What stands beside the workload, by kind and name. They always come from the cache, since a
/// write to one is judged anew on a conflict.
pub type Companions = BTreeMap<(&'static str, String), Arc<Footprint>>;

/// What the watches across the cluster hold for one fleet.
#[derive(Debug, Default)]
pub struct Surroundings {
    /// The volumes that carry its record.
    pub volumes: Vec<Arc<VolumeView>>,
    /// Why the volumes cannot be watched.
    pub volumes_refused: Option<fleetwright_ownership::Error>,
    /// The nodes of its Pods that are known not to be Ready.
    pub nodes_down: BTreeSet<String>,
    /// Those that are cordoned.
    pub nodes_cordoned: BTreeSet<String>,
    /// What the observer that is most to be believed has heard from the members.
    pub readings: Readings,
    /// The name of a HorizontalPodAutoscaler that scales it, or `None` if none does. Absent while
    /// that is not known.
    pub autoscaler: Option<Option<String>>,
    /// What its routes and DNS names go by.
    pub routes: BTreeMap<fleetwright_routes::Name, fleetwright_routes::Found>,
    /// The digest of each ConfigMap in `rollout.restartOn` that exists.
    pub config_maps: BTreeMap<String, String>,
    /// The Jobs and Pods of its backups and its restore.
    pub runs: Runs,
    /// What this process has done for the attempt at `grant` or `revoke` that is on record.
    pub credential_outcome: Option<fleetwright_credentials::Outcome>,
}

/// The version of each object that a read saw, by a hash of its UID, since every fleet that waits
/// holds one of these.
#[derive(Debug, Default)]
pub struct Versions(BTreeMap<u64, u64>);

impl Observed {
    pub fn of(fleet: Arc<FleetView>) -> Self {
        let (pods, claims, unlabelled, unkept) = Default::default();
        Self {
            fleet,
            workload: None,
            workload_json: None,
            stashed: false,
            pods,
            claims,
            unlabelled,
            unkept,
            hook_job: None,
            credential_job: None,
            runs: None,
        }
    }

    /// The Pods that are the workload's, which a label alone does not make them.
    pub fn members(&self) -> impl Iterator<Item = &Arc<PodView>> {
        let (name, layout) = (&self.fleet.key.name, self.fleet.layout());
        self.pods.iter().filter(move |pod| match layout {
            Layout::Ordered => pod.ordinal(name).is_some(),
            Layout::Deployment => pod.is_replica_of(name),
        })
    }

    /// Whether the cache may lack something of this fleet's that exists.
    pub fn may_hide_unlabelled(&self) -> bool {
        let Some(workload) = &self.workload else {
            return self.fleet.spec.as_ref().is_ok_and(|spec| spec.adopt);
        };
        let present = self.members().filter(|view| view.pod.termination.is_none()).count();
        let mut claims = (0..workload.replicas).flat_map(|ordinal| self.fleet.claim_names(ordinal));
        self.adopted_selector().is_some()
            && (usize::try_from(workload.replicas).is_ok_and(|wanted| present < wanted)
                || claims.any(|name| !self.claims.contains_key(&name)))
    }

    /// The selector of a workload that the Fleet has adopted.
    pub fn adopted_selector(&self) -> Option<Selector> {
        self.workload.as_ref().filter(|it| it.footprint.is_controlled_by(&self.fleet.owner))?;
        Selector::try_from(self.fleet.spec.as_ref().ok()?.selector()?.clone()).ok()
    }

    /// The workload's replicas, or 0 if there is none.
    pub fn replicas(&self) -> i32 {
        self.workload.as_ref().map_or(0, |it| it.replicas)
    }

    /// The class that a new claim of each disk would get. For a disk in use that is the
    /// StatefulSet's, which can trail the spec.
    pub fn next_classes(&self) -> impl Iterator<Item = &Option<String>> {
        self.fleet.disks().iter().map(|disk| {
            let mut live = self.workload.iter().flat_map(|workload| workload.disks());
            let own = live.find(|it| it.is_mounted && it.template.name == disk.name);
            own.map_or(&disk.storage_class_name, |it| &it.template.class)
        })
    }

    /// How many members are Ready.
    pub fn ready(&self) -> i32 {
        self.members().filter(|view| view.is_ready()).map(|_| 1).sum()
    }

    /// Tells, without a plan, the many fleets that healing and role labels have nothing to do for.
    pub fn may_need_healing(&self) -> bool {
        let is_in_question = |claim: &Claim| {
            claim.lost || claim.terminating || claim.intent.is_some() || claim.request.is_some()
        };
        self.pods.iter().any(|view| !view.is_ready() || view.role.is_some())
            || self.claims.values().any(|view| is_in_question(&view.claim))
            || !self.fleet.status.replacements.is_empty()
            || self.fleet.has_hooks()
    }

    /// Whether no operator has reported on the Fleet, and nothing of it or a namesake is known.
    pub fn is_new(&self) -> bool {
        self.fleet.status.conditions.is_empty()
            && self.workload.is_none()
            && !self.stashed
            && self.pods.is_empty()
            && self.claims.is_empty()
    }

    /// The larger of the Fleet's replicas and the workload's.
    pub fn most_members(&self) -> i32 {
        self.fleet.replicas.max(self.replicas())
    }

    /// Whether the members get FLEET_PEERS or FLEET_STATE from a ConfigMap.
    pub fn has_config_map(&self) -> bool {
        let has_own = self.workload.as_ref().is_some_and(|it| it.marks.has_own_variables);
        let has_peers = self.fleet.spec.as_ref().is_ok_and(|spec| spec.peers.is_some());
        has_peers || (self.fleet.asks_for_peers && !has_own)
    }

    /// How many members are on the service's list. The claims remember it for a Fleet that is
    /// made again on its old disks.
    pub fn joined(&self) -> Option<i32> {
        let on_disks = || {
            let joined = self.claims.iter().filter(|(_, it)| {
                it.claim.membership == Some(Membership::Joined)
                    && !it.claim.terminating
                    && it.holder(&self.fleet.owner) == Holder::Ours
            });
            let ordinals = joined.filter_map(|(name, _)| name.rsplit('-').next()?.parse().ok());
            ordinals.max().map(|top: i32| top.saturating_add(1))
        };
        self.fleet.status.joined_members.or_else(on_disks).map(|it| it.clamp(1, MAX_REPLICAS))
    }

    /// The same, where hooks keep that list.
    pub fn joined_by_hooks(&self) -> Option<i32> {
        let spec = self.fleet.spec.as_ref().ok()?;
        let hooks = [Hook::Join, Hook::Promote, Hook::Leave];
        self.joined().filter(|_| hooks.into_iter().any(|hook| spec.has_hook(hook)))
    }

    /// How many members FLEET_PEERS lists: those that have joined, and one that is about to.
    pub fn peer_count(&self) -> i32 {
        let joining =
            self.fleet.status.hook.as_ref().filter(|it| it.reason == HookReason::ScaleOut);
        match self.joined_by_hooks() {
            Some(joined) => joining.map_or(joined, |it| it.ordinal.clamp(0, joined) + 1),
            None => self.fleet.replicas,
        }
    }

    pub fn versions(&self) -> Versions {
        let mut versions = Versions::default();
        let pods = self.pods.iter().map(|view| &view.pod.object);
        let claims = self.claims.values().map(|view| &view.claim.object);
        let job = self.hook_job.iter().chain(&self.credential_job).map(|view| &view.object);
        for Object { uid, version, .. } in pods.chain(claims).chain(job) {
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
    pub fn note(&mut self, uid: &str, version: &str) {
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(uid);
        self.0.insert(hash, version.parse().unwrap_or(0));
    }

    /// Whether this has every object of `earlier`, and none at an older version.
    pub fn has_caught_up_with(&self, earlier: &Self) -> bool {
        earlier.0.iter().all(|(uid, version)| self.0.get(uid) >= Some(version))
    }

    /// Whether this has an object of `earlier` at an older version, so that its watch owes an event.
    pub fn lags_behind(&self, earlier: &Self) -> bool {
        earlier.0.iter().any(|(uid, version)| self.0.get(uid).is_some_and(|own| own < version))
    }
}

#[cfg(test)]
mod tests {
    use fleetwright_api_types::keys::{REPLACE_REQUESTED, REPLACING, ROLE_LABEL};
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn only_a_fleet_with_nothing_amiss_needs_no_plan_to_rule_out_healing() {
        let (none, time) = (|| json!({}), "2026-01-01T00:00:00Z");
        let marked = |key: &str| json!({"metadata": {"annotations": {key: "{}"}}});
        let deleted = || json!({"metadata": {"deletionTimestamp": time}});
        let replacement = json!({"ordinal": 0, "cause": "Down", "startedAt": time, "disks": []});
        for (status, pod, claim, expected) in [
            (none(), none(), none(), false),
            (none(), json!({"status": {}}), none(), true),
            (none(), deleted(), none(), true),
            (none(), json!({"metadata": {"labels": {ROLE_LABEL: "leader"}}}), none(), true),
            (none(), none(), json!({"status": {"phase": "Lost"}}), true),
            (none(), none(), deleted(), true),
            (none(), none(), marked(REPLACING), true),
            (none(), none(), marked(REPLACE_REQUESTED), true),
            (json!({"replacements": [replacement]}), none(), none(), true),
        ] {
            let mut ready =
                json!({"status": {"conditions": [{"type": "Ready", "status": "True"}]}});
            ready.as_object_mut().unwrap().extend(pod.as_object().unwrap().clone());
            let fleet = from_value(json!({"metadata": {}, "status": status})).unwrap();
            let mut observed = Observed::of(FleetView::of(fleet).into());
            observed.pods.push(PodView::of(from_value(ready).unwrap()).into());
            let view = ClaimView::of(from_value(claim.clone()).unwrap());
            observed.claims.insert("data-db-0".into(), view.into());
            assert_eq!(observed.may_need_healing(), expected, "{status} {pod} {claim}");
        }
    }

    #[test]
    fn a_missing_object_may_be_gone_so_no_event_is_owed_for_it() {
        let versions = |all: &[(&str, u64)]| {
            let mut versions = Versions::default();
            all.iter().for_each(|(uid, version)| versions.note(uid, &version.to_string()));
            versions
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
