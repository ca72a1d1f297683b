//! What is kept of a Pod.

use std::net::IpAddr;

use fleetwright_fleet_state::{Ordinal, Phase, Pod, Termination};
use jiff::SignedDuration;
use k8s_openapi::api::core::v1::{self as core, ContainerStatus, PodCondition, PodSpec, PodStatus};

use super::{instant, object, ordinal_in};

#[derive(Debug)]
pub(crate) struct PodView {
    pub(crate) pod: Pod,
    /// Its own address. A Pod on the host network has none.
    pub(crate) address: Option<IpAddr>,
    /// The kind and name of its controller.
    controller: Option<(String, String)>,
    finished: bool,
}

impl PodView {
    pub(crate) fn of(pod: core::Pod) -> Self {
        let (meta, spec, status) =
            (pod.metadata, pod.spec.unwrap_or_default(), pod.status.unwrap_or_default());
        let label = |key| meta.labels.as_ref()?.get(key);
        let revision = label("controller-revision-hash").or_else(|| label("pod-template-hash"));
        let created = instant(&meta.creation_timestamp).unwrap_or_default();
        let grace = SignedDuration::from_secs(meta.deletion_grace_period_seconds.unwrap_or(0));
        let termination = instant(&meta.deletion_timestamp)
            .map(|deadline| Termination { deadline, forced: grace.is_zero() });
        let phase = phase(&spec, &status);
        let changed = match termination {
            Some(it) if phase == Phase::Ready => it.deadline.saturating_sub(grace).ok(),
            _ => condition(&status, "Ready").and_then(|it| instant(&it.last_transition_time)),
        };
        let mut owners = meta.owner_references.iter().flatten();
        let controller = owners.find(|owner| owner.controller == Some(true));
        Self {
            address: status.pod_ip.filter(|_| spec.host_network != Some(true)).and_then(parse_ip),
            controller: controller.map(|owner| (owner.kind.clone(), owner.name.clone())),
            finished: matches!(status.phase.as_deref(), Some("Failed" | "Succeeded")),
            pod: Pod {
                object: object(&meta),
                revision: revision.cloned().unwrap_or_default(),
                node: spec.node_name,
                phase,
                created,
                started: instant(&status.start_time),
                since: changed.map_or(created, |changed| changed.max(created)),
                termination,
            },
        }
    }

    /// Its place in the StatefulSet `fleet`. An orphan counts: the StatefulSet will adopt it.
    pub(crate) fn ordinal(&self, fleet: &str) -> Option<Ordinal> {
        let ours = self
            .controller
            .as_ref()
            .is_none_or(|(kind, name)| kind == "StatefulSet" && name == fleet);
        ordinal_in(&self.pod.object.name, fleet).filter(|_| ours)
    }

    /// Whether it is a live member of the Deployment `fleet`.
    pub(crate) fn is_replica_of(&self, fleet: &str) -> bool {
        let ours = |(kind, name): &(String, String)| {
            kind == "ReplicaSet" && name.rsplit_once('-').is_some_and(|(owner, _)| owner == fleet)
        };
        !self.finished && self.controller.as_ref().is_some_and(ours)
    }
}

fn parse_ip(text: String) -> Option<IpAddr> {
    text.parse().ok().filter(|address: &IpAddr| !address.is_unspecified())
}

fn condition<'a>(status: &'a PodStatus, name: &str) -> Option<&'a PodCondition> {
    status.conditions.iter().flatten().find(|condition| condition.type_ == name)
}

fn holds(status: &PodStatus, name: &str) -> bool {
    condition(status, name).is_some_and(|condition| condition.status == "True")
}

fn phase(spec: &PodSpec, status: &PodStatus) -> Phase {
    match spec.node_name {
        _ if holds(status, "Ready") => Phase::Ready,
        Some(_) => on_node(spec, status),
        None if spec.scheduling_gates.iter().flatten().next().is_some() => Phase::Gated,
        None => match condition(status, "PodScheduled") {
            Some(it) if it.reason.as_deref() == Some("Unschedulable") => {
                unschedulable(it.message.as_deref().unwrap_or_default())
            }
            _ => Phase::Undecided,
        },
    }
}

/// The scheduler says why only in prose. It tries volumes after taints, affinity and room, so a
/// node that it turns down for a volume has passed those.
fn unschedulable(message: &str) -> Phase {
    let message = message.to_ascii_lowercase();
    let says = |words: &[&str]| words.iter().any(|word| message.contains(word));
    let by_volume = says(&["volume node affinity", "volume zone", "persistentvolume"]);
    // Up to 1.31 it first narrows the nodes to a local volume's own, and tries only that one.
    let narrowed = says(&["[volumebinding]"]) && !says(&["insufficient", "affinity/selector"]);
    if by_volume || narrowed { Phase::PinnedByVolume } else { Phase::Unschedulable }
}

