//! Requests that are answered with metadata alone, so that no object's content is downloaded.

use fleetwright_ownership::{Error, Failure, Meta, ObjectKey, Precondition};
use futures::{Stream, TryStreamExt};
use kube::api::{GetParams, ListParams, Patch, ValidationDirective};
use serde::Deserialize;
use serde_json::Value;

use super::{
    guarded_client::{GuardedClient, accepting},
    list::{Page, pages},
};

/// An aggregated API server may know only whole objects.
const OBJECT: &str =
    "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
const LIST: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

#[derive(Deserialize)]
struct Item {
    metadata: Meta,
}

impl GuardedClient {
    /// Reads one object's metadata, if it exists.
    pub async fn metadata(&self, target: &ObjectKey) -> Result<Option<Meta>, Error> {
        let request = target.requests().get(&target.name, &GetParams::default());
        match self.send::<Item>("get", target, accepting(OBJECT, request)).await {
            Err(Error { failure: Failure::Missing, .. }) => Ok(None),
            found => found.map(|it| Some(it.metadata)),
        }
    }

    /// Sends a merge patch of metadata, and returns the metadata that was stored. The API server
    /// is spared the search for unknown fields, so compare the answer with the patch.
    pub async fn patch_metadata(
        &self,
        target: &ObjectKey,
        guard: Precondition<'_>,
        patch: Value,
    ) -> Result<Meta, Error> {
        let params = self.patch_params(ValidationDirective::Ignore);
        let request =
            target.requests().patch(&target.name, &params, &Patch::Merge(guard.stamp(patch)));
        Ok(self.send::<Item>("patch", target, accepting(OBJECT, request)).await?.metadata)
    }

    /// The names of all objects of `sibling`'s kind in its namespace.
    pub async fn names(&self, sibling: &ObjectKey) -> Result<Vec<String>, Error> {
        let pages = self.metadata_pages(sibling.clone(), sibling.resource.plural.clone());
        pages.map_ok(|page| Vec::from_iter(page.into_iter().map(|it| it.name))).try_concat().await
    }

    /// An error knows the list as `called`.
    pub(super) fn metadata_pages(
        &self,
        list: ObjectKey,
        called: String,
    ) -> impl Stream<Item = Result<Vec<Meta>, Error>> + Send + use<> {
        let client = self.clone();
        let fetch = move |params: ListParams| {
            let (client, called) = (client.clone(), called.clone());
            let request = accepting(LIST, list.requests().list(&params));
            async move { client.send::<Page<Item>>("list", &called, request).await }
        };
        pages(ListParams::default(), fetch)
            .map_ok(|page| page.into_items().into_iter().map(|it| it.metadata).collect())
    }
}
