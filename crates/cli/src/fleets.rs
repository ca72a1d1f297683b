//! Reading and annotating Fleets.
//!
//! They are read untyped: a Fleet whose spec cannot be read is the one that a person most needs
//! to see and to pause.

mod lease;
pub(crate) mod operator;

use std::pin::pin;

use anyhow::{Context, Result};
use fleetwright_api_types::{Fleet, keys};
use fleetwright_client::{Page, pages};
use fleetwright_ownership::ObjectKey;
use futures::TryStreamExt;
use kube::{
    Api, ResourceExt,
    api::{ApiResource, DynamicObject, ListParams},
    core::Request,
};

use crate::cluster::Cluster;

pub(crate) fn api(cluster: &Cluster) -> Api<DynamicObject> {
    let (client, resource) = (cluster.client.clone(), ApiResource::erase::<Fleet>(&()));
    match &cluster.namespace {
        Some(namespace) => Api::namespaced_with(client, namespace, &resource),
        None => Api::all_with(client, &resource),
    }
}

/// Fleets, and the `resourceVersion` from which a watch follows them.
#[derive(Default)]
pub(crate) struct List {
    pub(crate) items: Vec<DynamicObject>,
    pub(crate) version: String,
}

pub(crate) async fn list(cluster: &Cluster, field_selector: Option<String>) -> Result<List> {
    let request = &Request::new(api(cluster).resource_url());
    let fetch = |params| async move {
        let page = cluster.client.request::<Page<DynamicObject>>(request.list(&params)?);
        cluster.call("list fleets", page).await
    };
    let mut pages = pin!(pages(ListParams { field_selector, ..Default::default() }, fetch));
    let mut list = List::default();
    while let Some(mut page) = pages.try_next().await? {
        list.version = page.metadata.resource_version.take().unwrap_or_default();
        list.items.extend(page.into_items());
    }
    Ok(list)
}

pub(crate) async fn get(cluster: &Cluster, name: &str) -> Result<DynamicObject> {
    cluster.one_namespace()?;
    let fleet = cluster.call(&format!("read fleet {name}"), api(cluster).get_opt(name)).await?;
    fleet.with_context(|| not_found(cluster, name))
}

pub(crate) fn not_found(cluster: &Cluster, name: &str) -> String {
    format!(
        "there is no fleet {name} in {}; `fleetwright status -A` lists all fleets",
        cluster.scope()
    )
}

/// Sets an annotation, or with `None` removes it.
pub(crate) async fn annotate(
    cluster: &Cluster,
    name: &str,
    key: &str,
    value: Option<&str>,
) -> Result<()> {
    let target = ObjectKey::of::<Fleet>(cluster.one_namespace()?, name);
    let writer = cluster.writer();
    cluster.run(&format!("annotate fleet {name}"), writer.annotate(&target, key, value)).await?;
    Ok(())
}

/// What holds a fleet still. Either is enough.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub(crate) struct Pause {
    pub(crate) annotation: bool,
    pub(crate) field: bool,
}

impl Pause {
    pub(crate) fn of(fleet: &DynamicObject) -> Self {
        // As the operator reads it.
        let pauses = |value: &String| !value.eq_ignore_ascii_case("false");
        Self {
            annotation: fleet.annotations().get(keys::PAUSED).is_some_and(pauses),
            field: fleet.data["spec"]["maintenance"]["paused"] == true,
        }
    }

    /// How to end the pause, if there is one.
    pub(crate) fn remedy(self, name: &str, namespace: &str) -> Option<String> {
        let resume = format!("run `fleetwright resume {name} -n {namespace}`");
        let edit = "set spec.maintenance.paused to false";
        match (self.annotation, self.field) {
            (false, false) => None,
            (true, false) => Some(resume),
            (false, true) => Some(edit.into()),
            (true, true) => Some(format!("{resume} and {edit}")),
        }
    }
}
