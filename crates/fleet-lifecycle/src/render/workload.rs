//! The StatefulSet or Deployment.

use fleetwright_api_types::{Disk, Duration, Layout, RolloutStrategy, json::items};
use fleetwright_fleet_state::UpdateStrategy;
use fleetwright_ownership::{Manifest, ObjectKey};
use k8s_openapi::{
    api::{apps::v1 as apps, core::v1 as core},
    apimachinery::pkg::{api::resource::Quantity, util::intstr::IntOrString::Int},
};
use kube::api::ObjectMeta;
use serde_json::{Value, json};

use super::{Renderer, RestartMarks, non_empty, object, without_nulls};
use crate::disks::ClaimTemplate;

impl Renderer<'_> {
    /// The workload, without the fields that the planners steer: see [`Self::steered`].
    pub fn workload(&self, live: &RestartMarks) -> Manifest {
        let (mut spec, key): (_, fn(&str, &str) -> ObjectKey) = match self.fleet.spec.layout() {
            Layout::Ordered => (json!(self.stateful_set()), ObjectKey::of::<apps::StatefulSet>),
            Layout::Deployment => (json!(self.deployment()), ObjectKey::of::<apps::Deployment>),
        };
        spec["template"] = self.pod_template(live);
        self.manifest(key(self.namespace, self.name), spec)
    }

    /// The fields to send with [`Self::workload`]. `live` is the workload as it is, if it exists:
    /// its claim templates cannot change.
    pub fn steered(&self, replicas: i32, live: Option<&Value>) -> Value {
        if self.fleet.spec.layout() == Layout::Deployment {
            return json!({"spec": {"replicas": replicas}});
        }
        let claims = match live {
            Some(live) => live["spec"]["volumeClaimTemplates"].clone(),
            None => {
                json!(non_empty(self.fleet.spec.disks.iter().map(|it| self.claim_template(it))))
            }
        };
        let strategy = update_strategy(UpdateStrategy::HOLD);
        let spec = json!({"replicas": replicas, "updateStrategy": strategy, "volumeClaimTemplates": claims});
        without_nulls(json!({"spec": spec}))
    }

    /// The claim templates to re-create the `live` StatefulSet with. One that it has keeps all that
    /// a Fleet has no field for, such as an adopted workload's labels.
    pub fn claim_templates(&self, wanted: &[ClaimTemplate], live: &Value) -> Value {
        let template = |ClaimTemplate { name, size, class }: &ClaimTemplate| {
            let mut stored = items(&live["spec"]["volumeClaimTemplates"]).iter();
            let disk = self.fleet.spec.disks.iter().find(|disk| disk.name == *name);
            let mut template = (stored.find(|it| it["metadata"]["name"] == *name).cloned())
                .or_else(|| Some(json!(self.claim_template(disk?))))?;
            let spec = object(&mut template, "spec");
            spec["storageClassName"] = json!(class);
            object(object(spec, "resources"), "requests")["storage"] = json!(size.to_string());
            Some(template)
        };
        without_nulls(wanted.iter().filter_map(template).collect())
    }

    fn stateful_set(&self) -> apps::StatefulSetSpec {
        // `Delete` here would destroy every claim with the StatefulSet alone.
        let retain = apps::StatefulSetPersistentVolumeClaimRetentionPolicy {
            when_deleted: Some("Retain".into()),
            when_scaled: Some("Retain".into()),
        };
        apps::StatefulSetSpec {
            selector: self.selector(),
            service_name: Some(self.fleet.peer_service_name()),
            // With ordered start, a quorum service that is wholly down never comes back.
            pod_management_policy: Some("Parallel".into()),
            persistent_volume_claim_retention_policy: Some(retain),
            ..Default::default()
        }
    }

    fn deployment(&self) -> apps::DeploymentSpec {
        let spec = &self.fleet.spec;
        let one_by_one = apps::RollingUpdateDeployment {
            max_unavailable: Some(Int(1)),
            max_surge: Some(Int(0)),
        };
        let (type_, rolling_update) = match spec.strategy() {
            RolloutStrategy::FullStop => ("Recreate", None),
            RolloutStrategy::OneAtATime => ("RollingUpdate", Some(one_by_one)),
        };
        let min_ready = seconds(spec.min_ready());
        apps::DeploymentSpec {
            selector: self.selector(),
            strategy: Some(apps::DeploymentStrategy { type_: Some(type_.into()), rolling_update }),
            min_ready_seconds: Some(min_ready),
            progress_deadline_seconds: Some(seconds(spec.progress_deadline()).max(min_ready + 1)),
            ..Default::default()
        }
    }

    fn claim_template(&self, disk: &Disk) -> core::PersistentVolumeClaimTemplate {
        let (name, labels) = (Some(disk.name.clone()), Some(self.fleet_label()));
        let requests = Some([("storage".into(), Quantity(disk.size.to_string()))].into());
        let spec = core::PersistentVolumeClaimSpec {
            access_modes: Some(vec![format!("{:?}", disk.access_mode())]),
            storage_class_name: disk.storage_class_name.clone(),
            resources: Some(core::VolumeResourceRequirements { requests, limits: None }),
            ..Default::default()
        };
        let metadata = Some(ObjectMeta { name, labels, ..Default::default() });
        core::PersistentVolumeClaimTemplate { metadata, spec }
    }
}

/// A StatefulSet's `updateStrategy`.
pub fn update_strategy(strategy: UpdateStrategy) -> Value {
    let from =
        |at| apps::RollingUpdateStatefulSetStrategy { partition: Some(at), max_unavailable: None };
    let (type_, rolling_update) = match strategy {
        UpdateStrategy::OnDelete => ("OnDelete", None),
        UpdateStrategy::Partition(at) => ("RollingUpdate", Some(from(at))),
    };
    json!(apps::StatefulSetUpdateStrategy { type_: Some(type_.into()), rolling_update })
}

/// Whole seconds, rounded up, within what an `int32` field holds.
fn seconds(duration: Duration) -> i32 {
    let span = duration.signed();
    (span.as_secs() + i64::from(span.subsec_nanos() > 0)).min(i64::from(i32::MAX) - 2) as i32
}
