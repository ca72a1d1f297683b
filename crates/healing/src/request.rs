//! Replacements that a person asks for with `fleetwright replace`.

use fleetwright_fleet_state::{Cause, Clock, Member, Obstacle, Snapshot, Step, Wait};
use jiff::SignedDuration;

use crate::{Remedy, grounds::check_request, outdated, replace};

/// A request that could not be met at the time must not strike long after it was forgotten.
const LIFETIME: SignedDuration = SignedDuration::from_mins(10);

pub(crate) fn judge(member: &Member, fleet: &Snapshot, clock: &Clock) -> Remedy {
    let Some((claim, request)) = member.claims.iter().find_map(|it| Some((it, it.request?))) else {
        return Remedy::Fine;
    };
    if request.outdated {
        return outdated::judge(member, claim, fleet, clock);
    }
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
