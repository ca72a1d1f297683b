//! The status that a kubelet reports for a Pod in each state.

use std::net::Ipv4Addr;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Container, Pod};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use serde_json::{Value, json};

use crate::Fault;
use crate::steps::{self, State};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PodState {
    /// Waiting for its volumes.
    Creating,
    Faulty(Fault),
    Ready,
    /// It has ended for good, with this code.
    Exited(i32),
    /// On a dead node: only the `Ready` condition changes.
    Stranded,
}

/// A strategic merge patch, which keeps the conditions that others have set.
pub(crate) fn status(pod: &Pod, state: PodState, address: Ipv4Addr) -> Value {
    if state == PodState::Stranded {
        return json!({"conditions": [condition(pod, "Ready", false, None)]});
    }
    let ready = state == PodState::Ready;
    let reason = (!ready).then_some("ContainersNotReady");
    let spec = pod.spec.clone().unwrap_or_default();
    let started = pod.status.as_ref().and_then(|status| status.start_time.clone());
    let started = started.unwrap_or_else(now);
    let state_of = |index| match state {
        PodState::Faulty(Fault::SidecarUnready) if index == 0 => PodState::Ready,
        state => state,
    };
    let containers = spec.containers.iter().enumerate();
    let containers = containers.map(|(index, each)| container(each, state_of(index), &started));
    let mut status = json!({
        "phase": phase(state),
        "startTime": started,
        "conditions": [
            condition(pod, "Initialized", true, None),
            condition(pod, "ContainersReady", ready, reason),
            condition(pod, "Ready", ready, reason),
        ],
        "containerStatuses": Vec::from_iter(containers),
    });
    if state != PodState::Creating {
        status["podIP"] = json!(address);
        status["podIPs"] = json!([{"ip": address}]);
    }
    status
}

/// The same for the Pod of a backup or a restore, which `is_stopped` if it was deleted or cut short.
pub(crate) fn status_of_steps(
    pod: &Pod,
    states: &[State],
    is_stopped: bool,
    address: Ipv4Addr,
) -> Value {
    let each = |(container, state): (&Container, &State)| {
        let state = match state {
            State::Waiting(reason) => json!({"waiting": {"reason": reason}}),
            State::Running => json!({"running": {}}),
            State::Exited(code, message) => {
                json!({"terminated": {"exitCode": code, "message": message}})
            }
        };
        let Container { name, image, .. } = container;
        json!({"name": name, "image": image, "imageID": "", "ready": false, "restartCount": 0, "state": state})
    };
    let mut first = Vec::from_iter(steps::all(pod).into_iter().zip(states).map(each));
    let inits = pod.spec.iter().flat_map(|it| it.init_containers.iter().flatten()).count();
    let then = first.split_off(inits.min(first.len()));
    let phase = match states.last() {
        _ if states.iter().any(|it| matches!(it, State::Exited(1.., _))) => "Failed",
        Some(State::Exited(..)) => "Succeeded",
        _ if is_stopped => "Failed",
        Some(State::Running) => "Running",
        _ => "Pending",
    };
    json!({"phase": phase, "podIP": address, "initContainerStatuses": first, "containerStatuses": then})
}

fn phase(state: PodState) -> &'static str {
    match state {
        PodState::Creating | PodState::Faulty(Fault::ImageError | Fault::ConfigError) => "Pending",
        PodState::Exited(0) => "Succeeded",
        PodState::Exited(_) => "Failed",
        _ => "Running",
    }
}

fn container(container: &Container, state: PodState, started: &Time) -> Value {
    let waiting = |reason: &str| json!({"waiting": {"reason": reason}});
    let current = match state {
        PodState::Creating => waiting("ContainerCreating"),
        PodState::Faulty(Fault::CrashLoop) => waiting("CrashLoopBackOff"),
        PodState::Faulty(Fault::ImageError) => waiting("ImagePullBackOff"),
        PodState::Faulty(Fault::ConfigError) => waiting("CreateContainerConfigError"),
        PodState::Exited(code) => {
            json!({"terminated": {"exitCode": code, "startedAt": started, "finishedAt": now()}})
        }
        _ => json!({"running": {"startedAt": started}}),
    };
    let crashed = state == PodState::Faulty(Fault::CrashLoop);
    let exit = json!({"exitCode": 1, "reason": "Error", "startedAt": started, "finishedAt": now()});
    json!({
        "name": container.name,
        "image": container.image,
        "imageID": "",
        "ready": state == PodState::Ready,
        "started": current.get("running").is_some() && state != PodState::Faulty(Fault::Starting),
        "restartCount": if crashed { 5 } else { 0 },
        "state": current,
        "lastState": if crashed { json!({"terminated": exit}) } else { json!({}) },
    })
}

fn condition(pod: &Pod, kind: &str, holds: bool, reason: Option<&str>) -> Value {
    let status = if holds { "True" } else { "False" };
    let mut conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
    let unchanged = conditions.find(|old| old.type_ == kind && old.status == status);
    let since = unchanged.and_then(|old| old.last_transition_time.clone()).unwrap_or_else(now);
    json!({"type": kind, "status": status, "reason": reason, "lastTransitionTime": since})
}

fn now() -> Time {
    Time(Timestamp::now())
}
