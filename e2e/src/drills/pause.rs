//! What a rollout costs a client: under a Fleet, and under a plain StatefulSet beside it.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use fleetwright_cluster::RealCluster;

use super::elections::Elections;
use super::leader::Endpoints;
use super::ledger::{Disruption, Ledger};
use super::service::settled;
use super::{Service, Site, plain};

/// The length of the pause between two rollouts, so that the last election is over.
const REST: Duration = Duration::from_secs(5);

/// What the Fleet's client and the StatefulSet's went through.
#[derive(Debug)]
pub struct Comparison {
    /// For each round, the Fleet's rollout and the StatefulSet's.
    pub rounds: Vec<[Disruption; 2]>,
    /// The acknowledged writes that the StatefulSet lost.
    pub lost: usize,
    /// For each move of the Fleet's `NAME-rw`, the time since the election. The shortest is first.
    pub followed_after: Vec<Duration>,
}

/// Rolls each of the two so many times, in turn. Fails if the Fleet loses a write.
pub async fn compare_rollouts(
    cluster: &RealCluster,
    service: &'static dyn Service,
    rounds: usize,
) -> Result<Comparison> {
    let fleet = Site::open(cluster.control_plane(), "fleet", service.name()).await?;
    let set = Site::without_operator(cluster.control_plane(), "plain", service.name()).await?;
    let mut of_fleet = service.start(cluster, &fleet).await?;
    let mut of_set = plain::start(service, &set).await?;
    let endpoints = Endpoints::watch(&fleet, service.name());
    let elections = Elections::watch(&fleet, service, fleet.replicas().await?);
    let mut results = Vec::new();
    for _ in 0..rounds {
        let roll_fleet = async || {
            fleet.restart().await?;
            settled(&fleet, &of_fleet).await.map(drop)
        };
        let roll_set = async || plain::roll(&set, &of_set).await;
        results.push([measure(&of_fleet, roll_fleet).await?, measure(&of_set, roll_set).await?]);
    }
    let lost = lost_writes(&fleet, &mut of_fleet).await?;
    ensure!(lost == 0, "the Fleet lost {lost} acknowledged writes");
    let followed_after = elections.delays(&endpoints.moves());
    Ok(Comparison { rounds: results, lost: lost_writes(&set, &mut of_set).await?, followed_after })
}

async fn measure(ledger: &Ledger, roll: impl AsyncFnOnce() -> Result<()>) -> Result<Disruption> {
    let started = Instant::now();
    tokio::time::sleep(REST).await;
    roll().await?;
    Ok(ledger.disruption_since(started))
}

async fn lost_writes(site: &Site, ledger: &mut Ledger) -> Result<usize> {
    Ok(site.eventually("the writes to be read", async || ledger.audit().await).await?.lost.len())
}
