//! One walk over the metadata of every object, which is where owner references are.

use fleetwright_ownership::{Catalog, Error, Failure, Gap, Kind, Meta};
use futures::{StreamExt, stream};

use super::guarded_client::GuardedClient;

const LISTS_AT_ONCE: usize = 8;

/// Where a scan looks.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extent<'a> {
    /// All, if empty. Cluster-scoped kinds are searched either way.
    pub namespaces: &'a [String],
    /// API groups that are not searched.
    pub ignored_groups: &'a [String],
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
            let pages = |namespace| {
                let pages =
                    self.metadata_pages(kind.target(namespace, ""), kind.qualified_plural());
                pages.map(move |page| (kind, page)).boxed()
            };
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
                Ok(page) => page.into_iter().for_each(|meta| visit(kind, meta)),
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
}
