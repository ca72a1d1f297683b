//! The views that the watches keep, filed by fleet.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::{Arc, Mutex},
};

use fleetwright_api_types::Reservation;
use fleetwright_fleet_planner::{
    schema::Gaps,
    view::{
        ClaimView, Companions, FleetView, Key, NodeView, Observed, PodView, Surroundings,
        VolumeView, WorkloadView,
    },
};
use fleetwright_fleet_state::PodState;
use fleetwright_ownership::{Error, Footprint};
use tokio::sync::{
    Notify,
    mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel},
};

use crate::lock;

/// The view of one watched object.
pub(super) enum View {
    Fleet(Arc<FleetView>),
    Workload(Arc<WorkloadView>),
    Companion(Arc<Footprint>),
    Stash,
    Pod(Arc<PodView>),
    Claim(Arc<ClaimView>),
}

/// One watch: a kind in one namespace, or in all.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Source {
    pub(super) kind: &'static str,
    pub(super) namespace: Option<String>,
}

/// How far the cache can be believed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Coverage {
    /// A first list is still under way.
    Pending,
    Complete,
    /// A watch is refused.
    Refused(Error),
}

pub(crate) struct Cache {
    state: Mutex<State>,
    wakes: UnboundedSender<Key>,
    /// A volume whose claim has gone has come, changed or gone.
    pub(crate) released_volumes_changed: Notify,
}

