//! One walk over the metadata of every object, which is where owner references are.

use std::collections::BTreeMap;

use futures::{Stream, StreamExt, stream};
use http::{HeaderValue, header::ACCEPT};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ListMeta, OwnerReference, Time};
use kube::api::ListParams;
use serde::Deserialize;

use crate::{
    Catalog, Error, Failure, Guard, Kind, Target, Writer, bulk::PAGE_SIZE, catalog::group_is_down,
};

/// An aggregated API server may know only whole objects.
const METADATA: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
const LISTS_AT_ONCE: usize = 8;

/// The metadata of one object. Annotations can hold secret values, so it has no `Debug`.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Meta {
    pub name: String,
    pub namespace: Option<String>,
    pub uid: String,
    pub resource_version: String,
    pub owner_references: Vec<OwnerReference>,
    pub finalizers: Vec<String>,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    pub creation_timestamp: Option<Time>,
    pub deletion_timestamp: Option<Time>,
}

impl Meta {
    /// The object must not have changed since this was read.
    pub fn guard(&self) -> Guard<'_> {
        Guard::unchanged(&self.uid, &self.resource_version)
    }
}

/// Where a scan looks.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extent<'a> {
    /// All, if empty. Cluster-scoped kinds are searched either way.
    pub namespaces: &'a [String],
    /// API groups that are not searched.
    pub ignored_groups: &'a [String],
}

/// Something that a scan could not see, so that any object may be in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gap {
    /// The API group.
    pub group: String,
    /// The kind, unless the whole group is down.
    pub kind: Option<String>,
    /// The request that failed.
    pub error: Error,
}

#[derive(Deserialize)]
struct Page {
    items: Option<Vec<Item>>,
    #[serde(default)]
    metadata: ListMeta,
}

#[derive(Deserialize)]
struct Item {
    metadata: Meta,
}

impl Writer {
    /// Shows `visit` every object of every kind, a page at a time, and says what it could not see.
    pub async fn scan<'k>(
        &self,
        catalog: &'k Catalog,
        extent: Extent<'_>,
        mut visit: impl FnMut(&'k Kind, Meta),
    ) -> Vec<Gap> {
        let searched = |group: &str| !extent.ignored_groups.iter().any(|it| it == group);
        let down: Vec<_> = catalog.groups_down().collect();
        let mut gaps: Vec<_> = (down.iter().filter(|group| searched(group)))
            .map(|&group| Gap { group: group.into(), kind: None, error: group_is_down(group) })
            .collect();
        let mut lists = Vec::new();
        for kind in catalog.stored().filter(|kind| searched(&kind.resource.group)) {
            let pages = |namespace| self.pages(kind, kind.target(namespace, "")).boxed();
            match extent.namespaces {
                some @ [_, ..] if kind.namespaced => {
                    lists.extend(some.iter().map(|namespace| pages(Some(namespace.as_str()))));
                }
                _ => lists.push(pages(None)),
            }
        }
        let mut pages = stream::iter(lists).flatten_unordered(LISTS_AT_ONCE);
        while let Some((kind, page)) = pages.next().await {
            let (group, name) = (&kind.resource.group, &kind.resource.kind);
            match page {
                Ok(items) => items.into_iter().for_each(|item| visit(kind, item.metadata)),
                Err(_) if down.contains(&group.as_str()) => {}
                Err(error) if self.is_gone(kind, &error).await => {}
                Err(error) => {
                    gaps.push(Gap { group: group.clone(), kind: Some(name.clone()), error });
                }
            }
        }
        gaps.sort_by_key(|gap| gap.error.to_string());
        gaps
    }

    /// A CRD that was deleted since discovery took its objects along.
    async fn is_gone(&self, kind: &Kind, error: &Error) -> bool {
        error.failure == Failure::Missing
            && self.serves(&kind.resource.group, &kind.resource.kind).await == Ok(false)
    }

    fn pages<'k>(
        &self,
        kind: &'k Kind,
        list: Target,
    ) -> impl Stream<Item = (&'k Kind, Result<Vec<Item>, Error>)> + Send + use<'k> {
        let first = (self.clone(), list, ListParams::default().limit(PAGE_SIZE));
        stream::unfold(Some(first), move |next| async move {
            let (writer, list, params) = next?;
            let mut request = list.requests().list(&params);
            if let Ok(request) = &mut request {
                request.headers_mut().insert(ACCEPT, HeaderValue::from_static(METADATA));
            }
            Some(match writer.send::<Page>("list", &kind.qualified_plural(), request).await {
                Ok(Page { items, metadata }) => {
                    let token = metadata.continue_.filter(|token| !token.is_empty());
                    let next = token.map(|token| (writer, list, params.continue_token(&token)));
                    ((kind, Ok(items.unwrap_or_default())), next)
                }
                Err(error) => ((kind, Err(error)), None),
            })
        })
    }
}
