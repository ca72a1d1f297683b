//! Reading CRDs and objects from the cluster, a page at a time.

use std::collections::HashSet;

use anyhow::{Context, Result};
use fleetwright_schema_check::Crd;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResource;
use kube::{
    api::{GetParams, ListParams},
    core::Request,
};
use serde::Deserialize;
use serde_json::Value;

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
        let request = Request::new(CRDS).get(name, &GetParams::default())?;
        let get = async {
            match cluster.client.request::<Value>(request).await {
                Err(kube::Error::Api(status)) if status.is_not_found() => Ok(None),
                answer => answer.map(Some),
            }
        };
        if let Some(manifest) = cluster.call(&format!("get the CRD {name}"), get).await? {
            bundle.add_installed(Crd::parse(&manifest)?);
        }
    }
    Ok(())
}

/// The names of the CRDs that belong to these releases.
pub(super) async fn crds_of(cluster: &Cluster, releases: &Releases) -> Result<Vec<String>> {
    let mut names = Vec::new();
    let listing = Listing { url: CRDS.into(), what: "CRDs", metadata_only: true };
    let each = |crd: &mut Value| {
        names.extend(
            crd["metadata"]["name"].as_str().filter(|_| releases.own(crd)).map(String::from),
        );
    };
    listing.run(cluster, each).await?;
    Ok(names)
}

pub(super) async fn objects(
    cluster: &Cluster,
    crd: &Crd,
    namespace: Option<&str>,
    mut each: impl FnMut(&Value),
) -> Result<()> {
    let version = crd.readable_version().context("the CRD serves no version")?;
    let api = format!("{}/{}", crd.group(), version.name());
    let url = url(&api, namespace.filter(|_| crd.is_namespaced()), crd.plural());
    Listing { url, what: crd.name(), metadata_only: false }.run(cluster, |it| each(it)).await
}

/// Passes on the Kind and metadata of every object. Returns what could not be read.
pub(super) async fn all_metadata(
    cluster: &Cluster,
    namespace: Option<&str>,
    mut each: impl FnMut(&Value),
) -> Vec<String> {
    let (resources, mut errors) = discover(cluster).await;
    for (api, resource) in resources {
        let url = url(&api, namespace.filter(|_| resource.namespaced), &resource.name);
        let typed = |object: &mut Value| {
            object["kind"] = resource.kind.as_str().into();
            each(object);
        };
        let listing = Listing { url, what: &resource.name, metadata_only: true };
        errors.extend(listing.run(cluster, typed).await.err());
    }
    // One missing permission is usually dozens.
    let more = errors.get(1..).filter(|rest| !rest.is_empty());
    let more = more.map(|rest| format!("{} more resources cannot be listed", rest.len()));
    errors.first().map(|first| format!("{first:#}")).into_iter().chain(more).collect()
}

/// Each resource that can be garbage-collected, once, with its `apiVersion`.
async fn discover(cluster: &Cluster) -> (Vec<(String, APIResource)>, Vec<anyhow::Error>) {
    let groups = match cluster.call("list the API groups", cluster.client.list_api_groups()).await {
        Ok(list) => list.groups,
        Err(error) => return (Vec::new(), vec![error]),
    };
    let versions = groups.into_iter().flat_map(|group| group.versions).map(|it| it.group_version);
    let (mut resources, mut errors, mut known) = (Vec::new(), Vec::new(), HashSet::new());
    for api in std::iter::once("v1".to_owned()).chain(versions) {
        let group = api.split_once('/').map(|(group, _)| group.to_owned());
        let list = async {
            match group {
                Some(_) => cluster.client.list_api_group_resources(&api).await,
                None => cluster.client.list_core_api_resources(&api).await,
            }
        };
        let list = cluster.call(&format!("discover {api}"), list).await;
        let found =
            list.map_err(|error| errors.push(error)).into_iter().flat_map(|it| it.resources);
        let is_new = |it: &APIResource| known.insert((group.clone(), it.name.clone()));
        resources.extend(found.filter(is_collected).filter(is_new).map(|it| (api.clone(), it)));
    }
    (resources, errors)
}

fn is_collected(resource: &APIResource) -> bool {
    let can = |verb: &str| resource.verbs.iter().any(|it| it == verb);
    can("list") && can("delete") && resource.kind != "Event"
}

fn url(api: &str, namespace: Option<&str>, plural: &str) -> String {
    let root = if api.contains('/') { "apis" } else { "api" };
    let within = namespace.map(|name| format!("namespaces/{name}/")).unwrap_or_default();
    format!("/{root}/{api}/{within}{plural}")
}

struct Listing<'a> {
    url: String,
    what: &'a str,
    metadata_only: bool,
}

#[derive(Deserialize)]
struct Page {
    metadata: Value,
    items: Option<Vec<Value>>,
}

impl Listing<'_> {
    async fn run(&self, cluster: &Cluster, mut each: impl FnMut(&mut Value)) -> Result<()> {
        let (request, action) = (Request::new(&self.url), format!("list {}", self.what));
        let mut params = ListParams::default().limit(PAGE);
        loop {
            let list = if self.metadata_only { Request::list_metadata } else { Request::list };
            let page = cluster.client.request::<Page>(list(&request, &params)?);
            let Page { metadata, items } = cluster.call(&action, page).await?;
            items.unwrap_or_default().iter_mut().filter(|it| it.is_object()).for_each(&mut each);
            match metadata["continue"].as_str() {
                None | Some("") => return Ok(()),
                Some(token) => params = params.continue_token(token),
            }
        }
    }
}
