//! Gives the planner its facts, and reads from a plan when the fleet is next due.

use std::{collections::BTreeMap, time::Duration};

use fleetwright_api_types::Hook;
use fleetwright_fleet_planner::{
    ActionKind, Answers, Facts, FleetPlan, Problem, bucket, view::Observed,
};
use fleetwright_fleet_state::{Clock, Freeze, Obstacle, Prospect, Wait};
use fleetwright_runtime::{Coverage, Outcome, Urgency};
use jiff::Timestamp;

use crate::context::Context;

/// How often to look at what no watch reports: a member's answers, and the limit on replacements.
pub(crate) const POLL: Duration = Duration::from_secs(2);
/// The same, while a step waits for a position that the `status` hook reports.
const QUICK_POLL: Duration = Duration::from_millis(500);
/// The same, for the load from which a number of members is recommended.
const LOAD_POLL: Duration = Duration::from_secs(5);
/// The same, where it takes requests to the API server.
const SLOW_POLL: Duration = Duration::from_secs(10);

pub(crate) fn make(
    Context { cache, limiter, config, .. }: &Context,
    observed: &Observed,
    refused_watch: Option<Problem>,
    tried: &BTreeMap<ActionKind, Option<Problem>>,
    answers: &Answers,
) -> FleetPlan {
    let refused = cache
        .hook_coverage(observed)
        .refusal()
        .or_else(|| cache.observers.refusal(&observed.fleet.key));
    let hooks_refused = refused.map(|error| Problem::of(&error, true).freezing(Freeze::Workload));
    let backups_refused = cache.backup_coverage(&observed.fleet).refusal();
    let backups_refused = backups_refused.filter(|_| observed.fleet.has_backups());
    let autoscalers_refused = cache
        .optional
        .autoscaler_coverage(&observed.fleet, &cache.reflector)
        .and_then(Coverage::refusal);
    FleetPlan::of(&Facts {
        observed,
        companions: cache.companions(&observed.fleet.key),
        surroundings: cache.surroundings(observed),
        reservations: match observed.fleet.bucket() {
            Some(own) => cache.reservations(|it| bucket::concerns(it, &own)),
            None => Vec::new(),
        },
        answers,
        at_replacement_limit: limiter.is_on() || !cache.knows_all_fleets(),
        problems: cache
            .crd_problem()
            .into_iter()
            .chain(refused_watch)
            .chain(hooks_refused)
            .chain(autoscalers_refused.map(|error| Problem::of(&error, true)))
            .chain(backups_refused.map(|error| Problem::of(&error, true)))
            .collect(),
        tried,
        config,
        clock: &Clock::at(Timestamp::now()),
    })
}

/// A fleet is urgent when the cache shows healing to be due.
pub(crate) fn urgency(context: &Context, cached: &Observed) -> Urgency {
    if !cached.may_need_healing() {
        return Urgency::Routine(None);
    }
    // Companions are costly to render, and have no bearing on the plan.
    let skipped = BTreeMap::from([(ActionKind::Companions, None)]);
    let plan = make(context, cached, None, &skipped, &Answers::default());
    match plan.heals() {
        true => Urgency::Urgent,
        false => Urgency::Routine(requeue_after(&plan, Timestamp::now())),
    }
}

/// Whether the next action, by the observers' newest answers, is to change a role label.
pub(crate) fn sets_roles(
    context: &Context,
    observed: &Observed,
    tried: &BTreeMap<ActionKind, Option<Problem>>,
) -> bool {
    let action = || make(context, observed, None, tried, &Answers::default()).action;
    observed.fleet.spec.as_ref().is_ok_and(|spec| spec.has_hook(Hook::Status))
        && action().is_some_and(|action| action.kind() == ActionKind::Roles)
}

/// How a reconcile ends whose last plan had no action, and whose status may be due in a while.
pub(crate) fn outcome(plan: &FleetPlan, status_due: Option<Duration>) -> Outcome {
    let after = requeue_after(plan, Timestamp::now()).into_iter().chain(status_due).min();
    if plan.problems.is_empty() { Outcome::Done(after) } else { Outcome::Failed(after) }
}

fn requeue_after(plan: &FleetPlan, now: Timestamp) -> Option<Duration> {
    let waits = plan.members.iter().flat_map(|plan| plan.waits().chain(&plan.failure));
    let mut members = plan.snapshot.iter().flat_map(|fleet| &fleet.members);
    let diagnosed = members.any(|it| !it.is_ready() && it.prospect != Prospect::NotAsked);
    let until = |at: Timestamp| at.duration_since(now).try_into().unwrap_or_default();
    let polls = waits.filter_map(poll_for).chain(diagnosed.then_some(SLOW_POLL));
    // The budget follows the gate and the lag, which change with no event.
    let steers_budget = plan.members.as_ref().is_some_and(|plan| plan.eviction.is_some());
    let follows_load = plan.capacity.as_ref().is_some_and(|it| it.recommended.is_some());
    let polls = polls.chain(follows_load.then_some(LOAD_POLL));
    polls.chain(steers_budget.then_some(POLL)).chain(plan.requeue_at.map(until)).min()
}

fn poll_for(wait: &Wait) -> Option<Duration> {
    match wait {
        Wait::Gate(..)
        | Wait::NoRoom(_)
        | Wait::Unhealed(
            _,
            Obstacle::TooManyReplacements | Obstacle::StillRunning(..) | Obstacle::OutOfReach(_),
        ) => Some(POLL),
        Wait::Lagging(_) | Wait::NoRole(_) => Some(QUICK_POLL),
        Wait::PodRefused(_)
        | Wait::CannotAddDisks(..)
        | Wait::Unhealed(_, Obstacle::NoClass(_) | Obstacle::NowhereToGo) => Some(SLOW_POLL),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use fleetwright_fleet_planner::MemberPlan;
    use fleetwright_fleet_state::Next;

    use super::*;

    #[test]
    fn a_fleet_is_due_at_its_deadline_or_its_next_poll_and_a_settled_one_never() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let limited = || Some(Wait::Unhealed(1, Obstacle::TooManyReplacements));
        for (wait, deadline, after) in [
            (None, None, None),
            (None, Some(160), Some(60)),
            (None, Some(40), Some(0)),
            (limited(), Some(160), Some(2)),
            (limited(), Some(101), Some(1)),
        ] {
            let members = wait.map(|wait| {
                let (failure, notes, eviction, memory) = Default::default();
                MemberPlan { next: Next::Wait(wait), failure, notes, eviction, memory }
            });
            let plan = FleetPlan { members, requeue_at: deadline.map(at), ..Default::default() };
            assert_eq!(requeue_after(&plan, at(100)), after.map(Duration::from_secs), "{plan:?}");
        }
    }
}
