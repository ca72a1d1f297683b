//! A Deployment rolls by itself, one member at a time. What is left is when, and scaling in.

use std::cmp::Ordering;

use fleetwright_fleet_state::{
    Clock, Deployment, DeploymentSnapshot, Freeze, Next, Pod, Policy, Step, Stop, Wait, may_stop,
};

use crate::Progress;

/// Plans the next step towards the Fleet's spec.
pub fn plan(workload: &Deployment, pods: &[Pod], policy: &Policy, clock: &Clock) -> Progress {
    let is_new = |pod: &&Pod| {
        pod.termination.is_none() && workload.revision.as_ref().is_none_or(|it| *it == pod.revision)
    };
    let crashes = pods.iter().filter(is_new).any(Pod::crashes);
    let current = workload.applied && workload.observed && !policy.paused;
    let failed = current && workload.rolling && (crashes || workload.past_deadline);
    let next = next(DeploymentSnapshot { policy, workload, pods }, clock);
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

fn next(fleet: DeploymentSnapshot, clock: &Clock) -> Next {
    let DeploymentSnapshot { workload, policy, .. } = fleet;
    if policy.freeze < Freeze::Disks && workload.suspended != policy.paused {
        return Next::Step(Step::Suspend(policy.paused));
    }
    let members = await_members(fleet);
    if policy.paused || policy.freeze >= Freeze::Workload {
        return match members {
            Next::Rest if workload.applied => Next::Rest,
            _ => Next::Wait(if policy.paused { Wait::Paused } else { Wait::Frozen }),
        };
    }
    let held = match (!workload.applied).then(|| roll(fleet, clock)) {
        None => Next::Rest,
        Some(Err(wait @ (Wait::Window(_) | Wait::PodRefused(_)))) => Next::Wait(wait),
        Some(step) => return step.into(),
    };
    match scale(fleet, clock) {
        Next::Rest | Next::Wait(Wait::Workload) => held.or_else(|| members),
        next => next,
    }
}

/// Kubernetes stops a member as soon as the template changes, and would mix two buckets.
fn roll(fleet: DeploymentSnapshot, clock: &Clock) -> Result<Step, Wait> {
    let (permit, workload) = (may_stop(Stop::RollDeployment(fleet), clock)?, fleet.workload);
    match workload.on_old_bucket {
        true if workload.replicas > 0 => Ok(Step::ScaleIn(permit.on(0))),
        true => Err(Wait::OldBucket),
        // Its ReplicaSet may still be making a Pod that was asked for before.
        false if workload.replicas == 0 && !workload.observed => Err(Wait::Workload),
        false => Ok(Step::ApplyWorkload),
    }
}

fn scale(fleet: DeploymentSnapshot, clock: &Clock) -> Next {
    let (replicas, desired) = (fleet.workload.replicas, fleet.policy.replicas);
    let to = if desired == 0 { 0 } else { replicas - 1 };
    match replicas.cmp(&desired) {
        Ordering::Less => Next::Step(Step::ScaleOut(desired)),
        Ordering::Equal => Next::Rest,
        Ordering::Greater => may_stop(Stop::ScaleInDeployment(fleet), clock)
            .map(|it| Step::ScaleIn(it.on(to)))
            .into(),
    }
}

fn await_members(fleet: DeploymentSnapshot) -> Next {
    let DeploymentSnapshot { workload, policy, .. } = fleet;
    let done = fleet.ready().min(workload.updated);
    let live = fleet.count(|pod| pod.termination.is_none());
    match done == workload.replicas && done == live {
        // Suspending it is itself a change, and one that leaves its counts true.
        _ if !workload.observed && !policy.paused => Next::Wait(Wait::Workload),
        true if workload.replicas != policy.replicas => Next::Wait(Wait::Workload),
        true => Next::Rest,
        false => Next::Wait(Wait::Deployment(done, workload.replicas)),
    }
}
