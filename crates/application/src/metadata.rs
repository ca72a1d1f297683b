//! What is kept of every object's metadata.

use fleetwright_ownership::Precondition;
use kube::api::ObjectMeta;

#[derive(Clone, Debug, Default)]
pub(crate) struct Metadata {
    pub(crate) namespace: String,
    pub(crate) name: String,
    pub(crate) uid: String,
    version: String,
    pub(crate) generation: i64,
    pub(crate) terminating: bool,
}

impl Metadata {
    pub(crate) fn of(meta: &ObjectMeta) -> Self {
        Self {
            namespace: meta.namespace.clone().unwrap_or_default(),
            name: meta.name.clone().unwrap_or_default(),
            uid: meta.uid.clone().unwrap_or_default(),
            version: meta.resource_version.clone().unwrap_or_default(),
            generation: meta.generation.unwrap_or_default(),
            terminating: meta.deletion_timestamp.is_some(),
        }
    }

    /// The object must not have changed since it was read.
    pub(crate) fn precondition(&self) -> Precondition<'_> {
        Precondition::unchanged(&self.uid, &self.version)
    }
}
