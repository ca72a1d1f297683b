//! What is kept of a StatefulSet or Deployment.

use fleetwright_api_types::MAX_REPLICAS;
use fleetwright_fleet_lifecycle::{disks::ClaimTemplate, render::RestartMarks};
use fleetwright_fleet_state::{self as state, UpdateStrategy, Workload};
use fleetwright_ownership::Footprint;
use jiff::Timestamp;
use k8s_openapi::api::{
    apps::v1::{Deployment, StatefulSet, StatefulSetUpdateStrategy},
    core::v1::{PersistentVolumeClaim, PodTemplateSpec},
};
use kube::api::ObjectMeta;

use super::{claim::storage, pod::containers};
use crate::resync::RESYNCED_AT;

#[derive(Debug)]
pub struct WorkloadView {
    pub footprint: Footprint,
    pub generation: i64,
    pub replicas: i32,
    pub marks: RestartMarks,
    /// The names of the volumes in its Pod template.
    pub volumes: Box<[String]>,
    pub has_finalizers: bool,
    pub resynced_at: Option<Timestamp>,
    pub kind: WorkloadKind,
}

/// What only the Fleet can say, such as `applied`, is at its default in both.
#[derive(Debug)]
pub enum WorkloadKind {
    StatefulSet { workload: Workload, disks: Box<[LiveDisk]> },
    Deployment(state::Deployment),
}

/// One of a StatefulSet's claim templates.
#[derive(Debug)]
pub struct LiveDisk {
    pub template: ClaimTemplate,
    /// A container of the Pod template mounts it.
    pub is_mounted: bool,
}

impl WorkloadView {
    /// Its claim templates. A Deployment has none.
    pub fn disks(&self) -> &[LiveDisk] {
        match &self.kind {
            WorkloadKind::StatefulSet { disks, .. } => disks,
            WorkloadKind::Deployment(_) => &[],
        }
    }

    pub fn of_stateful_set(set: StatefulSet) -> Self {
        let (spec, status) = (set.spec, set.status.unwrap_or_default());
        let workload = Workload {
            applied: false,
            generation: set.metadata.generation.unwrap_or_default(),
            has_claim_templates: false,
            observed: status.observed_generation >= set.metadata.generation,
            strategy: strategy(spec.update_strategy.unwrap_or_default()),
            current_revision: status.current_revision.unwrap_or_default(),
            update_revision: status.update_revision.unwrap_or_default(),
        };
        let containers = spec.template.spec.iter().flat_map(containers);
        let mounts = Vec::from_iter(containers.flat_map(|it| it.volume_mounts.iter().flatten()));
        let disk = |template: PersistentVolumeClaim| {
            let (name, spec) = (template.metadata.name?, template.spec?);
            let (size, class) = (storage(spec.resources?.requests)?, spec.storage_class_name);
            let is_mounted = mounts.iter().any(|mount| mount.name == name);
            Some(LiveDisk { template: ClaimTemplate { name, size, class }, is_mounted })
        };
        let disks = spec.volume_claim_templates.into_iter().flatten().filter_map(disk).collect();
        let kind = WorkloadKind::StatefulSet { workload, disks };
        Self::new(&set.metadata, spec.replicas, spec.template, kind)
    }

    pub fn of_deployment(deployment: Deployment) -> Self {
        let meta = deployment.metadata;
        let (spec, status) = (deployment.spec, deployment.status.unwrap_or_default());
        let condition = |type_| {
            status.conditions.iter().flatten().find(|it| it.type_.as_deref() == Some(type_))
        };
        let progress = condition("Progressing");
        let reason = progress.and_then(|it| it.reason.as_deref()).unwrap_or_default();
        // Only this message names the newest ReplicaSet, whose name ends in its revision.
        let newest =
            progress.and_then(|it| it.message.as_ref()?.split('"').nth(1)?.rsplit('-').next());
        let kind = WorkloadKind::Deployment(state::Deployment {
            applied: false,
            observed: status.observed_generation >= meta.generation,
            replicas: spec.replicas.unwrap_or(1),
            suspended: spec.paused == Some(true),
            updated: status.updated_replicas.unwrap_or(0),
            // Scaling and pausing rewrite the reason too, so the counts must agree.
            rolling: reason != "NewReplicaSetAvailable"
                && (status.updated_replicas < status.replicas
                    || status.available_replicas < status.replicas),
            past_deadline: reason == "ProgressDeadlineExceeded",
            revision: newest.map(Into::into),
            replica_failure: condition("ReplicaFailure").and_then(|it| it.message.clone()),
            ..Default::default()
        });
        Self::new(&meta, spec.replicas, spec.template, kind)
    }

    fn new(
        meta: &ObjectMeta,
        replicas: Option<i32>,
        pod: PodTemplateSpec,
        kind: WorkloadKind,
    ) -> Self {
        let volumes = pod.spec.iter().flat_map(|spec| spec.volumes.iter().flatten());
        Self {
            volumes: volumes.map(|volume| volume.name.clone()).collect(),
            footprint: Footprint::of(meta),
            generation: meta.generation.unwrap_or_default(),
            // Anyone who may scale the workload could otherwise size our snapshot.
            replicas: replicas.unwrap_or(1).min(MAX_REPLICAS + 1),
            marks: RestartMarks::of(&serde_json::json!(pod)),
            resynced_at: meta.annotations.as_ref().and_then(|it| it.get(RESYNCED_AT)?.parse().ok()),
            has_finalizers: meta.finalizers.iter().flatten().next().is_some(),
            kind,
        }
    }
}

fn strategy(strategy: StatefulSetUpdateStrategy) -> UpdateStrategy {
    match strategy.type_.as_deref() {
        Some("OnDelete") => UpdateStrategy::OnDelete,
        _ => UpdateStrategy::Partition(
            strategy.rolling_update.and_then(|it| it.partition).unwrap_or(0),
        ),
    }
}
