//! Renders a Fleet's objects, and plans how its workload is taken over, rolls, scales and grows.
//!
//! Invariants:
//! - No I/O.
//! - No healthy member is stopped while another is down, unless the whole fleet is to stop.
//! - A StatefulSet's partition never leaves a healthy member to Kubernetes to restart.
//! - The only claim that is deleted here is one whose member has left, to make way for a new one.

pub mod adopt;
pub mod deployment;
pub mod disks;
mod full_stop;
mod membership;
pub mod new_disks;
pub mod render;
mod resize;
mod rolling;
mod rollout;
mod scale;

use fleetwright_fleet_state::{Admission, Clock, Freeze, Member, Next, Snapshot, Step, Wait};
use jiff::{SignedDuration, Timestamp};
pub use scale::first_replicas;

use crate::rollout::Rollout;

/// A StatefulSet that is not refused makes a missing Pod sooner than this.
const POD_IS_MADE_WITHIN: SignedDuration = SignedDuration::from_secs(5);

/// What a StatefulSet's lifecycle asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Progress {
    /// The next step, or why there is none.
    pub next: Next,
    /// Why the rollout has failed, if it has.
    pub failure: Option<Wait>,
    /// Since when a closed gate has held back the next restart.
    pub gate_closed_since: Option<Timestamp>,
}

/// Plans the next step towards the Fleet's spec.
pub fn plan(fleet: &Snapshot, clock: &Clock) -> Progress {
    let rollout = Rollout::of(fleet, clock);
    let next = next(&rollout);
    let current = fleet.workload.applied && fleet.workload.observed && !fleet.policy.paused;
    let refusal = current.then(|| refusal(&rollout, &next)).flatten();
    let (next, failure) = match refusal {
        Some(asking @ Wait::Asking(_)) if !matches!(next, Next::Step(_)) => {
            (Next::Wait(asking), None)
        }
        Some(Wait::Asking(_)) | None => {
            let failure = rollout.failure().or_else(|| new_disks::failure(&rollout, &next));
            (next, failure.or_else(|| resize::failure(&rollout)))
        }
        refusal => (next, refusal),
    };
    Progress {
        next,
        failure: failure.filter(|_| current),
        gate_closed_since: rollout.gate_timer.closed_since(),
    }
}

/// Why Pods cannot be made, if a rollout or a member waits for one.
fn refusal(rollout: &Rollout, next: &Next) -> Option<Wait> {
    let Rollout { fleet, clock, .. } = rollout;
    let lacks_pod = |it: &Member| {
        it.pod.is_none() && clock.elapsed(fleet.down_since(it, clock), POD_IS_MADE_WITHIN)
    };
    match &fleet.admission {
        Admission::OverQuota(why) if fleet.members.iter().any(lacks_pod) => {
            Some(Wait::PodRefused(why.clone()))
        }
        admission if fleet.members.iter().any(lacks_pod) => admission.check().err(),
        Admission::Refused(why) if *next != Next::Rest => Some(Wait::PodRefused(why.clone())),
        _ => None,
    }
}

fn next(rollout: &Rollout) -> Next {
    let Snapshot { policy, workload, .. } = rollout.fleet;
    let held = match policy.freeze {
        _ if policy.paused => Some(Wait::Paused),
        Freeze::Workload | Freeze::Disks => Some(Wait::Frozen),
        Freeze::Nothing | Freeze::Growth => None,
    };
    match held {
        None if !workload.applied => Next::Step(Step::ApplyWorkload),
        _ if !workload.observed => Next::Wait(Wait::Workload),
        Some(wait) if policy.freeze == Freeze::Disks => Next::Wait(wait),
        Some(wait) => rollout.settle().or_else(|| match rollout.is_at_rest() {
            true => Next::Rest,
            false => Next::Wait(wait),
        }),
        None => converge(rollout),
    }
}

fn converge(rollout: &Rollout) -> Next {
    let fleet = rollout.fleet;
    if fleet.policy.replicas == 0 && fleet.replicas() > 0 {
        return scale::shrink(rollout);
    }
    let roll = match fleet.policy.full_stop {
        true => rollout.settle().or_else(|| full_stop::next(rollout)),
        false => rolling::move_down_member(rollout).or_else(|| rollout.settle()).or_else(|| {
            match scale::shrink(rollout) {
                // That can last for days, and a fix must not wait for it.
                full @ Next::Wait(Wait::NoRoom(_)) => {
                    rolling::restart_next(rollout).or_else(|| full)
                }
                shrink => shrink.or_else(|| rolling::restart_next(rollout)),
            }
        }),
    };
    let roll = roll.or_else(|| new_disks::next(rollout)).or_else(|| resize::next(rollout));
    // Growth goes on beside a rollout that waits, once it is known that the rollout does wait.
    let undecided = matches!(&roll, Next::Wait(wait) if wait.probe().is_some());
    if undecided || matches!(roll, Next::Step(_) | Next::Wait(Wait::Restarting(_))) {
        return roll;
    }
    match scale::grow(rollout) {
        grow @ Next::Step(_) => grow,
        grow => roll.or_else(|| grow).or_else(|| rollout.await_members()),
    }
}
