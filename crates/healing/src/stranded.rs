//! A Pod on a dead node never finishes terminating, and its name stays taken.

use fleetwright_fleet_state::{Clock, Member, Snapshot, Step, Stop, may_stop};

use crate::Remedy;

pub(crate) fn judge(member: &Member, fleet: &Snapshot, clock: &Clock) -> Remedy {
    let Some(pod) = member.pod.as_ref().filter(|pod| pod.termination.is_some()) else {
        return Remedy::Fine;
    };
    let permit = may_stop(Stop::ForceDelete(fleet, member), clock);
    Remedy::delete_pod(permit.map(|it| Step::ForceDelete(it.on(pod.object.clone()))), clock)
}
