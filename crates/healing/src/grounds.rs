//! What must hold for a member's disks to be given up. It is judged at the decision, and again
//! before each write until the first claim is deleted.

use fleetwright_fleet_state::{
    Cause, Claim, Freeze, Member, Obstacle, Pod, PodState, Snapshot, Wait,
};
use jiff::Timestamp;

/// Why a request to replace this member's disks would be refused.
pub fn check_request(
    member: &Member,
    fleet: &Snapshot,
    accept_data_loss: bool,
) -> Result<(), Wait> {
    if fleet.policy.paused {
        return Err(Wait::Paused);
    }
    let refuse = |obstacle| Wait::Unhealed(member.ordinal, obstacle);
    owns_all_claims(member, fleet).map_err(refuse)?;
    if accept_data_loss {
        return Ok(());
    }
    fleet.can_spare(member).map_err(refuse)
}

/// The grounds for a replacement that the operator decides, whichever Pod the member has.
pub(crate) fn still_warranted(
    member: &Member,
    fleet: &Snapshot,
    cause: Cause,
) -> Result<(), Obstacle> {
    let pod = member.pod.as_ref().filter(|_| !has_fallen_back(member, fleet));
    match pod.map(|pod| pod.phase) {
        Some(PodState::WaitingOnImage) => return Err(Obstacle::Image),
        Some(PodState::WaitingOnConfig) => return Err(Obstacle::Configuration),
        _ => {}
    }
    fleet.can_spare(member)?;
    owns_all_claims(member, fleet)?;
    if member.ordinal + 1 == fleet.replicas() && member.ordinal >= fleet.policy.replicas {
        return Err(Obstacle::Leaving);
    }
    if cause == Cause::Down && awaits_restart(member, fleet) {
        return Err(Obstacle::RestartFirst);
    }
    if cause == Cause::Down && fleet.has_new_disks(member) {
        return Err(Obstacle::AddedDisk);
    }
    match pod {
        Some(pod) if revision_may_be_at_fault(member, pod, fleet) => {
            Err(Obstacle::UnprovenRevision)
        }
        _ => Ok(()),
    }
}

/// The Pod that a replacement removes during a rollout can come back on the old revision. What
/// was judged is the member on the new one, so that must not start the round again.
fn has_fallen_back(member: &Member, fleet: &Snapshot) -> bool {
    let uid = member.pod.as_ref().map(|pod| &pod.object.uid);
    let decision = fleet.memory.replacement(member.ordinal).filter(|it| !it.committed);
    decision.is_some_and(|it| it.pod_uid.as_ref() != uid)
        && fleet.rollout().is_some()
        && fleet.is_outdated(member)
}

/// A newer revision may be the cure, so it is tried on the old disk first.
fn awaits_restart(member: &Member, fleet: &Snapshot) -> bool {
    let revision_unknown = !fleet.workload.applied || !fleet.workload.observed;
    let untried = fleet.is_outdated(member) && !has_fallen_back(member, fleet);
    let is_due = untried && fleet.may_roll() && fleet.approval().is_ok();
    fleet.policy.freeze < Freeze::Workload && (revision_unknown || is_due)
}

/// It has been given a node to run on, and no Ready member vouches for its revision.
fn revision_may_be_at_fault(member: &Member, pod: &Pod, fleet: &Snapshot) -> bool {
    let proven = fleet.peers_of(member).any(|peer| peer.is_ready() && peer.runs(&pod.revision));
    pod.node.is_some() && !proven
}

/// When the last of the other members changed its readiness.
pub(crate) fn peers_ready_since(member: &Member, fleet: &Snapshot) -> Timestamp {
    let changes = fleet.peers_of(member).filter_map(|peer| Some(peer.pod.as_ref()?.since));
    changes.max().unwrap_or(Timestamp::MIN)
}

fn owns_all_claims(member: &Member, fleet: &Snapshot) -> Result<(), Obstacle> {
    let own = member.claims.iter().filter(|claim| !claim.foreign).count();
    if own == fleet.policy.disks && own > 0 { Ok(()) } else { Err(Obstacle::Claims) }
}

/// If volumes are to be kept, no claim goes whose volume would go with it.
pub(crate) fn can_keep_volumes(member: &Member, fleet: &Snapshot) -> Result<(), Wait> {
    member.claims.iter().try_for_each(|claim| can_keep(claim, member, fleet))
}

pub(crate) fn can_keep(claim: &Claim, member: &Member, fleet: &Snapshot) -> Result<(), Wait> {
    match claim.unkept_volume() {
        Some(volume) if fleet.policy.retain_volumes => {
            Err(Wait::Unhealed(member.ordinal, Obstacle::CannotKeepVolume(volume.clone())))
        }
        _ => Ok(()),
    }
}
