//! Why a Pod is not Ready, as far as the Pod itself shows.
//!
//! A state is named only if it is recognised. Any other is [`PodState::Unknown`], and costs no disk.

use fleetwright_fleet_state::{Claim, PodState};
use k8s_openapi::api::core::v1::{ContainerStatus, PodCondition, PodSpec, PodStatus};

#[derive(Debug)]
pub(super) enum Unready {
    Gated,
    Undecided,
    /// The scheduler says why only in prose.
    Unschedulable(String),
    OnNode {
        containers: Vec<Container>,
        sandbox: Option<bool>,
        readiness_gates_pass: bool,
    },
}

#[derive(Debug)]
pub(super) struct Container {
    name: String,
    state: State,
    restarts: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    Creating,
    NoImage,
    NoConfiguration,
    /// It runs, and has not passed its startup probe.
    Starting,
    /// It has passed that, or has exited for the first time.
    Unready,
    Crashing,
    /// It is ready, or is an init container that has finished.
    Ready,
    Other,
}

pub(super) fn condition<'a>(status: &'a PodStatus, name: &str) -> Option<&'a PodCondition> {
    status.conditions.iter().flatten().find(|condition| condition.type_ == name)
}

pub(super) fn holds(condition: &PodCondition) -> bool {
    condition.status == "True"
}

impl Unready {
    /// `None` if the Pod is Ready.
    pub(super) fn of(spec: &PodSpec, status: &PodStatus) -> Option<Self> {
        let is = |name: &str| condition(status, name).is_some_and(holds);
        let lists = [&status.init_container_statuses, &status.container_statuses];
        Some(match spec.node_name {
            _ if is("Ready") => return None,
            Some(_) => Self::OnNode {
                containers: lists.into_iter().flatten().flatten().map(Container::of).collect(),
                sandbox: condition(status, "PodReadyToStartContainers").map(holds),
                readiness_gates_pass: (spec.readiness_gates.iter().flatten())
                    .all(|gate| is(&gate.condition_type)),
            },
            None if spec.scheduling_gates.iter().flatten().next().is_some() => Self::Gated,
            None => match condition(status, "PodScheduled") {
                Some(it) if it.reason.as_deref() == Some("Unschedulable") => {
                    Self::Unschedulable(it.message.as_deref().unwrap_or_default().to_lowercase())
                }
                _ => Self::Undecided,
            },
        })
    }

    pub(super) fn keeps_exiting(&self) -> bool {
        let exits = |it: &Container| {
            it.state == State::Crashing || (it.state != State::Ready && it.restarts > 1)
        };
        matches!(self, Self::OnNode { containers, .. } if containers.iter().any(exits))
    }

    /// `own` names the template's containers, the service's first. `claims` are the member's disks.
    pub(super) fn phase(&self, own: &[String], claims: &[Claim]) -> PodState {
        match self {
            Self::Gated => PodState::Gated,
            Self::Undecided => PodState::Undecided,
            Self::Unschedulable(message) => unschedulable(message, claims),
            Self::OnNode { containers, sandbox, readiness_gates_pass } => {
                on_node(containers, own, *sandbox, *readiness_gates_pass)
            }
        }
    }
}

/// The scheduler tries volumes after taints, affinity and room, so a node that it turns down for a
/// volume has passed those.
fn unschedulable(message: &str, claims: &[Claim]) -> PodState {
    let says = |words: &[&str]| words.iter().any(|word| message.contains(word));
    let named = |kind: &str| message.split_once(&format!("{kind} \""))?.1.split('"').next();
    let is_own = match (named("persistentvolumeclaim"), named("persistentvolume")) {
        (Some(name), _) => Some(claims.iter().any(|claim| claim.object.name == name)),
        (_, Some(name)) => Some(claims.iter().any(|it| it.volume.as_deref() == Some(name))),
        _ => None,
    };
    let all_bound = claims.iter().all(|claim| claim.volume.is_some());
    let none_free = says(&["available persistent volumes", "enough free storage"]);
    let out_of_reach = says(&["volume node affinity", "volume zone", "persistentvolume's node"]);
    // Up to 1.31 it first narrows the nodes to a local volume's own, and tries only that one.
    let narrowed = says(&["[volumebinding]"]) && !says(&["insufficient", "affinity/selector"]);
    match is_own {
        Some(true) => PodState::PinnedByVolume,
        Some(false) => PodState::PinnedByOtherClaim,
        None if out_of_reach || narrowed => PodState::PinnedByVolume,
        None if all_bound && (none_free || says(&["unbound immediate"])) => {
            PodState::PinnedByOtherClaim
        }
        None if none_free => PodState::NoFreeVolume,
        None => PodState::Unschedulable,
    }
}

