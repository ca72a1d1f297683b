//! The StatefulSet or Deployment.

use fleetwright_api_types::{Disk, Duration, Fleet, Layout, RolloutStrategy, keys::FLEET_LABEL};
use fleetwright_fleet_state::Pace;
use fleetwright_ownership::Manifest;
use k8s_openapi::api::apps::v1::{Deployment, StatefulSet};
use serde_json::{Value, json};

use super::{Renderer, RestartMarks, without_nulls};

impl Renderer<'_> {
    /// The workload, without the fields that the planners steer: see [`Self::steered`].
    pub fn workload(&self, live: &RestartMarks) -> Manifest {
        let template = self.pod_template(live);
        match self.fleet.spec.layout() {
            Layout::Ordered => self.manifest::<StatefulSet>(self.name, self.stateful_set(template)),
            Layout::Deployment => self.manifest::<Deployment>(self.name, self.deployment(template)),
        }
    }

    /// The fields to send with [`Self::workload`]. `live` is the workload as it is, if it exists:
    /// its claim templates cannot change.
    pub fn steered(&self, replicas: i32, live: Option<&Value>) -> Value {
        if self.fleet.spec.layout() == Layout::Deployment {
            return json!({"spec": {"replicas": replicas}});
        }
        let claims = match live {
            Some(live) => live["spec"]["volumeClaimTemplates"].clone(),
            None => claim_templates(self.fleet),
        };
        let strategy = update_strategy(Pace::HOLD);
        let spec = json!({"replicas": replicas, "updateStrategy": strategy, "volumeClaimTemplates": claims});
        without_nulls(json!({"spec": spec}))
    }

    fn stateful_set(&self, template: Value) -> Value {
        json!({
            "selector": self.selector(),
            "serviceName": self.fleet.peer_service_name(),
            // With ordered start, a quorum service that is wholly down never comes back.
            "podManagementPolicy": "Parallel",
            // `Delete` here would destroy every claim with the StatefulSet alone.
            "persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Retain", "whenScaled": "Retain"},
            "template": template,
        })
    }

    fn deployment(&self, template: Value) -> Value {
        let spec = &self.fleet.spec;
        let strategy = match spec.strategy() {
            RolloutStrategy::FullStop => json!({"type": "Recreate"}),
            RolloutStrategy::OneAtATime => json!({
                "type": "RollingUpdate",
                "rollingUpdate": {"maxUnavailable": 1, "maxSurge": 0},
            }),
        };
        let min_ready = seconds(spec.min_ready());
        json!({
            "selector": self.selector(),
            "strategy": strategy,
            "minReadySeconds": min_ready,
            "progressDeadlineSeconds": seconds(spec.progress_deadline()).max(min_ready + 1),
            "template": template,
        })
    }
}

/// A StatefulSet's `updateStrategy`.
pub fn update_strategy(pace: Pace) -> Value {
    match pace {
        Pace::OnDelete => json!({"type": "OnDelete"}),
        Pace::Partition(at) => json!({"type": "RollingUpdate", "rollingUpdate": {"partition": at}}),
    }
}

/// A new StatefulSet's `volumeClaimTemplates`, or null if it has none.
fn claim_templates(fleet: &Fleet) -> Value {
    let template = |disk: &Disk| {
        json!({
            "metadata": {"name": disk.name, "labels": {FLEET_LABEL: fleet.metadata.name}},
            "spec": {
                "accessModes": [disk.access_mode()],
                "storageClassName": disk.storage_class_name,
                "resources": {"requests": {"storage": disk.size.to_string()}},
            },
        })
    };
    let templates: Vec<_> = fleet.spec.disks.iter().map(template).collect();
    if templates.is_empty() { Value::Null } else { without_nulls(templates.into()) }
}

/// Whole seconds, rounded up, within what an `int32` field holds.
fn seconds(duration: Duration) -> i64 {
    let span = duration.signed();
    (span.as_secs() + i64::from(span.subsec_nanos() > 0)).min(i64::from(i32::MAX) - 2)
}
