//! Gives back a bucket's reservation under which no container has ever run.
//!
//! Only an unbroken watch of the fleet's Pods shows that, so it is known to this process alone.
//! Without that knowledge the reservation stays, since the prefix may hold data.

use std::{cell::RefCell, collections::HashMap, time::Duration};

use fleetwright_api_types::{
    BucketLocation, BucketReservation, FleetRef, Reservation, keys::FLEET_LABEL,
};
use fleetwright_client::{GuardedClient, Removal};
use fleetwright_fleet_planner::view::PodView;
use fleetwright_ownership::{Error, Failure, ObjectKey, Precondition};
use fleetwright_runtime::NamespacedName;
use k8s_openapi::api::core::v1::Pod;
use tokio::time::Instant;

use crate::cache::Cache;

/// How long the garbage collector gets to remove a deleted Fleet's workload and Pods.
const COLLECTED_WITHIN: Duration = Duration::from_secs(600);

#[derive(Default)]
pub(crate) struct UnusedReservations(RefCell<HashMap<FleetRef, Unused>>);

/// Those of one fleet. There is at least one.
#[derive(Default)]
struct Unused {
    reservations: Vec<Reservation>,
    deleted_at: Option<Instant>,
}

impl UnusedReservations {
    /// For a reservation that was made just now, before any Pod could use its place.
    pub(crate) fn note(&self, fleet: &FleetRef, reservation: Reservation) {
        self.0.borrow_mut().entry(fleet.clone()).or_default().reservations.push(reservation);
    }

    pub(crate) fn see_pod(&self, fleet: &FleetRef, pod: &PodView) {
        if pod.has_run {
            self.take(fleet, |place| pod.may_use(place));
        }
    }

    /// A watch that has to list again may have missed a Pod.
    pub(crate) fn forget_all(&self) {
        self.0.borrow_mut().clear();
    }

    /// A fleet that is Ready on another place has no revision left that could use an earlier one.
    pub(crate) async fn after_reconcile(
        &self,
        client: &GuardedClient,
        cache: &Cache,
        key: &FleetRef,
    ) {
        match self.0.borrow_mut().get_mut(key) {
            Some(unused) => unused.deleted_at = None,
            None => return,
        }
        if let Some(observed) = cache.observe(key).filter(|it| it.fleet.is_ready()) {
            let own = observed.fleet.bucket();
            give_back(client, cache, key, self.take(key, |place| own.as_ref() != Some(place)))
                .await;
        }
    }

    /// Returns how much longer to wait for the objects of a deleted Fleet to go, if at all.
    pub(crate) async fn after_deletion(
        &self,
        client: &GuardedClient,
        cache: &Cache,
        key: &FleetRef,
    ) -> Option<Duration> {
        let since = *self.0.borrow_mut().get_mut(key)?.deleted_at.get_or_insert_with(Instant::now);
        let Some(left) = COLLECTED_WITHIN.checked_sub(since.elapsed()) else {
            self.0.borrow_mut().remove(key);
            return None;
        };
        if cache.has_objects_of(key) {
            return Some(left);
        }
        give_back(client, cache, key, self.take(key, |_| true)).await;
        None
    }

    fn take(&self, fleet: &FleetRef, which: impl Fn(&BucketLocation) -> bool) -> Vec<Reservation> {
        let mut all = self.0.borrow_mut();
        let Some(Unused { reservations, .. }) = all.get_mut(fleet) else { return Vec::new() };
        let taken = reservations.extract_if(.., |it| which(&it.location)).collect();
        if reservations.is_empty() {
            all.remove(fleet);
        }
        taken
    }
}

async fn give_back(
    client: &GuardedClient,
    cache: &Cache,
    key: &FleetRef,
    reservations: Vec<Reservation>,
) {
    for reservation in reservations {
        match delete(client, key, &reservation).await {
            Ok(false) => {}
            Ok(true) => {
                // A Fleet of this name that comes next must not take the reservation for its own.
                cache.stores.reservations.put(NamespacedName::new("", &reservation.name), None);
                tracing::info!(
                    "gave back {}, under which no member ever ran",
                    reservation.location
                );
            }
            Err(error) => tracing::warn!("{error}; {} stays reserved", reservation.location),
        }
    }
}

/// Returns whether it was deleted.
async fn delete(
    client: &GuardedClient,
    key: &FleetRef,
    reservation: &Reservation,
) -> Result<bool, Error> {
    let (pods, labels) =
        (ObjectKey::of::<Pod>(&key.namespace, ""), format!("{FLEET_LABEL}={}", key.name));
    let pods: Vec<Pod> = client.list(&pods, &labels).await?;
    if pods.into_iter().any(|pod| PodView::of(pod).may_use(&reservation.location)) {
        return Ok(false);
    }
    let target = ObjectKey::global::<BucketReservation>(&reservation.name);
    match client
        .delete(&target, Precondition::same_object(&reservation.uid), Removal::Graceful)
        .await
    {
        Err(Error { failure: Failure::Stale | Failure::Missing, .. }) => Ok(false),
        deleted => deleted.map(|()| true),
    }
}
