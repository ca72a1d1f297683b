//! Tells a key's task that the key was enqueued.

use std::{cell::Cell, time::Duration};

use tokio::sync::Notify;

/// A timer ends at least this often, in case the wall clock jumps.
const LONGEST_SLEEP: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub(crate) struct Signal {
    /// The key was enqueued since its last reconcile began.
    pub(crate) raised: Cell<bool>,
    notify: Notify,
}

impl Signal {
    pub(crate) fn raise(&self) {
        self.raised.set(true);
        self.notify.notify_waiters();
    }

    /// Returns when the key is next enqueued, or after `limit`.
    pub(crate) async fn next(&self, limit: Option<Duration>) {
        let enqueued = self.notify.notified();
        match limit {
            Some(limit) => _ = tokio::time::timeout(limit.min(LONGEST_SLEEP), enqueued).await,
            None => enqueued.await,
        }
    }
}
