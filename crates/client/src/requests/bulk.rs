//! Rewriting the objects of a kind, for tools that change their shape.

use std::collections::BTreeSet;

use fleetwright_ownership::{Error, ObjectKey};
use json_patch::jsonptr::PointerBuf;
use kube::api::ListParams;
use serde_json::Value;

use super::guarded_client::{GuardedClient, accepting};

const TABLE: &str = "application/json;as=Table;v=v1;g=meta.k8s.io";

impl GuardedClient {
    /// The descriptions of the columns that the API server shows for `sibling`'s kind now.
    pub async fn columns(&self, sibling: &ObjectKey) -> Result<Vec<String>, Error> {
        let request = accepting(TABLE, sibling.requests().list(&ListParams::default().limit(1)));
        let table: Value = self.send("list", &sibling.resource.plural, request).await?;
        let columns = table["columnDefinitions"].as_array().into_iter().flatten();
        Ok(columns.filter_map(|column| column["description"].as_str().map(Into::into)).collect())
    }

    /// Turns the object that was read as `live` into `wanted`, if it has not changed since, and
    /// stores it again even if they are the same. A field that would be pruned is an error.
    ///
    /// Of the metadata only labels, annotations, finalizers and any `managedFields` are taken from
    /// `wanted`.
    pub async fn rewrite(
        &self,
        target: &ObjectKey,
        subresource: Option<&str>,
        live: &Value,
        wanted: &Value,
    ) -> Result<Value, Error> {
        let fields =
            [live, wanted].into_iter().filter_map(Value::as_object).flat_map(|it| it.keys());
        let fields =
            fields.filter(|key| !["apiVersion", "kind", "metadata"].contains(&key.as_str()));
        let in_metadata = |key| PointerBuf::from_tokens(["metadata", key]);
        let paths: BTreeSet<_> = fields
            .map(|key| PointerBuf::from_tokens([key]))
            .chain(["labels", "annotations", "finalizers"].map(in_metadata))
            .chain(wanted["metadata"].get("managedFields").map(|_| in_metadata("managedFields")))
            .collect();
        let changes = paths.into_iter().filter_map(|path| {
            let value = wanted.pointer(path.as_str());
            (live.pointer(path.as_str()) != value).then(|| (path, value.cloned()))
        });
        let unchanged = vec![("resourceVersion", live["metadata"]["resourceVersion"].clone())];
        self.json_patch(target, subresource, unchanged, changes.collect()).await
    }
}
