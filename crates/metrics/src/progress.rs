//! Whether the operator is making progress: it is, unless work that it has begun stands still.
//!
//! An idle operator and a standby have begun none. A request that fails is progress, so a lost API
//! server does not get the operator restarted, which would mend nothing.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

pub(crate) struct Progress {
    limit: Duration,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    begun: u64,
    /// What each activity is, and when it last advanced.
    running: HashMap<u64, (String, Instant)>,
}

/// Work that must advance or end within the stall timeout. It ends when this is dropped.
#[must_use = "the activity ends when this is dropped"]
pub struct Activity<'a> {
    progress: &'a Progress,
    id: u64,
}

impl Progress {
    pub(crate) fn new(limit: Duration) -> Self {
        Self { limit, state: Mutex::default() }
    }

    pub(crate) fn begin(&self, what: String) -> Activity<'_> {
        let mut state = self.state.lock();
        state.begun += 1;
        let id = state.begun;
        state.running.insert(id, (what, Instant::now()));
        Activity { progress: self, id }
    }

    /// Names the activity that has stood still longest, if that is too long.
    pub(crate) fn stall(&self, now: Instant) -> Option<String> {
        let state = self.state.lock();
        let (what, since) = state.running.values().min_by_key(|(_, since)| *since)?;
        let still = now.saturating_duration_since(*since);
        (still > self.limit).then(|| format!("no progress in {what} for {}s", still.as_secs()))
    }
}

impl Activity<'_> {
    /// Notes that the work has got further.
    pub fn advance(&self) {
        if let Some((_, since)) = self.progress.state.lock().running.get_mut(&self.id) {
            *since = Instant::now();
        }
    }
}

impl Drop for Activity<'_> {
    fn drop(&mut self) {
        self.progress.state.lock().running.remove(&self.id);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_begun_work_that_stands_still_is_a_stall() {
        let progress = Progress::new(Duration::from_secs(3600));
        let in_hours = |hours: u64| Instant::now() + Duration::from_secs(hours * 3600 + 1);
        assert_eq!(progress.stall(in_hours(9)), None);

        let (first, second) = (progress.begin("a".into()), progress.begin("b".into()));
        assert_eq!(progress.stall(in_hours(0)), None);
        assert!(progress.stall(in_hours(1)).unwrap().contains("in a for"));
        first.advance();
        assert!(progress.stall(in_hours(1)).unwrap().contains("in b for"));

        drop((first, second));
        assert_eq!(progress.stall(in_hours(9)), None);
    }
}
