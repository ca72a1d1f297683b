//! The reconciler of Fleets: [`observe`], [`plan`], [`act`], and again until nothing is left.
//! Begin reading at [`mod@reconcile`].
//!
//! Invariants:
//! - A Fleet has one reconcile at a time, so healing and rolling never act at once.
//! - The cache only says whether there is work. Every write but status and the keeping of a
//!   volume follows an uncached read, and no other request comes between that read and a planner's
//!   step. Many new fleets may share the read that finds their names free.
//! - Nothing that a decision rests on lives only in this process, except what lets a reservation go,
//!   and the new password of a rotation, which begins again without it.
//! - A settled fleet causes no request, though its members may be asked for their roles or at the gate.

mod act;
mod cache;
mod context;
mod controller;
mod expiry;
mod export;
mod freshness;
mod installs;
mod limiter;
mod observe;
mod observers;
mod on_demand;
mod passwords;
mod plan;
mod probe;
mod reconcile;
mod request;
#[cfg(test)]
mod testing;
mod throttle;
mod unused;
mod watches;

pub use controller::run;
pub use fleetwright_fleet_planner::Config;
pub use observe::{read_runs, survey};
pub use request::{Replace, ReplaceRequest};
