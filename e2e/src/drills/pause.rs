//! What a rollout costs a client: under a Fleet, and under a plain StatefulSet beside it.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use fleetwright_cluster::RealCluster;

use super::direct::DirectClients;
use super::elections::Elections;
use super::leader::Endpoints;
use super::ledger::{Disruption, Ledger};
use super::service::settled;
use super::{Service, Site, plain};

/// The length of the pause between two rollouts, so that the last election is over.
const REST: Duration = Duration::from_secs(5);
/// Short enough to show a third of the shortest pause that a StatefulSet causes.
const WRITE_INTERVAL: Duration = Duration::from_millis(5);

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
    /// For a client of a Service of the StatefulSet's Ready members.
    pub set: Disruption,
    /// The longest pause of that client while only the Fleet rolled. It is what the machine costs.
    pub untouched: Duration,
    /// The longest time in the Fleet's rollout, and in the StatefulSet's, in which no member took a
    /// write. It is what the service's own change of leader costs.
    pub leaderless: [Duration; 2],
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
    let members = fleet.replicas().await?;
    let elections = Elections::watch(&fleet, service, members);
    let direct = [&fleet, &set].map(|site| DirectClients::start(site, service, members));
    [&of_fleet, &of_set].into_iter().for_each(|it| it.write_every(WRITE_INTERVAL));
    let mut results = Vec::new();
    for _ in 0..rounds {
        let started = rest().await;
        fleet.restart().await?;
        settled(&fleet, &of_fleet).await?;
        let [fleet, untouched] = [&of_fleet, &of_set].map(|it| it.disruption_since(started));
        let in_fleet = direct[0].longest_pause_since(started);
        let started = rest().await;
        plain::roll(&set, &of_set).await?;
        results.push(Round {
            fleet,
            set: of_set.disruption_since(started),
            untouched: untouched.longest_pause,
            leaderless: [in_fleet, direct[1].longest_pause_since(started)],
        });
    }
    drop(direct);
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
