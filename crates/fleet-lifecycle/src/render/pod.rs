//! The members' Pod template: the user's own, with variables, disks and placement added.

use std::collections::BTreeMap;

use fleetwright_api_types::keys::{
    CONFIG_MAPS, RESTART_TOKEN, RESTARTED_AT, ROLE_LABEL, VARIABLES,
};
use k8s_openapi::api::core::v1::{
    EnvFromSource, EnvVar, EnvVarSource, ObjectFieldSelector, SecretEnvSource, VolumeMount,
};
use kube::ResourceExt;
use serde_json::{Value, json};

use super::{Renderer, edit_list, object, peers, variable};

/// What a live Pod template carries that a new one must keep, so that nothing restarts: the
/// restart requests, which stay when the Fleet clears them, and variables of the user's own.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RestartMarks {
    token: Option<String>,
    restarted_at: Option<String>,
    /// It names FLEET_HOST, FLEET_PEERS or FLEET_STATE, and was given none of them.
    pub has_own_variables: bool,
    /// It was given one of them.
    pub has_variables: bool,
    /// The digest of each ConfigMap of `rollout.restartOn` that it names a copy of.
    pub config_maps: BTreeMap<String, String>,
}

impl RestartMarks {
    /// Reads them from a Pod template.
    pub fn of(template: &Value) -> Self {
        let get = |key: &str| template["metadata"]["annotations"][key].as_str().map(Into::into);
        let names_any = !peers::named_in(&template["spec"].to_string()).is_empty();
        let has_variables = get(VARIABLES).is_some();
        let copies: String = get(CONFIG_MAPS).unwrap_or_default();
        let copies = copies.split(',').filter_map(|pair| pair.split_once('='));
        Self {
            config_maps: copies.map(|(name, digest)| (name.into(), digest.into())).collect(),
            token: get(RESTART_TOKEN),
            restarted_at: get(RESTARTED_AT),
            has_own_variables: names_any && !has_variables,
            has_variables,
        }
    }

    /// Moves on to the digest that each ConfigMap in `restart_on` has now. One that is gone keeps
    /// its last copy.
    pub fn following(&self, restart_on: &[String], now: &BTreeMap<String, String>) -> Self {
        let entry = |name: &String| {
            Some((name.clone(), now.get(name).or(self.config_maps.get(name))?.clone()))
        };
        Self { config_maps: restart_on.iter().filter_map(entry).collect(), ..self.clone() }
    }
}

impl Renderer<'_> {
    pub(super) fn pod_template(&self, live: &RestartMarks) -> Value {
        let own = &self.fleet.spec.template.0;
        let mut pod = own["spec"].clone();
        self.use_copies(&mut pod, &live.config_maps);
        let asked = peers::asked_for(&self.fleet.spec, live.has_own_variables);
        let inform = |container: &mut Value| self.inform(container, &asked);
        edit_list(&mut pod, "initContainers", |all| all.iter_mut().for_each(inform));
        edit_list(&mut pod, "containers", |containers| {
            for container in containers {
                inform(container);
                self.mount_disks(container);
            }
        });
        self.place(&mut pod);
        let metadata = self.pod_metadata(&own["metadata"], live, &asked.join(","));
        Value::from_iter([("metadata", metadata), ("spec", pod)])
    }

    fn pod_metadata(&self, own: &Value, live: &RestartMarks, variables: &str) -> Value {
        let mut metadata = json!({"labels": own["labels"], "annotations": own["annotations"]});
        if let Some(labels) =
            metadata["labels"].as_object_mut().filter(|_| self.fleet.spec.hooks.is_some())
        {
            // Every new member would start with this role.
            labels.remove(ROLE_LABEL);
        }
        let labels = object(&mut metadata, "labels");
        for (key, value) in self.member_labels().into_iter().chain(self.fleet_label()) {
            labels[key] = value.into();
        }
        let asked_at = self.fleet.annotations().get(RESTARTED_AT).filter(|at| !at.is_empty());
        let copies = live.config_maps.iter().map(|(name, digest)| format!("{name}={digest}"));
        let copies = Vec::from_iter(copies).join(",");
        let marks = [
            (CONFIG_MAPS, Some(&*copies).filter(|it| !it.is_empty())),
            (RESTART_TOKEN, self.fleet.spec.restart_token().or(live.token.as_deref())),
            (RESTARTED_AT, asked_at.or(live.restarted_at.as_ref()).map(String::as_str)),
            (VARIABLES, Some(variables).filter(|it| !it.is_empty())),
        ];
        for (key, value) in marks.into_iter().filter(|(_, value)| value.is_some()) {
            object(&mut metadata, "annotations")[key] = json!(value);
        }
        metadata
    }

    /// Our variables go first, so that the container's own can refer to them or override them.
    fn inform(&self, container: &mut Value, asked: &[&str]) {
        edit_list(container, "env", |own| {
            let mut ours = self.variables();
            ours.extend(asked.iter().map(|name| self.peer_variable(name)));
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
        let pod_name = ObjectFieldSelector {
            api_version: Some("v1".into()),
            field_path: "metadata.name".into(),
        };
        let value_from = Some(EnvVarSource { field_ref: Some(pod_name), ..Default::default() });
        let mut variables = vec![
            variable("FLEET_NAME", self.name),
            EnvVar { name: "FLEET_MEMBER".into(), value: None, value_from },
            variable("FLEET_PEER_DOMAIN", &self.peer_domain()),
        ];
        if let Some(bucket) = &self.fleet.spec.bucket {
            variables.push(variable("FLEET_BUCKET_URL", &bucket.url));
            variables.push(variable("FLEET_BUCKET_ENDPOINT", bucket.endpoint()));
            variables.push(variable("FLEET_BUCKET_REGION", bucket.region()));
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
