//! What is kept of a Pod.

use std::net::IpAddr;

use fleetwright_api_types::{
    Bucket, BucketLocation, Role,
    keys::{ROLE_LABEL, SWITCHOVER_REQUESTED},
};
use fleetwright_fleet_state::{Claim, Clock, Ordinal, Pod, PodState, Termination};
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::{self as core, PodSpec};
use kube::core::ObjectMeta;

use super::{
    FleetView,
    meta::{instant, object, ordinal_in},
    unready::{Unready, condition, holds},
};

#[derive(Debug)]
pub struct PodView {
    /// Its phase says only whether it is Ready. [`Self::pod_of`] says more.
    pub pod: Pod,
    unready: Option<Box<Unready>>,
    /// Its own address or, on the host network, its node's.
    pub ip: Option<IpAddr>,
    /// The names of its volumes that are claims.
    pub claim_volumes: Box<[String]>,
    pub has_readiness_probe: bool,
    /// One of its containers has started at some time.
    pub has_run: bool,
    /// The place that its variables name.
    pub bucket: Option<Box<BucketLocation>>,
    pub role: Option<Role>,
    /// A request that cannot be read counts as the oldest there can be, so that it is cleared.
    pub asked_to_lead: Option<Timestamp>,
    /// The kind and name of its controller.
    controller: Option<(String, String)>,
    finished: bool,
}

impl PodView {
    pub fn of(pod: core::Pod) -> Self {
        let (meta, spec, status) =
            (pod.metadata, pod.spec.unwrap_or_default(), pod.status.unwrap_or_default());
        let label = |key| meta.labels.as_ref()?.get(key);
        let revision = label("controller-revision-hash").or_else(|| label("pod-template-hash"));
        let created = instant(&meta.creation_timestamp).unwrap_or_default();
        let grace = SignedDuration::from_secs(meta.deletion_grace_period_seconds.unwrap_or(0));
        let deleted = instant(&meta.deletion_timestamp);
        let unready = Unready::of(&spec, &status);
        let phase = if unready.is_none() { PodState::Ready } else { PodState::Unknown };
        let sandbox = condition(&status, "PodReadyToStartContainers").filter(|it| holds(it));
        let mounted = sandbox.and_then(|it| instant(&it.last_transition_time));
        let changed = match deleted {
            Some(deadline) if phase == PodState::Ready => deadline.saturating_sub(grace).ok(),
            _ => condition(&status, "Ready").and_then(|it| instant(&it.last_transition_time)),
        };
        let termination = deleted.map(|deadline| termination(deadline, &meta, &spec));
        let has_readiness_probe = containers(&spec).any(|it| it.readiness_probe.is_some());
        let has_run = unready.is_none() || has_run(&status);
        let request = meta.annotations.as_ref().and_then(|all| all.get(SWITCHOVER_REQUESTED));
        let mut owners = meta.owner_references.iter().flatten();
        let controller = owners.find(|owner| owner.controller == Some(true));
        let claims =
            spec.volumes.iter().flatten().filter(|it| it.persistent_volume_claim.is_some());
        Self {
            ip: status.pod_ip.and_then(parse_ip),
            claim_volumes: claims.map(|volume| volume.name.clone()).collect(),
            has_readiness_probe,
            has_run,
            bucket: bucket(&spec, meta.namespace.as_deref().unwrap_or_default()).map(Box::new),
            role: label(ROLE_LABEL).and_then(|name| Role::from_name(name)),
            asked_to_lead: request.map(|time| time.parse().unwrap_or_default()),
            controller: controller.map(|owner| (owner.kind.clone(), owner.name.clone())),
            finished: matches!(status.phase.as_deref(), Some("Failed" | "Succeeded")),
            pod: Pod {
                object: object(&meta),
                revision: revision.cloned().unwrap_or_default(),
                node: spec.node_name,
                phase,
                keeps_exiting: unready.as_ref().is_some_and(Unready::keeps_exiting),
                created,
                started: instant(&status.start_time),
                mounted,
                since: changed.map_or(created, |changed| changed.max(created)),
                termination,
            },
            unready: unready.map(Box::new),
        }
    }

