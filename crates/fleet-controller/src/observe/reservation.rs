//! What is kept of a BucketReservation, and the name that it knows a fleet by.

use fleetwright_api_types::FleetRef;
pub(crate) use fleetwright_api_types::Reservation;

use super::FleetView;

impl FleetView {
    pub(crate) fn as_holder(&self) -> FleetRef {
        FleetRef { namespace: self.key.namespace.clone(), name: self.key.name.clone() }
    }
}
