//! The planners' memory as the Fleet's status holds it.

use fleetwright_api_types::{
    FleetStatus, HookStatus, MAX_REPLICAS, MemberStatus, ReplacementStatus,
};
use fleetwright_fleet_state::{Cause, Delay, HookRun, MemberMemory, Memory, Replacement};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use crate::view::ordinal_in;

pub(crate) fn recall(status: &FleetStatus, fleet: &str) -> Memory {
    let member = |member: &MemberStatus| {
        let past = MemberMemory {
            last_ready_on: member.last_ready_on.clone(),
            replace_at: member.replace_at.as_ref().map(|at| at.0),
            delay: Delay {
                paused_at: member.delay_paused_at.as_ref().map(|at| at.0),
                from: member.delay_from.as_ref().map(|at| at.0),
            },
            missing_since: member
                .since
                .as_ref()
                .filter(|_| member.revision.is_none())
                .map(|at| at.0),
        };
        Some((ordinal_in(&member.name, fleet)?, past))
    };
    let replacement = |stored: &ReplacementStatus| Replacement {
        ordinal: stored.ordinal,
        cause: Cause::from_word(&stored.cause),
        started_at: stored.started_at.0,
        pod_uid: stored.pod_uid.clone(),
        disks: stored.disks.clone(),
        committed: stored.committed,
    };
    let hook = |stored: &HookStatus| HookRun {
        hook: stored.name,
        ordinal: stored.ordinal,
        reason: stored.reason,
        since: stored.since.0,
        failures: stored.failures,
        claim_uid: stored.claim_uid.clone(),
        was_joining: stored.was_joining,
    };
    let is_member = |it: &&HookStatus| (0..MAX_REPLICAS).contains(&it.ordinal);
    Memory {
        joined: status.joined_members,
        hook: status.hook.as_ref().filter(is_member).map(hook),
        hook_attempts: status.hook_attempts.unwrap_or_default(),
        rollout: status.rollout.clone(),
        gate_closed_since: status.gate_closed_since.as_ref().map(|since| since.0),
        replacements: status.replacements.iter().map(replacement).collect(),
        members: status.members.iter().filter_map(member).collect(),
    }
}

/// Writes `memory` into a status that already lists its members.
pub(crate) fn store(memory: &Memory, status: &mut FleetStatus, fleet: &str) {
    let replacement = |replacement: &Replacement| ReplacementStatus {
        ordinal: replacement.ordinal,
        cause: replacement.cause.word().into(),
        started_at: Time(replacement.started_at),
        pod_uid: replacement.pod_uid.clone(),
        disks: replacement.disks.clone(),
        committed: replacement.committed,
    };
    status.hook = memory.hook.as_ref().map(|run| HookStatus {
        name: run.hook,
        ordinal: run.ordinal,
        reason: run.reason,
        since: Time(run.since),
        failures: run.failures,
        claim_uid: run.claim_uid.clone(),
        was_joining: run.was_joining,
    });
    status.hook_attempts = Some(memory.hook_attempts).filter(|count| *count > 0);
    status.joined_members = memory.joined;
    status.rollout = memory.rollout.clone();
    status.gate_closed_since = memory.gate_closed_since.map(Time);
    status.replacements = memory.replacements.iter().map(replacement).collect();
    for member in &mut status.members {
        let Some(past) = ordinal_in(&member.name, fleet).and_then(|it| memory.members.get(&it))
        else {
            continue;
        };
        member.last_ready_on = past.last_ready_on.clone();
        member.replace_at = past.replace_at.map(Time);
        member.delay_paused_at = past.delay.paused_at.map(Time);
        member.delay_from = past.delay.from.map(Time);
        member.since = member.since.take().or(past.missing_since.map(Time));
    }
}