    /// The Pod as a member of `fleet` whose disks are `claims`.
    pub fn pod_of(&self, fleet: &FleetView, claims: &[Claim]) -> Pod {
        let phase =
            self.unready.as_ref().map_or(PodState::Ready, |it| it.phase(&fleet.containers, claims));
        Pod { phase, ..self.pod.clone() }
    }

    /// It is Ready, and not terminating.
    pub fn is_ready(&self) -> bool {
        self.pod.phase == PodState::Ready && self.pod.termination.is_none()
    }

    /// Whether it could write to `place`. One that names no place could write to any.
    pub fn may_use(&self, place: &BucketLocation) -> bool {
        self.bucket.as_deref().is_none_or(|own| own == place)
    }

    /// Its place in the StatefulSet `fleet`. An orphan counts: the StatefulSet will adopt it.
    pub fn ordinal(&self, fleet: &str) -> Option<Ordinal> {
        let ours = self
            .controller
            .as_ref()
            .is_none_or(|(kind, name)| kind == "StatefulSet" && name == fleet);
        ordinal_in(&self.pod.object.name, fleet).filter(|_| ours)
    }

    /// Whether it is a live member of the Deployment `fleet`.
    pub fn is_replica_of(&self, fleet: &str) -> bool {
        let ours = |(kind, name): &(String, String)| {
            kind == "ReplicaSet" && name.rsplit_once('-').is_some_and(|(owner, _)| owner == fleet)
        };
        !self.finished && self.controller.as_ref().is_some_and(ours)
    }
}

/// The API server removes a stopped Pod in two writes, and the first clears its grace period. So
/// unless a finalizer holds it, a Pod with none is given its own, and is force-deleted if it stays.
fn termination(deadline: Timestamp, meta: &ObjectMeta, spec: &PodSpec) -> Termination {
    let has_no_grace = meta.deletion_grace_period_seconds.unwrap_or(0) == 0;
    let held = has_no_grace && meta.finalizers.iter().flatten().next().is_some();
    let own = spec.termination_grace_period_seconds.filter(|_| has_no_grace && !held);
    Termination {
        deadline: Clock::after(deadline, SignedDuration::from_secs(own.unwrap_or(0))),
        held,
    }
}

fn parse_ip(text: String) -> Option<IpAddr> {
    text.parse().ok().filter(|address: &IpAddr| !address.is_unspecified())
}

fn has_run(status: &core::PodStatus) -> bool {
    let lists = [&status.init_container_statuses, &status.container_statuses];
    let started = |it: &core::ContainerState| it.running.is_some() || it.terminated.is_some();
    let mut all = lists.into_iter().flatten().flatten();
    all.any(|it| it.restart_count > 0 || it.state.iter().chain(&it.last_state).any(started))
}

pub(super) fn containers(spec: &PodSpec) -> impl Iterator<Item = &core::Container> {
    spec.containers.iter().chain(spec.init_containers.iter().flatten())
}

fn bucket(spec: &PodSpec, namespace: &str) -> Option<BucketLocation> {
    let variable = |name: &str| {
        let mut all = containers(spec).flat_map(|container| container.env.iter().flatten());
        Some(all.find(|it| it.name == name)?.value.as_ref()?.replace("$$", "$"))
    };
    let (url, endpoint) = (variable("FLEET_BUCKET_URL")?, variable("FLEET_BUCKET_ENDPOINT"));
    Bucket { url, endpoint, ..Bucket::default() }.location(namespace).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_pod_that_the_api_server_is_removing_is_neither_overdue_nor_held() {
        let at = |second| Timestamp::from_second(second).unwrap();
        for (grace, finalizers, deadline, held) in [
            (30, json!([]), 100, false),
            (30, json!(["example.com/backup"]), 100, false),
            (0, json!([]), 130, false),
            (0, json!(["example.com/backup"]), 100, true),
        ] {
            let metadata = json!({"deletionTimestamp": at(100), "finalizers": finalizers,
                "deletionGracePeriodSeconds": grace});
            let pod = json!({"metadata": metadata, "spec": {"terminationGracePeriodSeconds": 30}});
            let seen = PodView::of(serde_json::from_value(pod).unwrap()).pod.termination;
            assert_eq!(seen, Some(Termination { deadline: at(deadline), held }), "{metadata}");
        }
    }
}
