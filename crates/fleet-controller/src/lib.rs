//! The reconciler of Fleets: [`observe`], plan, [`act`], and again until nothing is left.
//!
//! Invariants:
//! - One task owns a Fleet, so healing and rolling never act at once.
//! - The cache only says whether there is work. Every write but status and the keeping of a
//!   volume follows an uncached read, and no other request comes between that read and a planner's
//!   step.
//! - Nothing that a decision rests on lives only in this process, except what lets a reservation go.
//! - A settled fleet causes no request.

mod act;
mod expiry;
mod export;
mod installs;
mod limiter;
mod observe;
mod probe;
mod request;
mod requeue;
mod slots;
mod turn;
mod unused;
mod worker;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use fleetwright_fleet_planner::Config;
use fleetwright_metrics::Metrics;
use fleetwright_ownership::Writer;
pub use observe::survey;
pub use request::ReplaceRequest;

use crate::{
    installs::Installs, limiter::ReplacementLimiter, observe::Cache, slots::Slots,
    unused::UnusedReservations,
};

/// What all fleets share.
struct Context {
    config: Config,
    writer: Writer,
    cache: Cache,
    limiter: ReplacementLimiter,
    installs: Installs,
    unused: UnusedReservations,
    slots: Slots,
    metrics: Arc<Metrics>,
}

/// Reconciles Fleets until it is dropped, which stops every write at once.
pub async fn run(client: kube::Client, config: Config, metrics: Arc<Metrics>) {
    let (cache, wakes) = Cache::new();
    let context = Arc::new(Context {
        writer: Writer::new(client.clone()),
        limiter: ReplacementLimiter::new(config.max_concurrent_replacements),
        installs: Installs::default(),
        unused: UnusedReservations::default(),
        slots: Slots::new(),
        config,
        cache,
        metrics,
    });
    tokio::join!(
        observe::watch_all(&client, &context),
        worker::supervise(&context, wakes),
        expiry::run(&context)
    );
}

/// Every state behind a lock here is whole between statements, so a panic elsewhere leaves it usable.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A short name that stays the same for the same text, in every release.
fn digest(text: &str) -> String {
    use sha2::Digest;
    hex::encode(&sha2::Sha256::digest(text)[..10])
}
