//! Whether a planned Fleet may have its place in a bucket, and whether it moves.

use fleetwright_api_types::{
    Bucket, BucketLocation, BucketReservation, BucketStanding, Fleet, FleetRef, Reservation,
};
use fleetwright_client::GuardedClient;
use fleetwright_ownership::{Error, Failure, ObjectKey};
use kube::ResourceExt;
use serde_json::Value;

use crate::output;

#[derive(Default)]
pub(super) struct Buckets {
    /// Listed for the first Fleet that has a bucket. Empty if that is not allowed.
    reservations: Option<Vec<Reservation>>,
    /// The places of the Fleets that have been planned and have no reservation yet.
    planned: Vec<(FleetRef, BucketLocation)>,
}

impl Buckets {
    /// Why the operator would not let `fleet` have its place.
    pub(super) async fn conflict(
        &mut self,
        client: &GuardedClient,
        fleet: &Fleet,
    ) -> Result<Option<String>, Error> {
        let namespace = fleet.namespace().unwrap_or_default();
        let Some(place) = fleet.spec.bucket.as_ref().and_then(|it| it.location(&namespace).ok())
        else {
            return Ok(None);
        };
        if self.reservations.is_none() {
            self.reservations = Some(list(client).await?);
        }
        let holder = FleetRef { namespace, name: fleet.name_any() };
        let all = self.reservations.as_deref().unwrap_or_default();
        Ok(match BucketStanding::of(&holder, &place, all) {
            BucketStanding::Held => None,
            BucketStanding::Taken { by, .. } => Some(by.conflict(&holder, &place)),
            BucketStanding::Free if fleet.spec.replicas == 0 => None,
            BucketStanding::Free => self.take(holder, place),
        })
    }

    fn take(&mut self, holder: FleetRef, place: BucketLocation) -> Option<String> {
        let rival =
            self.planned.iter().find(|(other, its)| *other != holder && its.overlaps(&place));
        if let Some((FleetRef { namespace, name }, _)) = rival {
            return Some(format!(
                "{place} overlaps the prefix of Fleet {namespace}/{name} in this plan. Choose \
                 another prefix for one of them."
            ));
        }
        self.planned.push((holder, place));
        None
    }
}

async fn list(client: &GuardedClient) -> Result<Vec<Reservation>, Error> {
    match client.list(&ObjectKey::global::<BucketReservation>(""), "").await {
        // They name other tenants, so few may see them.
        Err(Error { failure: Failure::Denied(_), .. }) => {
            output::note(
                "warning: you may not list BucketReservations, so a conflict over a prefix shows \
                 only once the operator has reported it",
            );
            Ok(Vec::new())
        }
        listed => Ok(listed?.into_iter().map(Reservation::of).collect()),
    }
}

/// The conflict that the operator has reported, if it is about the place that `fleet` still names.
pub(super) fn reported_conflict(fleet: &Fleet, status: &Value) -> Option<String> {
    let place = fleet.spec.bucket.as_ref()?.location(&fleet.namespace()?).ok()?;
    let mut conditions = status["conditions"].as_array()?.iter();
    let message = conditions.find(|it| it["reason"] == "BucketConflict")?["message"].as_str()?;
    message.starts_with(&format!("{place} overlaps")).then(|| message.into())
}

/// Whether two Pod templates name different places.
pub(super) fn moves(old: &Value, new: &Value, namespace: &str) -> bool {
    let place = |template: &Value| {
        let variables = template["spec"]["containers"][0]["env"].as_array()?;
        let value = |name: &str| {
            variables.iter().find(|it| it["name"] == name)?["value"].as_str().map(String::from)
        };
        let (url, endpoint) = (value("FLEET_BUCKET_URL")?, value("FLEET_BUCKET_ENDPOINT"));
        Bucket { url, endpoint, ..Bucket::default() }.location(namespace).ok()
    };
    place(old).zip(place(new)).is_some_and(|(old, new)| old != new)
}
