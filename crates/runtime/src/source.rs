//! The events of a watch, with each object still as text.
//!
//! No type here depends on the kind. A watcher of its own for each would add megabytes of code, and
//! most of an idle operator's memory is its code.

use std::fmt::Debug;

use fleetwright_client::Listed;
use futures::{
    FutureExt, StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use kube::{
    Api, Client, Resource,
    api::{ApiResource, DynamicObject},
    core::{DynamicResourceScope, PartialObjectMeta},
    runtime::{
        WatchStreamExt, watcher,
        watcher::{Config, Event},
    },
};
use tokio::{sync::mpsc, task::unconstrained};

pub(crate) type Object = Listed<DynamicObject>;
type Events = BoxStream<'static, watcher::Result<Event<Object>>>;

pub(crate) struct Source {
    pub(crate) client: Client,
    pub(crate) resource: ApiResource,
    pub(crate) config: Config,
    pub(crate) only_metadata: bool,
    pub(crate) managed_fields: bool,
}

impl Source {
    /// Lists and watches one namespace, or all. It never ends.
    pub(crate) fn events(&self, namespace: Option<&str>) -> Events {
        let events = match self.only_metadata {
            true => self.events_as::<PartialObjectMeta<DynamicObject>>(namespace),
            false => self.events_as::<DynamicObject>(namespace),
        };
        // A page, and the event that begins the list.
        read_ahead(events, self.config.page_size.unwrap_or_default() as usize + 1)
    }

    fn events_as<K>(&self, namespace: Option<&str>) -> Events
    where
        K: Resource<DynamicType = ApiResource, Scope = DynamicResourceScope>
            + Clone
            + Debug
            + 'static,
    {
        let (client, managed_fields) = (self.client.clone(), self.managed_fields);
        let api: Api<Listed<K>> = match namespace {
            Some(namespace) => Api::namespaced_with(client, namespace, &self.resource),
            None => Api::all_with(client, &self.resource),
        };
        let plain = move |mut object: Listed<K>| {
            if !managed_fields {
                object.drop_managed_fields();
            }
            object.cast()
        };
        let events = watcher(api, self.config.clone()).default_backoff();
        let events = events.map_ok(move |event| match event {
            Event::Init => Event::Init,
            Event::InitApply(object) => Event::InitApply(plain(object)),
            Event::InitDone => Event::InitDone,
            Event::Apply(object) => Event::Apply(plain(object)),
            Event::Delete(object) => Event::Delete(plain(object)),
        });
        events.boxed()
    }
}

/// Reads the first list up to `most` events ahead, so that the API server prepares its next page while
/// we parse the last one.
fn read_ahead(mut events: Events, most: usize) -> Events {
    let (sender, mut receiver) = mpsc::channel(most);
    let list = async move {
        while let Some(event) = events.next().await {
            let is_last = matches!(event, Ok(Event::InitDone));
            if sender.send(event).await.is_err() || is_last {
                break;
            }
        }
        events
    };
    // The task ends when the handle is dropped.
    let (list, rest) = list.remote_handle();
    // Were it to yield partway through a page, that page would be parsed before the next request.
    tokio::spawn(unconstrained(list));
    stream::poll_fn(move |task| receiver.poll_recv(task)).chain(rest.flatten_stream()).boxed()
}
