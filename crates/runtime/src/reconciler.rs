//! What a controller gives the work queue, and what it gets from it.

use std::{hash::Hash, time::Duration};

use tokio::sync::SemaphorePermit;

use crate::{
    priority::{Places, Priority},
    signal::Signal,
};

/// A controller, as the [`WorkQueue`](crate::WorkQueue) calls it.
pub trait Reconciler: 'static {
    /// Names what is reconciled.
    type Key: Clone + Eq + Hash + std::fmt::Debug;
    /// What a key keeps between reconciles. A panic drops it, as a restart would.
    type State: Default;

    /// How many places each [`Priority`] has.
    const CONCURRENCY: usize = 8;
    /// The longest pause after a failure.
    const LONGEST_BACKOFF: Duration;

    /// The label `kind` of a key's metrics.
    fn kind(key: &Self::Key) -> &'static str;

    /// How many places a key's next reconcile takes. It must not be more than there are.
    fn places(&self, _key: &Self::Key) -> u32 {
        1
    }

    /// How much longer a key that was enqueued may gather changes, before it waits for a place. Asked
    /// again each time that it is enqueued meanwhile.
    fn delay(&self, _key: &Self::Key, _state: &Self::State) -> Option<Duration> {
        None
    }

    /// Asked of a key that waits for a place, and again each time that it is enqueued meanwhile.
    fn urgency(&self, _key: &Self::Key, _state: &Self::State) -> Urgency {
        Urgency::Routine(None)
    }

    /// Brings about what the object asks for. It is also called for an object that has gone.
    fn reconcile(
        &self,
        key: &Self::Key,
        state: &mut Self::State,
        attempt: Attempt<'_>,
    ) -> impl Future<Output = Outcome>;
}

/// Whether a key that waits should move to [`Priority::Urgent`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Urgency {
    /// It should.
    Urgent,
    /// It should not. The duration says when time alone may change that.
    Routine(Option<Duration>),
}

/// How a reconcile ended. Each duration is a `requeue_after`: the time until the next reconcile,
/// unless the key is enqueued sooner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It succeeded, which ends any back-off.
    Done(Option<Duration>),
    /// It failed. It is retried after a back-off, or after the duration if that is shorter.
    Failed(Option<Duration>),
    /// Nothing was tried, so any back-off stays as it is.
    Postponed(Option<Duration>),
    /// There is no such object, so the key's state is dropped.
    Gone,
}

/// One reconcile's place in the queue, which is given up when this is dropped.
pub struct Attempt<'a> {
    /// How many reconciles in a row have failed before this one.
    pub failures: u32,
    pub(crate) place: Option<SemaphorePermit<'a>>,
    pub(crate) count: u32,
    pub(crate) places: &'a Places,
    pub(crate) signal: &'a Signal,
}

impl<'a> Attempt<'a> {
    /// Leaves the place to another key for as long as `wait` takes, and then takes one of `priority`.
    pub async fn step_aside<T>(&mut self, wait: impl Future<Output = T>, priority: Priority) -> T {
        self.place = None;
        let output = wait.await;
        self.place = self.places.take(priority, self.count).await;
        output
    }

    /// Returns once `holds` does. It is asked at once, and again each time that the key is enqueued.
    /// Another reconcile still follows this one.
    pub fn until<F: Fn() -> bool>(&self, holds: F) -> impl Future<Output = ()> + use<'a, F> {
        let signal = self.signal;
        async move {
            while !holds() {
                signal.next(None).await;
            }
        }
    }
}
