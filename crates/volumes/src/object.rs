//! Any object of the cluster.

use fleetwright_api_types::{MAX_REPLICAS, json::is_true, keys::FLEET_LABEL};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

/// An object as it was read. A Fleet whose spec cannot be parsed must not stop a recovery.
#[derive(Clone, Debug, Deserialize)]
pub struct Object(pub Value);

impl Object {
    pub fn name(&self) -> &str {
        self.text("/metadata/name")
    }

    pub fn uid(&self) -> &str {
        self.text("/metadata/uid")
    }

    pub fn is_terminating(&self) -> bool {
        self.0["metadata"]["deletionTimestamp"].is_string()
    }

    /// The volume that a claim names.
    pub fn volume_name(&self) -> Option<&str> {
        Some(self.text("/spec/volumeName")).filter(|name| !name.is_empty())
    }

    pub(crate) fn text(&self, pointer: &str) -> &str {
        self.0.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }

    pub(crate) fn items(&self, pointer: &str) -> impl Iterator<Item = &Value> + use<'_> {
        self.0.pointer(pointer).and_then(Value::as_array).into_iter().flatten()
    }

    pub(crate) fn annotation(&self, key: &str) -> Option<&str> {
        self.0["metadata"]["annotations"][key].as_str()
    }

    pub(crate) fn fleet_label(&self) -> Option<&str> {
        self.0["metadata"]["labels"][FLEET_LABEL].as_str()
    }

    pub(crate) fn created(&self) -> Timestamp {
        self.text("/metadata/creationTimestamp").parse().unwrap_or_default()
    }

    pub(crate) fn phase(&self) -> &str {
        self.text("/status/phase")
    }

    pub(crate) fn replicas(&self) -> u32 {
        let count = self.0["spec"]["replicas"].as_i64().unwrap_or_default();
        count.min(MAX_REPLICAS.into()).try_into().unwrap_or_default()
    }

    pub(crate) fn is_ready(&self) -> bool {
        !self.is_terminating() && is_true(&self.0["status"], "Ready")
    }

    pub(crate) fn has_disk(&self, name: &str) -> bool {
        self.items("/spec/disks").any(|disk| disk["name"] == name)
    }
}
