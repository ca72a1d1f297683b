//! The soak: NATS under continuous writes, through one fault after another.

use std::convert::Infallible;
use std::time::Instant;

use anyhow::{Context, Result};
use fleetwright_cluster::RealCluster;

use super::ledger::Ledger;
use super::{Site, nats};

mod faults;
mod plan;
mod report;

use faults::Saboteur;
pub use plan::{Fault, Outage, Step, plan};
pub use report::Report;
use report::{Deletion, Round};

/// Inflicts each step and lets the fleet settle, passing each line of narration to `say`.
pub async fn soak(cluster: &RealCluster, steps: &[Step], say: &dyn Fn(&str)) -> Result<Report> {
    let site = Site::open(cluster.control_plane(), "soak", nats::FLEET).await?;
    let manifest = nats::manifest()?;
    let saboteur = Saboteur { cluster, site: &site, spec: manifest["spec"].clone() };
    let mut ledger = nats::start(cluster, &site, manifest).await?;
    let mut rounds = Vec::new();
    for (number, step) in (1..).zip(steps) {
        let victim =
            if step.fault.has_victim() { format!(" ({})", step.member) } else { String::new() };
        say(&format!("{number}/{} {}{victim}", steps.len(), step.fault));
        let round = play(&saboteur, &ledger, *step).await;
        let round =
            round.with_context(|| format!("fault {number} went like this:\n{}", site.history()))?;
        say(&format!("  {round}"));
        rounds.push(round);
    }
    say("Reading every acknowledged message back.");
    let writes = site.eventually("the stream to be read", async || ledger.audit().await).await?;
    Ok(Report { rounds, writes, violations: site.violations() })
}

/// Rounds follow each other without a gap in the record, so no deletion falls between two.
async fn play(saboteur: &Saboteur<'_>, ledger: &Ledger, step: Step) -> Result<Round> {
    let site = saboteur.site;
    site.recorder.mark();
    let started = Instant::now();
    let mut deletions = Vec::new();
    let fault = async {
        let time_to_heal = saboteur.inflict(step).await?;
        nats::settled(site, ledger).await.map(|()| time_to_heal)
    };
    let time_to_heal = tokio::select! {
        outcome = fault => outcome?,
        never = follow_deletions(site, started, &mut deletions) => match never {},
    };
    note_deletions(site, started, &mut deletions);
    Ok(Round { step, started, time_to_heal, deletions })
}

async fn follow_deletions(
    site: &Site,
    started: Instant,
    deletions: &mut Vec<Deletion>,
) -> Infallible {
    loop {
        let changed = site.recorder.next_change();
        note_deletions(site, started, deletions);
        changed.await;
    }
}

fn note_deletions(site: &Site, started: Instant, deletions: &mut Vec<Deletion>) {
    let new = site.recorder.history().deleted_claims().into_iter().skip(deletions.len());
    deletions.extend(new.map(|claim| Deletion { claim, after: started.elapsed() }));
}
