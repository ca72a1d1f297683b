//! What the operator tells the metrics, and the text that is made of it.

use std::{
    collections::BTreeMap,
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, SystemTime},
};

use prometheus::{HistogramVec, IntCounterVec, IntGauge, IntGaugeVec, Registry, TextEncoder};

use crate::{
    application::{Readiness, Readinesses},
    catalog::{
        self, API_REQUESTS, BUILD, LEADER, Metric, RECONCILE_ERRORS, RECONCILE_PANICS,
        RECONCILE_SECONDS, REFUSED_WATCHES, register,
    },
    fleet::{FleetFigures, Fleets, Healing},
    lock::lock,
    migration::{MigrationFigures, Migrations},
    progress::{Activity, Progress},
    sparse::{KeptVolumes, Sparse},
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
    reconcile_panics: IntCounterVec,
    api_requests: IntCounterVec,
    refused_watches: IntGauge,
    leader: IntGauge,
    pub(crate) progress: Progress,
    pub(crate) ready: AtomicBool,
}

impl Metrics {
    /// `/healthz` fails while an [`Activity`] has stood still for longer than `stall_timeout`.
    pub fn new(stall_timeout: Duration) -> prometheus::Result<Self> {
        let registry = Registry::new();
        #[cfg(target_os = "linux")]
        registry.register(Box::new(prometheus::process_collector::ProcessCollector::for_self()))?;
        let build = register(&registry, IntGaugeVec::new(BUILD.options(), BUILD.labels))?;
        build.with_label_values(&[env!("CARGO_PKG_VERSION")]).set(1);
        let counter = |it: Metric| register(&registry, IntCounterVec::new(it.options(), it.labels));
        let gauge = |it: Metric| register(&registry, IntGauge::with_opts(it.options()));
        let histogram =
            |it: Metric| register(&registry, HistogramVec::new(it.options().into(), it.labels));
        Ok(Self {
            reconcile_seconds: histogram(RECONCILE_SECONDS)?,
            reconcile_errors: counter(RECONCILE_ERRORS)?,
            reconcile_panics: counter(RECONCILE_PANICS)?,
            api_requests: counter(API_REQUESTS)?,
            refused_watches: gauge(REFUSED_WATCHES)?,
            leader: gauge(LEADER)?,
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
        // It starts at 0, because `increase()` cannot see the first of a series that starts at 1.
        self.reconcile_panics.with_label_values(&[kind]);
    }

    /// Counts a reconcile that panicked, and as one that failed too.
    pub fn panicked(&self, kind: &str) {
        self.reconciled(kind, Duration::ZERO, true);
        self.reconcile_panics.with_label_values(&[kind]).inc();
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

    /// Changes the count of watches that cannot run.
    pub fn add_refused_watches(&self, change: i64) {
        self.refused_watches.add(change);
    }

    /// Says whether this replica reconciles. What it knew of the cluster goes either way.
    pub fn set_leader(&self, leads: bool) {
        self.leader.set(leads.into());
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

    /// The page that a scrape gets.
    pub fn text(&self, now: SystemTime) -> prometheus::Result<String> {
        let mut text = String::new();
        self.fleets.append_to(&mut text, now)?;
        self.sparse.append_to(&mut text)?;
        self.applications.append_to(&mut text, catalog::APPLICATION_READY)?;
        self.definitions.append_to(&mut text, catalog::DEFINITION_READY)?;
        TextEncoder::new().encode_utf8(&self.registry.gather(), &mut text)?;
        Ok(text)
    }
}
