//! What is kept of a BucketReservation.

use fleetwright_api_types::{BucketLocation, BucketReservation};
use fleetwright_fleet_state::Object;
use jiff::Timestamp;

use super::{instant, object};
use crate::Key;

#[derive(Clone, Debug)]
pub(crate) struct Reservation {
    pub(crate) object: Object,
    pub(crate) location: BucketLocation,
    pub(crate) holder: Key,
    /// The order of creation. Within one second the version decides: the spec never changes.
    pub(crate) rank: (Timestamp, u64),
}

impl Reservation {
    pub(crate) fn of(reservation: BucketReservation) -> Self {
        let object = object(&reservation.metadata);
        let created = instant(&reservation.metadata.creation_timestamp).unwrap_or_default();
        let location = reservation.spec.location();
        let fleet = reservation.spec.fleet;
        Self {
            rank: (created, object.version.parse().unwrap_or(0)),
            holder: Key { namespace: fleet.namespace, name: fleet.name },
            object,
            location,
        }
    }
}
