//! `fleetwright replace --outdated`: a request on each member, which waits for that member's turn.

use std::cmp::Reverse;

use fleetwright_fleet_state::{Cause, Claim, Clock, Member, Obstacle, Snapshot, Step, Wait};

use crate::{Remedy, grounds::check_request, replace};

/// `claim` carries the request. A member that is down is left to healing, whose new disk is as
/// the spec says too.
pub(crate) fn judge(member: &Member, claim: &Claim, fleet: &Snapshot, clock: &Clock) -> Remedy {
    let unhealed = |obstacle| Wait::Unhealed(member.ordinal, obstacle);
    if !member.has_outdated_claim() {
        let moot = unhealed(Obstacle::NotOutdated);
        return Remedy::Act(Step::RefuseRequest(claim.object.clone(), moot));
    }
    if next_to_go(fleet).is_none_or(|next| next.ordinal != member.ordinal) {
        return Remedy::Fine;
    }
    let begin = || {
        check_request(member, fleet, false)?;
        if !fleet.workload.has_claim_templates || !fleet.new_disks.is_empty() {
            return Err(unhealed(Obstacle::OldClaimTemplates));
        }
        fleet.peers_of(member).try_for_each(|peer| fleet.steady(peer, clock))?;
        // A mistyped class must not cost a disk.
        member.can_get_new_disks()?;
        replace::begin(member, fleet, Cause::Requested, clock)
    };
    begin().map_or_else(|wait| Remedy::wait(wait.clone(), needs_a_person(&wait)), Remedy::Act)
}

/// From the top, and the leader last, so that it hands over only once.
fn next_to_go(fleet: &Snapshot) -> Option<&Member> {
    let is_asked = |it: &Claim| it.request.is_some_and(|request| request.outdated);
    let asked = fleet.members.iter().filter(|it| it.is_ready() && it.claims.iter().any(is_asked));
    asked.min_by_key(|member| (fleet.leads(member), Reverse(member.ordinal)))
}

fn needs_a_person(wait: &Wait) -> bool {
    match wait {
        Wait::Unhealed(_, obstacle) => !matches!(
            obstacle,
            Obstacle::PeersDown(_)
                | Obstacle::PeerReplacing(_)
                | Obstacle::OldClaimTemplates
                | Obstacle::TooManyReplacements
        ),
        wait => matches!(wait, Wait::PodRefused(_)),
    }
}
