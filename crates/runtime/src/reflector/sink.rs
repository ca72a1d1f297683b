//! Parses what a watch reports, stores its view, and tells the controller.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use fleetwright_metrics::Metrics;

use crate::{
    source::Object,
    store::{Change, Entry, NamespacedName, Store},
    watch::Watched,
};

/// What a watch reports, once the store shows it.
pub enum StoreEvent<'a, T> {
    /// A list begins. What happened since the last event may never be reported.
    Listing,
    /// An object has come, changed or gone. A list reports each of its objects.
    Changed(Change<T>),
    /// A list has ended, and whatever it lacked has been removed.
    Listed,
    /// The coverage of this namespace, or of all, has changed.
    CoverageChanged(Option<&'a str>),
}

/// All of a watch that depends on its kind.
pub(super) trait Sink {
    fn names(&self) -> Vec<NamespacedName>;
    fn put(&self, name: NamespacedName, object: Object);
    /// `last` is the object as the watch saw it being deleted.
    fn remove(&self, name: NamespacedName, last: Option<Object>);
    fn list_begins(&self);
    fn list_ends(&self);
    fn coverage_changes(&self, namespace: Option<&str>);
}

type Listener<'a, T> = dyn Fn(StoreEvent<T>) + 'a;

pub(super) struct Views<'a, K, T> {
    pub(super) kind: String,
    pub(super) store: &'a Store<T>,
    pub(super) view: Box<dyn Fn(K) -> Option<Entry<T>> + 'a>,
    pub(super) on_event: Box<Listener<'a, T>>,
    pub(super) metrics: Arc<Metrics>,
}

impl<K: Watched, T> Views<'_, K, T> {
    /// An object that cannot be read counts as absent. That is safe, since a write needs an uncached
    /// read, which fails on it.
    fn entry_of(&self, object: Object) -> Option<Entry<T>> {
        let Self { kind, metrics, .. } = self;
        let object = object.cast().read().inspect_err(|why| tracing::warn!("{kind} {why}")).ok()?;
        let viewed = catch_unwind(AssertUnwindSafe(|| (self.view)(object)));
        viewed.inspect_err(|_| metrics.panicked(kind)).ok()?
    }
}

impl<K: Watched, T> Sink for Views<'_, K, T> {
    fn names(&self) -> Vec<NamespacedName> {
        self.store.names()
    }

    fn put(&self, name: NamespacedName, object: Object) {
        (self.on_event)(StoreEvent::Changed(self.store.put(name, self.entry_of(object))));
    }

    fn remove(&self, name: NamespacedName, last: Option<Object>) {
        let change = self.store.put(name, None);
        let deleted = last.and_then(|it| self.entry_of(it)).map(|it| it.view);
        (self.on_event)(StoreEvent::Changed(Change { deleted, ..change }));
    }

    fn list_begins(&self) {
        (self.on_event)(StoreEvent::Listing);
    }

    fn list_ends(&self) {
        (self.on_event)(StoreEvent::Listed);
    }

    fn coverage_changes(&self, namespace: Option<&str>) {
        (self.on_event)(StoreEvent::CoverageChanged(namespace));
    }
}
