//! Serves a kind for each ApplicationDefinition, and keeps each Application as one HelmRelease.
//!
//! Invariants:
//! - Nothing here deletes anything. An Application owns its release, so the garbage collector and
//!   Flux do the deleting. It has a finalizer only while Flux would not: when the release is suspended.
//! - A kind's CRD never prunes a value that an earlier schema of that CRD would have stored.
//! - Flux is given nothing to install with its own rights, unless the definition asks for that.
//! - A write to a release names only our fields, and the version that was just read. A release is
//!   never written while it or its Application is being deleted.
//! - The settings in force are stored on the CRD, in the same write as its schema. So a change that
//!   is held is held whole.
//! - The cache only says whether there is work. A settled cluster causes no request.

mod application;
mod definition;
mod engine;
mod head;
mod schema;
mod served;
mod verdict;

use std::time::Duration;

pub use engine::run;
use fleetwright_metrics::Metrics;
use fleetwright_ownership::Writer;

/// How often a turn reads and decides again after a conflict, before it steps back.
const ATTEMPTS: usize = 5;

/// What all turns share.
struct Context<'a> {
    writer: Writer,
    metrics: &'a Metrics,
    /// Held while a CRD is judged and written, so that of two rivals the second sees the first.
    installing: tokio::sync::Mutex<()>,
}

/// When an object needs its next turn, if no watch reports a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Next {
    Never,
    After(Duration),
    /// A request failed: after a pause that grows.
    Retry,
}
