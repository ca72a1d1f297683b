//! Reserves a fleet's place in a bucket.

use fleetwright_api_types::{BucketLocation, BucketReservation, BucketReservationSpec, FleetRef};
use fleetwright_ownership::{Error, Failure, Guard, Removal, Target};
use serde_json::json;

use super::{Actor, Undone};
use crate::{
    Key,
    decide::{
        Problem,
        bucket::{self, Standing, Task},
    },
    digest,
    observe::{FleetView, Reservation},
};

impl Actor<'_> {
    pub(super) async fn reserve(&self, Task(location): &Task) -> Result<(), Undone> {
        let key = &self.fleet.key;
        // One place has one name, so the API server itself settles a race for the same place.
        let target = Target::global::<BucketReservation>(&digest(&location.to_string()));
        let mut all = self.reservations(&target).await?;
        if matches!(bucket::standing(key, location, &all), Standing::Free) {
            self.yield_to_older_fleet(location)?;
            let holder = FleetRef { namespace: key.namespace.clone(), name: key.name.clone() };
            let spec = BucketReservationSpec::new(location.clone(), holder);
            self.writer.create(&target, json!({"spec": spec})).await?;
            all = self.reservations(&target).await?;
        }
        match bucket::standing(key, location, &all) {
            Standing::Held => Ok(()),
            Standing::Free => {
                Err(Error { verb: "create", object: target.to_string(), failure: Failure::Stale }
                    .into())
            }
            Standing::Taken { by, own } => {
                if let Some(Reservation { object, .. }) = own {
                    let own = Target::global::<BucketReservation>(&object.name);
                    self.writer
                        .delete(&own, Guard::same_object(&object.uid), Removal::Graceful)
                        .await?;
                }
                Err(Undone::Problem(bucket::conflict(location, by)))
            }
        }
    }

    async fn reservations(&self, sibling: &Target) -> Result<Vec<Reservation>, Error> {
        Ok(self.writer.list(sibling, "").await?.into_iter().map(Reservation::of).collect())
    }

    /// When neither has a reservation, as after the operator was away, the older Fleet goes first.
    fn yield_to_older_fleet(&self, location: &BucketLocation) -> Result<(), Undone> {
        let in_conflict = |other: &FleetView| {
            other.status.condition("Stalled").is_some_and(|it| it.reason == "BucketConflict")
        };
        let older = self.context.cache.find_fleet(|other| {
            other.created < self.fleet.created
                && !other.deleting
                && !in_conflict(other)
                && other.bucket().is_some_and(|theirs| theirs.overlaps(location))
        });
        older.map_or(Ok(()), |Key { namespace, name }| {
            let message =
                format!("The older Fleet {namespace}/{name} may reserve {location} first.");
            Err(Undone::Problem(Problem::passing("WaitingForBucket", message)))
        })
    }
}
