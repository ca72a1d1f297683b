//! The work queue. Each key has a task, which waits for a place, reconciles, and waits for a change.

use std::{
    cell::RefCell, collections::HashMap, hash::Hash, panic::AssertUnwindSafe, rc::Rc, sync::Arc,
    time::Duration,
};

use fleetwright_metrics::Metrics;
use futures::FutureExt;
use tokio::{
    sync::Notify,
    task::{LocalSet, spawn_local},
    time::{Instant, sleep},
};

use crate::{
    backoff::Backoff,
    priority::{Places, Priority},
    reconciler::{Attempt, Outcome, Reconciler, Urgency},
    signal::Signal,
};

/// The keys that are to be reconciled. A clone is the same queue.
#[derive(Clone)]
pub struct WorkQueue<K>(Rc<Keys<K>>);

struct Keys<K> {
    /// Every key that has been enqueued and is not [gone](Outcome::Gone).
    known: RefCell<HashMap<K, Rc<Signal>>>,
    /// Those that have no task yet.
    new: RefCell<Vec<(K, Rc<Signal>)>>,
    has_new: Notify,
}

impl<K> Default for WorkQueue<K> {
    fn default() -> Self {
        let (known, new, has_new) = Default::default();
        Self(Rc::new(Keys { known, new, has_new }))
    }
}

impl<K: Clone + Eq + Hash + 'static> WorkQueue<K> {
    /// Has `key` reconciled, in a reconcile that begins after this call.
    pub fn enqueue(&self, key: K) {
        let mut known = self.0.known.borrow_mut();
        let signal = known.entry(key).or_insert_with_key(|key| {
            let signal = Rc::<Signal>::default();
            self.0.new.borrow_mut().push((key.clone(), signal.clone()));
            self.0.has_new.notify_one();
            signal
        });
        signal.raise();
    }

    /// Enqueues again each key that is `wanted` and is not [gone](Outcome::Gone).
    pub fn enqueue_known(&self, wanted: impl Fn(&K) -> bool) {
        let known = self.0.known.borrow();
        known.iter().filter(|(key, _)| wanted(key)).for_each(|(_, signal)| signal.raise());
    }

    /// Reconciles until it is dropped, and runs `watches` meanwhile. Both may call `spawn_local`.
    pub async fn run<R: Reconciler<Key = K>>(
        &self,
        reconciler: Rc<R>,
        metrics: Arc<Metrics>,
        watches: impl Future,
    ) {
        let places = Places::new(R::CONCURRENCY);
        let worker = Rc::new(Worker { reconciler, metrics, places, queue: self.clone() });
        let start_tasks = async {
            loop {
                for (key, signal) in self.0.new.take() {
                    spawn_local(worker.clone().follow(key, signal));
                }
                self.0.has_new.notified().await;
            }
        };
        LocalSet::new().run_until(futures::future::join(watches, start_tasks)).await;
    }
}

/// What the tasks of one queue share.
struct Worker<R: Reconciler> {
    reconciler: Rc<R>,
    metrics: Arc<Metrics>,
    places: Places,
    queue: WorkQueue<R::Key>,
}

impl<R: Reconciler> Worker<R> {
    /// Reconciles one key until it is gone.
    async fn follow(self: Rc<Self>, key: R::Key, signal: Rc<Signal>) {
        let (mut state, mut backoff) = (R::State::default(), Backoff::default());
        loop {
            let attempt = self.attempt(&key, &mut state, &signal, backoff.failures);
            let outcome = AssertUnwindSafe(attempt).catch_unwind().await;
            let mut back_off = || backoff.fail(Instant::now(), R::LONGEST_BACKOFF);
            let requeue_after = match outcome {
                Ok(Outcome::Done(after)) => {
                    backoff = Backoff::default();
                    after
                }
                Ok(Outcome::Failed(after)) => Some(back_off().min(after.unwrap_or(Duration::MAX))),
                Ok(Outcome::Postponed(after)) => after,
                Ok(Outcome::Gone) => break,
                Err(_) => {
                    let (kind, pause) = (R::kind(&key), back_off());
                    tracing::error!(kind, ?key, "a reconcile panicked; trying again in {pause:?}");
                    self.metrics.panicked(kind);
                    state = R::State::default();
                    // No change cuts this short, since the reconcile may have caused one itself.
                    sleep(pause).await;
                    continue;
                }
            };
            if !signal.raised.get() {
                signal.next(requeue_after).await;
            }
        }
        self.queue.0.known.borrow_mut().remove(&key);
        // An object of that name may have come during the last reconcile.
        if signal.raised.get() {
            self.queue.enqueue(key);
        }
    }

    async fn attempt(
        &self,
        key: &R::Key,
        state: &mut R::State,
        signal: &Signal,
        failures: u32,
    ) -> Outcome {
        while let Some(delay) = self.reconciler.delay(key, state) {
            signal.next(Some(delay)).await;
        }
        let (places, count) = (&self.places, self.reconciler.places(key));
        let priority = if failures > 0 { Priority::Retry } else { Priority::Routine };
        let urgent = async {
            while let Urgency::Routine(ask_again) = self.reconciler.urgency(key, state) {
                signal.next(ask_again).await;
            }
            places.take(Priority::Urgent, count).await
        };
        let place = tokio::select! {
            biased;
            it = places.take(priority, count) => it,
            it = urgent => it,
        };
        signal.raised.set(false);
        let attempt = Attempt { failures, place, count, places, signal };
        // Boxed, so that a key that is idle or waits does not hold the memory of a reconcile.
        Box::pin(self.reconciler.reconcile(key, state, attempt)).await
    }
}

#[cfg(test)]
mod tests;
