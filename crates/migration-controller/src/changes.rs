//! The changes to sources and targets that call for another pass.

use std::{
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
    mem::take,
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
    runtime::watcher::Event,
};

use crate::watch::{self, RefusedWatches};

const ADVICE: &str = "Changes to sources and targets are noticed late until they can be watched. \
                      `fleetwright migrate rbac` prints the role.";

pub(crate) type Changes = LocalBoxStream<'static, ()>;

pub(crate) fn watch(client: &Client, lists: Vec<Target>, refused: &RefusedWatches) -> Changes {
    let each = lists.iter().map(|list| watch_one(client.clone(), list, refused.clone()));
    stream::select_all(each).boxed_local()
}

fn watch_one(client: Client, list: &Target, refused: RefusedWatches) -> Changes {
    let api: Api<PartialObjectMeta<DynamicObject>> = match &list.namespace {
        Some(namespace) => Api::namespaced_with(client, namespace, &list.resource),
        None => Api::all_with(client, &list.resource),
    };
    let (mut known, mut before) = (HashMap::new(), None);
    let mut is_first_list = true;
    let matters = move |event: Event<PartialObjectMeta<DynamicObject>>| match event {
        Event::Init => {
            before.get_or_insert(take(&mut known));
            false
        }
        Event::InitApply(it) => {
            known.insert(it.metadata.uid.clone(), fingerprint(&it.metadata));
            false
        }
        Event::InitDone => take(&mut is_first_list) | (before.take().as_ref() != Some(&known)),
        Event::Apply(it) => {
            let print = fingerprint(&it.metadata);
            known.insert(it.metadata.uid, print) != Some(print)
        }
        Event::Delete(it) => known.remove(&it.metadata.uid).is_some(),
    };
    let events = watch::watch(api, refused, ADVICE);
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
