//! Lists, a page at a time, so that no answer grows with the cluster.

use std::pin::pin;

use fleetwright_ownership::{Error, ObjectKey};
use futures::{Stream, TryStreamExt, stream};
use kube::{api::ListParams, core::ListMeta};
use serde::{
    Deserialize,
    de::{DeserializeOwned, IgnoredAny},
};
use serde_json::Value;

use super::guarded_client::GuardedClient;

const PAGE_SIZE: u32 = 500;

/// One answer to a list request.
#[derive(Deserialize)]
pub struct Page<T> {
    /// All pages of a list have the same `resourceVersion`.
    pub metadata: ListMeta,
    /// Go writes an empty list as null.
    items: Option<Vec<T>>,
}

impl<T> Page<T> {
    /// The objects on this page.
    pub fn into_items(self) -> Vec<T> {
        self.items.unwrap_or_default()
    }
}

/// Has `fetch` ask for one page after another, until the last or an error. A `limit` in
/// `selection` is the size of a page.
pub fn pages<T, E, F: Future<Output = Result<Page<T>, E>>>(
    selection: ListParams,
    fetch: impl Fn(ListParams) -> F,
) -> impl Stream<Item = Result<Page<T>, E>> {
    let first = ListParams { limit: selection.limit.or(Some(PAGE_SIZE)), ..selection };
    stream::try_unfold(Some(first), move |params: Option<ListParams>| {
        let request = params.map(|params| (fetch(params.clone()), params));
        async move {
            let Some((answer, params)) = request else { return Ok(None) };
            let page = answer.await?;
            let token = page.metadata.continue_.as_deref().filter(|token| !token.is_empty());
            let next = token.map(|token| params.continue_token(token));
            Ok(Some((page, next)))
        }
    })
}

impl GuardedClient {
    /// Lists the objects of `sibling`'s kind and namespace that match a label selector.
    pub async fn list<T: DeserializeOwned>(
        &self,
        sibling: &ObjectKey,
        labels: &str,
    ) -> Result<Vec<T>, Error> {
        self.list_selected(sibling, &ListParams::default().labels(labels)).await
    }

    /// Like [`Self::list`], with any selection.
    pub async fn list_selected<T: DeserializeOwned>(
        &self,
        sibling: &ObjectKey,
        selection: &ListParams,
    ) -> Result<Vec<T>, Error> {
        self.collect(sibling, selection.clone(), std::convert::identity).await
    }

    /// Lists all objects of `sibling`'s kind in its namespace, or in all, without `managedFields`.
    pub async fn list_all(&self, sibling: &ObjectKey) -> Result<Vec<Value>, Error> {
        self.list_with(sibling, without_managed_fields).await
    }

    /// Like [`Self::list_all`], keeping of each object only what `view` makes of it.
    pub async fn list_with<T>(
        &self,
        sibling: &ObjectKey,
        view: impl Fn(Value) -> T,
    ) -> Result<Vec<T>, Error> {
        self.collect(sibling, ListParams::default(), view).await
    }

    /// The API server's estimate of how many objects of `sibling`'s kind its namespace has, or all.
    pub async fn count(&self, sibling: &ObjectKey) -> Result<usize, Error> {
        let request = sibling.requests().list_metadata(&ListParams::default().limit(1));
        let page: Page<IgnoredAny> = self.send("list", &sibling.resource.plural, request).await?;
        let rest = page.metadata.remaining_item_count.and_then(|it| usize::try_from(it).ok());
        Ok(rest.unwrap_or_default() + page.into_items().len())
    }

    async fn collect<K: DeserializeOwned, T>(
        &self,
        sibling: &ObjectKey,
        selection: ListParams,
        view: impl Fn(K) -> T,
    ) -> Result<Vec<T>, Error> {
        let fetch = |params: ListParams| {
            self.send::<Page<K>>("list", &sibling.resource.plural, sibling.requests().list(&params))
        };
        let (mut pages, mut all) = (pin!(pages(selection, fetch)), Vec::new());
        while let Some(page) = pages.try_next().await? {
            all.extend(page.into_items().into_iter().map(&view));
        }
        Ok(all)
    }
}

fn without_managed_fields(mut object: Value) -> Value {
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.remove("managedFields");
    }
    object
}

#[cfg(test)]
mod tests {
    use std::future::ready;

    use futures::{FutureExt, StreamExt};
    use serde_json::json;

    use super::*;

    /// Each answer is a page's items, and the index of the next answer as its token.
    fn read(answers: &[(Value, &str)]) -> Vec<Result<Vec<u8>, &'static str>> {
        let fetch = |params: ListParams| {
            assert_eq!((params.limit, params.label_selector.as_deref()), (Some(500), Some("a=b")));
            let index = params.continue_token.map_or(0, |token| token.parse::<usize>().unwrap());
            ready(answers.get(index).ok_or("expired").map(|(items, token)| {
                Page::deserialize(json!({"metadata": {"continue": token}, "items": items})).unwrap()
            }))
        };
        let pages = pages(ListParams::default().labels("a=b"), fetch).map_ok(Page::into_items);
        pages.collect().now_or_never().unwrap()
    }

    #[test]
    fn an_empty_page_does_not_end_a_list() {
        let answers = [(json!([1]), "1"), (Value::Null, "2"), (json!([2]), ""), (json!([3]), "")];
        assert_eq!(read(&answers), [Ok(vec![1]), Ok(vec![]), Ok(vec![2])]);
    }

    #[test]
    fn a_list_that_breaks_off_ends_in_an_error() {
        assert_eq!(read(&[(json!([1]), "7")]), [Ok(vec![1]), Err("expired")]);
    }
}
