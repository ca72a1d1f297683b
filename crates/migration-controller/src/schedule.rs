//! When a Migration makes its next pass. No I/O.

use std::time::{Duration, Instant};

use crate::status::Next;

/// How long to rest while sources and targets cannot be watched.
const UNWATCHED: Duration = Duration::from_secs(2);
/// Changes are gathered for so many times the length of the last pass, so that a busy source does
/// not keep the API server scanning.
const REST_FACTOR: u32 = 3;
const SHORTEST_REST: Duration = Duration::from_millis(300);
const LONGEST_REST: Duration = Duration::from_secs(15);

/// What the last pass left.
pub(crate) struct Schedule {
    pub(crate) next: Next,
    pub(crate) took: Duration,
    pub(crate) ended: Instant,
}

/// What is known of the sources and targets since the last pass began.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum WatchState {
    #[default]
    Unwatched,
    Unchanged,
    FirstChanged(Instant),
}

impl Schedule {
    /// The time until the next pass, if there is to be one.
    pub(crate) fn wait(
        &self,
        watched: WatchState,
        hold_left: Option<Duration>,
        now: Instant,
    ) -> Option<Duration> {
        let left = |since: Instant, span: Duration| span.saturating_sub(now - since);
        let gathering = (self.took * REST_FACTOR).clamp(SHORTEST_REST, LONGEST_REST);
        match (self.next, watched) {
            (Next::Halt, _) => None,
            (Next::Retry(delay), _) => {
                Some(left(self.ended, delay).min(hold_left.unwrap_or(delay)))
            }
            (Next::Rest(_), WatchState::Unwatched) => Some(left(self.ended, UNWATCHED)),
            (Next::Rest(limit), WatchState::Unchanged) => {
                limit.map(|limit| left(self.ended, limit))
            }
            (Next::Rest(_), WatchState::FirstChanged(at)) => {
                Some(left(at.max(self.ended), gathering))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_retry_ends_with_the_hold_and_a_rest_gathers_changes() {
        let (start, secs) = (Instant::now(), Duration::from_secs);
        let changed = |second| WatchState::FirstChanged(start + secs(second));
        // The pass took from second 8 to 10, and it is now second 11.
        for (next, watched, hold_left, wait) in [
            (Next::Halt, changed(11), None, None),
            (Next::Retry(secs(8)), changed(11), None, Some(7)),
            (Next::Retry(secs(8)), WatchState::Unchanged, Some(3), Some(3)),
            (Next::Rest(None), WatchState::Unchanged, None, None),
            (Next::Rest(Some(secs(300))), WatchState::Unchanged, None, Some(299)),
            (Next::Rest(None), WatchState::Unwatched, None, Some(1)),
            (Next::Rest(None), changed(9), None, Some(5)),
            (Next::Rest(None), changed(11), None, Some(6)),
        ] {
            let schedule = Schedule { next, took: secs(2), ended: start + secs(10) };
            let found = schedule.wait(watched, hold_left.map(secs), start + secs(11));
            assert_eq!(found, wait.map(secs), "{next:?}, {watched:?}");
        }
    }
}
