//! Replacements that a person asks for with `fleetwright replace`.

use fleetwright_fleet_state::{Cause, Clock, Member, Obstacle, Snapshot, Step, Wait};
use jiff::SignedDuration;

use crate::{
    Remedy,
    last_copy::{self, Quorum},
    replace,
};

/// A request that could not be met at the time must not strike long after it was forgotten.
const LIFETIME: SignedDuration = SignedDuration::from_mins(10);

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
    replace::owns_all_claims(member, fleet).map_err(refuse)?;
    if accept_data_loss {
        return Ok(());
    }
    last_copy::check(member, fleet, Quorum::for_member(member)).map_err(refuse)
}

pub(crate) fn judge(member: &Member, fleet: &Snapshot, clock: &Clock) -> Remedy {
    let Some((claim, request)) = member.claims.iter().find_map(|it| Some((it, it.request?))) else {
        return Remedy::Fine;
    };
    let refusal = match clock.elapsed(request.at, LIFETIME) {
        true => Err(Wait::Unhealed(member.ordinal, Obstacle::RequestExpired)),
        false => check_request(member, fleet, request.accept_data_loss),
    };
    if let Err(why) = refusal {
        return Remedy::Act(Step::RefuseRequest(claim.object.clone(), why));
    }
    let cause = if request.accept_data_loss { Cause::Forced } else { Cause::Requested };
    match replace::begin(member, fleet, cause, clock) {
        Ok(step) => Remedy::Act(step),
        Err(wait @ (Wait::PodRefused(_) | Wait::Unhealed(_, Obstacle::CannotKeepVolume(_)))) => {
            Remedy::Act(Step::RefuseRequest(claim.object.clone(), wait))
        }
        Err(wait) => Remedy::wait(wait, false),
    }
}