#[derive(Default)]
struct State {
    fleets: HashMap<Key, BTreeMap<(&'static str, String), View>>,
    /// The fleet that each object, by kind, namespace and name, is filed under.
    filed: HashMap<(&'static str, Key), String>,
    reservations: BTreeMap<String, Reservation>,
    volumes: HashMap<String, Arc<VolumeView>>,
    /// The same volumes, by fleet.
    volumes_of: HashMap<Key, Vec<Arc<VolumeView>>>,
    nodes: BTreeMap<String, Arc<NodeView>>,
    sources: HashMap<Source, Coverage>,
    gaps: Gaps,
}

pub(super) const RESERVATIONS: Source = Source { kind: "BucketReservation", namespace: None };
pub(super) const VOLUMES: Source = Source { kind: "PersistentVolume", namespace: None };
pub(crate) const NODES: Source = Source { kind: "Node", namespace: None };

impl Source {
    fn covers(&self, namespace: &str) -> bool {
        self.namespace.as_deref().is_none_or(|own| own == namespace)
    }
}

impl Cache {
    /// The receiver gets the key of each fleet that something changed for.
    pub(crate) fn new() -> (Self, UnboundedReceiver<Key>) {
        let (wakes, woken) = unbounded_channel();
        (Self { state: Mutex::default(), wakes, released_volumes_changed: Notify::new() }, woken)
    }

    pub(crate) fn has_fleet(&self, key: &Key) -> bool {
        lock(&self.state).fleet(key).is_some()
    }

    /// Whether anything that carries the fleet's label is left, its claims aside.
    pub(crate) fn has_objects_of(&self, key: &Key) -> bool {
        let state = lock(&self.state);
        let mut views = state.fleets.get(key).into_iter().flat_map(BTreeMap::values);
        views.any(|view| !matches!(view, View::Claim(_)))
    }

    pub(crate) fn observe(&self, key: &Key) -> Option<Observed> {
        let state = lock(&self.state);
        let fleet = state.fleet(key)?.clone();
        let workload_kind = fleet.workload().resource.kind;
        let mut observed = Observed::of(fleet);
        for ((kind, name), view) in state.fleets.get(key)? {
            match view {
                View::Workload(it) if *kind == workload_kind && *name == key.name => {
                    observed.workload = Some(it.clone());
                }
                View::Stash => observed.stashed = true,
                View::Pod(pod) => observed.pods.push(pod.clone()),
                View::Claim(claim) => drop(observed.claims.insert(name.clone(), claim.clone())),
                _ => {}
            }
        }
        Some(observed)
    }

    pub(crate) fn companions(&self, key: &Key) -> Companions {
        let state = lock(&self.state);
        let views = state.fleets.get(key).into_iter().flatten();
        let companion = |(id, view): (&(_, String), &View)| match view {
            View::Companion(footprint) => Some((id.clone(), footprint.clone())),
            _ => None,
        };
        views.filter_map(companion).collect()
    }

    pub(crate) fn find_fleet(&self, wanted: impl Fn(&FleetView) -> bool) -> Option<Key> {
        let state = lock(&self.state);
        state.fleets.keys().find(|key| state.fleet(key).is_some_and(|it| wanted(it))).cloned()
    }

    pub(crate) fn reservations(&self, wanted: impl Fn(&Reservation) -> bool) -> Vec<Reservation> {
        lock(&self.state).reservations.values().filter(|it| wanted(it)).cloned().collect()
    }

    pub(crate) fn surroundings(&self, observed: &Observed) -> Surroundings {
        let volumes_refused = self.refusal_of(&VOLUMES);
        let state = lock(&self.state);
        let nodes = observed.pods.iter().filter_map(|view| view.pod.node.as_ref());
        let down = nodes.filter(|name| state.nodes.get(*name).is_some_and(|node| !node.ready));
        Surroundings {
            volumes: state.volumes_of.get(&observed.fleet.key).cloned().unwrap_or_default(),
            volumes_refused,
            nodes_down: down.cloned().collect(),
        }
    }

    pub(crate) fn released_volumes(&self) -> Vec<Arc<VolumeView>> {
        lock(&self.state).volumes.values().filter(|it| it.released).cloned().collect()
    }

    pub(crate) fn nodes(&self) -> Vec<Arc<NodeView>> {
        lock(&self.state).nodes.values().cloned().collect()
    }

    /// The coverage of a namespace. Reservations, volumes and nodes hold up only what needs them.
    pub(crate) fn coverage(&self, namespace: &str) -> Coverage {
        let state = lock(&self.state);
        let mut sources: Vec<_> =
            state.sources.iter().filter(|(it, _)| it.covers(namespace)).collect();
        sources.sort_by_key(|(source, coverage)| (**coverage != Coverage::Pending, source.kind));
        let gap = sources.into_iter().find(|(source, coverage)| match coverage {
            Coverage::Pending => true,
            Coverage::Complete => false,
            Coverage::Refused(_) => ![RESERVATIONS, VOLUMES, NODES].contains(source),
        });
        gap.map_or(Coverage::Complete, |(_, coverage)| coverage.clone())
    }

    /// Whether every namespace's Fleets have been listed, or cannot be.
    pub(crate) fn knows_all_fleets(&self) -> bool {
        let state = lock(&self.state);
        !state
            .sources
            .iter()
            .any(|(it, coverage)| it.kind == "Fleet" && *coverage == Coverage::Pending)
    }

    pub(crate) fn refusal_of(&self, source: &Source) -> Option<Error> {
        match lock(&self.state).sources.get(source)? {
            Coverage::Refused(error) => Some(error.clone()),
            _ => None,
        }
    }

    pub(super) fn refused_watches(&self) -> usize {
        lock(&self.state).sources.values().filter(|it| matches!(it, Coverage::Refused(_))).count()
    }

    pub(crate) fn gaps(&self) -> Gaps {
        lock(&self.state).gaps.clone()
    }

    /// Returns whether they have changed.
    pub(super) fn set_gaps(&self, gaps: Gaps) -> bool {
        let mut state = lock(&self.state);
        let changed = std::mem::replace(&mut state.gaps, gaps) != state.gaps;
        state.fleets.keys().filter(|_| changed).for_each(|it| self.wake(it));
        changed
    }

    pub(super) fn set_coverage(&self, source: &Source, coverage: Coverage) {
        let mut state = lock(&self.state);
        if state.sources.insert(source.clone(), coverage.clone()) != Some(coverage) {
            state
                .fleets
                .keys()
                .filter(|key| source.covers(&key.namespace))
                .for_each(|it| self.wake(it));
        }
    }

    /// Files the object `id` under `fleet`, or takes it out.
    pub(super) fn file(&self, kind: &'static str, id: Key, entry: Option<(String, View)>) {
        let mut state = lock(&self.state);
        let key = |name| Key { namespace: id.namespace.clone(), name };
        if let Some(key) = state.filed.remove(&(kind, id.clone())).map(key) {
            let views = state.fleets.entry(key.clone()).or_default();
            views.remove(&(kind, id.name.clone()));
            if views.is_empty() {
                state.fleets.remove(&key);
            }
            self.wake(&key);
        }
        if let Some((fleet, view)) = entry {
            let key = key(fleet.clone());
            self.wake(&key);
            state.fleets.entry(key).or_default().insert((kind, id.name.clone()), view);
            state.filed.insert((kind, id), fleet);
        }
    }

    pub(crate) fn file_reservation(&self, name: String, reservation: Option<Reservation>) {
        match reservation {
            Some(reservation) => lock(&self.state).reservations.insert(name, reservation),
            None => lock(&self.state).reservations.remove(&name),
        };
    }

    pub(crate) fn file_volume(&self, name: String, view: Option<VolumeView>) {
        let mut state = lock(&self.state);
        let new = view.map(Arc::new);
        let old = match &new {
            Some(new) => state.volumes.insert(name.clone(), new.clone()),
            None => state.volumes.remove(&name),
        };
        if let Some(key) = old.as_ref().map(|old| old.fleet()) {
            let siblings = state.volumes_of.entry(key.clone()).or_default();
            siblings.retain(|it| it.name != name);
            if siblings.is_empty() {
                state.volumes_of.remove(&key);
            }
        }
        if let Some(new) = &new {
            state.volumes_of.entry(new.fleet()).or_default().push(new.clone());
        }
        for view in old.iter().chain(&new) {
            self.wake(&view.fleet());
            if view.released {
                self.released_volumes_changed.notify_one();
            }
        }
    }

    /// Nodes matter only to a fleet with a member that is down.
    pub(super) fn file_node(&self, name: String, view: Option<NodeView>) {
        let mut state = lock(&self.state);
        if state.nodes.get(&name).map(Arc::as_ref) == view.as_ref() {
            return;
        }
        match view {
            Some(view) => state.nodes.insert(name, view.into()),
            None => state.nodes.remove(&name),
        };
        let is_down =
            |view: &View| matches!(view, View::Pod(it) if it.pod.phase != PodState::Ready);
        let troubled = state.fleets.iter().filter(|(_, views)| views.values().any(is_down));
        troubled.for_each(|(key, _)| self.wake(key));
    }

    /// What the cache has from `source` and a new list does not.
    pub(super) fn missing_from(&self, source: &Source, listed: &HashSet<Key>) -> Vec<Key> {
        let state = lock(&self.state);
        let key = |name: &String| Key { namespace: String::new(), name: name.clone() };
        let held: Vec<_> = if *source == RESERVATIONS {
            state.reservations.keys().map(key).collect()
        } else if *source == VOLUMES {
            state.volumes.keys().map(key).collect()
        } else if *source == NODES {
            state.nodes.keys().map(key).collect()
        } else {
            let own = state.filed.keys().filter(|(kind, _)| *kind == source.kind);
            own.map(|(_, id)| id.clone()).filter(|id| source.covers(&id.namespace)).collect()
        };
        held.into_iter().filter(|id| !listed.contains(id)).collect()
    }

    fn wake(&self, key: &Key) {
        // The receiver goes only when the whole reconciler does.
        let _ = self.wakes.send(key.clone());
    }
}

impl State {
    fn fleet(&self, key: &Key) -> Option<&Arc<FleetView>> {
        match self.fleets.get(key)?.get(&("Fleet", key.name.clone()))? {
            View::Fleet(fleet) => Some(fleet),
            _ => None,
        }
    }
}
