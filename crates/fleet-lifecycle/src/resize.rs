//! Restarts, one at a time, the members whose file system grows only when it is mounted again.

use fleetwright_fleet_state::{Member, Next, Pod, Step, Wait};
use jiff::{SignedDuration, Timestamp};

use crate::rollout::Rollout;

/// Most drivers grow a mounted file system, and the kubelet gets to that within this time.
const GROWS_ONLINE_WITHIN: SignedDuration = SignedDuration::from_mins(2);

pub(crate) fn next(rollout: &Rollout) -> Next {
    let fleet = rollout.fleet;
    let mut pending = fleet.members.iter().rev().filter_map(pending);
    let unrestarted = pending.clone().find(|it| !it.has_restarted());
    let Some(it) = unrestarted.or_else(|| pending.next()) else { return Next::Rest };
    let restart = || {
        if it.has_restarted() || !has_had_time(it.since, rollout) {
            return Err(Wait::Resizing(it.member.ordinal));
        }
        Ok(Step::RestartToResize(rollout.may_restart(it.member)?.on(it.pod.object.clone())))
    };
    restart().into()
}

/// A member is restarted once. If that does not help, a person has to look.
pub(crate) fn failure(rollout: &Rollout) -> Option<Wait> {
    let mut pending = rollout.fleet.members.iter().filter_map(pending);
    let it = pending.find(|it| it.has_restarted() && has_had_time(it.pod.since, rollout))?;
    Some(Wait::ResizeStuck(it.member.ordinal, it.claim.into()))
}

struct Pending<'a> {
    member: &'a Member,
    pod: &'a Pod,
    claim: &'a str,
    since: Timestamp,
}

impl Pending<'_> {
    fn has_restarted(&self) -> bool {
        self.pod.created > self.since
    }
}

fn pending(member: &Member) -> Option<Pending<'_>> {
    let pod = member.live_pod().filter(|_| member.is_ready())?;
    let claims = member.claims.iter().filter_map(|it| Some((it.resize_pending?, &*it.object.name)));
    claims.max().map(|(since, claim)| Pending { member, pod, claim, since })
}

/// A fleet that is quick to replace a disk is no slower to restart a member.
fn has_had_time(since: Timestamp, rollout: &Rollout) -> bool {
    rollout.clock.elapsed(since, GROWS_ONLINE_WITHIN.min(rollout.fleet.policy.replacement_delay))
}
