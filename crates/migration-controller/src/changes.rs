//! The changes to sources and targets that call for another pass.

use std::{
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
};

use fleetwright_ownership::Target;
use futures::{
    StreamExt,
    future::ready,
    stream::{self, LocalBoxStream},
};
use kube::{
    Api, Client,
    api::{DynamicObject, ObjectMeta},
    core::PartialObjectMeta,
    runtime::{WatchStreamExt, watcher, watcher::Event},
};

use crate::registry::WATCH_SECONDS;

pub(crate) type Changes = LocalBoxStream<'static, ()>;

pub(crate) fn watch(client: &Client, lists: Vec<Target>) -> Changes {
    stream::select_all(lists.into_iter().map(|list| watch_one(client.clone(), &list))).boxed_local()
}

fn watch_one(client: Client, list: &Target) -> Changes {
    let api: Api<PartialObjectMeta<DynamicObject>> = match &list.namespace {
        Some(namespace) => Api::namespaced_with(client, namespace, &list.resource),
        None => Api::all_with(client, &list.resource),
    };
    let mut known = HashMap::new();
    let matters = move |event: watcher::Result<Event<PartialObjectMeta<DynamicObject>>>| match event
    {
        Ok(Event::Init) => {
            known.clear();
            false
        }
        Ok(Event::InitApply(it) | Event::Apply(it)) => {
            let print = fingerprint(&it.metadata);
            known.insert(it.metadata.uid, print) != Some(print)
        }
        Ok(Event::Delete(it)) => known.remove(&it.metadata.uid).is_some(),
        Ok(Event::InitDone) => true,
        Err(error) => {
            tracing::debug!("{error}; trying again");
            false
        }
    };
    let events = watcher(api, watcher::Config::default().timeout(WATCH_SECONDS)).default_backoff();
    events.map(matters).filter_map(|matters| ready(matters.then_some(()))).boxed_local()
}

/// A controller's reports in `status` change none of this.
fn fingerprint(meta: &ObjectMeta) -> u64 {
    let owners: Vec<_> = meta.owner_references.iter().flatten().map(|it| &it.uid).collect();
    let lasting = (meta.generation, &meta.finalizers, meta.deletion_timestamp.is_some());
    let mut hasher = DefaultHasher::new();
    (lasting, &meta.labels, &meta.annotations, owners).hash(&mut hasher);
    hasher.finish()
}
