//! Bounds the work in flight. Healing has a lane of its own, so routine work cannot starve it.

use tokio::sync::{Semaphore, SemaphorePermit};

/// How many fleets are reconciled at once, on each lane.
const CONCURRENCY: usize = 16;

pub(crate) struct Slots {
    routine: Semaphore,
    /// For fleets whose last turn went wrong, perhaps only after a request had timed out.
    retrying: Semaphore,
    /// For routine work that has asked at the gate, whose answers would go stale in the queue.
    resumed: Semaphore,
    healing: Semaphore,
}

impl Slots {
    pub(crate) fn new() -> Self {
        let lane = || Semaphore::new(CONCURRENCY);
        Self { routine: lane(), retrying: lane(), resumed: lane(), healing: lane() }
    }

    /// A place for routine work or a retry, or on healing's once `urgent` has come.
    pub(crate) async fn acquire(
        &self,
        is_retry: bool,
        urgent: impl Future<Output = ()>,
    ) -> Option<SemaphorePermit<'_>> {
        let lane = if is_retry { &self.retrying } else { &self.routine };
        tokio::select! {
            biased;
            permit = lane.acquire() => permit.ok(),
            permit = async { urgent.await; self.healing.acquire().await } => permit.ok(),
        }
    }

    /// A place for a turn that gave its own up.
    pub(crate) async fn resume(&self, heals: bool) -> Option<SemaphorePermit<'_>> {
        let lane = if heals { &self.healing } else { &self.resumed };
        lane.acquire().await.ok()
    }
}
