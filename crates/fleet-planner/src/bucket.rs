//! When a fleet reserves its place in a bucket.
//!
//! A fleet goes on only after a list that holds its own reservation. Any earlier one is in that
//! list too, so two operators that reserve at once agree on the winner.
//!
//! Once a Pod may have run, nothing shows that the place is empty. So a reservation is made as late
//! as it can be, and given back only if no container has ever run under it.

use fleetwright_api_types::{BucketLocation, BucketStanding, Reservation};
use fleetwright_fleet_state::Freeze;

use crate::{
    Problem,
    view::{FleetView, Observed},
};

const CONFLICT: &str = "BucketConflict";

/// Whether a reservation has a bearing on a fleet whose place is `own`.
pub fn concerns(reservation: &Reservation, own: &BucketLocation) -> bool {
    reservation.location.overlaps(own)
}

/// What is to be done about the fleet's reservation, or what forbids it its place.
pub(crate) fn next(
    observed: &Observed,
    all: &[Reservation],
) -> Result<Option<BucketLocation>, Problem> {
    let Some(location) = observed.fleet.bucket() else { return Ok(None) };
    match BucketStanding::of(&observed.fleet.key, &location, all) {
        BucketStanding::Held => Ok(None),
        BucketStanding::Free if !may_write(observed) => Ok(None),
        BucketStanding::Taken { by, unused: None } => Err(conflict(&observed.fleet, &location, by)),
        _ => Ok(Some(location)),
    }
}

/// Whether the fleet has members, or is about to get some.
fn may_write(observed: &Observed) -> bool {
    let fleet = &observed.fleet;
    let adopts = fleet.spec.as_ref().is_ok_and(|spec| spec.adopt);
    match &observed.workload {
        _ if observed.members().next().is_some() => true,
        None => wants_members(fleet),
        Some(live) if live.footprint.was_applied() || adopts => {
            live.replicas > 0 || wants_members(fleet)
        }
        Some(live) => live.footprint.is_controlled_by(&fleet.owner),
    }
}

fn wants_members(fleet: &FleetView) -> bool {
    fleet.replicas > 0 && !fleet.paused
}

/// When neither has a reservation, as after the operator was away, the older Fleet goes first.
pub fn goes_first(other: &FleetView, fleet: &FleetView, location: &BucketLocation) -> bool {
    let stalled = other.status.condition("Stalled").filter(|it| it.status == "True");
    let will_reserve = match stalled {
        Some(stalled) => other.status.replicas > 0 && stalled.reason != CONFLICT,
        None => other.status.replicas > 0 || wants_members(other),
    };
    other.created < fleet.created
        && !other.deleting
        && will_reserve
        && other.bucket().is_some_and(|theirs| theirs.overlaps(location))
}

pub fn waiting(location: &BucketLocation) -> Problem {
    Problem::passing("WaitingForBucket", format!("An older Fleet may reserve {location} first."))
}

pub fn conflict(fleet: &FleetView, location: &BucketLocation, by: &Reservation) -> Problem {
    Problem::stall(CONFLICT, by.conflict(&fleet.key, location)).freezing(Freeze::Workload)
}
