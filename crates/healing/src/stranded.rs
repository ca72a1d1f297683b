//! A Pod on a dead node never finishes terminating, and its name stays taken.

use fleetwright_api_types::ForceDelete;
use fleetwright_fleet_state::{
    AddressAnswer, Clock, Member, Obstacle, Pod, Probe, Snapshot, Step, Wait,
};

use crate::Remedy;

/// A Pod still present `--force-delete-delay` after its grace period is force-deleted, if
/// `healing.forceDelete` allows that.
pub(crate) fn judge(member: &Member, fleet: &Snapshot, clock: &Clock) -> Remedy {
    let Some((pod, termination)) = member.pod.as_ref().and_then(|it| Some((it, it.termination?)))
    else {
        return Remedy::Fine;
    };
    if fleet.policy.paused {
        return Remedy::wait(Wait::Paused, false);
    }
    if !clock.reached(termination.deadline) {
        return Remedy::wait(Wait::Stopping(member.ordinal), false);
    }
    let due = Clock::after(termination.deadline, fleet.policy.force_delete_delay);
    let never = fleet.policy.force_delete == ForceDelete::Never;
    match clock.reached(due) {
        true if termination.forced => {
            Remedy::wait(Wait::Unhealed(member.ordinal, Obstacle::PodFinalizer), true)
        }
        false if termination.forced || never => Remedy::wait(Wait::Stopping(member.ordinal), false),
        true if let Err(wait) = has_stopped(member, pod, fleet) => {
            let blocked = wait.probe().is_none();
            Remedy::wait(wait, blocked)
        }
        overdue if fleet.policy.observe_only => {
            Remedy::wait(Wait::WouldForceDelete(member.ordinal, due), overdue)
        }
        true => Remedy::Act(Step::ForceDelete(pod.object.clone())),
        false => Remedy::wait(Wait::ForceDeleteAt(member.ordinal, due), false),
    }
}

/// A force delete frees the Pod's name and stops nothing, so its successor would run beside it.
fn has_stopped(member: &Member, pod: &Pod, fleet: &Snapshot) -> Result<(), Wait> {
    let node = pod.node.clone().unwrap_or_default();
    let obstacle = match (fleet.policy.force_delete, member.address) {
        (ForceDelete::Always, _) | (ForceDelete::IfSilent, AddressAnswer::Silent) => return Ok(()),
        (ForceDelete::Never, _) => Obstacle::NoForceDelete(node),
        (_, AddressAnswer::NotAsked) => return Err(Wait::Asking(Probe::Address)),
        (_, AddressAnswer::Accepts(port)) => Obstacle::StillRunning(node, port),
        (_, AddressAnswer::OutOfReach) => Obstacle::OutOfReach(node),
    };
    Err(Wait::Unhealed(member.ordinal, obstacle))
}
