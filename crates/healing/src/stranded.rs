//! A Pod on a dead node never finishes terminating, and its name stays taken.

use fleetwright_fleet_state::{Clock, Member, Obstacle, Snapshot, Step, Wait};

use crate::Verdict;

/// A Pod still present `--force-delete-delay` after its grace period is force-deleted.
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
    match clock.reached(due) {
        true if termination.forced => {
            Verdict::wait(Wait::Unhealed(member.ordinal, Obstacle::PodFinalizer), true)
        }
        false if termination.forced => Verdict::wait(Wait::Stopping(member.ordinal), false),
        overdue if fleet.policy.observe_only => {
            Verdict::wait(Wait::WouldForceDelete(member.ordinal, due), overdue)
        }
        true => Verdict::Act(Step::ForceDelete(pod.object.clone())),
        false => Verdict::wait(Wait::ForceDeleteAt(member.ordinal, due), false),
    }
}
