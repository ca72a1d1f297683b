//! Gives back a bucket's reservation under which no container has ever run.
//!
//! Only an unbroken watch of the fleet's Pods shows that, so it is known to this process alone.
//! Without that knowledge the reservation stays, since the prefix may hold data.

use std::{collections::HashMap, sync::Mutex, time::Duration};

use fleetwright_api_types::{BucketLocation, BucketReservation, Reservation, keys::FLEET_LABEL};
use fleetwright_fleet_planner::view::{Key, PodView};
use fleetwright_ownership::{Error, Failure, Guard, Removal, Target};
use k8s_openapi::api::core::v1::Pod;

use crate::{Context, lock};

/// How long the garbage collector gets to remove a deleted Fleet's workload and Pods.
const COLLECTED_WITHIN: Duration = Duration::from_secs(600);
const POLL: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct UnusedReservations(Mutex<HashMap<Key, Vec<Reservation>>>);

impl UnusedReservations {
    /// For a reservation that was made just now, before any Pod could use its place.
    pub(crate) fn note(&self, fleet: &Key, reservation: Reservation) {
        lock(&self.0).entry(fleet.clone()).or_default().push(reservation);
    }

    pub(crate) fn see_pod(&self, fleet: &Key, pod: &PodView) {
        if pod.has_run {
            self.take(fleet, |place| pod.may_use(place));
        }
    }

    /// A watch that has to list again may have missed a Pod.
    pub(crate) fn forget_all(&self) {
        lock(&self.0).clear();
    }

    fn has(&self, fleet: &Key, which: impl Fn(&BucketLocation) -> bool) -> bool {
        lock(&self.0).get(fleet).is_some_and(|all| all.iter().any(|it| which(&it.location)))
    }

    fn take(&self, fleet: &Key, which: impl Fn(&BucketLocation) -> bool) -> Vec<Reservation> {
        let mut all = lock(&self.0);
        let Some(own) = all.get_mut(fleet) else { return Vec::new() };
        let taken = own.extract_if(.., |it| which(&it.location)).collect();
        if own.is_empty() {
            all.remove(fleet);
        }
        taken
    }
}

/// A fleet that is Ready on another place has no revision left that could use an earlier one.
pub(crate) async fn after_move(context: &Context, key: &Key) {
    if !context.unused.has(key, |_| true) {
        return;
    }
    let Some(observed) = context.cache.observe(key).filter(|it| it.fleet.is_ready()) else {
        return;
    };
    let own = observed.fleet.bucket();
    give_back(context, key, |place| own.as_ref() != Some(place)).await;
}

/// Returns at once if there is nothing to give back, or a Fleet of that name comes again.
pub(crate) async fn after_deletion(context: &Context, key: &Key) {
    let started = tokio::time::Instant::now();
    while context.unused.has(key, |_| true) && !context.cache.has_fleet(key) {
        if !context.cache.has_objects_of(key) {
            return give_back(context, key, |_| true).await;
        }
        if started.elapsed() > COLLECTED_WITHIN {
            context.unused.take(key, |_| true);
        }
        tokio::time::sleep(POLL).await;
    }
}

async fn give_back(context: &Context, key: &Key, which: impl Fn(&BucketLocation) -> bool) {
    for reservation in context.unused.take(key, which) {
        if let Err(error) = delete(context, key, &reservation).await {
            tracing::warn!("{error}; {} stays reserved", reservation.location);
        }
    }
}

async fn delete(context: &Context, key: &Key, reservation: &Reservation) -> Result<(), Error> {
    let Context { writer, cache, .. } = context;
    let (pods, labels) =
        (Target::of::<Pod>(&key.namespace, ""), format!("{FLEET_LABEL}={}", key.name));
    let pods: Vec<Pod> = writer.list(&pods, &labels).await?;
    if pods.into_iter().any(|pod| PodView::of(pod).may_use(&reservation.location)) {
        return Ok(());
    }
    let target = Target::global::<BucketReservation>(&reservation.name);
    match writer.delete(&target, Guard::same_object(&reservation.uid), Removal::Graceful).await {
        Err(Error { failure: Failure::Stale | Failure::Missing, .. }) => return Ok(()),
        deleted => deleted?,
    }
    // A Fleet of this name that comes next must not take the reservation for its own.
    cache.file_reservation(reservation.name.clone(), None);
    tracing::info!("gave back {}, under which no member ever ran", reservation.location);
    Ok(())
}
