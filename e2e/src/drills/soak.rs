//! The soak: NATS under continuous writes, through one fault after another.

use std::{
    fs,
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Result, bail, ensure};
use fleetwright_cluster::RealCluster;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use tokio::time::timeout;

use super::Site;
use super::ledger::Ledger;
use super::nats::{self, NATS};
use super::service::settled;

mod deletions;
mod faults;
mod plan;
mod report;

use faults::Saboteur;
pub use plan::{Fault, Outage, Step, plan};
pub use report::Report;
use report::Round;

const LOG_PATIENCE: Duration = Duration::from_secs(10);

/// Inflicts each step and lets the fleet settle, passing each line of narration to `say`.
pub async fn soak(cluster: &RealCluster, steps: &[Step], say: &dyn Fn(&str)) -> Result<Report> {
    let site = Site::open(cluster.control_plane(), "soak", nats::FLEET).await?;
    let manifest = NATS.manifest()?;
    let saboteur = Saboteur { cluster, site: &site, spec: manifest["spec"].clone() };
    let mut ledger = NATS.start(cluster, &site).await?;
    let mut rounds: Vec<Round> = Vec::new();
    for (number, step) in (1..).zip(steps) {
        let victim =
            if step.fault.has_victim() { format!(" ({})", step.member) } else { String::new() };
        say(&format!("{number}/{} {}{victim}", steps.len(), step.fault));
        let round = match play(&saboteur, &ledger, *step, &rounds).await {
            Ok(round) => round,
            Err(error) => {
                if let Err(error) = keep_member_logs(&site, cluster.control_plane().dir()).await {
                    say(&format!("The members' logs cannot be kept: {error:#}"));
                }
                let (history, writes) = (site.recent_history(), salvage(&mut ledger).await);
                bail!("fault {number} did not heal: {error:#}\n{history}\n{writes}");
            }
        };
        say(&format!("  {round}"));
        rounds.push(round);
    }
    say("Reading every acknowledged message back.");
    let writes = site.eventually("the stream to be read", async || ledger.audit().await).await?;
    let report = Report { rounds, writes, violations: site.violations() };
    let deleted = site.recorder.history().deleted_claims();
    ensure!(
        deleted.len() == report.disks_deleted(),
        "a deleted disk belongs to no fault: {:?}",
        deleted.last()
    );
    Ok(report)
}

/// Every deletion that no earlier round has counted belongs to this one.
async fn play(
    saboteur: &Saboteur<'_>,
    ledger: &Ledger,
    step: Step,
    earlier: &[Round],
) -> Result<Round> {
    let (site, started, clock) = (saboteur.site, Instant::now(), Timestamp::now());
    saboteur.inflict(step).await?;
    let healed = settled(site, ledger).await?;
    let time_to_heal = healed.duration_since(clock).try_into().unwrap_or_default();
    let counted = earlier.iter().map(|round| round.deletions.len()).sum();
    let changes = site.recorder.changes().borrow().clone();
    let deletions = deletions::deletions(changes).into_iter().skip(counted).collect();
    Ok(Round { step, started, time_to_heal, deletions })
}

/// They go with the nodes, and only they say why the service is stuck.
async fn keep_member_logs(site: &Site, folder: &Path) -> Result<()> {
    let whole = Default::default();
    for name in site.pods().await?.iter().map(ResourceExt::name_any) {
        let text = match timeout(LOG_PATIENCE, site.api::<Pod>().logs(&name, &whole)).await {
            Ok(Ok(log)) => log,
            Ok(Err(error)) => format!("The log cannot be read: {error}"),
            Err(_) => "The log cannot be read: its node does not answer".into(),
        };
        fs::write(folder.join(format!("{name}.log")), text)?;
    }
    Ok(())
}

/// What can still be said of the writes when the fleet is stuck.
async fn salvage(ledger: &mut Ledger) -> String {
    match ledger.audit().await {
        Ok(writes) => {
            format!("{} of {} acknowledged writes are lost", writes.lost.len(), writes.acknowledged)
        }
        Err(error) => format!("the writes cannot be read back: {error:#}"),
    }
}
