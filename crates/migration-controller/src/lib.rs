//! The reconciler of Migrations. The passes are those of `fleetwright migrate`; this crate decides
//! when to make one, and publishes what it found.
//!
//! Invariants:
//! - Sources, targets, children and held controllers are read and written as the Migration's
//!   account. The operator's own account only reads Migrations and writes their status and Events.
//! - One task owns a Migration. When its spec changes or it goes, that task ends its hold.
//! - The end of a hold is tried until it works, also after a restart.
//! - A hold that timed out or was broken is not taken again until the spec changes.

mod account;
mod changes;
mod forsaken;
mod publish;
mod registry;
mod status;
mod tend;
mod watch;

use std::{collections::HashSet, sync::Arc};

use fleetwright_metrics::Metrics;
use fleetwright_ownership::Writer;
use futures::{StreamExt, stream::FuturesUnordered};
use kube::Client;
use tokio::sync::Notify;

use crate::{registry::Registry, watch::RefusedWatches};

/// What all Migrations share.
struct Context {
    /// The operator's own.
    client: Client,
    writer: Writer,
    /// The only ones that a Migration may name, unless there are none.
    accounts: Vec<String>,
    metrics: Arc<Metrics>,
    refused_watches: RefusedWatches,
    /// A task has stopped working on a spec, and may have left its hold.
    spec_ended: Notify,
}

/// Reconciles Migrations until it is dropped, as the `accounts` of the client's namespace.
pub async fn run(client: Client, accounts: Vec<String>, metrics: Arc<Metrics>) {
    let context = Context {
        writer: Writer::new(client.clone()),
        client,
        accounts,
        refused_watches: RefusedWatches::new(metrics.clone()),
        metrics,
        spec_ended: Notify::new(),
    };
    let (sender, registry) = tokio::sync::watch::channel(None);
    tokio::join!(
        registry::follow(&context, sender),
        forsaken::release(&context, registry.clone()),
        supervise(&context, registry)
    );
}

async fn supervise(context: &Context, mut registry: Registry) {
    let (mut tasks, mut tended) = (FuturesUnordered::new(), HashSet::new());
    loop {
        let names: Vec<_> =
            registry.borrow_and_update().iter().flat_map(|it| it.keys().cloned()).collect();
        for name in names.into_iter().filter(|name| tended.insert(name.clone())) {
            let registry = registry.clone();
            tasks.push(async move {
                tend::tend(context, &name, registry).await;
                name
            });
        }
        tokio::select! {
            Some(name) = tasks.next() => drop(tended.remove(&name)),
            Ok(()) = registry.changed() => {}
            else => return,
        }
    }
}
