//! The copies of the ConfigMaps in `rollout.restartOn`.
//!
//! A revision names copies that never change. So a member that starts again on an old revision gets
//! the configuration that it had, and a bad one reaches no further than the rollout does.

use std::collections::BTreeMap;

use fleetwright_ownership::{Manifest, ObjectKey};
use k8s_openapi::api::core::v1::ConfigMap;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::Renderer;

/// Where a Pod's spec can name a ConfigMap. A `*` stands for each item of a list.
const REFERENCES: [&str; 6] = [
    "volumes.*.configMap",
    "volumes.*.projected.sources.*.configMap",
    "containers.*.envFrom.*.configMapRef",
    "containers.*.env.*.valueFrom.configMapKeyRef",
    "initContainers.*.envFrom.*.configMapRef",
    "initContainers.*.env.*.valueFrom.configMapKeyRef",
];

/// Follows a ConfigMap's name and data, and not its labels or annotations.
pub fn config_map_digest(it: &ConfigMap) -> String {
    let content = json!([it.metadata.name, it.data, it.binary_data]);
    hex::encode(&Sha256::digest(content.to_string())[..8])
}

impl Renderer<'_> {
    /// The copy of `source` as it is now.
    pub fn config_map_copy(&self, source: &ConfigMap) -> Manifest {
        let name = source.metadata.name.as_deref().unwrap_or_default();
        let body =
            json!({"immutable": true, "data": source.data, "binaryData": source.binary_data});
        self.object(self.copy_of(name, &config_map_digest(source)), Default::default(), body)
    }

    /// The copy of the ConfigMap `source` that has this digest. Its name has at most 253 characters.
    pub fn copy_of(&self, source: &str, digest: &str) -> ObjectKey {
        let name = format!("{}{:.170}-{digest}", self.copy_prefix(), source.replace('.', "-"));
        ObjectKey::of::<ConfigMap>(self.namespace, &name)
    }

    /// How the name of each copy begins.
    pub fn copy_prefix(&self) -> String {
        format!("{}-copy-of-", self.name)
    }

    /// Has a Pod's spec name the copies with these digests, in place of the ConfigMaps themselves.
    pub(super) fn use_copies(&self, pod: &mut Value, digests: &BTreeMap<String, String>) {
        let mut rename = |name: &mut Value| {
            if let Some((source, digest)) = name.as_str().and_then(|it| digests.get_key_value(it)) {
                *name = self.copy_of(source, digest).name.into();
            }
        };
        for path in REFERENCES {
            visit(pod, &Vec::from_iter(path.split('.').chain(["name"])), &mut rename);
        }
    }
}

fn visit(value: &mut Value, path: &[&str], edit: &mut impl FnMut(&mut Value)) {
    match path.split_first() {
        None => edit(value),
        Some((&"*", rest)) => {
            value.as_array_mut().into_iter().flatten().for_each(|item| visit(item, rest, edit));
        }
        Some((key, rest)) => value.get_mut(key).into_iter().for_each(|it| visit(it, rest, edit)),
    }
}