fn on_node(spec: &PodSpec, status: &PodStatus) -> Phase {
    let lists = [&status.init_container_statuses, &status.container_statuses];
    let containers = || lists.into_iter().flatten().flatten();
    let waits = |reasons: &[&str]| containers().filter_map(waiting).any(|it| reasons.contains(&it));
    let running = |it: &ContainerStatus| it.state.as_ref().is_some_and(|it| it.running.is_some());
    let starting = waits(&["ContainerCreating", "PodInitializing"]) && !containers().any(running);
    if containers().filter_map(waiting).any(is_image_fault) {
        Phase::WaitingOnImage
    } else if waits(&["CreateContainerConfigError", "CreateContainerError"]) {
        Phase::WaitingOnConfig
    } else if waits(&["CrashLoopBackOff"])
        || containers().any(|it| !it.ready && it.restart_count > 1)
    {
        Phase::CrashLooping
    } else if starting && holds(status, "PodReadyToStartContainers") {
        Phase::Pulling
    } else if starting && mounts_configuration(spec) {
        Phase::Mounting
    } else {
        Phase::NotReady
    }
}

fn waiting(container: &ContainerStatus) -> Option<&str> {
    container.state.as_ref()?.waiting.as_ref()?.reason.as_deref()
}

fn is_image_fault(reason: &str) -> bool {
    reason.contains("Image")
        || ["RegistryUnavailable", "SignatureValidationFailed"].contains(&reason)
}

/// The service account's token is in every Pod, and is never what is missing.
fn mounts_configuration(spec: &PodSpec) -> bool {
    spec.volumes.iter().flatten().any(|volume| {
        volume.config_map.is_some()
            || volume.secret.is_some()
            || volume.csi.is_some()
            || (volume.projected.is_some() && !volume.name.starts_with("kube-api-access-"))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn view(spec: Value, status: Value) -> PodView {
        PodView::of(serde_json::from_value(json!({"spec": spec, "status": status})).unwrap())
    }

    #[test]
    fn a_pod_on_a_node_shows_whether_a_disk_could_be_the_cause() {
        let secret = json!({"name": "tls", "secret": {}});
        let token = json!({"name": "kube-api-access-x", "projected": {}});
        for (reason, restarts, sandbox, volume, expected) in [
            ("ImagePullBackOff", 5, "True", &token, Phase::WaitingOnImage),
            ("ErrImageNeverPull", 0, "True", &token, Phase::WaitingOnImage),
            ("CreateContainerConfigError", 0, "True", &token, Phase::WaitingOnConfig),
            ("CrashLoopBackOff", 1, "True", &secret, Phase::CrashLooping),
            ("", 2, "True", &secret, Phase::CrashLooping),
            ("ContainerCreating", 0, "True", &token, Phase::Pulling),
            ("ContainerCreating", 0, "False", &secret, Phase::Mounting),
            ("ContainerCreating", 0, "False", &token, Phase::NotReady),
        ] {
            let container =
                json!({"restartCount": restarts, "state": {"waiting": {"reason": reason}}});
            let conditions = json!([{"type": "PodReadyToStartContainers", "status": sandbox}]);
            let status = json!({"containerStatuses": [container], "conditions": conditions});
            let view = view(json!({"nodeName": "n", "volumes": [volume]}), status);
            assert_eq!(view.pod.phase, expected, "{reason} with {volume}");
        }
    }

    #[test]
    fn the_scheduler_says_whether_a_volume_pins_the_pod() {
        for (message, pinned) in [
            ("1 node(s) had untolerated taint, 2 node(s) had volume node affinity conflict", true),
            ("2 node(s) didn't match PersistentVolume's node affinity", true),
            (r#"persistentvolumeclaim "d" bound to non-existent persistentvolume "v""#, true),
            (
                "1 node(s) had untolerated taint, 2 node(s) didn't satisfy plugin(s) [VolumeBinding]",
                true,
            ),
            ("1 Insufficient cpu, 2 node(s) didn't satisfy plugin(s) [VolumeBinding]", false),
            ("3 Insufficient memory", false),
        ] {
            assert_eq!(unschedulable(message) == Phase::PinnedByVolume, pinned, "{message}");
        }
    }

    #[test]
    fn a_pod_on_the_host_network_has_no_address_to_ask() {
        let address =
            |host| view(json!({"hostNetwork": host}), json!({"podIP": "127.0.0.9"})).address;
        assert_eq!([address(true), address(false)], [None, "127.0.0.9".parse().ok()]);
    }
}
