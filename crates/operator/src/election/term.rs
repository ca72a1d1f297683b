//! Until when this replica may act.

use tokio::{
    sync::watch,
    time::{Instant, sleep_until},
};

/// The end of the present term, on the monotonic clock. Clones share it.
#[derive(Clone, Default)]
pub(super) struct Term(watch::Sender<Option<Instant>>);

impl Term {
    pub(super) fn set_end(&self, end: Option<Instant>) {
        self.0.send_replace(end);
    }

    pub(super) fn is_running(&self) -> bool {
        self.end().is_some()
    }

    pub(super) async fn begun(&self) {
        let mut changes = self.0.subscribe();
        while !self.is_running() && changes.changed().await.is_ok() {}
    }

    pub(super) async fn ended(&self) {
        let mut changes = self.0.subscribe();
        while let Some(end) = self.end() {
            tokio::select! {
                () = sleep_until(end) => {}
                _ = changes.changed() => {}
            }
        }
    }

    fn end(&self) -> Option<Instant> {
        self.0.borrow().filter(|end| Instant::now() < *end)
    }
}
