//! What is kept of a Migration, and whether it can be run beside the others. No I/O.

use fleetwright_api_types::MigrationSpec;
use fleetwright_migration::check_runnable;
use fleetwright_runtime::{NamespacedName, Store};
use kube::{ResourceExt, api::DynamicObject};
use serde::Deserialize;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Stored {
    name: String,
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

/// A Migration as it may be run beside the others.
pub(crate) fn assignment(all: &Store<Stored>, name: &str) -> Option<Stored> {
    let mut stored = Stored::clone(&*all.get(&NamespacedName::new("", name))?);
    let others = all.filter(|it| it.name != name);
    let others: Vec<_> =
        others.iter().filter_map(|it| Some((&*it.name, it.spec.as_ref().ok()?))).collect();
    if let Ok(spec) = &stored.spec
        && let Err(cause) = check_runnable(spec, &others)
    {
        stored.spec = Err(cause.to_string());
    }
    Some(stored)
}
