//! Who may use a place in a bucket: the holder of the earliest reservation that overlaps it.

use jiff::Timestamp;

use crate::{BucketLocation, BucketReservation, FleetRef};

/// What matters of a stored [`BucketReservation`].
#[derive(Clone, Debug)]
pub struct Reservation {
    pub name: String,
    pub uid: String,
    pub location: BucketLocation,
    pub holder: FleetRef,
    /// `spec.endpoint`, by which earlier releases compared stores.
    stored_endpoint: String,
    /// The order of creation. Within one second the version decides: the spec never changes.
    rank: (Timestamp, u64),
}

impl Reservation {
    pub fn of(BucketReservation { metadata, spec }: BucketReservation) -> Self {
        let created = metadata.creation_timestamp.map(|time| time.0).unwrap_or_default();
        let version = metadata.resource_version.and_then(|it| it.parse().ok());
        Self {
            name: metadata.name.unwrap_or_default(),
            uid: metadata.uid.unwrap_or_default(),
            location: spec.location(),
            holder: spec.fleet,
            stored_endpoint: spec.endpoint,
            rank: (created, version.unwrap_or(0)),
        }
    }

    /// Why `fleet` cannot have `location`. It tells nothing of another namespace.
    pub fn conflict(&self, fleet: &FleetRef, location: &BucketLocation) -> String {
        if self.holder.namespace != fleet.namespace {
            return format!(
                "{location} overlaps a prefix that is reserved for another namespace. Choose \
                 another prefix, or ask a cluster administrator, who sees the holder with \
                 `kubectl get bucketreservations`."
            );
        }
        format!(
            "{location} overlaps {}, which is reserved for Fleet {}. Choose another prefix or, if \
             that Fleet is gone for good, run `kubectl delete bucketreservation {}`.",
            self.location, self.holder.name, self.name
        )
    }
}

/// How a fleet stands towards the place that it names.
#[derive(Debug)]
pub enum BucketStanding<'a> {
    Held,
    Free,
    /// Another fleet was first. `unused` is a reservation of ours under which nothing can have run.
    Taken {
        by: &'a Reservation,
        unused: Option<&'a Reservation>,
    },
}

impl<'a> BucketStanding<'a> {
    pub fn of(fleet: &FleetRef, location: &BucketLocation, all: &'a [Reservation]) -> Self {
        let own = all.iter().filter(|it| it.holder == *fleet && it.location == *location);
        let own = own.min_by_key(|own| own.rank);
        let rivals = all.iter().filter(|it| it.holder != *fleet && it.location.overlaps(location));
        let first = rivals.min_by_key(|rival| rival.rank);
        match (first.filter(|rival| own.is_none_or(|own| rival.rank < own.rank)), own) {
            // An earlier release took two spellings for two stores, and let both fleets write.
            (Some(by), own) => Self::Taken {
                by,
                unused: own.filter(|it| it.stored_endpoint == by.stored_endpoint),
            },
            (None, Some(_)) => Self::Held,
            (None, None) => Self::Free,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Each is `NAMESPACE/FLEET ENDPOINT PREFIX`, in the order of creation.
    fn reservations(all: &[&str]) -> Vec<Reservation> {
        let reservation = |(text, version): (&&str, u64)| {
            let [holder, endpoint, prefix] = text.split(' ').collect::<Vec<_>>()[..] else {
                panic!("{text}")
            };
            let (namespace, name) = holder.split_once('/').unwrap();
            let stored = json!({
                "metadata": {"name": "r", "resourceVersion": version.to_string()},
                "spec": {"endpoint": endpoint, "bucket": "b", "prefix": prefix,
                    "fleet": {"namespace": namespace, "name": name}},
            });
            Reservation::of(serde_json::from_value(stored).unwrap())
        };
        all.iter().zip(1..).map(reservation).collect()
    }

    fn us() -> (FleetRef, BucketLocation) {
        let place = BucketLocation::new("s", "b", "p", "shop");
        (FleetRef { namespace: "shop".into(), name: "us".into() }, place)
    }

    #[test]
    fn the_earliest_overlapping_reservation_wins() {
        for (in_order, expected) in [
            (&[][..], "free"),
            (&["shop/them s.shop other"], "free"),
            (&["shop/us s.shop p/old"], "free"),
            (&["shop/us s.shop p", "shop/them s.shop p/q"], "held"),
            (&["blog/them s.shop "], "taken"),
            (&["shop/them s.shop p/q", "shop/us s.shop p"], "taken, withdraw"),
            // As the last release stored them.
            (&["shop/us s p"], "held"),
            (&["shop/them s p"], "taken"),
            (&["blog/them s p"], "free"),
            (&["shop/them s p/q", "shop/us s.shop p"], "taken"),
            (&["shop/us s p", "blog/them s.shop p", "shop/us s.shop p"], "held"),
        ] {
            let ((fleet, place), all) = (us(), reservations(in_order));
            let found = match BucketStanding::of(&fleet, &place, &all) {
                BucketStanding::Free => "free",
                BucketStanding::Held => "held",
                BucketStanding::Taken { unused: None, .. } => "taken",
                BucketStanding::Taken { unused: Some(_), .. } => "taken, withdraw",
            };
            assert_eq!(found, expected, "{in_order:?}");
        }
    }

    #[test]
    fn a_conflict_names_only_a_fleet_of_the_same_namespace() {
        let (fleet, place) = us();
        for (rival, is_named) in [("shop/them s.shop p/q", true), ("blog/them s.shop p/q", false)] {
            let message = reservations(&[rival])[0].conflict(&fleet, &place);
            assert_eq!([message.contains("them"), message.contains("p/q")], [is_named; 2]);
            assert!(!message.contains("blog"), "{message}");
        }
    }
}
