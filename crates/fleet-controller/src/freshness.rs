//! How far what is known of a fleet can be believed, and how far each action must believe it.

use std::time::Duration;

use fleetwright_fleet_planner::{Action, ActionKind, view::Versions};
use tokio::time::Instant;

/// A read that took longer than this says too little about now to stop or delete anything.
const SLOWEST_READ: Duration = Duration::from_secs(10);
/// How long after a reconcile the next one waits for the watches to catch up, before it reads.
const WATCH_LAG: Duration = Duration::from_secs(1);

/// How recently the fleet was read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Freshness {
    /// It must be read before anything is planned.
    Outdated,
    Cached,
    /// It was read in this reconcile, with other requests since.
    Read,
    /// It was read just now.
    Fresh,
}

impl Freshness {
    pub(crate) fn of_read(took: Duration) -> Self {
        if took < SLOWEST_READ { Self::Fresh } else { Self::Read }
    }

    pub(crate) fn needed_for(action: &Action) -> Self {
        match action {
            Action::Step(_)
            | Action::Scale(..)
            | Action::BeginRecreation(_)
            | Action::Restore(_)
            | Action::SetDeletionPolicy(_) => Self::Fresh,
            Action::KeepVolumes(changes) if changes.iter().all(|it| !it.keeps_less) => Self::Cached,
            _ => Self::Read,
        }
    }

    /// What is left of it after an attempt at an action, which may have met a `conflict`.
    pub(crate) fn after(self, kind: ActionKind, conflict: bool) -> Self {
        use ActionKind::{Ask, Budget, Companions, KeepVolumes, Reserve};
        match kind {
            // None of these changes anything that a read returns.
            Reserve | Companions | Budget | KeepVolumes | Ask(_) if !conflict => {
                self.min(Self::Read)
            }
            _ => Self::Outdated,
        }
    }
}

/// What the cache must catch up with, after a reconcile, before it is believed again.
#[derive(Default)]
pub(crate) struct CacheLag {
    /// What the last reconcile read or wrote.
    pub(crate) seen: Versions,
    /// Until when it is worth waiting for that.
    awaited_until: Option<Instant>,
    /// A write may have happened without our knowing.
    in_doubt: bool,
}

impl CacheLag {
    /// How much longer to wait for an event that a watch owes, if one does. Versions cannot show
    /// that the cache `lacks_created`.
    pub(crate) fn time_to_wait(
        &self,
        cached: &Versions,
        lacks_created: bool,
        now: Instant,
    ) -> Option<Duration> {
        let left = self.awaited_until?.checked_duration_since(now);
        left.filter(|_| lacks_created || cached.lags_behind(&self.seen))
    }

    /// Whether a reconcile can begin from the cache. What the last one saw is then forgotten.
    pub(crate) fn take_caught_up(&mut self, cached: &Versions) -> bool {
        cached.has_caught_up_with(&std::mem::take(&mut self.seen)) && !self.in_doubt
    }

    pub(crate) fn note_end(&mut self, failed: bool, now: Instant) {
        (self.in_doubt, self.awaited_until) = (failed, Some(now + WATCH_LAG));
    }
}

#[cfg(test)]
mod tests {
    use fleetwright_fleet_planner::volumes::Change;
    use fleetwright_fleet_state::{Probe, Step};

    use super::{Freshness::*, *};

    #[test]
    fn only_keeping_more_may_rest_on_the_cache() {
        let keep = |keeps_less| {
            let change = Change { volume: "v".into(), claim_uid: None, record: None, keeps_less };
            Action::KeepVolumes(vec![change])
        };
        for (action, needed) in [
            (keep(false), Cached),
            (keep(true), Read),
            (Action::CreateWorkload(3), Read),
            (Action::Step(Step::ApplyWorkload), Fresh),
            (Action::BeginRecreation(Vec::new()), Fresh),
            (Action::Restore(Vec::new()), Fresh),
            (Action::SetDeletionPolicy(Vec::new()), Fresh),
        ] {
            assert_eq!(Freshness::needed_for(&action), needed, "{action:?}");
        }
    }

    #[test]
    fn a_slow_read_or_any_other_request_leaves_too_little_for_a_step() {
        assert_eq!([9, 10].map(|it| Freshness::of_read(Duration::from_secs(it))), [Fresh, Read]);
        for (before, kind, conflict, after) in [
            (Fresh, ActionKind::Ask(Probe::Gate), false, Read),
            (Fresh, ActionKind::Companions, false, Read),
            (Cached, ActionKind::KeepVolumes, false, Cached),
            (Fresh, ActionKind::Companions, true, Outdated),
            (Fresh, ActionKind::Step, false, Outdated),
        ] {
            assert_eq!(before.after(kind, conflict), after, "{kind:?}");
        }
    }

    #[test]
    fn the_cache_is_awaited_for_a_second_and_believed_once_it_has_caught_up() {
        let (end, ms) = (Instant::now(), Duration::from_millis);
        let at = |version| {
            let mut versions = Versions::default();
            versions.note("uid", version);
            versions
        };
        for (failed, cached, later, wait, caught_up) in [
            (false, "5", 0, None, true),
            (true, "5", 0, None, false),
            (false, "4", 400, Some(600), false),
            (false, "4", 1001, None, false),
        ] {
            let mut lag = CacheLag { seen: at("5"), ..CacheLag::default() };
            lag.note_end(failed, end);
            assert_eq!(lag.time_to_wait(&at(cached), false, end + ms(later)), wait.map(ms));
            assert_eq!(
                lag.time_to_wait(&at(cached), true, end + ms(later)).is_some(),
                later < 1000
            );
            assert_eq!(lag.take_caught_up(&at(cached)), caught_up);
        }
    }
}
