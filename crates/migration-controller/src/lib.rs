//! The reconciler of Migrations. The passes are those of `fleetwright migrate`; this crate decides
//! when to make one, and publishes what it found.
//!
//! Invariants:
//! - Sources, targets, children and held controllers are read and written as the Migration's
//!   account. The operator's own account only reads Migrations and writes their status and Events.
//! - A Migration has one reconcile at a time. When its spec changes or it goes, its hold ends first.
//! - The end of a hold is tried until it works, also after a restart.
//! - A hold that timed out or was broken is not taken again until the spec changes.

mod context;
mod controller;
mod orphaned;
mod publish;
mod run;
mod schedule;
mod status;
mod stored;

pub use controller::run;
