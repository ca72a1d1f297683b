//! A Pod on a dead node never finishes terminating, and its name stays taken.

use fleetwright_api_types::ForceDelete;
use fleetwright_fleet_state::{
    AddressAnswer, Clock, Member, Obstacle, Pod, Probe, Snapshot, Step, Wait,
};

use crate::Verdict;

/// A Pod still present `--force-delete-delay` after its grace period is force-deleted, if
/// `healing.forceDelete` allows that.
pub(crate) fn judge(member: &Member, fleet: &Snapshot, clock: &Clock) -> Verdict {
    let Some((pod, termination)) = member.pod.as_ref().and_then(|it| Some((it, it.termination?)))
    else {
        return Verdict::Fine;
    };
    if fleet.policy.paused {
        return Verdict::wait(Wait::Paused, false);
    }
    if !clock.reached(termination.deadline) {
        return Verdict::wait(Wait::Stopping(member.ordinal), false);
    }
    let due = Clock::after(termination.deadline, fleet.policy.force_delete_delay);
    let never = fleet.policy.force_delete == ForceDelete::Never;
    match clock.reached(due) {
        true if termination.forced => {
            Verdict::wait(Wait::Unhealed(member.ordinal, Obstacle::PodFinalizer), true)
        }
        false if termination.forced || never => {
            Verdict::wait(Wait::Stopping(member.ordinal), false)
        }
        true if let Err(wait) = has_stopped(member, pod, fleet) => {
            let blocked = wait.probe().is_none();
            Verdict::wait(wait, blocked)
        }
        overdue if fleet.policy.observe_only => {
            Verdict::wait(Wait::WouldForceDelete(member.ordinal, due), overdue)
        }
        true => Verdict::Act(Step::ForceDelete(pod.object.clone())),
        false => Verdict::wait(Wait::ForceDeleteAt(member.ordinal, due), false),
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
