//! Puts off the reconciles that only follow a new fleet's progress, while very many fleets start.

use std::{rc::Rc, time::Duration};

use fleetwright_fleet_planner::view::Observed;
use fleetwright_runtime::Outcome;
use tokio::time::Instant;

/// Up to this many fleets that start at once, each change is reconciled as it comes.
const BURST: usize = 128;
/// Above that, the pause grows with their number, so that together they cause a fixed load.
const PAUSE_FOR_EACH: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// Counts the fleets that are starting, each of which holds a clone.
#[derive(Clone, Default)]
pub(crate) struct Starting(Rc<()>);

/// Of one fleet that is starting. Hooks report in ways of their own, so a fleet with any never waits.
pub(crate) struct Throttle {
    starting: Starting,
    last: Option<Reconciled>,
    /// The version that our last write of the status gave the Fleet.
    written: String,
    had_ready_member: bool,
}

/// A reconcile that succeeded.
struct Reconciled {
    ended: Instant,
    requeue_after: Option<Duration>,
    fleet_version: String,
    counts: Counts,
}

/// A change in any of these is more than progress.
#[derive(PartialEq)]
struct Counts {
    volumes: usize,
    ready: i32,
    terminating: usize,
}

impl Throttle {
    pub(crate) fn among(starting: &Starting) -> Self {
        let (last, written, had_ready_member) = Default::default();
        Self { starting: starting.clone(), last, written, had_ready_member }
    }

    pub(crate) fn note_status(&mut self, version: &str) {
        self.written = version.into();
    }

    pub(crate) fn note_end(&mut self, saw: &Observed, outcome: Option<Outcome>, ended: Instant) {
        self.had_ready_member |= saw.ready() > 0;
        self.last = match outcome {
            Some(Outcome::Done(requeue_after)) if !saw.fleet.has_hooks() => Some(Reconciled {
                ended,
                requeue_after,
                fleet_version: saw.fleet.version.clone(),
                counts: Counts::of(saw),
            }),
            _ => None,
        };
    }

    /// How long progress may go unreported.
    pub(crate) fn pause(&self) -> Duration {
        // One clone is the controller's.
        match Rc::strong_count(&self.starting.0) - 1 {
            ..=BURST => Duration::ZERO,
            many => PAUSE_FOR_EACH
                .saturating_mul(many.try_into().unwrap_or(u32::MAX))
                .min(LONGEST_PAUSE),
        }
    }

    /// How much longer the next reconcile can wait. It waits past no deadline that the last one knew,
    /// and not at all for an edit, a volume that must be kept, a Pod that is being deleted, or a member
    /// that is Ready or no longer is.
    pub(crate) fn delay(&self, cached: &Observed, now: Instant) -> Option<Duration> {
        let last = self.last.as_ref().filter(|last| {
            [&last.fleet_version, &self.written].contains(&&cached.fleet.version)
                && last.counts == Counts::of(cached)
        })?;
        let pause = self.pause().min(last.requeue_after.unwrap_or(Duration::MAX));
        Some(pause.saturating_sub(now - last.ended)).filter(|left| !left.is_zero())
    }

    /// Whether healing can wait its turn, since the fleet has never served.
    pub(crate) fn is_routine(&self, cached: &Observed) -> bool {
        self.last.is_some()
            && !self.had_ready_member
            && cached.ready() == 0
            && !self.pause().is_zero()
    }
}

impl Counts {
    fn of(observed: &Observed) -> Self {
        Self {
            volumes: observed.claims.values().filter(|it| it.claim.has_volume()).count(),
            ready: observed.ready(),
            terminating: observed.pods.iter().filter(|it| it.pod.termination.is_some()).count(),
        }
    }
}

#[cfg(test)]
mod tests {
    use fleetwright_fleet_planner::view::{ClaimView, FleetView, PodView};
    use serde_json::{from_value, json};

    use super::*;
    use crate::testing;

    /// A fleet with one member, of which each of `words` is true.
    fn observed(words: &str) -> Observed {
        let (mut fleet, is) = (testing::fleet(), |word| words.contains(word));
        fleet["metadata"]["resourceVersion"] =
            json!(1 + u8::from(is("reported")) + 2 * u8::from(is("edited"))).to_string().into();
        fleet["spec"]["hooks"] = json!(is("hooks").then(|| json!({"status": "role"})));
        let mut observed = Observed::of(FleetView::of(from_value(fleet).unwrap()).into());
        let ready = json!({"type": "Ready", "status": if is("ready") { "True" } else { "False" }});
        let deleted = is("deleted").then_some("2026-01-01T00:00:00Z");
        let pod = json!({"metadata": {"name": "queue-0", "deletionTimestamp": deleted}, "status": {"conditions": [ready]},
            "spec": {"containers": [], "nodeName": is("placed").then_some("a")}});
        observed.pods.push(PodView::of(from_value(pod).unwrap()).into());
        let claim = json!({"spec": {"volumeName": is("bound").then_some("pv")}});
        observed
            .claims
            .insert("data-queue-0".into(), ClaimView::of(from_value(claim).unwrap()).into());
        observed
    }

    #[test]
    fn only_progress_waits_and_only_among_very_many() {
        let done = |seconds: Option<u64>| Some(Outcome::Done(seconds.map(Duration::from_secs)));
        for (fleets, outcome, before, after, delay, is_routine) in [
            (BURST, done(None), "", "placed", None, false),
            (200, done(None), "", "placed", Some(9), true),
            (10_000, done(None), "", "placed", Some(59), true),
            (200, done(None), "", "reported", Some(9), true),
            (200, done(Some(3)), "", "placed", Some(2), true),
            (200, done(Some(1)), "", "placed", None, true),
            (200, done(None), "", "edited", None, true),
            (200, done(None), "", "bound", None, true),
            (200, done(None), "", "deleted", None, true),
            (200, done(None), "", "ready", None, false),
            (200, done(None), "ready", "", None, false),
            (200, done(None), "hooks", "hooks placed", None, false),
            (200, Some(Outcome::Failed(None)), "", "placed", None, false),
            (200, None, "", "placed", None, false),
        ] {
            let (starting, ended) = (Starting::default(), Instant::now());
            let mut all: Vec<_> = (0..fleets).map(|_| Throttle::among(&starting)).collect();
            all[0].note_status("2");
            all[0].note_end(&observed(before), outcome, ended);

            let (cached, now) = (observed(after), ended + Duration::from_secs(1));
            let found =
                (all[0].delay(&cached, now).map(|it| it.as_secs()), all[0].is_routine(&cached));
            assert_eq!(
                found,
                (delay, is_routine),
                "{fleets}, {outcome:?}, {before:?} to {after:?}"
            );
        }
    }
}
