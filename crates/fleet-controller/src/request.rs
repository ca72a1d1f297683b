//! A person's request to replace a member's disks.
//!
//! The request is an annotation on a claim. The operator judges it again and does the work, so
//! that one reconcile still owns the fleet.

use fleetwright_api_types::{FleetRef, ReplacedDisk, keys::REPLACE_REQUESTED};
use fleetwright_client::GuardedClient;
use fleetwright_fleet_planner::{ReplaceError, check_request, view::request_text};
use fleetwright_fleet_state::{Claim, Member};
use fleetwright_ownership::{ObjectKey, Precondition};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use serde_json::json;

use crate::observe;

/// A request that the operator would accept as the fleet now stands.
pub struct ReplaceRequest {
    client: GuardedClient,
    namespace: String,
    /// The name of the member's Pod.
    pub member: String,
    claims: Vec<Claim>,
    accept_data_loss: bool,
}

impl ReplaceRequest {
    /// Reads the fleet and judges the request. `member` is a Pod's name or an ordinal.
    pub async fn prepare(
        client: GuardedClient,
        namespace: &str,
        fleet: &str,
        member: &str,
        accept_data_loss: bool,
    ) -> Result<Self, ReplaceError> {
        let key = FleetRef { namespace: namespace.into(), name: fleet.into() };
        let observed = observe::read(&client, &key, None, false).await?.ok_or_else(|| {
            let advice = "`fleetwright status -A` lists them all";
            ReplaceError::Unknown(format!("there is no Fleet {fleet} in {namespace}; {advice}"))
        })?;
        let Member { ordinal, claims, .. } =
            check_request(&observed, member, accept_data_loss, Timestamp::now())?;
        let member = format!("{fleet}-{ordinal}");
        Ok(Self { client, namespace: key.namespace, member, claims, accept_data_loss })
    }

    /// The disks that would go.
    pub fn disks(&self) -> Vec<ReplacedDisk> {
        self.claims.iter().map(Claim::as_disk).collect()
    }

    /// Makes the request, unless the disks that were shown have been replaced since.
    pub async fn submit(self) -> Result<(), ReplaceError> {
        let Some(Claim { object, .. }) = self.claims.first() else { return Ok(()) };
        let request = request_text(&object.uid, Timestamp::now(), self.accept_data_loss);
        let patch = json!({"metadata": {"annotations": {REPLACE_REQUESTED: request}}});
        let claim = ObjectKey::of::<PersistentVolumeClaim>(&self.namespace, &object.name);
        self.client.patch(&claim, Precondition::same_object(&object.uid), patch).await?;
        Ok(())
    }
}
