//! The planners' memory as the Fleet's status holds it.

use fleetwright_api_types::{FleetStatus, MemberStatus, ReplacementStatus};
use fleetwright_fleet_state::{Cause, Delay, MemberMemory, Memory, Replacement};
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
    Memory {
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
