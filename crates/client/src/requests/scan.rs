//! One walk over the metadata of every object, which is where owner references are.

use fleetwright_ownership::{Catalog, Error, Failure, Gap, Kind, Meta, ObjectKey};
use futures::{Stream, StreamExt, stream};
use kube::api::ListParams;
use serde::Deserialize;

use super::{
    guarded_client::{GuardedClient, accepting},
    list::{Page, pages},
};

/// An aggregated API server may know only whole objects.
const METADATA: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
const LISTS_AT_ONCE: usize = 8;

/// Where a scan looks.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extent<'a> {
    /// All, if empty. Cluster-scoped kinds are searched either way.
    pub namespaces: &'a [String],
    /// API groups that are not searched.
    pub ignored_groups: &'a [String],
}

#[derive(Deserialize)]
struct Item {
    metadata: Meta,
}

impl GuardedClient {
    /// Shows `visit` every object of every kind, a page at a time, and says what it could not see.
    pub async fn scan<'k>(
        &self,
        catalog: &'k Catalog,
        extent: Extent<'_>,
        mut visit: impl FnMut(&'k Kind, Meta),
    ) -> Vec<Gap> {
        let searched = |group: &str| !extent.ignored_groups.iter().any(|it| it == group);
        let down: Vec<_> = catalog.groups_down().collect();
        let mut gaps: Vec<_> = catalog.gaps().filter(|gap| searched(&gap.group)).collect();
        let mut lists = Vec::new();
        for kind in catalog.stored().filter(|kind| searched(&kind.resource.group)) {
            let pages = |namespace| self.metadata_pages(kind, kind.target(namespace, "")).boxed();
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
                Ok(page) => {
                    page.into_items().into_iter().for_each(|item| visit(kind, item.metadata))
                }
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

    /// Reads one object's metadata, if it exists.
    pub async fn metadata(&self, target: &ObjectKey) -> Result<Option<Meta>, Error> {
        Ok(self.get::<Item>(target).await?.map(|it| it.metadata))
    }

    /// A CRD that was deleted since discovery took its objects along.
    async fn is_gone(&self, kind: &Kind, error: &Error) -> bool {
        error.failure == Failure::Missing
            && self.serves(&kind.resource.group, &kind.resource.kind).await == Ok(false)
    }

    fn metadata_pages<'k>(
        &self,
        kind: &'k Kind,
        list: ObjectKey,
    ) -> impl Stream<Item = (&'k Kind, Result<Page<Item>, Error>)> + Send + use<'k> {
        let client = self.clone();
        let fetch = move |params: ListParams| {
            let (client, request) = (client.clone(), list.requests().list(&params));
            let request = accepting(METADATA, request);
            async move { client.send("list", &kind.qualified_plural(), request).await }
        };
        pages(ListParams::default(), fetch).map(move |page| (kind, page))
    }
}
