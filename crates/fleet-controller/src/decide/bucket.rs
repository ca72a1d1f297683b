//! Who may use a place in a bucket: the holder of the earliest reservation that overlaps it.
//!
//! A fleet goes on only after a list that holds its own reservation. Any earlier one is in that
//! list too, so two operators that reserve at once agree on the winner.

use fleetwright_api_types::BucketLocation;
use fleetwright_fleet_state::Freeze;

use super::Problem;
use crate::{
    Key,
    observe::{FleetView, Observed, Reservation},
};

/// The place to reserve.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Task(pub(crate) BucketLocation);

/// Whether a reservation has a bearing on a fleet whose place is `own`.
pub(crate) fn concerns(reservation: &Reservation, _: &FleetView, own: &BucketLocation) -> bool {
    reservation.location.overlaps(own)
}

/// What is to be done about the fleet's reservation, or what forbids it its place.
pub(super) fn next(observed: &Observed, all: &[Reservation]) -> Result<Option<Task>, Problem> {
    let Some(location) = observed.fleet.bucket() else { return Ok(None) };
    match standing(&observed.fleet.key, &location, all) {
        Standing::Held => Ok(None),
        Standing::Taken { by, own: None } => Err(conflict(&location, by)),
        _ => Ok(Some(Task(location))),
    }
}

#[derive(Debug)]
pub(crate) enum Standing<'a> {
    Held,
    Free,
    /// Another fleet was first. Our own reservation, if we made one, must go.
    Taken {
        by: &'a Reservation,
        own: Option<&'a Reservation>,
    },
}

pub(crate) fn standing<'a>(
    key: &Key,
    location: &BucketLocation,
    all: &'a [Reservation],
) -> Standing<'a> {
    let own = all.iter().find(|it| it.holder == *key && it.location == *location);
    let rivals = all.iter().filter(|it| it.holder != *key && it.location.overlaps(location));
    let first = rivals.min_by_key(|rival| rival.rank);
    match (first.filter(|rival| own.is_none_or(|own| rival.rank < own.rank)), own) {
        (Some(by), own) => Standing::Taken { by, own },
        (None, Some(_)) => Standing::Held,
        (None, None) => Standing::Free,
    }
}

pub(crate) fn conflict(location: &BucketLocation, rival: &Reservation) -> Problem {
    let Reservation { object, holder: Key { namespace, name }, .. } = rival;
    let message = format!(
        "{location} overlaps {}, which is reserved for Fleet {namespace}/{name}. Choose another \
         prefix or, if that Fleet is gone for good, run `kubectl delete bucketreservation {}`.",
        rival.location, object.name
    );
    Problem::stall("BucketConflict", message).freezing(Freeze::Workload)
}

#[cfg(test)]
mod tests {
    use fleetwright_fleet_state::Object;
    use jiff::Timestamp;

    use super::*;

    fn key(name: &str) -> Key {
        Key { namespace: "shop".into(), name: name.into() }
    }

    #[test]
    fn the_earliest_overlapping_reservation_wins() {
        let place = |prefix| BucketLocation::new("", "b", prefix);
        for (in_order, expected) in [
            (vec![], "free"),
            (vec![("them", "other")], "free"),
            (vec![("us", "p/old")], "free"),
            (vec![("us", "p"), ("them", "p/q")], "held"),
            (vec![("them", "")], "taken"),
            (vec![("them", "p/q"), ("us", "p")], "taken, withdraw"),
        ] {
            let reservation = |((holder, prefix), version): (&(&str, _), u64)| Reservation {
                object: Object::default(),
                location: place(*prefix),
                holder: key(holder),
                rank: (Timestamp::UNIX_EPOCH, version),
            };
            let all: Vec<_> = in_order.iter().zip(1..).map(reservation).collect();
            let found = match standing(&key("us"), &place("p"), &all) {
                Standing::Free => "free",
                Standing::Held => "held",
                Standing::Taken { own: None, .. } => "taken",
                Standing::Taken { own: Some(_), .. } => "taken, withdraw",
            };
            assert_eq!(found, expected, "{in_order:?}");
        }
    }
}
