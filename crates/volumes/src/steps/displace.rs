//! Frees the names of the members' claims, and keeps the volumes that those have now.

use fleetwright_api_types::{
    keys::{ALLOW_DELETE, KEEP_UNTIL, RECLAIM_POLICY},
    volume::{RETAIN, VolumeRecord, keep_until},
};
use serde_json::{Value, json};

use super::planner::RecoveryPlanner;
use crate::{
    Action, Kind, Move, Object, Recovery, Refusal, Snapshot, State, Step, Volume,
    recovery::{Displaced, WEEK},
    write::{annotate, patch, write},
};

/// Refuses if the name of the member's claim is taken by one that is not the fleet's, or whose
/// volume cannot be kept.
pub(crate) fn check_claim(it: &Move, cluster: &Snapshot) -> Result<(), Refusal> {
    let (name, fleet) = (it.record.claim(), &it.record.fleet);
    let Some(claim) = cluster.claim(&name) else { return Ok(()) };
    let present = claim.volume_name().and_then(|name| cluster.volume(name));
    if let Some(doomed) = present.filter(|it| it.belongs_to(claim) && it.object.is_terminating()) {
        return Err(format!(
            "volume {} is being deleted, and would go with the claim {name}; copy what you need \
             from it, and delete that claim yourself",
            doomed.name()
        ));
    }
    match claim.fleet_label() {
        Some(label) if label == fleet => Ok(()),
        // A StatefulSet that was taken over makes its claims without the label.
        None if cluster.workload.is_some() => Ok(()),
        _ => Err(format!(
            "there is a claim {name} that is not a disk of {fleet}; remove it, or read the data \
             with --as"
        )),
    }
}

/// Why the member may not stop now, if it is the only one that has to.
pub(crate) fn second_down(recovery: &Recovery, cluster: &Snapshot) -> Option<String> {
    let VolumeRecord { fleet, member, .. } = &recovery.first.record;
    let peer = cluster.peer_down(fleet, member).filter(|_| recovery.restart_with.is_none())?;
    Some(format!(
        "{member} is Ready and would have to stop while {peer} is down; bring {peer} back first, \
         or pass --allow-downtime"
    ))
}

/// All of a member's claims are deleted while its Pod still holds them, so that it does not start
/// on some old disks and some new ones.
pub(super) fn make_way<'a>(planner: &RecoveryPlanner<'a>) -> Option<Step> {
    let in_the_way = |it: &'a Move| {
        let claim = planner.cluster.claim(&it.record.claim())?;
        let is_another = claim.volume_name().is_some_and(|name| name != it.volume);
        (is_another || claim.phase() == "Lost" || claim.is_terminating()).then_some((it, claim))
    };
    let old: Vec<_> = planner.recovery.moves().filter_map(in_the_way).collect();
    let (_, claim) = old.first()?;
    let held_up =
        || second_down(planner.recovery, planner.cluster).filter(|_| !planner.allow_downtime);
    let step = (old.iter().find_map(|(it, claim)| retain(planner, it, claim)))
        .or_else(|| held_up().map(Step::Wait))
        .or_else(|| old.iter().find_map(|(_, claim)| delete(claim)))
        .or_else(|| old.iter().find_map(|(it, _)| stop(planner, it)));
    step.or_else(|| {
        let name = claim.name();
        Some(Step::Wait(format!(
            "claim {name} has not gone; `kubectl describe pvc {name}` names the Pod that holds it. \
             If that Pod's node is off for certain, delete the Pod with --force"
        )))
    })
}

/// Its own policy reads `Retain` for now, since an operator that keeps no volumes gives that back
/// at once.
fn retain(planner: &RecoveryPlanner, it: &Move, claim: &Object) -> Option<Step> {
    let volume = planner.cluster.volume(claim.volume_name()?).filter(|it| it.belongs_to(claim))?;
    if volume.name() == it.volume {
        return None;
    }
    let Some(noted) = planner.recovery.displaced.iter().find(|it| it.volume == volume.name())
    else {
        let fleet_uid = planner.cluster.fleet.as_ref().map(Object::uid).unwrap_or_default().into();
        let keep_for = volume.record.as_ref().map_or(WEEK, |record| record.keep_for);
        let mut recovery = planner.recovery.clone();
        recovery.displaced.push(Displaced {
            volume: volume.name().into(),
            record: VolumeRecord { fleet_uid, keep_for, ..it.record.clone() },
            policy: volume.own_policy().into(),
        });
        return Some(planner.store(&recovery));
    };
    let is_safe = volume.is_retained() && volume.own_policy() == RETAIN;
    (!is_safe).then(|| patch("retain", Kind::Volume, &volume.object, keep(noted, volume, RETAIN)))
}

fn keep(noted: &Displaced, volume: &Volume, own_policy: &str) -> Value {
    let mut patch = noted.record.keep_patch(&volume.typed);
    patch["metadata"]["annotations"][RECLAIM_POLICY] = json!(own_policy);
    patch
}

fn delete(claim: &Object) -> Option<Step> {
    match claim.annotation(ALLOW_DELETE) {
        _ if claim.is_terminating() => None,
        Some("true") => Some(write("delete claim", Kind::Claim, claim, Action::Delete)),
        _ => Some(annotate(
            "allow the deletion of",
            Kind::Claim,
            claim,
            json!({ALLOW_DELETE: "true"}),
        )),
    }
}

/// An eviction shares the disruption budget with drains, and with a rollout's last write.
fn stop(planner: &RecoveryPlanner, it: &Move) -> Option<Step> {
    let pod = planner.cluster.pod(&it.record.member).filter(|pod| !pod.is_terminating())?;
    let claim = it.record.claim();
    pod.items("/spec/volumes").find(|it| it["persistentVolumeClaim"]["claimName"] == claim)?;
    Some(match pod.is_ready() && !planner.allow_downtime {
        true => write("evict", Kind::Pod, pod, Action::Evict),
        false => write("stop", Kind::Pod, pod, Action::Delete),
    })
}

/// Gives each displaced volume its week, and only with that the policy that it had.
pub(super) fn keep_displaced(planner: &RecoveryPlanner) -> Option<Step> {
    planner.recovery.displaced.iter().find_map(|noted| {
        let volume = planner.cluster.volume(&noted.volume)?;
        if volume.state() == State::InUse {
            return Some(Step::Wait(format!("Kubernetes has not yet released {}", noted.volume)));
        }
        let end = volume.released_at()?.checked_add(WEEK.signed()).ok()?;
        (keep_until(&volume.typed) < Some(end)).then(|| {
            let mut week = keep(noted, volume, &noted.policy);
            week["metadata"]["annotations"][KEEP_UNTIL] = json!(end);
            patch("keep", Kind::Volume, &volume.object, week)
        })
    })
}
