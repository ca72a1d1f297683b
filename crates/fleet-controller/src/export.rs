//! What the metrics are told of a fleet.

use fleetwright_api_types::FleetStatus;
use fleetwright_fleet_planner::{Action, FleetPlan, view::FleetView};
use fleetwright_fleet_state::{Step, Wait};
use fleetwright_metrics::{FleetFigures, Healing};

pub(crate) fn figures(fleet: &FleetView, status: &FleetStatus, plan: &FleetPlan) -> FleetFigures {
    let notes = || plan.members.iter().flat_map(|plan| &plan.notes);
    let scheduled = notes().filter_map(|(_, note)| match note.wait {
        Wait::ReplaceAt(_, at) => Some(at),
        _ => None,
    });
    let held_back = notes().filter(|(_, note)| note.blocked && !fleet.paused);
    let stalled = status.condition("Stalled").filter(|it| it.status == "True");
    FleetFigures {
        desired: fleet.replicas,
        ready: status.ready_replicas,
        updated: status.updated_replicas,
        paused: fleet.paused,
        stalled: stalled.map(|it| it.reason.clone()),
        replacement_at: scheduled.min().map(Into::into),
        held_back: held_back.map(|(ordinal, note)| (*ordinal, note.wait.reason())).collect(),
    }
}

/// What a piece of work that is done counts as.
#[deny(clippy::wildcard_enum_match_arm)]
pub(crate) fn healing(action: &Action) -> Option<Healing> {
    let Action::Step(step) = action else { return None };
    match step {
        Step::ForceDelete(_) => Some(Healing::ForceDeleted),
        Step::CommitReplacement(it) => Some(Healing::Replaced(it.cause.word())),
        Step::RefuseRequest(_, why) => Some(Healing::Refused(why.reason())),
        Step::ApplyWorkload
        | Step::SetUpdateStrategy(_)
        | Step::Suspend(_)
        | Step::ScaleOut(_)
        | Step::ScaleIn(_)
        | Step::Restart { .. }
        | Step::RestartToResize(_)
        | Step::Reschedule(_)
        | Step::MarkClaim { .. }
        | Step::UnmarkClaim(_)
        | Step::RemovePod { .. }
        | Step::DeleteClaim(_)
        | Step::BeginRollout(_)
        | Step::EndRollout
        | Step::BeginReplacement(_)
        | Step::EndReplacement(_) => None,
    }
}
