//! Reserves a fleet's place in a bucket.

use fleetwright_api_types::{
    BucketLocation, BucketReservation, BucketReservationSpec, BucketStanding, Reservation,
};
use fleetwright_client::Removal;
use fleetwright_fleet_lifecycle::render::{Companion, Renderer, RestartMarks};
use fleetwright_fleet_planner::bucket;
use fleetwright_ownership::{Error, Failure, ObjectKey, Precondition};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{Actor, Undone};

impl Actor<'_> {
    pub(super) async fn reserve(&self, location: &BucketLocation) -> Result<(), Undone> {
        let holder = &self.fleet.key;
        // One place has one name, so the API server itself settles a race for the same place.
        let target = ObjectKey::global::<BucketReservation>(&digest(&location.to_string()));
        let mut all = self.reservations(&target).await?;
        if matches!(BucketStanding::of(holder, location, &all), BucketStanding::Free) {
            let fleets = &self.context.cache.stores.fleets;
            if !fleets.filter(|other| bucket::goes_first(other, self.fleet, location)).is_empty() {
                return Err(Undone::Problem(bucket::waiting(location)));
            }
            self.check_can_start().await?;
            let spec = BucketReservationSpec::new(location.clone(), holder.clone());
            let made = self.client.create(&target, json!({"spec": spec})).await?;
            // An adopted workload, or members whose reservation was deleted, may have written there.
            let adopts = self.fleet.spec.as_ref().is_ok_and(|spec| spec.adopt);
            // Pods that name the place otherwise would not be seen to use it.
            let renamed = self.fleet.members_bucket.as_deref() != Some(location);
            let in_use =
                adopts || renamed || self.observed.pods.iter().any(|pod| pod.may_use(location));
            if let Some(made) = serde_json::from_value(made).ok().filter(|_| !in_use) {
                self.context.unused.note(&self.fleet.key, Reservation::of(made));
            }
            all = self.reservations(&target).await?;
        }
        match BucketStanding::of(holder, location, &all) {
            BucketStanding::Held => Ok(()),
            BucketStanding::Free => Err(Error::new("create", target, Failure::Stale).into()),
            BucketStanding::Taken { by, unused } => {
                if let Some(Reservation { name, uid, .. }) = unused {
                    let own = ObjectKey::global::<BucketReservation>(name);
                    self.client
                        .delete(&own, Precondition::same_object(uid), Removal::Graceful)
                        .await?;
                }
                Err(Undone::Problem(bucket::conflict(self.fleet, location, by)))
            }
        }
    }

    async fn reservations(&self, sibling: &ObjectKey) -> Result<Vec<Reservation>, Error> {
        Ok(self.client.list(sibling, "").await?.into_iter().map(Reservation::of).collect())
    }

    /// Makes a new fleet's objects as a dry run, so that one that is refused reserves nothing.
    async fn check_can_start(&self) -> Result<(), Error> {
        let is_new = self.observed.workload.is_none() && self.observed.pods.is_empty();
        let Some(fleet) = self.fleet.whole().ok().filter(|_| is_new) else { return Ok(()) };
        let (renderer, dry_run) = (Renderer::new(&fleet), self.client.dry_run());
        for companion in renderer.companions(&self.context.config.operator_namespace) {
            if let Companion::Wanted(manifest) = companion {
                dry_run.ensure(&manifest, None).await?;
            }
        }
        let workload = renderer.workload(&RestartMarks::default());
        let workload = workload.with_unwatched(renderer.steered(fleet.spec.replicas, None));
        dry_run.apply(&workload, None).await.map(drop)
    }
}

/// A short name that stays the same for the same text, in every release.
fn digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..10])
}
