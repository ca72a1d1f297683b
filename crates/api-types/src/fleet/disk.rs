//! A member's disks.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Quantity, json::items};

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Disk {
    /// Name of the volume in the Pod. Claims are named `DISK-FLEET-ORDINAL`.
    pub name: String,
    /// Absolute path at which containers see the disk.
    pub mount_path: String,
    /// Names of the containers that get the disk at `mountPath`. Defaults to all but init
    /// containers. One that mounts the disk itself keeps its own mounts, listed or not.
    pub containers: Option<Vec<String>>,
    /// Capacity, such as `10Gi`. Raising it grows the live claims. A lower size applies to new
    /// claims, and `fleetwright replace --outdated` moves the members onto those.
    pub size: Quantity,
    /// StorageClass of the claims. Defaults to the cluster's default class. A change applies to
    /// new claims, and `fleetwright replace --outdated` moves the members onto those.
    pub storage_class_name: Option<String>,
    /// Access mode of the claims. Defaults to ReadWriteOnce. Immutable.
    pub access_mode: Option<AccessMode>,
}

impl Disk {
    /// Whether this container of the template gets a mount at `mountPath`.
    pub fn is_added_to(&self, container: &Value) -> bool {
        let mut mounts = items(&container["volumeMounts"]).iter();
        let is_listed = |names: &Vec<String>| names.iter().any(|name| container["name"] == *name);
        self.containers.as_ref().is_none_or(is_listed) && mounts.all(|it| it["name"] != self.name)
    }

    pub fn access_mode(&self) -> AccessMode {
        self.access_mode.unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub enum AccessMode {
    #[default]
    ReadWriteOnce,
    ReadWriteOncePod,
    ReadWriteMany,
}
