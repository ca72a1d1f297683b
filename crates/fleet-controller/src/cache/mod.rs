//! The views that the watches keep, and the queues that their changes feed.

pub(crate) mod optional;

use std::{cell::RefCell, sync::Arc};

use fleetwright_api_types::{FleetRef, Reservation};
use fleetwright_backups::Runs;
use fleetwright_fleet_planner::{
    Problem,
    schema::{Gaps, INSTALL_CRDS},
    view::{
        ClaimView, Companions, FleetView, JobView, NodeView, Observed, PodView, Surroundings,
        VolumeView, WorkloadView,
    },
};
use fleetwright_fleet_state::{Freeze, PodState};
use fleetwright_metrics::Metrics;
use fleetwright_ownership::{Error, Failure, Footprint};
use fleetwright_runtime::{Change, Coverage, Entry, NamespacedName, Reflector, Store, WorkQueue};
use tokio::sync::Notify;

use self::optional::Optional;
use crate::{observers::Observers, passwords::Passwords};

/// What the watches of our own CRDs are called.
pub(crate) const FLEET_CRD: &str = "the Fleet CRD";
pub(crate) const RESERVATION_CRD: &str = "the BucketReservation CRD";

/// One for each watched kind. An object's keys are the fleets that it belongs to.
#[derive(Default)]
pub(crate) struct Stores {
    pub(crate) fleets: Store<FleetView>,
    pub(crate) stateful_sets: Store<WorkloadView>,
    pub(crate) deployments: Store<WorkloadView>,
    /// The copies of StatefulSets that are being re-created.
    pub(crate) stashes: Store<()>,
    pub(crate) pods: Store<PodView>,
    pub(crate) claims: Store<ClaimView>,
    pub(crate) services: Store<Footprint>,
    pub(crate) budgets: Store<Footprint>,
    pub(crate) policies: Store<Footprint>,
    /// These three are watched once a fleet has hooks, `peers` or `restartOn`.
    pub(crate) jobs: Store<JobView>,
    pub(crate) config_maps: Store<Footprint>,
    pub(crate) observer_pods: Store<()>,
    /// These two are watched once a fleet has `backup` or `restore`.
    pub(crate) cron_jobs: Store<Footprint>,
    pub(crate) run_pods: Store<fleetwright_backups::Pod>,
    pub(crate) reservations: Store<Reservation>,
    pub(crate) volumes: Store<VolumeView>,
    pub(crate) nodes: Store<NodeView>,
    /// The two CRDs that a fleet rests on. What they lack is in [`Cache::gaps`].
    pub(crate) crds: [Store<()>; 2],
}

pub(crate) struct Cache {
    pub(crate) stores: Stores,
    pub(crate) reflector: Reflector,
    pub(crate) fleet_queue: WorkQueue<FleetRef>,
    /// Its one key stands for all volumes whose claim has gone.
    pub(crate) expiry_queue: WorkQueue<()>,
    pub(crate) observers: Observers,
    pub(crate) optional: Optional,
    pub(crate) passwords: Passwords,
    /// Notified for the first fleet with hooks, `peers` or `restartOn`.
    pub(crate) needs_hook_watches: Notify,
    /// And for the first with `backup` or `restore`.
    pub(crate) needs_backup_watches: Notify,
    gaps: RefCell<Gaps>,
}

impl Cache {
    pub(crate) fn new(metrics: Arc<Metrics>) -> Self {
        let (stores, fleet_queue, expiry_queue, observers, gaps) = Default::default();
        Self {
            stores,
            reflector: Reflector::new(metrics, explain),
            fleet_queue,
            expiry_queue,
            observers,
            optional: Optional::default(),
            passwords: Passwords::default(),
            needs_hook_watches: Notify::new(),
            needs_backup_watches: Notify::new(),
            gaps,
        }
    }

