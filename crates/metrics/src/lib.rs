//! Fleetwright's Prometheus metrics, and the routes `/metrics`, `/healthz` and `/readyz`.
//!
//! Invariants:
//! - Every metric of ours starts with `fleetwright_`. A Fleet's series carry `namespace` and
//!   `fleet`, and go when the Fleet does.
//! - Label values are names and fixed words, never messages.

mod fleet;
mod server;

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

pub use fleet::FleetFigures;
use prometheus::{HistogramOpts, HistogramVec, IntCounterVec, Opts, Registry, TextEncoder};
pub use server::serve;

use crate::fleet::Fleets;

/// The operator's metrics and health.
pub struct Metrics {
    registry: Registry,
    fleets: Fleets,
    reconcile_seconds: HistogramVec,
    reconcile_errors: IntCounterVec,
    ready: AtomicBool,
}

impl Metrics {
    /// Registers every metric.
    pub fn new() -> prometheus::Result<Self> {
        let registry = Registry::new();
        let reconcile_seconds = HistogramVec::new(
            HistogramOpts::new("fleetwright_reconcile_duration_seconds", "Time of one reconcile."),
            &["kind"],
        )?;
        let reconcile_errors = IntCounterVec::new(
            Opts::new(
                "fleetwright_reconcile_errors_total",
                "Reconciles in which a request failed.",
            ),
            &["kind"],
        )?;
        let fleets = Fleets::new()?;
        registry.register(Box::new(reconcile_seconds.clone()))?;
        registry.register(Box::new(reconcile_errors.clone()))?;
        registry.register(Box::new(fleets.clone()))?;
        Ok(Self { registry, fleets, reconcile_seconds, reconcile_errors, ready: false.into() })
    }

    /// Counts one reconcile of an object of this kind.
    pub fn reconciled(&self, kind: &str, took: Duration, failed: bool) {
        self.reconcile_seconds.with_label_values(&[kind]).observe(took.as_secs_f64());
        self.reconcile_errors.with_label_values(&[kind]).inc_by(failed.into());
    }

    /// Sets a Fleet's series, or removes them.
    pub fn set_fleet(&self, namespace: &str, name: &str, figures: Option<FleetFigures>) {
        self.fleets.set(namespace, name, figures);
    }

    /// Makes `/readyz` pass.
    pub fn set_ready(&self) {
        self.ready.store(true, Ordering::Relaxed);
    }

    fn text(&self) -> prometheus::Result<String> {
        TextEncoder::new().encode_to_string(&self.registry.gather())
    }
}
