//! What has come of the attempt on record, and when the next one follows.

use fleetwright_fleet_state::{Clock, HookRun, Job, Snapshot, Step, Wait};
use jiff::{SignedDuration, Timestamp};

/// How long the `status` hook gets to show the effect of a hook that exited with 0.
const SHOWS_WITHIN: SignedDuration = SignedDuration::from_secs(20);
/// No shorter than an answer of `status` holds, so that the next attempt is judged by a newer one.
const FIRST_PAUSE: SignedDuration = SignedDuration::from_secs(5);
const LONGEST_PAUSE: SignedDuration = SignedDuration::from_mins(2);

/// An attempt whose Job does not run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Attempt {
    /// It has no Job.
    Due,
    Succeeded(Timestamp),
    Failed(Timestamp),
}

impl Attempt {
    /// Waits while the Job may still act.
    pub(crate) fn of(run: &HookRun, fleet: &Snapshot, clock: &Clock) -> Result<Self, Wait> {
        match fleet.hook_job {
            None => Ok(Self::Due),
            Some(_) if fleet.hook_is_running(clock) => Err(unfinished(run)),
            Some(Job::Succeeded(at)) => Ok(Self::Succeeded(at)),
            Some(Job::Running(at) | Job::Failed(at)) => Ok(Self::Failed(at)),
        }
    }

    /// For a hook whose work is not done: the Job or, after a pause, the next attempt.
    pub(crate) fn go_on(self, run: &HookRun, clock: &Clock) -> Result<Step, Wait> {
        let failed_at = match self {
            Self::Due => return Ok(Step::RunHook(run.clone())),
            Self::Succeeded(at) if !clock.elapsed(at, SHOWS_WITHIN) => return Err(unfinished(run)),
            Self::Succeeded(at) => Clock::after(at, SHOWS_WITHIN),
            Self::Failed(at) => at,
        };
        let pause = LONGEST_PAUSE.min(FIRST_PAUSE * (1 << run.failures.min(8)));
        if !clock.elapsed(failed_at, pause) {
            return Err(Wait::HookFailed(run.hook, run.ordinal));
        }
        let failures = run.failures.saturating_add(1);
        Ok(Step::BeginHook(HookRun { since: clock.stamp(), failures, ..run.clone() }))
    }
}

/// A hook that has failed goes on saying so, until an attempt succeeds.
fn unfinished(run: &HookRun) -> Wait {
    let wait = if run.failures > 0 { Wait::HookFailed } else { Wait::Hook };
    wait(run.hook, run.ordinal)
}
