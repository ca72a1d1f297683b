//! Keeps the operator, and if need be every member, still during a recovery.

use fleetwright_api_types::{
    keys::{HOOK_LABEL, HOOK_OF_LABEL, PAUSED, RECOVERING},
    text::is_plain_name,
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::planner::RecoveryPlanner;
use crate::{
    Kind, Object, Recovery, Refusal, Snapshot, Step,
    write::{annotate, patch},
};

/// Written on the Fleet together with the pause, so that no kill loses what it was before.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Hold {
    volume: String,
    was_paused: bool,
}

impl Hold {
    fn on(fleet: &Object) -> Option<Self> {
        let hold: Self = serde_json::from_str(fleet.annotation(RECOVERING)?).ok()?;
        is_plain_name(&hold.volume).then_some(hold)
    }
}

impl Snapshot {
    /// The volume whose recovery has paused the Fleet.
    pub fn held_for(&self) -> Option<String> {
        Some(Hold::on(self.fleet.as_ref()?)?.volume)
    }
}

/// One recovery at a time. A hold whose recovery was given up is taken over.
pub(super) fn check(planner: &RecoveryPlanner) -> Result<(), Refusal> {
    let other = planner.cluster.held_for().filter(|volume| volume != planner.first.name());
    let is_unfinished = |name: &String| {
        planner.cluster.volume(name).is_some_and(|it| matches!(Recovery::on(it), Ok(Some(_))))
    };
    other.filter(is_unfinished).map_or(Ok(()), |other| {
        Err(format!(
            "another recovery in this fleet is unfinished; `fleetwright volumes recover {other}` \
             finishes it"
        ))
    })
}

pub(super) fn pause(planner: &RecoveryPlanner) -> Option<Step> {
    let fleet = planner.cluster.fleet.as_ref()?;
    let (is_paused, before) = (fleet.annotation(PAUSED) == Some("true"), Hold::on(fleet));
    if is_paused && before.as_ref().is_some_and(|it| it.volume == planner.first.name()) {
        return None;
    }
    let was_paused = is_paused && before.is_none_or(|it| it.was_paused);
    let hold = json!(Hold { volume: planner.first.name().into(), was_paused }).to_string();
    Some(annotate("pause", Kind::Fleet, fleet, json!({PAUSED: "true", RECOVERING: hold})))
}

/// A Pod of a restore would empty whichever volume its claim's name leads to. A pause stops those.
pub(super) fn await_restore(planner: &RecoveryPlanner) -> Option<Step> {
    let fleet = &planner.recovery.first.record.fleet;
    planner.cluster.is_restoring.then(|| {
        Step::Wait(format!(
            "the restore of {fleet} has not stopped; if no operator runs, `kubectl delete jobs -l \
             {HOOK_OF_LABEL}={fleet},{HOOK_LABEL}=restore` stops it"
        ))
    })
}

pub(super) fn resume(planner: &RecoveryPlanner) -> Option<Step> {
    let fleet = planner.cluster.fleet.as_ref()?;
    let hold = Hold::on(fleet).filter(|it| it.volume == planner.first.name())?;
    let (purpose, notes) = match hold.was_paused {
        true => ("leave paused", json!({RECOVERING: null})),
        false => ("resume", json!({RECOVERING: null, PAUSED: null})),
    };
    Some(annotate(purpose, Kind::Fleet, fleet, notes))
}

pub(super) fn stop_all(planner: &RecoveryPlanner) -> Option<Step> {
    planner.recovery.restart_with?;
    let workload = planner.cluster.workload.as_ref()?;
    if workload.replicas() > 0 {
        return Some(scale("stop every member of", workload, 0));
    }
    let (status, generation) = (&workload.0["status"], &workload.0["metadata"]["generation"]);
    let has_stopped = status["observedGeneration"] == *generation && status["replicas"] == 0;
    let name = workload.name();
    let why = format!("not every member of {name} has stopped; `kubectl get pods` shows which");
    (!has_stopped).then_some(Step::Wait(why))
}

pub(super) fn start_all(planner: &RecoveryPlanner) -> Option<Step> {
    let count = planner.recovery.restart_with.filter(|count| *count > 0)?;
    let workload = planner.cluster.workload.as_ref().filter(|it| it.replicas() == 0)?;
    Some(scale("start every member of", workload, count))
}

fn scale(purpose: &'static str, workload: &Object, replicas: u32) -> Step {
    patch(purpose, Kind::StatefulSet, workload, json!({"spec": {"replicas": replicas}}))
}
