//! A workload that is not the Fleet's, or has only just become so.

use fleetwright_api_types::Fleet;
use fleetwright_fleet_lifecycle::{
    adopt::{Refusal, Subject},
    render::{Renderer, RestartMarks},
};
use fleetwright_ownership::{ObjectKey, Standing};

use crate::{
    Problem,
    view::{Observed, WorkloadKind},
};

/// What stands before a fleet's ordinary work. Meanwhile no companion is written, since the
/// members may have a budget already.
pub(crate) enum Hurdle {
    TakeOver,
    Problem(Problem),
}

pub(crate) fn hurdle(observed: &Observed, fleet: &Fleet) -> Option<Hurdle> {
    let live = observed.workload.as_ref()?;
    if live.footprint.is_controlled_by(&observed.fleet.owner) && live.footprint.was_applied() {
        return None;
    }
    let manifest = Renderer::new(fleet).workload(&RestartMarks::default());
    let target = manifest.target();
    let unseen =
        matches!(&live.kind, WorkloadKind::StatefulSet { workload, .. } if !workload.observed);
    match manifest.standing(Some(&live.footprint)) {
        Standing::Foreign(_) if fleet.spec.adopt => Some(Hurdle::TakeOver),
        Standing::Foreign(whose) => {
            let message = format!(
                "{target} exists and {whose}. To take it over, delete this Fleet and apply the \
                 one with spec.adopt that `fleetwright adopt {}/{}` prints. Otherwise give the \
                 Fleet another name.",
                target.resource.kind.to_lowercase(),
                target.name
            );
            Some(Hurdle::Problem(Problem::stall("InfrastructureBlocked", message)))
        }
        // A re-created StatefulSet takes the first template that it sees for the running one.
        _ if unseen && !live.footprint.was_applied() => Some(Hurdle::Problem(waiting(target))),
        _ => None,
    }
}

pub fn waiting(workload: &ObjectKey) -> Problem {
    let message = format!("Taking over {workload}. If this lasts, stop whatever else writes it.");
    Problem::passing("Adopting", message)
}

pub fn refused(refusals: &[Refusal]) -> Problem {
    let reason = match refusals.first().map(|refusal| refusal.about) {
        Some(Subject::Claim) => "StorageIdentityConflict",
        _ => "InfrastructureBlocked",
    };
    let causes: Vec<_> = refusals.iter().map(|refusal| &*refusal.message).collect();
    Problem::stall(reason, format!("Cannot take over. {}", causes.join(" ")))
}
