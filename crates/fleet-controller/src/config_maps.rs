//! The digests of the ConfigMaps that fleets name in `rollout.restartOn`.
//!
//! These carry no label of ours, so each has a watch of its own, for as long as a fleet names it.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use fleetwright_fleet_planner::view::FleetView;
use fleetwright_runtime::{NamespacedName, Store};
use futures::{
    StreamExt,
    future::{AbortHandle, abortable},
    stream::FuturesUnordered,
};
use tokio::sync::Notify;

/// Holds the digest of one ConfigMap, if that exists.
pub(crate) type Digest = Rc<Store<String>>;

#[derive(Default)]
pub(crate) struct ConfigMaps {
    watches: RefCell<BTreeMap<NamespacedName, (Digest, AbortHandle)>>,
    /// Notified when a fleet names others than before.
    pub(crate) renamed: Notify,
}

impl ConfigMaps {
    /// What the watch of one is called.
    pub(crate) fn watch_of(name: &str) -> String {
        format!("ConfigMap {name}")
    }

    pub(crate) fn digests(&self, fleet: &FleetView) -> BTreeMap<String, String> {
        let watches = self.watches.borrow();
        let entry = |it: NamespacedName| {
            Some((it.name.to_string(), watches.get(&it)?.0.get(&it)?.to_string()))
        };
        named_by(fleet).filter_map(entry).collect()
    }

    /// Runs `watch` for each ConfigMap that one of `fleets` names.
    pub(crate) async fn watch_all(
        &self,
        fleets: &Store<FleetView>,
        watch: impl AsyncFn(NamespacedName, Digest),
    ) {
        let mut running = FuturesUnordered::new();
        loop {
            tokio::select! {
                () = self.renamed.notified() => {}
                Some(_) = running.next() => continue,
            }
            let fleets = fleets.filter(|fleet| !fleet.restart_on().is_empty());
            let wanted = BTreeSet::from_iter(fleets.iter().flat_map(|fleet| named_by(fleet)));
            let mut watches = self.watches.borrow_mut();
            let unwanted = watches.extract_if(.., |name, _| !wanted.contains(name));
            unwanted.for_each(|(_, (_, watch))| watch.abort());
            for name in wanted {
                watches.entry(name.clone()).or_insert_with(|| {
                    let digest = Digest::default();
                    let (watch, handle) = abortable(watch(name, digest.clone()));
                    running.push(watch);
                    (digest, handle)
                });
            }
        }
    }
}

pub(crate) fn named_by(fleet: &FleetView) -> impl Iterator<Item = NamespacedName> {
    fleet.restart_on().iter().map(|name| NamespacedName::new(&fleet.key.namespace, name))
}
