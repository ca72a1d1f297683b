//! Lists and watches objects into stores, and knows how far those can be believed.

use std::{
    cell::RefCell,
    collections::HashSet,
    panic::{AssertUnwindSafe, catch_unwind},
    pin::pin,
    rc::{Rc, Weak},
    sync::Arc,
    time::Duration,
};

use fleetwright_client::Listed;
use fleetwright_metrics::{Activity, Metrics};
use fleetwright_ownership::{Error, Failure};
use futures::{
    FutureExt, StreamExt,
    future::{LocalBoxFuture, join_all},
};
use kube::{
    Api, ResourceExt,
    runtime::{WatchStreamExt, watcher, watcher::Event},
};
use tokio::time::{Instant, sleep, sleep_until};

use crate::{
    store::{Change, Entry, NamespacedName, Store},
    watch::{Watch, Watched},
};

const FIRST_PAUSE_WHEN_REFUSED: Duration = Duration::from_secs(1);
const LONGEST_PAUSE_WHEN_REFUSED: Duration = Duration::from_secs(5);
/// After a refusal, a watch must last this long to show that it is now allowed as well as the list.
const PROBATION: Duration = Duration::from_secs(1);

/// How far a store can be believed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// Its first list has not ended.
    Pending,
    /// It follows the cluster.
    Complete,
    /// Its watch lacks a permission or a CRD.
    Refused(Error),
}

impl Coverage {
    /// Why its watch is refused, if it is.
    pub fn refusal(self) -> Option<Error> {
        if let Self::Refused(error) = self { Some(error) } else { None }
    }
}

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

/// Runs the watches of one controller.
pub struct Reflector {
    metrics: Arc<Metrics>,
    explain: fn(&Error) -> String,
    /// By kind, so that the same refusal is reported each time.
    statuses: RefCell<Vec<Weak<Status>>>,
}

/// Of the watch of one kind in one namespace or in all, for as long as that runs.
struct Status {
    kind: String,
    namespace: Option<String>,
    optional: bool,
    coverage: RefCell<Coverage>,
    metrics: Arc<Metrics>,
}

impl Reflector {
    /// `explain` makes the line that is logged, once, when a watch is refused.
    pub fn new(metrics: Arc<Metrics>, explain: fn(&Error) -> String) -> Self {
        Self { metrics, explain, statuses: RefCell::default() }
    }

    /// Keeps `store` current until the future is dropped. It counts as pending from this call on.
    /// An object for which `view` returns nothing counts as absent.
    pub fn reflect<'a, K: Watched, T>(
        &self,
        watch: Watch<K>,
        store: &'a Store<T>,
        view: impl Fn(K) -> Option<Entry<T>> + 'a,
        on_event: impl Fn(StoreEvent<T>) + 'a,
    ) -> LocalBoxFuture<'a, ()> {
        let Watch { kind, apis, config, optional } = watch;
        let watches: Vec<_> = apis
            .into_iter()
            .map(|(scope, api)| (self.register(&kind, scope, optional), api))
            .collect();
        let explain = self.explain;
        let run = async move {
            let (config, view, on_event) = (&config, &view, &on_event);
            let each = watches.iter().map(|(status, api)| {
                ListWatch { api, config, status, store, view, on_event }.run(explain)
            });
            join_all(each).await;
        };
        run.boxed_local()
    }

    /// The worst coverage of a namespace: pending if any watch is, or else the first refusal of a
    /// watch that is not [optional](Watch::optional).
    pub fn coverage(&self, namespace: &str) -> Coverage {
        let matters = |it: &Status| !it.optional || *it.coverage.borrow() == Coverage::Pending;
        self.worst(|it| it.covers(namespace) && matters(it)).unwrap_or(Coverage::Complete)
    }

    /// The worst coverage of one kind, in one namespace or in all. Nothing if it is not watched.
    pub fn coverage_of(&self, kind: &str, namespace: Option<&str>) -> Option<Coverage> {
        self.worst(|it| it.kind == kind && namespace.is_none_or(|namespace| it.covers(namespace)))
    }

    fn worst(&self, wanted: impl Fn(&Status) -> bool) -> Option<Coverage> {
        let statuses = self.statuses.borrow();
        let running = statuses.iter().filter_map(Weak::upgrade).filter(|it| wanted(it));
        running.map(|it| it.coverage.borrow().clone()).min_by_key(|coverage| match coverage {
            Coverage::Pending => 0,
            Coverage::Refused(_) => 1,
            Coverage::Complete => 2,
        })
    }

    fn register(&self, kind: &str, namespace: Option<String>, optional: bool) -> Rc<Status> {
        let (coverage, metrics) = (Coverage::Pending.into(), self.metrics.clone());
        let status = Rc::new(Status { kind: kind.into(), namespace, optional, coverage, metrics });
        let mut statuses = self.statuses.borrow_mut();
        statuses.retain(|it| it.strong_count() > 0);
        let place = statuses.partition_point(|it| it.upgrade().is_some_and(|it| *it.kind <= *kind));
        statuses.insert(place, Rc::downgrade(&status));
        status
    }
}

impl Status {
    fn covers(&self, namespace: &str) -> bool {
        self.namespace.as_deref().is_none_or(|own| own == namespace)
    }

    fn refusal(&self) -> Option<Error> {
        self.coverage.borrow().clone().refusal()
    }

    /// Returns whether that is a change.
    fn set(&self, coverage: Coverage) -> bool {
        let count = |it: &Coverage| i64::from(matches!(it, Coverage::Refused(_)));
        let old = self.coverage.replace(coverage.clone());
        self.metrics.add_refused_watches(count(&coverage) - count(&old));
        old != coverage
    }
}

