//! Reads all that a take-over is judged by. None of it has our label, so no cache holds it.

use fleetwright_client::GuardedClient;
use fleetwright_fleet_lifecycle::adopt::Found;
use fleetwright_ownership::{Error, ObjectKey};
use k8s_openapi::api::{
    core::v1::{PersistentVolumeClaim, Pod, Service},
    networking::v1::NetworkPolicy,
    policy::v1::PodDisruptionBudget,
};

/// Reads a StatefulSet or Deployment and what stands around it, if it exists.
pub async fn survey(client: &GuardedClient, workload: &ObjectKey) -> Result<Option<Found>, Error> {
    let namespace = workload.namespace.as_deref().unwrap_or_default();
    let all = async |kind: fn(&str, &str) -> ObjectKey| client.list(&kind(namespace, ""), "").await;
    let Some(workload) = client.get(workload).await? else { return Ok(None) };
    let mut found = Found {
        workload,
        services: all(ObjectKey::of::<Service>).await?,
        budgets: all(ObjectKey::of::<PodDisruptionBudget>).await?,
        policies: all(ObjectKey::of::<NetworkPolicy>).await?,
        claims: all(ObjectKey::of::<PersistentVolumeClaim>).await?,
        pods: all(ObjectKey::of::<Pod>).await?,
        ..Found::default()
    };
    for (group, kind) in found.owner_kinds() {
        // An owner is gone only if that can be shown.
        if client.serves(&group, &kind).await == Ok(false) {
            found.gone_kinds.insert((group, kind));
        }
    }
    Ok(Some(found))
}
