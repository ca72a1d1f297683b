//! The time of one plan.

use std::cell::Cell;

use jiff::{SignedDuration, Timestamp};

/// A fixed instant that notes each deadline it is asked about, so that no timer can be forgotten.
#[derive(Debug)]
pub struct Clock {
    now: Timestamp,
    requeue_at: Cell<Option<Timestamp>>,
}

impl Clock {
    /// A clock that stands at `now`.
    pub fn at(now: Timestamp) -> Self {
        Self { now, requeue_at: Cell::new(None) }
    }

    /// The instant. To compare it with a deadline, use [`reached`](Self::reached).
    pub fn now(&self) -> Timestamp {
        self.now
    }

    /// The instant as status can hold it, and never earlier than it is.
    pub fn stamp(&self) -> Timestamp {
        Self::after(self.now, SignedDuration::ZERO)
    }

    /// Whether `deadline` has come.
    pub fn reached(&self, deadline: Timestamp) -> bool {
        if deadline > self.now {
            self.requeue_at.update(|at| Some(at.map_or(deadline, |at| at.min(deadline))));
        }
        deadline <= self.now
    }

    /// Whether `span` has passed since `start`.
    pub fn elapsed(&self, start: Timestamp, span: SignedDuration) -> bool {
        self.reached(Self::after(start, span))
    }

    /// The first deadline that had not come: when the plan may change by time alone.
    pub fn requeue_at(&self) -> Option<Timestamp> {
        self.requeue_at.get()
    }

    /// `span` after `start`, rounded up to a whole second, which is what status can hold.
    pub fn after(start: Timestamp, span: SignedDuration) -> Timestamp {
        let end = start.saturating_add(span).unwrap_or(Timestamp::MAX);
        let seconds = end.as_second() + i64::from(end.subsec_nanosecond() > 0);
        Timestamp::from_second(seconds).unwrap_or(Timestamp::MAX)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_requeues_at_the_first_deadline_still_to_come() {
        let second = |n| Timestamp::from_second(n).unwrap();
        let clock = Clock::at(second(10));
        assert_eq!([30, 10, 20, 5].map(|n| clock.reached(second(n))), [false, true, false, true]);
        assert_eq!(clock.requeue_at(), Some(second(20)));
    }

    #[test]
    fn a_deadline_is_never_early_and_never_overflows() {
        let after = |span| Clock::after(Timestamp::UNIX_EPOCH, span);
        assert_eq!(after(SignedDuration::from_millis(1001)).as_second(), 2);
        assert_eq!(after(SignedDuration::MAX), Timestamp::MAX);
    }
}
