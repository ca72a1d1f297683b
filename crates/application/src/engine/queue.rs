//! Whose turn is next. An object has one turn at a time, and any number of wakes make one more.

use std::{
    collections::{BTreeSet, HashMap, HashSet, VecDeque},
    time::Duration,
};

use tokio::time::Instant;

use super::Key;
use crate::Next;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Queue {
    order: VecDeque<Key>,
    waiting: HashSet<Key>,
    running: HashSet<Key>,
    alarms: BTreeSet<(Instant, Key)>,
    /// The alarm that each object was last given, and how far ahead that was.
    pauses: HashMap<Key, (Instant, Duration)>,
}

impl Queue {
    pub(super) fn wake(&mut self, key: Key) {
        if self.waiting.insert(key.clone()) {
            self.order.push_back(key);
        }
    }

    pub(super) fn start(&mut self, now: Instant) -> Option<Key> {
        while self.alarm().is_some_and(|alarm| alarm <= now) {
            let (_, key) = self.alarms.pop_first()?;
            self.wake(key);
        }
        let place = self.order.iter().position(|key| !self.running.contains(key))?;
        let key = self.order.remove(place)?;
        self.waiting.remove(&key);
        self.running.insert(key.clone());
        Some(key)
    }

    pub(super) fn finish(&mut self, key: Key, next: Next, now: Instant) {
        self.running.remove(&key);
        let last = self.pauses.remove(&key);
        if let Some((alarm, _)) = last {
            self.alarms.remove(&(alarm, key.clone()));
        }
        let pause = match next {
            Next::Never => return,
            Next::After(pause) => pause,
            Next::Retry => last.map_or(FIRST_PAUSE, |(_, pause)| LONGEST_PAUSE.min(2 * pause)),
        };
        self.alarms.insert((now + pause, key.clone()));
        self.pauses.insert(key, (now + pause, pause));
    }

    pub(super) fn alarm(&self) -> Option<Instant> {
        self.alarms.first().map(|(alarm, _)| *alarm)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wakes_during_a_turn_make_one_more_and_failures_back_off_until_a_success() {
        let (mut queue, key, now) = (Queue::default(), Key::Definition("a".into()), Instant::now());
        queue.wake(key.clone());
        for (next, pause) in
            [(Next::Retry, Some(250)), (Next::Retry, Some(500)), (Next::Never, None)]
        {
            assert_eq!(queue.start(now), Some(key.clone()));
            queue.wake(key.clone());
            queue.wake(key.clone());
            assert_eq!(queue.start(now), None);
            queue.finish(key.clone(), next, now);
            assert_eq!(queue.alarm(), pause.map(|it| now + Duration::from_millis(it)));
        }
        assert_eq!(queue.start(now), Some(key.clone()));
        queue.finish(key.clone(), Next::After(LONGEST_PAUSE), now);
        assert_eq!([now, now + LONGEST_PAUSE].map(|at| queue.start(at)), [None, Some(key)]);
    }
}
