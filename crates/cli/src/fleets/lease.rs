//! Whether an operator's Lease is being renewed. No I/O, and no clock of its own.
//!
//! The time in a Lease comes from another machine's clock. So a holder is called gone only after
//! this process has itself watched the Lease stand still.

use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};

/// Three times the pause between renewals, and twice what a standby needs to take a free Lease.
pub(super) const PATIENCE: Duration = Duration::from_secs(6);
/// A renewal this close to our own time is taken for the latest of a holder that runs.
const FRESH: SignedDuration = SignedDuration::from_secs(3);
/// Bounds the wait for a Lease that someone else wrote.
const LONGEST_DURATION: u64 = 60;

/// What this process has seen of a Lease.
pub(super) struct Observation {
    /// Empty if there is none.
    pub(super) lease: Lease,
    /// Since when it has been the same.
    since: Instant,
    /// It was different before that.
    has_changed: bool,
}

impl Observation {
    /// `earlier` is the observation before this one.
    pub(super) fn of(lease: Lease, earlier: Option<&Self>, at: Instant) -> Self {
        match earlier {
            Some(it) if it.lease.spec == lease.spec => Self { lease, ..*it },
            _ => Self { lease, since: at, has_changed: earlier.is_some() },
        }
    }

    /// `None` until that is known. With `trusts_clock`, a recent renewal need not have been seen.
    pub(super) fn is_renewed(
        &self,
        at: Instant,
        now: Timestamp,
        trusts_clock: bool,
    ) -> Option<bool> {
        let absent = LeaseSpec::default();
        let spec = self.lease.spec.as_ref().unwrap_or(&absent);
        let still_for = at.duration_since(self.since);
        if spec.holder_identity.as_ref().is_none_or(String::is_empty) {
            return (still_for >= PATIENCE).then_some(false);
        }
        let seconds = spec.lease_duration_seconds.and_then(|it| u64::try_from(it).ok());
        // A standby takes over from a leader that was killed only once the Lease has expired.
        let limit = Duration::from_secs(seconds.unwrap_or(0).min(LONGEST_DURATION)) + PATIENCE;
        let age = now.duration_since(spec.renew_time.as_ref().map(|it| it.0).unwrap_or_default());
        let looks_expired = age.is_positive() && age.unsigned_abs() > limit;
        match still_for {
            _ if still_for >= limit => Some(false),
            _ if self.has_changed || (trusts_clock && age.abs() < FRESH) => Some(true),
            _ => (still_for >= PATIENCE && looks_expired).then_some(false),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Looks each second until there is a verdict. Each state is the second from which it holds, the
    /// holder, and the time of its renewal by its own clock.
    fn verdict(states: &[(u64, &str, i64)], trusts_clock: bool) -> String {
        let (start, mut last) = (Instant::now(), None);
        let time = |second: i64| Timestamp::from_second(1_000_000 + second).unwrap();
        for second in 0..100 {
            let (_, holder, renewed) = states.iter().rfind(|state| state.0 <= second).unwrap();
            let renewed = format!("{:.6}", time(*renewed));
            let spec =
                json!({"holderIdentity": holder, "renewTime": renewed, "leaseDurationSeconds": 15});
            let lease = serde_json::from_value(json!({"metadata": {}, "spec": spec})).unwrap();
            let at = start + Duration::from_secs(second);
            let seen = Observation::of(lease, last.as_ref(), at);
            let seen = last.insert(seen);
            if let Some(runs) = seen.is_renewed(at, time(second as i64), trusts_clock) {
                return format!("{} at {second}", if runs { "runs" } else { "gone" });
            }
        }
        "no verdict".into()
    }

    #[test]
    fn a_holder_is_gone_only_once_the_lease_was_seen_to_stand_still() {
        for (story, states, expected) in [
            ("it renews", &[(0, "a", -1), (1, "a", 1)][..], "runs at 1"),
            ("its clock is an hour slow", &[(0, "a", -3600), (2, "a", -3598)], "runs at 2"),
            ("its clock is an hour fast", &[(0, "a", 3600), (2, "a", 3602)], "runs at 2"),
            ("killed long ago", &[(0, "a", -3600)], "gone at 6"),
            ("killed just now", &[(0, "a", -1)], "gone at 21"),
            ("killed, with a fast clock", &[(0, "a", 3600)], "gone at 21"),
            ("killed, with a standby", &[(0, "a", -1), (17, "b", 17)], "runs at 17"),
            ("stopped cleanly", &[(0, "", -1)], "gone at 6"),
            ("stopped while we look", &[(0, "a", -1), (1, "", -1)], "gone at 7"),
            ("handed over", &[(0, "", -1), (3, "b", 3)], "runs at 3"),
        ] {
            assert_eq!(verdict(states, false), expected, "{story}");
        }
    }

    #[test]
    fn a_report_does_not_wait_for_the_next_renewal() {
        assert_eq!(verdict(&[(0, "a", -1)], true), "runs at 0");
        assert_eq!(verdict(&[(0, "a", -9)], true), "gone at 13");
        assert_eq!(verdict(&[(0, "", -1)], true), "gone at 6");
    }
}
