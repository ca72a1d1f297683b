//! Lists and watches objects into stores, and knows how far those can be believed.

mod coverage;
mod list_watch;
mod sink;

use std::{
    cell::RefCell,
    rc::{Rc, Weak},
    sync::Arc,
};

use fleetwright_metrics::Metrics;
use fleetwright_ownership::Error;
use futures::{
    FutureExt,
    future::{LocalBoxFuture, join_all},
};

pub use self::{coverage::Coverage, sink::StoreEvent};
use self::{
    coverage::Status,
    list_watch::ListWatch,
    sink::{Sink, Views},
};
use crate::{
    source::Source,
    store::{Entry, Store},
    watch::{Watch, Watched},
};

/// Runs the watches of one controller.
pub struct Reflector {
    metrics: Arc<Metrics>,
    explain: fn(&Error) -> String,
    /// By kind, so that the same refusal is reported each time.
    statuses: RefCell<Vec<Weak<Status>>>,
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
        let Watch { kind, scopes, source, optional, .. } = watch;
        let statuses = scopes.into_iter().map(|it| self.register(&kind, it, optional)).collect();
        let (view, on_event, metrics) = (Box::new(view), Box::new(on_event), self.metrics.clone());
        self.run(source, statuses, Box::new(Views { kind, store, view, on_event, metrics }))
    }

    fn run<'a>(
        &self,
        source: Source,
        statuses: Vec<Rc<Status>>,
        sink: Box<dyn Sink + 'a>,
    ) -> LocalBoxFuture<'a, ()> {
        let explain = self.explain;
        let run = async move {
            let each =
                statuses.iter().map(|status| ListWatch { source: &source, status, sink: &*sink });
            join_all(each.map(|it| it.run(explain))).await;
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

#[cfg(test)]
mod tests;
