//! Reads the Jobs and Pods of a restore. One that the cache has missed could be emptying a disk.

use std::sync::Arc;

use fleetwright_api_types::keys::{HOOK_LABEL, HOOK_OF_LABEL};
use fleetwright_backups::{self as backups, BACKUP, RESTORE, Runs};
use fleetwright_client::GuardedClient;
use fleetwright_fleet_planner::view::Observed;
use fleetwright_ownership::{Error, ObjectKey};
use k8s_openapi::api::{batch::v1::Job, core::v1::Pod};

/// `None` unless a restore may be under way.
pub(super) async fn read(
    client: &GuardedClient,
    observed: &Observed,
) -> Result<Option<Runs>, Error> {
    let fleet = &observed.fleet;
    if !fleet.has_restore() || observed.workload.is_some() {
        return Ok(None);
    }
    read_runs(client, &fleet.key.namespace, &fleet.key.name).await.map(Some)
}

/// The Jobs and Pods of a fleet's backups and of its restore.
pub async fn read_runs(
    client: &GuardedClient,
    namespace: &str,
    fleet: &str,
) -> Result<Runs, Error> {
    let labels = format!("{HOOK_OF_LABEL}={fleet},{}", selector());
    let jobs: Vec<Job> = client.list(&ObjectKey::of::<Job>(namespace, ""), &labels).await?;
    let pods: Vec<Pod> = client.list(&ObjectKey::of::<Pod>(namespace, ""), &labels).await?;
    Ok(Runs {
        jobs: jobs.iter().filter_map(backups::Job::of).map(Arc::new).collect(),
        pods: pods.iter().filter_map(backups::Pod::of).map(Arc::new).collect(),
    })
}

pub(crate) fn selector() -> String {
    format!("{HOOK_LABEL} in ({BACKUP},{RESTORE})")
}