fn on_node(
    containers: &[Container],
    own: &[String],
    sandbox: Option<bool>,
    gates_pass: bool,
) -> PodState {
    let any = |state| containers.iter().any(|it| it.state == state);
    let all = |state| containers.iter().all(|it| it.state == state);
    let service = containers.iter().find(|it| Some(&it.name) == own.first());
    let injected_is_down =
        containers.iter().any(|it| it.state != State::Ready && !own.contains(&it.name));
    match service.map(|it| it.state) {
        _ if any(State::NoImage) => PodState::WaitingOnImage,
        _ if any(State::NoConfiguration) => PodState::WaitingOnConfig,
        _ if all(State::Creating) && sandbox == Some(true) => PodState::Pulling,
        // After a reboot, containers keep their last state for as long as the Pod has no sandbox.
        _ if all(State::Creating) || sandbox == Some(false) => PodState::Creating,
        // Kubernetes marks the Pods of a silent node unready, and leaves their containers as they were.
        _ if all(State::Ready) && gates_pass => PodState::Unreachable,
        // A service behind a mesh's proxy fails when the proxy does.
        Some(State::Crashing | State::Unready) if injected_is_down => PodState::HeldByOthers,
        Some(State::Crashing) => PodState::CrashLooping,
        Some(State::Unready) => PodState::NotReady,
        Some(State::Ready) => PodState::HeldByOthers,
        Some(State::Creating) if any(State::Crashing) => PodState::HeldByOthers,
        Some(State::Creating | State::Starting) => PodState::Starting,
        Some(State::NoImage | State::NoConfiguration | State::Other) | None => PodState::Unknown,
    }
}

impl Container {
    fn of(status: &ContainerStatus) -> Self {
        Self { name: status.name.clone(), state: state(status), restarts: status.restart_count }
    }
}

fn state(container: &ContainerStatus) -> State {
    let now = container.state.clone().unwrap_or_default();
    let last = container.last_state.as_ref().and_then(|it| it.terminated.as_ref());
    let exit = now.terminated.as_ref().or(last).and_then(|it| it.reason.as_deref());
    let never_ran = matches!(exit, Some("StartError" | "ContainerCannotRun"));
    match now.waiting.as_ref().map(|it| it.reason.as_deref().unwrap_or_default()) {
        Some("ContainerCreating" | "PodInitializing") => State::Creating,
        Some("CreateContainerConfigError" | "CreateContainerError") => State::NoConfiguration,
        Some("RegistryUnavailable" | "SignatureValidationFailed") => State::NoImage,
        Some(reason) if reason.contains("Image") => State::NoImage,
        Some("CrashLoopBackOff") if !never_ran => State::Crashing,
        Some(_) => State::Other,
        None if container.ready => State::Ready,
        None if now.running.is_some() && container.started == Some(false) => State::Starting,
        None if now.running.is_none() && (now.terminated.is_none() || never_ran) => State::Other,
        None if container.restart_count > 1 => State::Crashing,
        None => State::Unready,
    }
}

#[cfg(test)]
mod tests {
    use fleetwright_fleet_state::Object;
    use serde_json::{Value, from_value, json};

    use super::*;

    /// `app` is the service, `init` and `tool` are the template's too, and any other is injected.
    fn phase(containers: &str, mut spec: Value, mut status: Value) -> PodState {
        let container = |text: &str| {
            let (name, state) = text.split_once('=').unwrap();
            let mut status = match state {
                "ready" => json!({"ready": true, "started": true, "state": {"running": {}}}),
                "unready" => json!({"started": true, "state": {"running": {}}}),
                "flapping" => json!({"started": true, "restartCount": 2, "state": {"running": {}}}),
                "starting" => {
                    json!({"started": false, "restartCount": 9, "state": {"running": {}}})
                }
                "exited" => json!({"state": {"terminated": {"exitCode": 1}}}),
                "unrunnable" => json!({"state": {"waiting": {"reason": "CrashLoopBackOff"}},
                    "lastState": {"terminated": {"exitCode": 128, "reason": "StartError"}}}),
                reason => json!({"state": {"waiting": {"reason": reason}}}),
            };
            status["name"] = json!(name);
            status
        };
        spec["nodeName"] = json!("node");
        status["containerStatuses"] = containers.split_whitespace().map(container).collect();
        let unready = Unready::of(&from_value(spec).unwrap(), &from_value(status).unwrap());
        unready.unwrap().phase(&["app", "init", "tool"].map(String::from), &[])
    }

