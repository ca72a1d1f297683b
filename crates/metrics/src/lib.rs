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
mod lock;
mod metrics;
mod migration;
mod page;
mod progress;
mod server;
mod sparse;

pub use application::Readiness;
pub use catalog::{CATALOG, Kind, Metric};
pub use fleet::{FleetFigures, Healing};
pub use metrics::Metrics;
pub use migration::MigrationFigures;
pub use progress::Activity;
pub use server::serve;
pub use sparse::KeptVolumes;

#[cfg(test)]
mod tests;
