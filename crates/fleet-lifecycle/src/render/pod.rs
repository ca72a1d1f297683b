//! The members' Pod template: the user's own, with variables, disks and placement added.

use std::collections::BTreeMap;

use fleetwright_api_types::keys::{RESTART_TOKEN, RESTARTED_AT};
use k8s_openapi::api::core::v1::{
    EnvFromSource, EnvVar, EnvVarSource, ObjectFieldSelector, SecretEnvSource, VolumeMount,
};
use kube::ResourceExt;
use serde_json::{Value, json};

use super::{Renderer, edit_list, object};

/// The restart requests that a live Pod template carries. They stay when the Fleet clears them,
/// so that clearing one restarts nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RestartMarks {
    token: Option<String>,
    restarted_at: Option<String>,
}

impl RestartMarks {
    /// Reads them from a Pod template's annotations.
    pub fn of(annotations: &BTreeMap<String, String>) -> Self {
        let get = |key| annotations.get(key).cloned();
        Self { token: get(RESTART_TOKEN), restarted_at: get(RESTARTED_AT) }
    }
}

impl Renderer<'_> {
    pub(super) fn pod_template(&self, live: &RestartMarks) -> Value {
        let own = &self.fleet.spec.template.0;
        let mut pod = own["spec"].clone();
        edit_list(&mut pod, "initContainers", |all| all.iter_mut().for_each(|it| self.inform(it)));
        edit_list(&mut pod, "containers", |containers| {
            for container in containers {
                self.inform(container);
                self.mount_disks(container);
            }
        });
        self.place(&mut pod);
        json!({"metadata": self.pod_metadata(&own["metadata"], live), "spec": pod})
    }

    fn pod_metadata(&self, own: &Value, live: &RestartMarks) -> Value {
        let mut metadata = json!({"labels": own["labels"], "annotations": own["annotations"]});
        let labels = object(&mut metadata, "labels");
        for (key, value) in self.member_labels().into_iter().chain(self.fleet_label()) {
            labels[key] = value.into();
        }
        let asked_at = self.fleet.annotations().get(RESTARTED_AT).filter(|at| !at.is_empty());
        let marks = [
            (RESTART_TOKEN, self.fleet.spec.restart_token().or(live.token.as_deref())),
            (RESTARTED_AT, asked_at.or(live.restarted_at.as_ref()).map(String::as_str)),
        ];
        for (key, value) in marks.into_iter().filter(|(_, value)| value.is_some()) {
            object(&mut metadata, "annotations")[key] = json!(value);
        }
        metadata
    }

    /// Our variables go first, so that the container's own can refer to them or override them.
    fn inform(&self, container: &mut Value) {
        edit_list(container, "env", |own| {
            let mut ours = self.variables();
            ours.retain(|ours| own.iter().all(|own| own["name"] != ours.name));
            own.splice(..0, ours.iter().map(|it| json!(it)));
        });
        let secret = self.fleet.spec.bucket.as_ref().and_then(|it| it.credentials_secret());
        if let Some(name) = secret {
            let secret_ref = Some(SecretEnvSource { name: name.into(), optional: None });
            let source = EnvFromSource { secret_ref, ..Default::default() };
            edit_list(container, "envFrom", |own| own.insert(0, json!(source)));
        }
    }

    fn variables(&self) -> Vec<EnvVar> {
        // Kubernetes expands `$(NAME)` in a value, and reads `$$` as one `$`.
        let text = |name: &str, value: &str| EnvVar {
            name: name.into(),
            value: Some(value.replace('$', "$$")),
            value_from: None,
        };
        let domain = format!("{}.{}.svc", self.fleet.peer_service_name(), self.namespace);
        let pod_name = ObjectFieldSelector {
            api_version: Some("v1".into()),
            field_path: "metadata.name".into(),
        };
        let value_from = Some(EnvVarSource { field_ref: Some(pod_name), ..Default::default() });
        let mut variables = vec![
            text("FLEET_NAME", self.name),
            EnvVar { name: "FLEET_MEMBER".into(), value: None, value_from },
            text("FLEET_PEER_DOMAIN", &domain),
        ];
        if let Some(bucket) = &self.fleet.spec.bucket {
            variables.push(text("FLEET_BUCKET_URL", &bucket.url));
            variables.push(text("FLEET_BUCKET_ENDPOINT", bucket.endpoint()));
            variables.push(text("FLEET_BUCKET_REGION", bucket.region()));
        }
        variables
    }

    /// By name, so that reordering `spec.disks` restarts nothing.
    fn mount_disks(&self, container: &mut Value) {
        let mut disks: Vec<_> =
            self.fleet.spec.disks.iter().filter(|disk| disk.is_added_to(container)).collect();
        disks.sort_by_key(|disk| &disk.name);
        let added = disks.iter().map(|disk| {
            let (name, mount_path) = (disk.name.clone(), disk.mount_path.clone());
            json!(VolumeMount { name, mount_path, ..Default::default() })
        });
        edit_list(container, "volumeMounts", |mounts| mounts.extend(added));
    }
}
