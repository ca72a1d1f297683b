//! The Sentinel beside Valkey's leader stops answering, as it does while DNS is slow.

use std::time::Duration;

use anyhow::{Result, ensure};
use fleetwright_cluster::RealCluster;
use k8s_openapi::api::core::v1::Pod;

use super::leader::Endpoints;
use super::service::settled;
use super::valkey::{VALKEY, pause_sentinel};
use super::{Member, Site};

/// Longer than a member keeps its role without an answer.
const PAUSE: Duration = Duration::from_secs(22);

/// Fails unless `NAME-rw` leads to the leader throughout.
pub async fn hung_sentinel(cluster: &RealCluster) -> Result<()> {
    let site = Site::open(cluster.control_plane(), "hung-sentinel", VALKEY.name()).await?;
    let ledger = VALKEY.start(cluster, &site).await?;
    let endpoints = Endpoints::watch(&site, VALKEY.name());
    let leader = Member::of(&site.api::<Pod>().get(&endpoints.leader(&site).await?).await?);
    pause_sentinel(&leader, PAUSE).await?;
    settled(&site, &ledger).await?;
    ensure!(!endpoints.has_been_empty(), "the leader's Service has had no endpoint");
    Ok(())
}
