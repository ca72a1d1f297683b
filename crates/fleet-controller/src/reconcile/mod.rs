//! One reconcile of one fleet: observe, plan and act until there is nothing to do, then say why.

mod first_start;
mod parts;
mod tried;

use std::ops::ControlFlow;

use fleetwright_fleet_planner::{Action, ActionKind, view::Observed};
use fleetwright_ownership::{Error, Failure};
use fleetwright_runtime::{Attempt, Coverage, Outcome, Urgency};
use tokio::time::Instant;

use self::parts::Reconcile;
pub(crate) use self::parts::State;
use crate::{context::Context, freshness::Freshness, plan};

/// Bounds a reconcile, so that a fleet that fights another writer gives way and backs off.
const MOST_ROUNDS: usize = 40;

pub(crate) async fn reconcile(
    context: &Context,
    cached: Observed,
    state: &mut State,
    attempt: Attempt<'_>,
) -> Outcome {
    let started = Instant::now();
    let refused_watch = match context.cache.reflector.coverage(&cached.fleet.key.namespace) {
        Coverage::Pending => return Outcome::Postponed(None),
        coverage => coverage.refusal(),
    };
    let optional =
        [context.cache.hook_coverage(&cached), context.cache.backup_coverage(&cached.fleet)];
    if optional.contains(&Coverage::Pending) {
        return Outcome::Postponed(None);
    }
    if let Some(left) = context.cache.observers.time_to_wait(&cached.fleet.key, cached.replicas()) {
        return Outcome::Postponed(Some(left));
    }
    // An event that a watch still owes will save a read. Healing does not wait for it.
    let awaits_workload = state.gave_way && cached.workload.is_none();
    if let Some(left) = state.lag.time_to_wait(&cached.versions(), awaits_workload, started)
        && let Urgency::Routine(due) = plan::urgency(context, &cached)
    {
        return Outcome::Postponed(Some(due.map_or(left, |due| due.min(left))));
    }

    let mut fleet = Reconcile::new(context, cached, refused_watch, state, attempt.failures);
    let settled = settle(&mut fleet, attempt).await;

    let failed = settled.is_err() || fleet.tried.has_failures();
    context.metrics.reconciled("Fleet", started.elapsed(), failed);
    fleet.note_end(&settled);
    settled.unwrap_or_else(|error| {
        tracing::warn!("{error}; trying again");
        Outcome::Failed(None)
    })
}

/// Each round does one thing. What it did lowers the freshness, and so decides whether the next
/// round begins with a read.
async fn settle(fleet: &mut Reconcile<'_>, mut attempt: Attempt<'_>) -> Result<Outcome, Error> {
    let gave_way = std::mem::take(&mut fleet.state.gave_way);
    for _ in 0..MOST_ROUNDS {
        if let ControlFlow::Break(outcome) = fleet.observe().await? {
            return Ok(outcome);
        }
        let plan = fleet.plan();
        match &plan.action {
            Some(Action::Ask(probe)) => fleet.probe(*probe, &plan, &mut attempt).await,
            Some(action) if fleet.freshness < Freshness::needed_for(action) => {
                fleet.freshness = Freshness::Outdated;
            }
            Some(action) => {
                fleet.act(action, &plan).await;
                let kind = action.kind();
                let wrote_workload = kind == ActionKind::Workload && fleet.tried.succeeded(kind);
                // Kubernetes is next. Its answer enqueues the fleet again, behind those that wait.
                if wrote_workload && plan.problems.is_empty() && !gave_way {
                    fleet.state.gave_way = true;
                    return Ok(Outcome::Done(Some(plan::POLL)));
                }
            }
            None => match fleet.conclude(&plan).await {
                Err(Error { failure: Failure::Stale | Failure::Missing, .. }) => {
                    fleet.freshness = Freshness::Outdated;
                }
                outcome => return outcome,
            },
        }
    }
    Err(Error::new("settle", "the fleet", Failure::Stale))
}

#[cfg(test)]
mod tests;
