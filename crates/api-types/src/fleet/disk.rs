//! A member's disks.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Quantity;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Disk {
    /// Name of the volume in the Pod. Claims are named `DISK-FLEET-ORDINAL`.
    pub name: String,
    /// Absolute path at which containers see the disk.
    pub mount_path: String,
    /// Capacity, such as `10Gi`. Raising it grows the live claims. They never shrink.
    pub size: Quantity,
    /// StorageClass of the claims. Defaults to the cluster's default class. Immutable.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub storage_class_name: Option<String>,
    /// Access mode of the claims. Defaults to ReadWriteOnce. Immutable.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub access_mode: Option<AccessMode>,
}

impl Disk {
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