impl Drop for Status {
    fn drop(&mut self) {
        self.set(Coverage::Pending);
    }
}

/// The lists and watches of one kind, in one namespace or in all.
struct ListWatch<'a, K, T> {
    api: &'a Api<Listed<K>>,
    config: &'a watcher::Config,
    status: &'a Status,
    store: &'a Store<T>,
    view: &'a dyn Fn(K) -> Option<Entry<T>>,
    on_event: &'a dyn Fn(StoreEvent<T>),
}

impl<K: Watched, T> ListWatch<'_, K, T> {
    /// A refused watch begins anew with a list, because nothing else would show that it runs again.
    async fn run(self, explain: fn(&Error) -> String) {
        let mut pause = FIRST_PAUSE_WHEN_REFUSED;
        loop {
            let refusal = self.until_refused().await;
            if self.status.refusal().as_ref() != Some(&refusal) {
                tracing::warn!(namespace = self.status.namespace, "{}", explain(&refusal));
                pause = FIRST_PAUSE_WHEN_REFUSED;
            }
            self.set_coverage(Coverage::Refused(refusal));
            sleep(pause).await;
            pause = LONGEST_PAUSE_WHEN_REFUSED.min(2 * pause);
        }
    }

    async fn until_refused(&self) -> Error {
        let Status { kind, metrics, .. } = self.status;
        let mut events = pin!(watcher(self.api.clone(), self.config.clone()).default_backoff());
        let (mut listed, mut listing, mut proven_at) = (HashSet::new(), None, None);
        loop {
            let event = tokio::select! {
                Some(event) = events.next() => event,
                () = sleep_until(proven_at.unwrap_or_else(Instant::now)), if proven_at.is_some() => {
                    proven_at = None;
                    self.set_coverage(Coverage::Complete);
                    continue;
                }
            };
            let goes_on = matches!(event, Ok(Event::Init | Event::InitApply(_)));
            let begin = || metrics.begin(format!("the list of {kind}"));
            listing = goes_on.then(|| listing.take().unwrap_or_else(begin));
            listing.iter().for_each(Activity::advance);
            match event {
                Ok(Event::Init) => {
                    listed.clear();
                    (self.on_event)(StoreEvent::Listing);
                }
                Ok(Event::InitApply(object)) => _ = listed.insert(self.apply(object)),
                Ok(Event::InitDone) => {
                    self.keep_only(&std::mem::take(&mut listed));
                    match self.status.refusal().filter(|it| it.failure != Failure::Missing) {
                        Some(_) => proven_at = Some(Instant::now() + PROBATION),
                        None => self.set_coverage(Coverage::Complete),
                    }
                }
                Ok(Event::Apply(object)) => _ = self.apply(object),
                Ok(Event::Delete(object)) => {
                    let change = self.store.put(name_of(&object), None);
                    let deleted = self.entry_of(object).map(|it| it.view);
                    (self.on_event)(StoreEvent::Changed(Change { deleted, ..change }));
                }
                Err(error) => match refusal(kind, &error) {
                    Some(refusal) => return refusal,
                    None => tracing::warn!(kind, "{error}; trying again"),
                },
            }
        }
    }

    fn apply(&self, object: Listed<K>) -> NamespacedName {
        let name = name_of(&object);
        (self.on_event)(StoreEvent::Changed(self.store.put(name.clone(), self.entry_of(object))));
        name
    }

    fn keep_only(&self, listed: &HashSet<NamespacedName>) {
        for name in self.store.names() {
            if self.status.covers(&name.namespace) && !listed.contains(&name) {
                (self.on_event)(StoreEvent::Changed(self.store.put(name, None)));
            }
        }
        (self.on_event)(StoreEvent::Listed);
    }

    /// An object that cannot be read counts as absent. That is safe, since a write needs an uncached
    /// read, which fails on it.
    fn entry_of(&self, object: Listed<K>) -> Option<Entry<T>> {
        let Status { kind, metrics, .. } = self.status;
        let object = object.read().inspect_err(|why| tracing::warn!("{kind} {why}")).ok()?;
        let viewed = catch_unwind(AssertUnwindSafe(|| (self.view)(object)));
        viewed.inspect_err(|_| metrics.panicked(kind)).ok()?
    }

    fn set_coverage(&self, coverage: Coverage) {
        let Status { kind, namespace, .. } = self.status;
        if coverage == Coverage::Complete && self.status.refusal().is_some() {
            tracing::info!(namespace, "can watch {kind} now");
        }
        if self.status.set(coverage) {
            (self.on_event)(StoreEvent::CoverageChanged(namespace.as_deref()));
        }
    }
}

fn name_of(object: &impl ResourceExt) -> NamespacedName {
    NamespacedName::new(&object.namespace().unwrap_or_default(), &object.name_any())
}

/// The error, if only a person can mend it.
fn refusal(kind: &str, error: &watcher::Error) -> Option<Error> {
    let error = match error {
        watcher::Error::InitialListFailed(error) => Error::from_kube("list", kind, error),
        watcher::Error::WatchStartFailed(error) | watcher::Error::WatchFailed(error) => {
            Error::from_kube("watch", kind, error)
        }
        watcher::Error::WatchError(status) => {
            Error::from_kube("watch", kind, &kube::Error::Api(status.clone()))
        }
        watcher::Error::NoResourceVersion => return None,
    };
    matches!(error.failure, Failure::Denied(_) | Failure::Refused(_) | Failure::Missing)
        .then_some(error)
}

#[cfg(test)]
mod tests;
