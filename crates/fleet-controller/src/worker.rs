//! One task for each Fleet, woken by its watches and its own timers.

use std::{collections::HashMap, sync::Arc, time::Duration};

use fleetwright_fleet_planner::view::Key;
use tokio::{
    sync::{Notify, mpsc::UnboundedReceiver},
    task::JoinSet,
    time::{Instant, sleep_until},
};
use tracing::Instrument;

use crate::{
    Context,
    turn::{self, Session},
    unused,
};

/// A timer is re-armed at least this often, in case the wall clock jumps.
const LONGEST_SLEEP: Duration = Duration::from_secs(3600);

/// Starts a task when a Fleet is first named, and wakes it each later time.
pub(crate) async fn supervise(context: &Arc<Context>, mut wakes: UnboundedReceiver<Key>) {
    let mut bells = HashMap::<Key, Arc<Notify>>::new();
    let mut owners = HashMap::new();
    let mut tasks = JoinSet::new();
    loop {
        let key = tokio::select! {
            Some(key) = wakes.recv() => key,
            Some(ended) = tasks.join_next_with_id() => {
                let id = ended.map_or_else(|error| error.id(), |(id, ())| id);
                let Some(key) = owners.remove(&id) else { continue };
                // A Fleet of that name may have come while the task was ending.
                bells.remove(&key);
                key
            }
            else => return,
        };
        if let Some(bell) = bells.get(&key) {
            bell.notify_one();
        } else if context.cache.has_fleet(&key) {
            let bell = bells.entry(key.clone()).or_default().clone();
            owners.insert(tasks.spawn(work(context.clone(), key.clone(), bell)).id(), key);
        }
    }
}

async fn work(context: Arc<Context>, key: Key, bell: Arc<Notify>) {
    let mut session = Session::default();
    while context.cache.has_fleet(&key) {
        let urgent = turn::until_healing_is_due(&context, &key, &bell);
        let slot = context.slots.acquire(session.is_troubled(), urgent).await;
        let span = tracing::info_span!("reconcile", namespace = key.namespace, fleet = key.name);
        // Boxed, so that a fleet that is idle or waits does not hold the memory of a turn.
        let turn = Box::pin(turn::take(&context, &key, &mut session, slot).instrument(span));
        let pause = turn.await;
        Box::pin(unused::after_move(&context, &key)).await;
        wait(&bell, pause).await;
    }
    context.limiter.note(&key, 0);
    context.metrics.set_standing_back(&key.namespace, &key.name, false);
    context.metrics.set_fleet(&key.namespace, &key.name, None);
    Box::pin(unused::after_deletion(&context, &key)).await;
}

/// Returns when the fleet has changed, or after `pause`.
pub(crate) async fn wait(bell: &Notify, pause: Option<Duration>) {
    tokio::select! {
        () = bell.notified() => {}
        () = until(pause.map(|pause| Instant::now() + pause.min(LONGEST_SLEEP))) => {}
    }
}

/// Sleeps until `alarm`, or for good.
pub(crate) async fn until(alarm: Option<Instant>) {
    match alarm {
        Some(alarm) => sleep_until(alarm).await,
        None => std::future::pending().await,
    }
}
