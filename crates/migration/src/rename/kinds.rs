//! The two Kinds of a migration, as the cluster serves them.

use std::collections::BTreeSet;

use fleetwright_api_types::KindRef;
use fleetwright_client::GuardedClient;
use fleetwright_ownership::{Catalog, Kind, ObjectKey};
use fleetwright_schema_check::{Crd, Version};
use serde_json::Value;

use super::{run::Rename, transfer::Side};
use crate::{Error, crd, managed_fields::Typed, object::Object};

pub(super) struct Kinds {
    pub(super) from: ServedKind,
    pub(super) to: ServedKind,
}

pub(super) struct ServedKind {
    pub(super) kind: Kind,
    pub(super) crd: Crd,
}

impl Kinds {
    pub(super) async fn resolve(run: &Rename) -> Result<Self, Error> {
        let (client, spec) = (&run.client, &run.spec);
        let catalog = client.catalog().await?;
        let from = ServedKind::resolve(client, &catalog, "from", &spec.from).await?;
        let to = ServedKind::resolve(client, &catalog, "to", &spec.to).await?;
        if from.kind.namespaced != to.kind.namespaced {
            return Err(Error::Input(format!(
                "only one of {} and {} is namespaced, so names and owners cannot carry over. Give \
                 both CRDs the same scope",
                spec.from, spec.to
            )));
        }
        if !from.kind.namespaced && !spec.namespaces().is_empty() {
            return Err(Error::Input(format!(
                "spec.namespaces: {} is cluster-scoped; choose its objects with `selector`",
                spec.from
            )));
        }
        Ok(Self { from, to })
    }

    pub(super) fn of(&self, side: Side) -> &ServedKind {
        match side {
            Side::Source => &self.from,
            Side::Target => &self.to,
        }
    }
}

impl ServedKind {
    async fn resolve(
        client: &GuardedClient,
        catalog: &Catalog,
        field: &str,
        wanted: &KindRef,
    ) -> Result<Self, Error> {
        let refuse = |why: String| Error::Input(format!("spec.{field}: {why}"));
        let Some(kind) = catalog.find(&wanted.api_version, &wanted.kind) else {
            let next = match catalog.preferred(wanted.group(), &wanted.kind) {
                Some(other) => format!("Write {}, which has it", other.resource.api_version),
                None => {
                    "Install its CRD, or check the spelling with `kubectl api-resources`".into()
                }
            };
            let KindRef { api_version, kind } = wanted;
            return Err(refuse(format!(
                "the cluster serves no Kind {kind} in {api_version}. {next}"
            )));
        };
        let crd = crd::read(client, &kind.qualified_plural()).await?;
        let crd = crd.ok_or_else(|| refuse(format!("{wanted} is not defined by a CRD")))?;
        Ok(Self { kind: kind.clone(), crd })
    }

    pub(super) fn schema(&self) -> &Version {
        self.crd.version(&self.kind.resource.version).unwrap_or(self.crd.storage_version())
    }

    /// An object of this Kind, with its schema.
    pub(super) fn typed<'a>(&'a self, value: &'a Value) -> Typed<'a> {
        Typed { value, schema: crd::schema_of(&self.crd.manifest()["spec"], self.schema().name()) }
    }

    /// Where `status` is written.
    pub(super) fn status_subresource(&self) -> Option<&'static str> {
        self.kind.has_status.then_some("status")
    }

    /// The object of this Kind that has the name of `object`.
    pub(super) fn address(&self, object: &Value) -> ObjectKey {
        self.kind.target(object.namespace(), object.name())
    }
}

/// One list for each of `namespaces`, or one for all.
pub(super) fn lists_of(kind: &Kind, namespaces: &[String]) -> Vec<ObjectKey> {
    let named: BTreeSet<_> = namespaces.iter().map(|it| Some(it.as_str())).collect();
    let places = if named.is_empty() { [None].into() } else { named };
    places.into_iter().map(|namespace| kind.target(namespace, "")).collect()
}
