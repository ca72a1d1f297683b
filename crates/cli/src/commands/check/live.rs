//! Reading CRDs and objects from the cluster, a page at a time.

use std::pin::pin;

use anyhow::{Context, Result};
use fleetwright_client::{Extent, Page, pages};
use fleetwright_ownership::{Meta, ObjectKey};
use fleetwright_schema_check::Crd;
use futures::TryStreamExt;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::{api::ListParams, core::Request};
use serde_json::{Value, json};

use super::{input::Bundle, release::Releases};
use crate::cluster::Cluster;

const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const PAGE: u32 = 250;

/// Adds those of the named CRDs that are installed.
pub(super) async fn add_crds(
    cluster: &Cluster,
    names: impl Iterator<Item = &str>,
    bundle: &mut Bundle,
) -> Result<()> {
    for name in names {
        if bundle.get(name).is_some() {
            continue;
        }
        let key = ObjectKey::global::<CustomResourceDefinition>(name);
        let action = format!("get the CRD {name}");
        if let Some(manifest) = cluster.run(&action, cluster.client().get(&key)).await? {
            bundle.add_installed(Crd::parse(&manifest)?);
        }
    }
    Ok(())
}

/// The names of the CRDs that belong to these releases.
pub(super) async fn crds_of(cluster: &Cluster, releases: &Releases) -> Result<Vec<String>> {
    let mut names = Vec::new();
    let each = |crd: &Value| {
        let name = crd["metadata"]["name"].as_str().filter(|_| releases.own(crd));
        names.extend(name.map(String::from));
    };
    list(cluster, CRDS, "CRDs", true, each).await?;
    Ok(names)
}

pub(super) async fn objects(
    cluster: &Cluster,
    crd: &Crd,
    namespace: Option<&str>,
    each: impl FnMut(&Value),
) -> Result<()> {
    let version = crd.readable_version().context("the CRD serves no version")?;
    let namespace = namespace.filter(|_| crd.is_namespaced());
    let within = namespace.map(|name| format!("namespaces/{name}/")).unwrap_or_default();
    let url = format!("/apis/{}/{}/{within}{}", crd.group(), version.name(), crd.plural());
    list(cluster, &url, crd.name(), false, each).await
}

/// Passes on the Kind, name and owners of every object. Returns what could not be read.
pub(super) async fn all_metadata(
    cluster: &Cluster,
    namespace: Option<&str>,
    mut each: impl FnMut(&Value),
) -> Vec<String> {
    let client = cluster.client();
    let catalog = match client.catalog().await {
        Ok(catalog) => catalog,
        Err(error) => return vec![error.to_string()],
    };
    let namespaces = Vec::from_iter(namespace.map(String::from));
    let extent = Extent { namespaces: &namespaces, ..Extent::default() };
    let gaps = client.scan(&catalog, extent, |kind, meta| {
        let Meta { name, namespace, owner_references, .. } = meta;
        let metadata =
            json!({"name": name, "namespace": namespace, "ownerReferences": owner_references});
        each(&json!({"kind": kind.resource.kind, "metadata": metadata}));
    });
    let gaps = gaps.await;
    // One missing permission is usually dozens.
    let more = gaps.get(1..).filter(|rest| !rest.is_empty());
    let more = more.map(|rest| format!("{} more resources cannot be listed", rest.len()));
    gaps.first().map(|first| first.error.to_string()).into_iter().chain(more).collect()
}

async fn list(
    cluster: &Cluster,
    url: &str,
    what: &str,
    metadata_only: bool,
    mut each: impl FnMut(&Value),
) -> Result<()> {
    let (request, action) = (&Request::new(url), &format!("list {what}"));
    let list = if metadata_only { Request::list_metadata } else { Request::list };
    let fetch = |params| async move {
        cluster.call(action, cluster.client.request::<Page<Value>>(list(request, &params)?)).await
    };
    let mut pages = pin!(pages(ListParams::default().limit(PAGE), fetch));
    while let Some(page) = pages.try_next().await? {
        page.into_items().iter().filter(|it| it.is_object()).for_each(&mut each);
    }
    Ok(())
}
