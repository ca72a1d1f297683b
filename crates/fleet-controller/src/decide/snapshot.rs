//! Builds what the planners read.

use std::collections::BTreeMap;

use fleetwright_api_types::{FleetSpec, HealingMode, RolloutStrategy, WindowState};
use fleetwright_fleet_state::{
    Claim, Freeze, GateAnswer, GatePolicy, Member, Ordinal, Policy, Snapshot, Workload,
};
use jiff::Timestamp;

use super::memory;
use crate::{
    Config,
    observe::{Holder, Observed, gate::Answers},
};

pub(crate) fn policy(spec: &FleetSpec, paused: bool, config: &Config, now: Timestamp) -> Policy {
    let gate = spec.gate.as_ref().map(|gate| gate.proceed_after.map(|after| after.signed()));
    Policy {
        replicas: spec.replicas,
        disks: spec.disks.len(),
        replicated: spec.replicated(),
        paused,
        freeze: Freeze::Nothing,
        full_stop: spec.strategy() == RolloutStrategy::FullStop,
        min_ready: spec.min_ready().signed(),
        progress_deadline: spec.progress_deadline().signed(),
        window: spec.window_at(now).unwrap_or(WindowState::OpensAt(Timestamp::MAX)),
        gate: gate.map(|proceed_after| GatePolicy { proceed_after }),
        observe_only: spec.healing_mode() == HealingMode::Observe,
        replacement_delay: spec
            .replacement_delay()
            .map_or(config.replacement_delay, |it| it.signed()),
        peer_stability_window: config.peer_stability_window,
        force_delete_delay: config.force_delete_delay,
        retain_volumes: config.retain_replaced_volumes,
    }
}

/// The brake is off in the result.
pub(crate) fn snapshot(
    observed: &Observed,
    policy: Policy,
    workload: Workload,
    answers: &Answers,
) -> Snapshot {
    let name = &observed.fleet.key.name;
    let replicas = observed.workload.as_ref().map_or(0, |workload| workload.replicas);
    let pods = observed.pods.iter().filter_map(|view| Some((view.ordinal(name)?, &view.pod)));
    let pods: BTreeMap<_, _> = pods.collect();
    let member = |ordinal: Ordinal| {
        let pod = pods.get(&ordinal).map(|pod| (*pod).clone());
        let gate = pod.as_ref().and_then(|pod| answers.get(&pod.object.uid).copied());
        let unasked = if answers.is_empty() || pod.is_some() {
            GateAnswer::NotAsked
        } else {
            GateAnswer::NoAddress
        };
        Member { ordinal, pod, claims: claims_of(observed, ordinal), gate: gate.unwrap_or(unasked) }
    };
    Snapshot {
        members: (0..replicas).map(member).collect(),
        leaving: pods.range(replicas..).map(|(ordinal, _)| member(*ordinal)).collect(),
        kept_disks_ahead: kept_disks(observed, replicas..policy.replicas),
        memory: memory::recall(&observed.fleet.status, name),
        brake_on: false,
        policy,
        workload,
    }
}

fn claims_of(observed: &Observed, ordinal: Ordinal) -> Vec<Claim> {
    let names = observed.fleet.claim_names(ordinal).into_iter();
    let claim = |name| {
        let view = observed.claims.get(&name)?;
        let foreign = view.holder(&observed.fleet.owner) != Holder::Ours;
        // What is written on another's claim is not ours to obey or to clear.
        let Claim { intent, request, .. } = view.claim;
        let (intent, request) = (intent.filter(|_| !foreign), request.filter(|_| !foreign));
        Some(Claim { foreign, intent, request, ..view.claim.clone() })
    };
    names.filter_map(claim).collect()
}

/// How many of `ordinals`, from the first on, have a disk that is bound somewhere.
pub(super) fn kept_disks(observed: &Observed, ordinals: std::ops::Range<Ordinal>) -> i32 {
    let has_disk =
        |ordinal: &Ordinal| claims_of(observed, *ordinal).iter().any(|it| it.volume.is_some());
    ordinals.take_while(has_disk).map(|_| 1).sum()
}
