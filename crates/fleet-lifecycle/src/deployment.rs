//! A Deployment rolls by itself, one member at a time. What is left is when, and scaling in.

use fleetwright_api_types::WindowState;
use fleetwright_fleet_state::{Admission, Clock, Freeze, Next, Pod, PodState, Policy, Step, Wait};

use crate::Progress;

/// What the planner needs of a Deployment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Deployment {
    /// It matches the Fleet's spec, replicas and suspension aside.
    pub applied: bool,
    /// Its controller has seen its spec.
    pub observed: bool,
    /// `spec.replicas`.
    pub replicas: i32,
    /// `spec.paused`.
    pub suspended: bool,
    /// How many Pods its controller counts on the newest template.
    pub updated: i32,
    /// Its newest template has not yet been available on every member.
    pub rolling: bool,
    /// Its controller reports that the progress deadline has passed.
    pub past_deadline: bool,
    /// The revision of its newest template, if its controller has named that.
    pub revision: Option<String>,
    /// Why its controller cannot make a Pod.
    pub replica_failure: Option<String>,
    /// Whether a Pod of the Fleet's template would be admitted.
    pub admission: Admission,
    /// A member runs on another bucket than the spec's.
    pub on_old_bucket: bool,
}

/// Plans the next step towards the Fleet's spec.
pub fn plan(workload: &Deployment, pods: &[Pod], policy: &Policy, clock: &Clock) -> Progress {
    let is_new = |pod: &&Pod| {
        pod.termination.is_none() && workload.revision.as_ref().is_none_or(|it| *it == pod.revision)
    };
    let crashes = pods.iter().filter(is_new).any(Pod::crashes);
    let current = workload.applied && workload.observed && !policy.paused;
    let failed = current && workload.rolling && (crashes || workload.past_deadline);
    let next = next(workload, pods, policy, clock);
    let refusal = match &next {
        Next::Wait(refusal @ Wait::PodRefused(_)) => Some(refusal.clone()),
        _ => workload.replica_failure.clone().filter(|_| current).map(Wait::PodRefused),
    };
    Progress {
        next,
        failure: refusal.or(failed.then_some(Wait::RolloutFailed(None, crashes))),
        gate_closed_since: None,
    }
}

fn next(workload: &Deployment, pods: &[Pod], policy: &Policy, clock: &Clock) -> Next {
    if policy.freeze < Freeze::Disks && workload.suspended != policy.paused {
        return Next::Step(Step::Suspend(policy.paused));
    }
    let members = await_members(workload, pods, policy);
    if policy.paused || policy.freeze >= Freeze::Workload {
        return match members {
            Next::Rest if workload.applied => Next::Rest,
            _ => Next::Wait(if policy.paused { Wait::Paused } else { Wait::Frozen }),
        };
    }
    let window = match policy.window {
        _ if workload.applied => Next::Rest,
        WindowState::OpensAt(at) if !needs_fix(workload, pods) && !clock.reached(at) => {
            Next::Wait(Wait::Window(at))
        }
        _ => match roll(workload, pods) {
            Err(refusal @ Wait::PodRefused(_)) => Next::Wait(refusal),
            step => return step.into(),
        },
    };
    scale(workload, pods, policy.replicas, clock).map_or(window.or_else(|| members), Next::Step)
}

/// Kubernetes stops a member as soon as the template changes, and would mix two buckets.
fn roll(workload: &Deployment, pods: &[Pod]) -> Result<Step, Wait> {
    if ready(pods) > 0 {
        workload.admission.check()?;
    }
    match workload.on_old_bucket {
        true if workload.replicas > 0 => Ok(Step::Scale(0)),
        true => Err(Wait::OldBucket),
        // Its ReplicaSet may still be making a Pod that was asked for before.
        false if workload.replicas == 0 && !workload.observed => Err(Wait::Workload),
        false => Ok(Step::ApplyWorkload),
    }
}

/// An unfinished rollout, or a fleet that serves nothing, does not wait for a window.
fn needs_fix(workload: &Deployment, pods: &[Pod]) -> bool {
    workload.rolling || (ready(pods) == 0 && pods.iter().any(Pod::is_failing))
}

/// A ReplicaSet removes members that are down first, so one of those may always go while the
/// members that are to stay are Ready.
fn scale(workload: &Deployment, pods: &[Pod], desired: i32, clock: &Clock) -> Option<Step> {
    if workload.replicas == desired {
        return None;
    }
    if workload.replicas < desired || desired == 0 {
        return Some(Step::Scale(desired));
    }
    // The last member to go must be gone, unless it is stranded past its grace period.
    let present =
        pods.iter().filter(|pod| pod.termination.is_none_or(|it| !clock.reached(it.deadline)));
    let steady = workload.observed && count(present) <= workload.replicas;
    (steady && ready(pods) >= desired).then_some(Step::Scale(workload.replicas - 1))
}

fn await_members(workload: &Deployment, pods: &[Pod], policy: &Policy) -> Next {
    let done = ready(pods).min(workload.updated);
    let live = count(pods.iter().filter(|pod| pod.termination.is_none()));
    match done == workload.replicas && done == live {
        // Suspending it is itself a change, and one that leaves its counts true.
        _ if !workload.observed && !policy.paused => Next::Wait(Wait::Workload),
        true if workload.replicas != policy.replicas => Next::Wait(Wait::Workload),
        true => Next::Rest,
        false => Next::Wait(Wait::Deployment(done, workload.replicas)),
    }
}

fn ready(pods: &[Pod]) -> i32 {
    count(pods.iter().filter(|pod| pod.phase == PodState::Ready && pod.termination.is_none()))
}

fn count<'a>(pods: impl Iterator<Item = &'a Pod>) -> i32 {
    i32::try_from(pods.count()).unwrap_or(i32::MAX)
}
