//! Shows for many new fleets at once that no workload or claim has one of their names.
//!
//! A list serves only the fleets that were known before it began, each once. So it finds whatever
//! existed when a Fleet was made, as the fleet's own read would.

use std::{
    cell::RefCell,
    collections::{HashMap, HashSet},
    time::Duration,
};

use fleetwright_client::GuardedClient;
use fleetwright_fleet_planner::view::{FleetView, Observed};
use fleetwright_ownership::{Error, ObjectKey};
use k8s_openapi::api::{apps::v1::StatefulSet, core::v1::PersistentVolumeClaim};
use tokio::{time::Instant, try_join};

use super::read::can_go_by_name;
use crate::cache::Cache;

/// How long after it began a list is believed.
const VALID_FOR: Duration = Duration::from_secs(5);
/// For fewer fleets, a list saves too little.
const FEWEST_FLEETS: usize = 16;
/// About as many as can have their turn while one list is believed.
const MOST_FLEETS: usize = 256;
/// Listing this many objects costs the API server half as much as one fleet's requests by name.
const OBJECTS_FOR_EACH_FLEET: usize = 16;

/// The last list of each namespace.
#[derive(Default)]
pub(crate) struct FreeNames(RefCell<HashMap<String, List>>);

struct List {
    began: Instant,
    /// The [`identity`] of each fleet whose names were all free. Empty until the list has ended.
    fleets: HashSet<String>,
}

impl FreeNames {
    /// Whether the cluster holds only what the cache does of a new fleet: a list has just found its
    /// names free, and its Fleet is unchanged. If that is not shown, the fleet must be read.
    pub(crate) async fn confirm(
        &self,
        client: &GuardedClient,
        cache: &Cache,
        cached: &Observed,
    ) -> bool {
        let fleet = &cached.fleet;
        self.take(client, cache, cached).await
            && matches!(client.metadata(&fleet.owner.target).await,
                Ok(Some(live)) if live.precondition() == fleet.precondition())
    }

    async fn take(&self, client: &GuardedClient, cache: &Cache, cached: &Observed) -> bool {
        let namespace = &cached.fleet.key.namespace;
        self.0.borrow_mut().retain(|_, list| list.began.elapsed() < VALID_FOR);
        if !is_served(cached) {
            return false;
        }
        if !self.0.borrow().contains_key(namespace) {
            self.list(client, cache, namespace).await;
        }
        let mut lists = self.0.borrow_mut();
        let list = lists.get_mut(namespace).filter(|it| it.began.elapsed() < VALID_FOR);
        list.is_some_and(|it| it.fleets.remove(&identity(&cached.fleet)))
    }

    async fn list(&self, client: &GuardedClient, cache: &Cache, namespace: &str) {
        let unreported =
            |it: &FleetView| it.status.conditions.is_empty() && it.key.namespace == namespace;
        let (mut fleets, began) = (cache.stores.fleets.filter(unreported), Instant::now());
        fleets.retain(|it| cache.observe(&it.key).is_some_and(|it| is_served(&it)));
        if fleets.len() < FEWEST_FLEETS {
            return;
        }
        let note = |fleets| self.0.borrow_mut().insert(namespace.into(), List { began, fleets });
        // The others ask by name meanwhile, and go on doing so if this fails.
        note(HashSet::new());
        let most = OBJECTS_FOR_EACH_FLEET * fleets.len().min(MOST_FLEETS);
        if let Ok(Some(taken)) = taken(client, namespace, most).await {
            note(with_free_names(fleets.iter().map(|it| &**it), taken));
        }
    }
}

/// A restore has more to read.
fn is_served(cached: &Observed) -> bool {
    cached.is_new() && can_go_by_name(cached) && !cached.fleet.has_restore()
}

/// An edit can change the names.
fn identity(fleet: &FleetView) -> String {
    format!("{} {}", fleet.owner.uid, fleet.version)
}

/// The names of the namespace's StatefulSets and claims, unless there are more than `most`. The two
/// kinds are not told apart, since a false alarm costs only a few requests.
async fn taken(
    client: &GuardedClient,
    namespace: &str,
    most: usize,
) -> Result<Option<Vec<String>>, Error> {
    let sets = ObjectKey::of::<StatefulSet>(namespace, "");
    let claims = ObjectKey::of::<PersistentVolumeClaim>(namespace, "");
    let counts = try_join!(client.count(&sets), client.count(&claims))?;
    if counts.0 + counts.1 > most {
        return Ok(None);
    }
    let (sets, claims) = try_join!(client.names(&sets), client.names(&claims))?;
    Ok(Some([sets, claims].concat()))
}

/// A name that two of the fleets want is free for neither.
fn with_free_names<'a>(
    fleets: impl Iterator<Item = &'a FleetView> + Clone,
    taken: Vec<String>,
) -> HashSet<String> {
    let names = |fleet: &'a FleetView| {
        let claims = (0..fleet.replicas).flat_map(|ordinal| fleet.claim_names(ordinal));
        claims.chain([fleet.key.name.clone()])
    };
    let mut uses = HashMap::<_, usize>::new();
    for name in fleets.clone().flat_map(names).chain(taken) {
        *uses.entry(name).or_default() += 1;
    }
    fleets.filter(|it| names(it).all(|name| uses.get(&name) == Some(&1))).map(identity).collect()
}

#[cfg(test)]
mod tests;
