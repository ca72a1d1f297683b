//! The growing pause after reconciles that fail in a row.

use std::time::Duration;

use tokio::time::Instant;

const FIRST: Duration = Duration::from_millis(250);

#[derive(Default)]
pub(crate) struct Backoff {
    pub(crate) failures: u32,
    retry_at: Option<Instant>,
}

impl Backoff {
    /// Notes a failure, and returns the pause until the retry. A reconcile that a change has brought
    /// forward does not count, so that a busy object does not escalate sooner.
    pub(crate) fn fail(&mut self, now: Instant, longest: Duration) -> Duration {
        let retry_at = self.retry_at.filter(|at| *at > now).unwrap_or_else(|| {
            self.failures += 1;
            now + FIRST.saturating_mul(1 << (self.failures - 1).min(16)).min(longest)
        });
        self.retry_at = Some(retry_at);
        retry_at - now
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pause_doubles_up_to_a_limit_and_early_failures_do_not_count() {
        let (mut backoff, start, ms) = (Backoff::default(), Instant::now(), Duration::from_millis);
        for (at, pause, failures) in
            [(0, 250, 1), (100, 150, 1), (250, 500, 2), (750, 800, 3), (9000, 800, 4)]
        {
            let found = (backoff.fail(start + ms(at), ms(800)), backoff.failures);
            assert_eq!(found, (ms(pause), failures), "at {at} ms");
        }
    }
}
