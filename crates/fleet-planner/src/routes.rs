//! Gives the planner of routes its facts, and puts its outcome in the status.

use fleetwright_api_types::{FleetSpec, FleetStatus, ROUTED};
use fleetwright_routes::{self as routes, Plan, Unrouted};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};

use crate::{ActionKind, Facts};

pub(crate) fn plan(facts: &Facts, spec: &FleetSpec) -> Plan {
    let fleet = &facts.observed.fleet;
    routes::plan(&routes::Facts {
        fleet: &fleet.owner,
        spec,
        recorded: &fleet.status.routes,
        found: &facts.surroundings.routes,
        has_written: facts.tried.get(&ActionKind::Routes) == Some(&None),
    })
}

/// Where nothing was planned, the status says what it did.
pub(crate) fn store(plan: Option<&Plan>, old: &FleetStatus, new: &mut FleetStatus, now: Timestamp) {
    let before = old.condition(ROUTED);
    let condition = |routed: &Result<(), Unrouted>| {
        let (status, reason, message) = match routed {
            Ok(()) => {
                ("True", "Accepted", "Each route is accepted, and each DNSEndpoint is written.")
            }
            Err(Unrouted { reason, message }) => ("False", *reason, &**message),
        };
        let unchanged = before.filter(|it| it.status == status);
        Condition {
            type_: ROUTED.into(),
            status: status.into(),
            reason: reason.into(),
            message: message.into(),
            observed_generation: new.observed_generation,
            last_transition_time: unchanged.map_or(Time(now), |it| it.last_transition_time.clone()),
        }
    };
    let still_holds = before.is_some_and(|it| it.observed_generation == new.observed_generation);
    let condition = match plan {
        // A new operator does not take the condition away while it has yet to look.
        Some(plan) if plan.has_read_all || !still_holds => plan.routed.as_ref().map(condition),
        _ => before.cloned(),
    };
    new.routes = plan.map_or(&old.routes, |plan| &plan.recorded).clone();
    new.conditions.extend(condition);
    new.conditions.sort_by(|a, b| a.type_.cmp(&b.type_));
}
