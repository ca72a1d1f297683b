//! When a replica may write its name into the Lease. No I/O, and no clock of its own.
//!
//! The times in a Lease come from another machine's clock and are never read. A replica times for
//! itself how long the Lease has stayed the same.

use std::time::Duration;

use tokio::time::Instant;

/// How long others wait for a leader to renew.
pub(super) const LEASE_DURATION: Duration = Duration::from_secs(15);
/// How long a leader acts after it sent a renewal. The rest of the lease is for its last writes to
/// land.
pub(super) const TERM: Duration = Duration::from_secs(10);
/// The same rest, after a leader has stopped of its own accord.
pub(super) const RELEASED_DURATION: Duration = Duration::from_secs(1);
/// How often a leader renews, and a standby looks.
pub(super) const PERIOD: Duration = Duration::from_secs(2);

/// What matters of a Lease.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Record {
    pub(super) version: String,
    pub(super) ours: bool,
    /// Its holder runs without leader election.
    pub(super) unelected: bool,
    pub(super) duration: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Move {
    /// Write our name, on condition that the Lease is still as it was read.
    Claim,
    /// Another replica may be acting until then.
    WaitUntil(Instant),
}

/// One replica's knowledge of the Lease.
#[derive(Debug, Default)]
pub(super) struct Candidate {
    last: Option<Record>,
    /// When whoever last had it will have stopped. `None` if that is nobody, or we.
    free_at: Option<Instant>,
    /// It need not wait for an unelected holder.
    succeeds_unelected: bool,
}

impl Candidate {
    /// A replica without leader election runs alone, so an unelected holder that it finds at its
    /// start is its predecessor. It waits for any other as a standby does.
    pub(super) fn unelected() -> Self {
        Self { succeeds_unelected: true, ..Self::default() }
    }

    /// `now` must be taken after `lease` was read.
    pub(super) fn see(&mut self, lease: Option<Record>, now: Instant) -> Move {
        self.succeeds_unelected &= lease.as_ref().is_none_or(|it| !it.ours);
        if self.succeeds_unelected && lease.as_ref().is_some_and(|it| it.unelected) {
            return Move::Claim;
        }
        if lease != self.last {
            // The holder of a Lease that was deleted may have renewed it just before.
            let latest = lease.as_ref().or(self.last.as_ref());
            self.free_at = latest.filter(|it| !it.ours).map(|it| now + it.duration);
            self.last = lease;
        }
        self.free_at.filter(|at| now < *at).map_or(Move::Claim, Move::WaitUntil)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each sighting is `SECOND:HOLDER/VERSION/DURATION` or `SECOND:absent`.
    fn moves(mut candidate: Candidate, sightings: &str) -> String {
        let start = Instant::now();
        let seconds = |text: &str| Duration::from_secs(text.parse().unwrap());
        let see = |sighting: &str| {
            let (at, lease) = sighting.split_once(':').unwrap();
            let record = match lease.split('/').collect::<Vec<_>>()[..] {
                [holder, version, duration] => Some(Record {
                    version: version.into(),
                    ours: holder == "me",
                    unelected: holder == "unelected",
                    duration: seconds(duration),
                }),
                _ => None,
            };
            match candidate.see(record, start + seconds(at)) {
                Move::Claim => "claim".to_owned(),
                Move::WaitUntil(then) => (then - start).as_secs().to_string(),
            }
        };
        sightings.split(' ').map(see).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_lease_is_claimed_only_when_nobody_else_can_be_acting() {
        for (story, sightings, expected) in [
            ("the first replica", "0:absent", "claim"),
            ("a renewal", "0:me/1/15 2:me/2/15", "claim claim"),
            ("ours, long expired", "0:me/1/15 99:me/1/15", "claim claim"),
            ("a live leader", "0:b/1/15 14:b/2/15 28:b/3/15", "15 29 43"),
            ("a dead leader", "0:b/1/15 14:b/1/15 15:b/1/15", "15 15 claim"),
            ("an old lease, first seen now", "99:b/1/15", "114"),
            ("we were frozen while it renewed", "0:b/1/15 99:b/9/15", "15 114"),
            ("the holder's duration counts", "0:b/1/60 15:b/1/60", "60 60"),
            ("a clean stop", "0:b/1/15 2:/2/1 3:/2/1", "15 3 claim"),
            ("the holder was cleared by hand", "0:b/1/15 2:/2/15", "15 17"),
            ("another's was deleted", "0:b/1/15 2:absent 16:absent 17:absent", "15 17 17 claim"),
            ("ours was deleted", "0:me/1/15 2:absent", "claim claim"),
            ("ours was taken", "0:me/1/15 2:b/2/15", "claim 17"),
            ("a lost race", "0:b/1/15 15:b/1/15 16:c/2/15", "15 claim 31"),
            ("a claim whose answer was lost", "0:b/1/15 15:b/1/15 17:me/2/15", "15 claim claim"),
        ] {
            for candidate in [Candidate::default(), Candidate::unelected()] {
                assert_eq!(moves(candidate, sightings), expected, "{story}");
            }
        }
    }

    #[test]
    fn only_an_unelected_replica_follows_an_unelected_one_at_once_and_only_at_its_start() {
        let sightings = "0:unelected/1/15 2:me/2/15 4:unelected/3/15";
        assert_eq!(moves(Candidate::unelected(), sightings), "claim claim 19");
        assert_eq!(moves(Candidate::default(), sightings), "15 claim 19");
    }
}
