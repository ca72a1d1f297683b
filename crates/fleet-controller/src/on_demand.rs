//! Watches that run only for as long as a fleet needs them.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use fleetwright_fleet_planner::view::FleetView;
use fleetwright_runtime::Store;
use futures::{
    StreamExt,
    future::{AbortHandle, abortable},
    stream::FuturesUnordered,
};
use tokio::sync::Notify;

/// One watch, with a store of its own, for each key that some fleet `needs`.
pub(crate) struct OnDemand<K, T> {
    needs: fn(&FleetView) -> Vec<K>,
    watches: RefCell<BTreeMap<K, (Rc<T>, AbortHandle)>>,
    changed: Notify,
}

impl<K: Clone + Ord, T: Default> OnDemand<K, T> {
    pub(crate) fn new(needs: fn(&FleetView) -> Vec<K>) -> Self {
        Self { needs, watches: RefCell::default(), changed: Notify::new() }
    }

    /// Each key that this fleet needs, and its store if the watch has begun.
    pub(crate) fn of(&self, fleet: &FleetView) -> Vec<(K, Option<Rc<T>>)> {
        let store = |key: &K| self.watches.borrow().get(key).map(|(store, _)| store.clone());
        (self.needs)(fleet).into_iter().map(|key| (key.clone(), store(&key))).collect()
    }

    pub(crate) fn is_needed_by(&self, key: &K, fleet: &FleetView) -> bool {
        (self.needs)(fleet).contains(key)
    }

    /// Notes that a fleet has come, changed or gone.
    pub(crate) fn see(&self, old: Option<&FleetView>, new: Option<&FleetView>) {
        if old.map(self.needs).unwrap_or_default() != new.map(self.needs).unwrap_or_default() {
            self.changed.notify_one();
        }
    }

    /// Runs `watch` for each key that one of `fleets` needs.
    pub(crate) async fn run(&self, fleets: &Store<FleetView>, watch: impl AsyncFn(K, Rc<T>)) {
        let mut running = FuturesUnordered::new();
        loop {
            tokio::select! {
                () = self.changed.notified() => {}
                Some(_) = running.next() => continue,
            }
            let wanted =
                BTreeSet::from_iter(fleets.filter(|_| true).iter().flat_map(|it| (self.needs)(it)));
            let mut watches = self.watches.borrow_mut();
            let unwanted = watches.extract_if(.., |key, _| !wanted.contains(key));
            unwanted.for_each(|(_, (_, watch))| watch.abort());
            for key in wanted {
                watches.entry(key.clone()).or_insert_with(|| {
                    let store = Rc::<T>::default();
                    let (watch, handle) = abortable(watch(key, store.clone()));
                    running.push(watch);
                    (store, handle)
                });
            }
        }
    }
}
