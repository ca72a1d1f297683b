//! What the operator tells the metrics, and the text that is made of it.

use std::{
    collections::BTreeMap,
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, SystemTime},
};

use parking_lot::Mutex;
use prometheus::{
    HistogramVec, IntCounterVec, IntGauge, IntGaugeVec, Opts, Registry, TextEncoder,
    core::Collector,
};

use crate::{
    catalog::{self, BUILD, Metric},
    fleet::{FleetFigures, Healing},
    objects::{KeptVolumes, MigrationFigures, Objects, Readiness},
    page::Page,
    progress::{Activity, Progress},
};

/// The operator's metrics and health.
pub struct Metrics {
    registry: Registry,
    objects: Mutex<Objects>,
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
        let options = |it: Metric| Opts::new(it.name, it.help);
        let build = register(&registry, IntGaugeVec::new(options(BUILD), BUILD.labels))?;
        build.with_label_values(&[env!("CARGO_PKG_VERSION")]).set(1);
        let counter = |it: Metric| register(&registry, IntCounterVec::new(options(it), it.labels));
        let gauge = |it: Metric| register(&registry, IntGauge::with_opts(options(it)));
        let histogram =
            |it: Metric| register(&registry, HistogramVec::new(options(it).into(), it.labels));
        Ok(Self {
            reconcile_seconds: histogram(catalog::RECONCILE_SECONDS)?,
            reconcile_errors: counter(catalog::RECONCILE_ERRORS)?,
            reconcile_panics: counter(catalog::RECONCILE_PANICS)?,
            api_requests: counter(catalog::API_REQUESTS)?,
            refused_watches: gauge(catalog::REFUSED_WATCHES)?,
            leader: gauge(catalog::LEADER)?,
            objects: Mutex::default(),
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
        let (fleets, key) = (&mut self.objects.lock().fleets, [namespace.into(), name.into()]);
        match figures {
            Some(figures) => fleets.entry(key).or_default().set(figures),
            None => drop(fleets.remove(&key)),
        }
    }

    /// Counts what healing has done to a Fleet, or declined to do.
    pub fn count_healing(&self, namespace: &str, name: &str, healing: Healing) {
        let key = [namespace.into(), name.into()];
        self.objects.lock().fleets.entry(key).or_default().count(healing);
    }

    /// Sets the kept volumes of every Fleet that has any, by namespace and name.
    pub fn set_kept_volumes(&self, kept: BTreeMap<[String; 2], KeptVolumes>) {
        self.objects.lock().kept = kept;
    }

    /// Says whether a Fleet is left to another install.
    pub fn set_standing_back(&self, namespace: &str, name: &str, stands_back: bool) {
        set(&mut self.objects.lock().standing_back, [namespace, name], stands_back.then_some(()));
    }

    /// Sets a Migration's series, or removes them.
    pub fn set_migration(&self, name: &str, figures: Option<MigrationFigures>) {
        set(&mut self.objects.lock().migrations, [name], figures);
    }

    /// Sets an Application's series, or removes it.
    pub fn set_application(&self, namespace: &str, kind: &str, name: &str, to: Option<Readiness>) {
        set(&mut self.objects.lock().applications, [namespace, kind, name], to);
    }

    /// Sets an ApplicationDefinition's series, or removes it.
    pub fn set_definition(&self, name: &str, to: Option<Readiness>) {
        set(&mut self.objects.lock().definitions, [name], to);
    }

    /// Changes the count of watches that cannot run.
    pub fn add_refused_watches(&self, change: i64) {
        self.refused_watches.add(change);
    }

    /// Says whether this replica reconciles. What it knew of the cluster goes either way.
    pub fn set_leader(&self, leads: bool) {
        self.leader.set(leads.into());
        *self.objects.lock() = Objects::default();
    }

    /// Makes `/readyz` pass.
    pub fn set_ready(&self) {
        self.ready.store(true, Ordering::Relaxed);
    }

    /// The page that a scrape gets.
    pub fn text(&self, now: SystemTime) -> prometheus::Result<String> {
        let mut page = Page::default();
        self.objects.lock().write(&mut page, now)?;
        TextEncoder::new().encode_utf8(&self.registry.gather(), &mut page.0)?;
        Ok(page.0)
    }
}

fn set<const N: usize, T>(all: &mut BTreeMap<[String; N], T>, key: [&str; N], to: Option<T>) {
    match to {
        Some(value) => all.insert(key.map(Into::into), value),
        None => all.remove(&key.map(Into::into)),
    };
}

fn register<C: Collector + Clone + 'static>(
    registry: &Registry,
    collector: prometheus::Result<C>,
) -> prometheus::Result<C> {
    let collector = collector?;
    registry.register(Box::new(collector.clone()))?;
    Ok(collector)
}
