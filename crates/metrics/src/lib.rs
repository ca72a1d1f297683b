//! Fleetwright's Prometheus metrics, and the routes `/metrics`, `/healthz` and `/readyz`.
//!
//! Invariants:
//! - Every metric of ours is in [`CATALOG`], and starts with `fleetwright_`.
//! - A Fleet's series carry `namespace` and `fleet`. They go when the Fleet does, except those of
//!   its kept volumes, and only the leader has any.
//! - Label values are names and fixed words, never messages.

mod application;
mod catalog;
mod fleet;
mod migration;
mod page;
mod progress;
mod server;
mod sparse;

use std::{
    collections::BTreeMap,
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, SystemTime},
};

pub use application::Readiness;
pub use catalog::{CATALOG, Kind, Metric};
pub use fleet::{FleetFigures, Healing};
pub use migration::MigrationFigures;
pub use progress::Activity;
use prometheus::{
    HistogramVec, IntCounterVec, IntGauge, IntGaugeVec, Registry, TextEncoder, core::Collector,
};
pub use server::serve;
pub use sparse::KeptVolumes;

use crate::{
    application::Readinesses,
    catalog::{API_REQUESTS, BUILD, LEADER, RECONCILE_ERRORS, RECONCILE_SECONDS, REFUSED_WATCHES},
    fleet::Fleets,
    migration::Migrations,
    progress::Progress,
    sparse::Sparse,
};

/// The operator's metrics and health.
pub struct Metrics {
    registry: Registry,
    fleets: Fleets,
    sparse: Sparse,
    migrations: Migrations,
    applications: Readinesses,
    definitions: Readinesses,
    reconcile_seconds: HistogramVec,
    reconcile_errors: IntCounterVec,
    api_requests: IntCounterVec,
    refused_watches: IntGauge,
    refused_by_reconciler: Mutex<BTreeMap<&'static str, usize>>,
    leader: IntGauge,
    progress: Progress,
    ready: AtomicBool,
}

impl Metrics {
    /// `/healthz` fails while an [`Activity`] has stood still for longer than `stall_timeout`.
    pub fn new(stall_timeout: Duration) -> prometheus::Result<Self> {
        let registry = Registry::new();
        #[cfg(target_os = "linux")]
        registry.register(Box::new(prometheus::process_collector::ProcessCollector::for_self()))?;
        let build = add(&registry, IntGaugeVec::new(BUILD.options(), BUILD.labels))?;
        build.with_label_values(&[env!("CARGO_PKG_VERSION")]).set(1);
        let counter = |it: Metric| add(&registry, IntCounterVec::new(it.options(), it.labels));
        let gauge = |it: Metric| add(&registry, IntGauge::with_opts(it.options()));
        let histogram =
            |it: Metric| add(&registry, HistogramVec::new(it.options().into(), it.labels));
        Ok(Self {
            reconcile_seconds: histogram(RECONCILE_SECONDS)?,
            reconcile_errors: counter(RECONCILE_ERRORS)?,
            api_requests: counter(API_REQUESTS)?,
            refused_watches: gauge(REFUSED_WATCHES)?,
            leader: gauge(LEADER)?,
            refused_by_reconciler: Mutex::default(),
            fleets: Fleets::default(),
            sparse: Sparse::default(),
            migrations: Migrations::new(&registry)?,
            applications: Readinesses::default(),
            definitions: Readinesses::default(),
            progress: Progress::new(stall_timeout),
            ready: false.into(),
            registry,
        })
    }

    /// Begins work that `/healthz` keeps an eye on. `what` completes "no progress in".
    pub fn begin(&self, what: String) -> Activity<'_> {
        self.progress.begin(what)
    }

    /// Counts one reconcile of an object of this kind.
    pub fn reconciled(&self, kind: &str, took: Duration, failed: bool) {
        self.reconcile_seconds.with_label_values(&[kind]).observe(took.as_secs_f64());
        self.reconcile_errors.with_label_values(&[kind]).inc_by(failed.into());
    }

    /// Counts one request to the API server, with the status of its answer if one came.
    pub fn requested(&self, method: &str, code: Option<u16>) {
        let code = code.map_or("none".into(), |code| code.to_string());
        self.api_requests.with_label_values(&[method, &code]).inc();
    }

    /// Sets a Fleet's series, or removes them.
    pub fn set_fleet(&self, namespace: &str, name: &str, figures: Option<FleetFigures>) {
        self.fleets.set(namespace, name, figures);
    }

    /// Counts what healing has done to a Fleet, or declined to do.
    pub fn count_healing(&self, namespace: &str, name: &str, healing: Healing) {
        self.fleets.count(namespace, name, healing);
    }

    /// Sets the kept volumes of every Fleet that has any, by namespace and name.
    pub fn set_kept_volumes(&self, kept: BTreeMap<[String; 2], KeptVolumes>) {
        *lock(&self.sparse.kept) = kept;
    }

    /// Says whether a Fleet is left to another install.
    pub fn set_standing_back(&self, namespace: &str, name: &str, stands_back: bool) {
        let (mut all, key) = (lock(&self.sparse.standing_back), [namespace.into(), name.into()]);
        match stands_back {
            true => all.insert(key),
            false => all.remove(&key),
        };
    }

    /// Sets a Migration's series, or removes them.
    pub fn set_migration(&self, name: &str, figures: Option<MigrationFigures>) {
        self.migrations.set(name, figures);
    }

    /// Sets an Application's series, or removes it.
    pub fn set_application(&self, namespace: &str, kind: &str, name: &str, to: Option<Readiness>) {
        self.applications.set(&[namespace, kind, name], to);
    }

    /// Sets an ApplicationDefinition's series, or removes it.
    pub fn set_definition(&self, name: &str, to: Option<Readiness>) {
        self.definitions.set(&[name], to);
    }

    /// Sets how many of one reconciler's watches cannot run.
    pub fn set_refused_watches(&self, reconciler: &'static str, count: usize) {
        let mut counts = lock(&self.refused_by_reconciler);
        counts.insert(reconciler, count);
        self.refused_watches.set(counts.values().sum::<usize>().try_into().unwrap_or(i64::MAX));
    }

    /// Says whether this replica reconciles. What it knew of the cluster goes either way.
    pub fn set_leader(&self, leads: bool) {
        self.leader.set(leads.into());
        self.refused_watches.set(0);
        lock(&self.refused_by_reconciler).clear();
        self.fleets.clear();
        self.sparse.clear();
        self.migrations.clear();
        self.applications.clear();
        self.definitions.clear();
    }

    /// Makes `/readyz` pass.
    pub fn set_ready(&self) {
        self.ready.store(true, Ordering::Relaxed);
    }

    fn text(&self, now: SystemTime) -> prometheus::Result<String> {
        let mut text = String::new();
        self.fleets.append_to(&mut text, now)?;
        self.sparse.append_to(&mut text)?;
        self.applications.append_to(&mut text, catalog::APPLICATION_READY)?;
        self.definitions.append_to(&mut text, catalog::DEFINITION_READY)?;
        TextEncoder::new().encode_utf8(&self.registry.gather(), &mut text)?;
        Ok(text)
    }
}

fn add<C>(registry: &Registry, collector: prometheus::Result<C>) -> prometheus::Result<C>
where
    C: Collector + Clone + 'static,
{
    let collector = collector?;
    registry.register(Box::new(collector.clone()))?;
    Ok(collector)
}

/// Every state behind a lock here is whole between statements, so a panic elsewhere leaves it usable.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests;
