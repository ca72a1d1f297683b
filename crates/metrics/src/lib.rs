//! Fleetwright's Prometheus metrics, and the routes `/metrics`, `/healthz` and `/readyz`.
//!
//! Invariants:
//! - Every metric of ours is in [`CATALOG`], and starts with `fleetwright_`.
//! - A Fleet's series carry `namespace` and `fleet`. They go when the Fleet does, except those of
//!   its kept volumes, and only the leader has any.
//! - Label values are names and fixed words, never messages.

mod catalog;
mod fleet;
mod metrics;
mod objects;
mod page;
mod progress;
mod server;

pub use catalog::{CATALOG, Kind, Metric};
pub use fleet::{BackupFigures, FleetFigures, Healing, MemberFigures};
pub use metrics::Metrics;
pub use objects::{KeptVolumes, MigrationFigures, Readiness};
pub use progress::Activity;
pub use server::serve;

#[cfg(test)]
mod tests;