    pub(crate) fn observe(&self, key: &FleetRef) -> Option<Observed> {
        let (stores, name) = (&self.stores, &name_of(key));
        let mut observed = Observed::of(stores.fleets.get(name)?);
        let workloads = match observed.fleet.workload().resource.kind.as_str() {
            "StatefulSet" => &stores.stateful_sets,
            _ => &stores.deployments,
        };
        observed.workload =
            workloads.under(name).into_iter().find(|it| it.0 == *name).map(|it| it.1);
        observed.stashed = !stores.stashes.under(name).is_empty();
        observed.pods = stores.pods.under(name).into_iter().map(|(_, pod)| pod).collect();
        let claims = stores.claims.under(name).into_iter();
        observed.claims = claims.map(|(it, claim)| (it.name().to_string(), claim)).collect();
        let job = |name: &str| stores.jobs.get(&NamespacedName::new(&key.namespace, name));
        observed.hook_job = observed.fleet.hook_job().as_deref().and_then(job);
        observed.credential_job = observed.fleet.credential_job().and_then(job);
        Some(observed)
    }

    pub(crate) fn companions(&self, key: &FleetRef) -> Companions {
        let (Stores { services, budgets, policies, config_maps, deployments, .. }, name) =
            (&self.stores, name_of(key));
        let observer = deployments.under(&name).into_iter().filter(|(it, _)| *it != name);
        let observer =
            observer.map(|(it, view)| ("Deployment", (it, view.footprint.clone().into())));
        let kinds = [
            ("Service", services),
            ("PodDisruptionBudget", budgets),
            ("NetworkPolicy", policies),
            ("ConfigMap", config_maps),
            ("CronJob", &self.stores.cron_jobs),
        ];
        (kinds.into_iter())
            .flat_map(|(kind, store)| store.under(&name).into_iter().map(move |it| (kind, it)))
            .chain(observer)
            .map(|(kind, (it, footprint))| ((kind, it.name().to_string()), footprint))
            .collect()
    }

    /// How far the watches can be believed that only some fleets need.
    pub(crate) fn hook_coverage(&self, observed: &Observed) -> Coverage {
        let named = observed.fleet.restart_on().iter().map(|name| optional::watch_of(name));
        let named = Vec::from_iter(named);
        let has_config_map = observed.has_config_map() || !named.is_empty();
        let needed = [("Job", observed.fleet.has_hooks()), ("ConfigMap", has_config_map)];
        let needed = needed.into_iter().chain(named.iter().map(|watch| (&**watch, true)));
        let namespace = Some(&*observed.fleet.key.namespace);
        let mut each = needed.filter(|(_, is_needed)| *is_needed).map(|(kind, _)| {
            self.reflector.coverage_of(kind, namespace).unwrap_or(Coverage::Pending)
        });
        each.find(|it| *it != Coverage::Complete).unwrap_or(Coverage::Complete)
    }

    /// The same for a fleet with `backup` or `restore`. A refusal holds up only its backups.
    pub(crate) fn backup_coverage(&self, fleet: &FleetView) -> Coverage {
        let found = || self.reflector.coverage_of("CronJob", Some(&fleet.key.namespace));
        match fleet.has_backups() || fleet.has_restore() {
            true => found().unwrap_or(Coverage::Pending),
            false => Coverage::Complete,
        }
    }

    fn runs(&self, fleet: &NamespacedName) -> Runs {
        let (jobs, pods) = (self.stores.jobs.under(fleet), self.stores.run_pods.under(fleet));
        Runs {
            jobs: jobs.into_iter().filter_map(|(_, job)| job.run.clone()).collect(),
            pods: pods.into_iter().map(|(_, pod)| pod).collect(),
        }
    }

    pub(crate) fn surroundings(&self, observed: &Observed) -> Surroundings {
        let node = |name: &str| self.stores.nodes.get(&NamespacedName::new("", name));
        let nodes_that = |is_so: fn(&NodeView) -> bool| {
            let nodes = observed.pods.iter().filter_map(|view| view.pod.node.as_ref());
            nodes.filter(|it| node(it).is_some_and(|it| is_so(&it))).cloned().collect()
        };
        let volumes = self.stores.volumes.under(&name_of(&observed.fleet.key));
        Surroundings {
            volumes: volumes.into_iter().map(|(_, volume)| volume).collect(),
            volumes_refused: self.refusal_of("PersistentVolume"),
            nodes_down: nodes_that(|node| !node.ready),
            nodes_cordoned: nodes_that(NodeView::is_cordoned),
            config_maps: self.optional.config_map_digests(&observed.fleet),
            routes: self.optional.routes(&observed.fleet, &self.reflector),
            autoscaler: self.optional.autoscaler(&observed.fleet, &self.reflector),
            readings: self.observers.readings(&observed.fleet.key),
            runs: self.runs(&name_of(&observed.fleet.key)),
            credential_outcome: self.passwords.outcome(&observed.fleet),
        }
    }

