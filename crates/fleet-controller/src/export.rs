//! What the metrics are told of a fleet.

use fleetwright_api_types::{BACKUP_CURRENT, FleetStatus, Hook, Role};
use fleetwright_fleet_planner::{Action, FleetPlan, view::FleetView};
use fleetwright_fleet_state::{Member, Step, Wait};
use fleetwright_metrics::{BackupFigures, FleetFigures, Healing, MemberFigures};

pub(crate) fn figures(fleet: &FleetView, status: &FleetStatus, plan: &FleetPlan) -> FleetFigures {
    let notes = || plan.members.iter().flat_map(|plan| &plan.notes);
    let scheduled = notes().filter_map(|(_, note)| match note.wait {
        Wait::ReplaceAt(_, at) => Some(at),
        _ => None,
    });
    let held_back = notes().filter(|(_, note)| note.blocked && !fleet.paused);
    let stalled = status.condition("Stalled").filter(|it| it.status == "True");
    let observed = plan.snapshot.as_ref().filter(|it| it.policy.hooks.has(Hook::Status));
    let observed = observed.filter(|it| !it.members.is_empty());
    let members = observed.map(|snapshot| {
        let figures = |member: &Member| MemberFigures {
            name: format!("{}-{}", fleet.key.name, member.ordinal),
            role: fleetwright_hooks::shown_role(snapshot, member).map_or("unknown", Role::name),
            lag: snapshot.lag_of(member),
        };
        (snapshot.policy.hooks.max_lag, snapshot.members.iter().map(figures).collect())
    });
    let failed_hook = match plan.members.as_ref().and_then(|plan| plan.failure.as_ref()) {
        Some(Wait::HookFailed(hook, _)) => Some(hook.name()),
        _ => None,
    };
    FleetFigures {
        max_lag: members.as_ref().map(|(max_lag, _)| *max_lag),
        members: members.map(|(_, members)| members).unwrap_or_default(),
        failed_hook,
        // While nothing is planned, as for an invalid spec, the condition is all there is to go by.
        backup: status.backup.as_ref().map(|backup| BackupFigures {
            verified_at: backup.snapshots.first().map(|it| it.time.0.as_second()),
            is_overdue: plan.backups.is_overdue.unwrap_or_else(|| {
                status.condition(BACKUP_CURRENT).is_some_and(|it| it.status != "True")
            }),
            failure: backup.last_failure().map(|it| it.result.clone()),
        }),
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
        | Step::RestartToAddDisks { .. }
        | Step::Reschedule(_)
        | Step::MarkClaim { .. }
        | Step::UnmarkClaim(_)
        | Step::RemovePod { .. }
        | Step::DeleteClaim(_)
        | Step::BeginRollout(_)
        | Step::EndRollout
        | Step::BeginReplacement(_)
        | Step::RecordJoined(_)
        | Step::BeginHook(_)
        | Step::RunHook(_)
        | Step::FinishHook(..)
        | Step::CallOffHook
        | Step::NoteMembership(..)
        | Step::DeleteLeftClaim(_)
        | Step::ClearSwitchoverRequest(_)
        | Step::EndReplacement(_) => None,
    }
}
