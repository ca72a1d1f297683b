//! An adopted workload's Pods and claims that lack the fleet's label, and so escape the watches.
//!
//! It makes such Pods until every member has left the old revision, and such claims for good.

use fleetwright_api_types::keys::FLEET_LABEL;
use fleetwright_client::GuardedClient;
use fleetwright_fleet_planner::view::{Observed, PodView, Unlabelled, ordinal_in};
use fleetwright_ownership::Error;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::ResourceExt;

pub(super) async fn read(
    client: &GuardedClient,
    observed: &Observed,
) -> Result<Vec<Unlabelled>, Error> {
    let Some(selector) = observed.adopted_selector() else { return Ok(Vec::new()) };
    let (fleet, labels) = (&observed.fleet, format!("{selector},!{FLEET_LABEL}"));
    let name = &fleet.key.name;
    let mut unlabelled = Vec::new();
    for pod in client.list::<Pod>(&fleet.child::<Pod>(name), &labels).await? {
        let view = PodView::of(pod);
        if view.ordinal(name).is_some() || view.is_replica_of(name) {
            unlabelled.push((fleet.child::<Pod>(&view.pod.object.name), view.pod.object.uid));
        }
    }
    let target = |name: &str| fleet.child::<PersistentVolumeClaim>(name);
    for claim in client.list::<PersistentVolumeClaim>(&target(name), &labels).await? {
        let (claim, uid) = (claim.name_any(), claim.uid().unwrap_or_default());
        let mut prefixes = fleet.disks().iter().map(|disk| format!("{}-{name}", disk.name));
        if prefixes.any(|prefix| ordinal_in(&claim, &prefix).is_some()) {
            unlabelled.push((target(&claim), uid));
        }
    }
    Ok(unlabelled)
}