    #[test]
    fn only_the_service_itself_speaks_against_its_disk() {
        for (containers, expected) in [
            ("app=unready", PodState::NotReady),
            ("app=exited", PodState::NotReady),
            ("app=unready tool=unready proxy=ready", PodState::NotReady),
            ("app=flapping", PodState::CrashLooping),
            ("proxy=ready app=CrashLoopBackOff", PodState::CrashLooping),
            ("proxy=unready app=CrashLoopBackOff", PodState::HeldByOthers),
            ("proxy=unready app=flapping", PodState::HeldByOthers),
            ("app=starting", PodState::Starting),
            ("init=starting app=PodInitializing", PodState::Starting),
            ("init=ready app=PodInitializing", PodState::Starting),
            ("init=CrashLoopBackOff app=PodInitializing", PodState::HeldByOthers),
            ("app=ready proxy=unready", PodState::HeldByOthers),
            ("app=ready tool=CrashLoopBackOff", PodState::HeldByOthers),
            ("app=unready proxy=CrashLoopBackOff", PodState::HeldByOthers),
            ("app=unready proxy=ImagePullBackOff", PodState::WaitingOnImage),
            ("app=ErrImageNeverPull", PodState::WaitingOnImage),
            ("app=CreateContainerConfigError", PodState::WaitingOnConfig),
            ("app=ContainerCreating", PodState::Creating),
            ("", PodState::Creating),
            ("app=ready", PodState::Unreachable),
            ("app=unrunnable", PodState::Unknown),
            ("app=ReasonOfSomeLaterKubernetes", PodState::Unknown),
            ("renamed=unready", PodState::Unknown),
        ] {
            assert_eq!(phase(containers, json!({}), json!({})), expected, "{containers}");
        }
        let gated = json!({"readinessGates": [{"conditionType": "example.com/balancer"}]});
        assert_eq!(phase("app=ready", gated, json!({})), PodState::HeldByOthers);
        let sandbox = |status| json!({"conditions": [{"type": "PodReadyToStartContainers", "status": status}]});
        assert_eq!(phase("app=ContainerCreating", json!({}), sandbox("True")), PodState::Pulling);
        assert_eq!(phase("app=exited", json!({}), sandbox("False")), PodState::Creating);
    }

    #[test]
    fn the_scheduler_says_whether_one_of_its_disks_pins_the_pod() {
        use PodState::{NoFreeVolume, PinnedByOtherClaim, PinnedByVolume, Unschedulable};
        for (message, bound, expected) in [
            ("1 had untolerated taint, 2 had volume node affinity conflict", true, PinnedByVolume),
            ("2 node(s) didn't match PersistentVolume's node affinity", true, PinnedByVolume),
            (
                r#"persistentvolumeclaim "d" bound to non-existent persistentvolume "v""#,
                true,
                PinnedByVolume,
            ),
            (
                "1 had untolerated taint, 2 didn't satisfy plugin(s) [VolumeBinding]",
                true,
                PinnedByVolume,
            ),
            (r#"persistentvolumeclaim "typo" not found"#, true, PinnedByOtherClaim),
            (r#"persistentvolume "theirs" not found"#, true, PinnedByOtherClaim),
            ("pod has unbound immediate PersistentVolumeClaims", true, PinnedByOtherClaim),
            ("pod has unbound immediate PersistentVolumeClaims", false, Unschedulable),
            ("3 node(s) didn't find available persistent volumes to bind", false, NoFreeVolume),
            ("1 Insufficient cpu, 2 didn't satisfy plugin(s) [VolumeBinding]", true, Unschedulable),
            ("3 Insufficient memory", true, Unschedulable),
        ] {
            let object = Object { name: "d".into(), ..Object::default() };
            let claim = Claim { object, volume: bound.then(|| "v".into()), ..Claim::default() };
            assert_eq!(unschedulable(&message.to_lowercase(), &[claim]), expected, "{message}");
        }
    }
}
