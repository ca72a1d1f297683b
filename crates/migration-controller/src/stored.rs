//! What is kept of a Migration. No I/O.

use fleetwright_api_types::MigrationSpec;
use kube::{ResourceExt, api::DynamicObject};
use serde::Deserialize;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Stored {
    pub(crate) name: String,
    pub(crate) uid: String,
    pub(crate) generation: i64,
    /// Or why it cannot be run.
    pub(crate) spec: Result<MigrationSpec, String>,
}

impl Stored {
    pub(crate) fn of(object: &DynamicObject) -> Self {
        Self {
            name: object.name_any(),
            uid: object.uid().unwrap_or_default(),
            generation: object.metadata.generation.unwrap_or_default(),
            spec: MigrationSpec::deserialize(&object.data["spec"])
                .map_err(|error| format!("its spec cannot be read: {error}")),
        }
    }
}
