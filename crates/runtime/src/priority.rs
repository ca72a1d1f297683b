//! Bounds the reconciles in flight.

use tokio::sync::{Semaphore, SemaphorePermit};

/// Why a reconcile needs a place. Each priority has places of its own, given out in order of arrival.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Priority {
    /// A key was enqueued.
    Routine,
    /// The last reconcile failed, perhaps only after a request had timed out.
    Retry,
    /// The reconcile gave up its place to wait for an answer, which would go stale in the queue.
    Resumed,
    /// The work must not wait behind any of the others.
    Urgent,
}

pub(crate) struct Places([Semaphore; 4]);

impl Places {
    pub(crate) fn new(for_each_priority: usize) -> Self {
        Self(std::array::from_fn(|_| Semaphore::new(for_each_priority)))
    }

    pub(crate) async fn take(&self, priority: Priority, count: u32) -> Option<SemaphorePermit<'_>> {
        self.0[priority as usize].acquire_many(count).await.ok()
    }
}
