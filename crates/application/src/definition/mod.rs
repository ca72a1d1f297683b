//! An ApplicationDefinition, and the reconcile that serves it as a CRD.

mod check;
mod crd;
mod plan;
mod reconcile;

use fleetwright_api_types::{
    APPLICATION_GROUP, ApplicationDefinitionSpec,
    json::{condition, is_true},
};
use jiff::Timestamp;
use kube::api::DynamicObject;
pub(crate) use reconcile::{Seen, reconcile};
use serde_json::Value;

use crate::{metadata::Metadata, served::Served};

/// The reason of `Stalled` while a change waits for the Applications.
const HELD: &str = "SchemaChangeHeld";

#[derive(Clone, Debug)]
pub(crate) struct Definition {
    pub(crate) meta: Metadata,
    created: Timestamp,
    /// The error says why it cannot be read.
    spec: Result<ApplicationDefinitionSpec, String>,
    status: Value,
}

impl Definition {
    pub(crate) fn of(object: &DynamicObject) -> Self {
        let spec = serde_json::from_value(object.data["spec"].clone());
        Self {
            meta: Metadata::of(&object.metadata),
            created: object.metadata.creation_timestamp.as_ref().map(|it| it.0).unwrap_or_default(),
            spec: spec.map_err(|error| error.to_string()),
            status: object.data["status"].clone(),
        }
    }

    /// Whether `kind` was made from this definition, or from an earlier one of its name.
    pub(crate) fn holds(&self, kind: &Served) -> bool {
        kind.definition.as_ref() == Some(&self.meta.name)
            && self.spec.as_ref().is_ok_and(|spec| crd_name(spec) == kind.meta.name)
    }

    /// Whether a change to it waits for its Applications.
    pub(crate) fn is_held(&self) -> bool {
        condition(&self.status, "Stalled")["reason"] == HELD
    }

    pub(crate) fn is_stalled(&self) -> bool {
        is_true(&self.status, "Stalled")
    }
}

fn crd_name(spec: &ApplicationDefinitionSpec) -> String {
    format!("{}.{APPLICATION_GROUP}", spec.names.plural)
}

#[cfg(test)]
mod tests;
