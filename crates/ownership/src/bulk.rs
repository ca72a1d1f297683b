//! Reading and rewriting all objects of a kind, for tools that change their shape.

use http::{HeaderValue, header::ACCEPT};
use kube::api::ListParams;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Error, Target, Writer};

pub(crate) const PAGE_SIZE: u32 = 500;

#[derive(Deserialize)]
struct Page {
    items: Vec<Value>,
    metadata: Value,
}

impl Writer {
    /// Lists all objects of `sibling`'s kind in its namespace, or in all, without `managedFields`.
    pub async fn list_all(&self, sibling: &Target) -> Result<Vec<Value>, Error> {
        self.list_with(sibling, without_managed_fields).await
    }

    /// Like [`Self::list_all`], keeping of each object only what `view` makes of it.
    pub async fn list_with<T>(
        &self,
        sibling: &Target,
        view: impl Fn(Value) -> T,
    ) -> Result<Vec<T>, Error> {
        let mut params = ListParams::default().limit(PAGE_SIZE);
        let mut all = Vec::new();
        loop {
            let request = sibling.requests().list(&params);
            let page: Page = self.send("list", &sibling.resource.plural, request).await?;
            all.extend(page.items.into_iter().map(&view));
            match page.metadata["continue"].as_str().filter(|token| !token.is_empty()) {
                Some(token) => params = params.continue_token(token),
                None => return Ok(all),
            }
        }
    }

    /// The descriptions of the columns that the API server shows for `sibling`'s kind now.
    pub async fn columns(&self, sibling: &Target) -> Result<Vec<String>, Error> {
        let mut request = sibling.requests().list(&ListParams::default().limit(1));
        if let Ok(request) = &mut request {
            let table = HeaderValue::from_static("application/json;as=Table;v=v1;g=meta.k8s.io");
            request.headers_mut().insert(ACCEPT, table);
        }
        let table: Value = self.send("list", &sibling.resource.plural, request).await?;
        let columns = table["columnDefinitions"].as_array().into_iter().flatten();
        Ok(columns.filter_map(|column| column["description"].as_str().map(Into::into)).collect())
    }

    /// Turns the object that was read as `live` into `wanted`, if it has not changed since, and
    /// stores it again even if they are the same. A field that would be pruned is an error.
    ///
    /// Of the metadata only labels, annotations and finalizers are taken from `wanted`.
    pub async fn rewrite(
        &self,
        target: &Target,
        subresource: Option<&str>,
        live: &Value,
        wanted: &Value,
    ) -> Result<Value, Error> {
        let written = self.rewrite_managed(target, subresource, live, wanted, None).await;
        written.map(without_managed_fields)
    }

    /// Like [`Self::rewrite`], but it can replace `managedFields`, and its answer has them.
    pub async fn rewrite_managed(
        &self,
        target: &Target,
        subresource: Option<&str>,
        live: &Value,
        wanted: &Value,
        managed_fields: Option<Value>,
    ) -> Result<Value, Error> {
        let set = |path: &str, value: &Value| json!({"op": "add", "path": path, "value": value});
        let fields =
            [live, wanted].into_iter().filter_map(Value::as_object).flat_map(|it| it.keys());
        let fields =
            fields.filter(|key| !["apiVersion", "kind", "metadata"].contains(&key.as_str()));
        let metadata =
            ["labels", "annotations", "finalizers"].map(|key| format!("/metadata/{key}"));
        let paths: std::collections::BTreeSet<_> = fields
            .map(|key| format!("/{}", key.replace('~', "~0").replace('/', "~1")))
            .chain(metadata)
            .collect();
        let changed = paths.iter().filter(|path| live.pointer(path) != wanted.pointer(path));
        let changes = changed.map(|path| match wanted.pointer(path) {
            Some(value) => set(path, value),
            None => json!({"op": "remove", "path": path}),
        });
        let version = "/metadata/resourceVersion";
        let guard = json!({"op": "test", "path": version, "value": live.pointer(version)});
        let owners = managed_fields.map(|it| set("/metadata/managedFields", &it));
        let operations = std::iter::once(guard).chain(changes).chain(owners).collect();
        self.json_patch(target, subresource, operations).await
    }
}

fn without_managed_fields(mut object: Value) -> Value {
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.remove("managedFields");
    }
    object
}
