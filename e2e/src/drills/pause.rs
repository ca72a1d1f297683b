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
    pub rounds: Vec<Round>,
    /// The acknowledged writes that the StatefulSet lost.
    pub lost: usize,
    /// For each move of the Fleet's `NAME-rw`, the time since the election. The shortest is first.
    pub followed_after: Vec<Duration>,
}

/// One rollout of each.
#[derive(Debug)]
pub struct Round {
    /// For a client of `NAME-rw`.
    pub fleet: Disruption,
    /// In the same rollout, for a client that tries every Ready member. It waits for no Service to
    /// move, so the service's own change of leader costs at most this.
    pub any_member: Disruption,
    /// For such a client of the StatefulSet.
    pub set: Disruption,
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
    let of_any_member = of_fleet.second(format!("{}:{}", fleet.address().await?, service.port()));
    let mut results = Vec::new();
    for _ in 0..rounds {
        let started = rest().await;
        fleet.restart().await?;
        settled(&fleet, &of_fleet).await?;
        let [fleet, any_member] =
            [&of_fleet, &of_any_member].map(|it| it.disruption_since(started));
        let started = rest().await;
        plain::roll(&set, &of_set).await?;
        results.push(Round { fleet, any_member, set: of_set.disruption_since(started) });
    }
    drop(of_any_member);
    let lost = lost_writes(&fleet, &mut of_fleet).await?;
    ensure!(lost == 0, "the Fleet lost {lost} acknowledged writes");
    let followed_after = elections.delays(&endpoints.moves());
    Ok(Comparison { rounds: results, lost: lost_writes(&set, &mut of_set).await?, followed_after })
}

/// Returns when it began.
async fn rest() -> Instant {
    let started = Instant::now();
    tokio::time::sleep(REST).await;
    started
}

async fn lost_writes(site: &Site, ledger: &mut Ledger) -> Result<usize> {
    Ok(site.eventually("the writes to be read", async || ledger.audit().await).await?.lost.len())
}
