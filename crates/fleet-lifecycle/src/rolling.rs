//! `OneAtATime`: members that are down go first, then the healthy ones from the top.

use fleetwright_fleet_state::{Member, Next, Step, UpdateStrategy, Wait};
use jiff::SignedDuration;

use crate::rollout::Rollout;

/// A Pod still there this long after its grace period is not about to be re-created.
const STRANDED_AFTER: SignedDuration = SignedDuration::from_secs(30);

/// Brings the next outdated member that is down to the newest revision, without waiting for Ready:
/// a quorum service cannot be Ready alone.
pub(crate) fn move_down_member(rollout: &Rollout) -> Next {
    let fleet = rollout.fleet;
    let movable = fleet.members.iter().filter(|member| may_move(member, rollout));
    let Some(member) = movable.max_by_key(|member| (member.live_pod().is_none(), member.ordinal))
    else {
        return Next::Rest;
    };
    let strategy = strategy_for(member, rollout);
    let change = (strategy != fleet.workload.strategy).then_some(strategy);
    let step = match (member.live_pod(), change) {
        (None, None) => return Next::Wait(Wait::Restarting(member.ordinal)),
        (None, Some(strategy)) | (Some(_), Some(strategy @ UpdateStrategy::OnDelete)) => {
            rollout.may_restart(member).map(|_| Step::SetUpdateStrategy(strategy))
        }
        (Some(pod), then) => rollout.may_restart(member).map(|permit| Step::Restart {
            pod: permit.on(pod.object.clone()),
            evict: false,
            then,
        }),
    };
    match step.map(|step| rollout.recorded(step)) {
        // The update strategy must still come to rest.
        Err(Wait::PodRefused(_)) => Next::Rest,
        step => step.into(),
    }
}

fn may_move(member: &Member, rollout: &Rollout) -> bool {
    let fleet = rollout.fleet;
    let is_held = || {
        matches!(
            rollout.may_restart(member),
            Err(Wait::Window(_) | Wait::Approval(_) | Wait::DiskAtRisk(..))
        )
    };
    if member.is_ready() || !fleet.is_outdated(member) || is_held() || is_stranded(member, rollout)
    {
        return false;
    }
    let revision_in_doubt = fleet.members.iter().any(|it| fleet.has_moved(it) && !it.is_ready());
    let already_down = fleet.rollout().is_none_or(|it| it.already_down.contains(&member.ordinal));
    let would_spread = rollout.failure().is_some() && rollout.old_revision_serves();
    fleet.is_released(member) || !revision_in_doubt || (already_down && !would_spread)
}

fn is_stranded(member: &Member, rollout: &Rollout) -> bool {
    let termination = member.pod.as_ref().and_then(|pod| pod.termination);
    termination.is_some_and(|it| rollout.clock.elapsed(it.deadline, STRANDED_AFTER))
}

/// The strategy under which this member comes back on the newest revision and no other restarts.
fn strategy_for(member: &Member, rollout: &Rollout) -> UpdateStrategy {
    let mut above = rollout.fleet.members.iter().filter(|other| other.ordinal > member.ordinal);
    match rollout.resting_strategy() {
        rest if rollout.has_one_revision() => rest,
        UpdateStrategy::Partition(at) if at <= member.ordinal => UpdateStrategy::Partition(at),
        _ if above.all(|other| rollout.fleet.has_moved(other)) => {
            UpdateStrategy::Partition(member.ordinal)
        }
        _ => UpdateStrategy::OnDelete,
    }
}

/// Evicts the highest outdated member, once every other member is steady.
pub(crate) fn restart_next(rollout: &Rollout) -> Next {
    let fleet = rollout.fleet;
    let mut outdated = fleet.members.iter().rev().filter(|member| fleet.is_outdated(member));
    let Some(member) = outdated.next() else { return Next::Rest };
    let restart = || {
        fleet.window(rollout.clock)?;
        if fleet.members.iter().any(|it| !it.is_ready() && !fleet.has_moved(it)) {
            // The new revision may be their cure, so a person must learn what holds it back.
            fleet.approval()?;
        }
        let pod = member.live_pod().filter(|_| member.is_ready());
        let pod = pod.ok_or_else(|| Wait::Down(vec![member.ordinal]))?;
        let pod = rollout.may_restart(member)?.on(pod.object.clone());
        let then = Some(strategy_for(member, rollout))
            .filter(|strategy| *strategy != fleet.workload.strategy);
        Ok(rollout.recorded(Step::Restart { pod, evict: true, then }))
    };
    restart().into()
}