    /// Whether anything that carries the fleet's label is left, its claims aside.
    pub(crate) fn has_objects_of(&self, key: &FleetRef) -> bool {
        let (Stores { stateful_sets, deployments, stashes, pods, .. }, name) =
            (&self.stores, &name_of(key));
        !(stateful_sets.under(name).is_empty()
            && deployments.under(name).is_empty()
            && stashes.under(name).is_empty()
            && pods.under(name).is_empty()
            && self.companions(key).is_empty())
    }

    pub(crate) fn reservations(&self, wanted: impl Fn(&Reservation) -> bool) -> Vec<Reservation> {
        self.stores.reservations.filter(wanted).into_iter().map(Arc::unwrap_or_clone).collect()
    }

    /// Whether every namespace's Fleets have been listed, or cannot be.
    pub(crate) fn knows_all_fleets(&self) -> bool {
        self.reflector.coverage_of("Fleet", None) != Some(Coverage::Pending)
    }

    pub(crate) fn refusal_of(&self, kind: &str) -> Option<Error> {
        self.reflector.coverage_of(kind, None)?.refusal()
    }

    /// A spec may be missing what its author wrote, unless the CRDs are known to be current.
    pub(crate) fn crd_problem(&self) -> Option<Problem> {
        let refusal = || self.refusal_of(FLEET_CRD).or_else(|| self.refusal_of(RESERVATION_CRD));
        let unchecked = || Some(Problem::of(&refusal()?, true).freezing(Freeze::Disks));
        self.gaps.borrow().problem().or_else(unchecked)
    }

    pub(crate) fn gaps(&self) -> Gaps {
        self.gaps.borrow().clone()
    }

    /// Returns whether they have changed.
    pub(crate) fn set_gaps(&self, gaps: Gaps) -> bool {
        let changed = self.gaps.replace(gaps) != *self.gaps.borrow();
        self.fleet_queue.enqueue_known(|_| changed);
        changed
    }

    /// Stores what a write has made of a volume, before its watch does.
    pub(crate) fn put_volume(&self, name: &str, view: Option<VolumeView>) {
        let change = self.stores.volumes.put(NamespacedName::new("", name), view.map(volume_entry));
        self.enqueue(&change.keys);
        self.on_volume(&change);
    }

    pub(crate) fn on_volume(&self, change: &Change<VolumeView>) {
        if change.old.iter().chain(&change.new).any(|it| it.released) {
            self.expiry_queue.enqueue(());
        }
    }

    /// Nodes matter only to a fleet with a member that is down, or on a node that is being drained.
    pub(crate) fn on_node(&self, change: &Change<NodeView>) {
        if change.old == change.new {
            return;
        }
        let is_cordoned = change.old.iter().chain(&change.new).any(|it| it.is_cordoned());
        self.enqueue(&self.stores.pods.keys_of(|it| {
            it.pod.phase != PodState::Ready
                || (is_cordoned && it.pod.node.as_deref() == Some(change.name.name()))
        }));
    }

    pub(crate) fn enqueue<'a>(&self, fleets: impl IntoIterator<Item = &'a NamespacedName>) {
        fleets.into_iter().for_each(|fleet| self.fleet_queue.enqueue(key_of(fleet)));
    }
}

pub(crate) fn volume_entry(view: VolumeView) -> Entry<VolumeView> {
    let fleet = name_of(&view.fleet());
    Entry::new(view, [fleet])
}

pub(crate) fn name_of(fleet: &FleetRef) -> NamespacedName {
    NamespacedName::new(&fleet.namespace, &fleet.name)
}

pub(crate) fn key_of(fleet: &NamespacedName) -> FleetRef {
    FleetRef { namespace: fleet.namespace().to_string(), name: fleet.name().to_string() }
}

fn explain(refusal: &Error) -> String {
    match refusal.failure {
        Failure::Missing => {
            format!("{refusal}. This stays off until its CRD is installed: {INSTALL_CRDS}.")
        }
        _ => Problem::of(refusal, true).message,
    }
}

#[cfg(test)]
mod tests;
