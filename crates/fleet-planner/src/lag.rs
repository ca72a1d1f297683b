//! The lag that status shows. Under writes it changes every second, and status must not.

use fleetwright_fleet_state::{Member, Snapshot};

pub(crate) fn to_show(stored: Option<u64>, member: &Member, fleet: &Snapshot) -> Option<u64> {
    let stands_still = |it: &Member| it.report.is_some_and(|it| it.position == it.earlier_position);
    let is_exact = stands_still(member) && fleet.leader().is_some_and(stands_still);
    match (stored, fleet.lag_of(member)) {
        // A role outlasts one missed answer, and so does its lag.
        (stored, None) if member.report.is_none() || fleet.leader().is_none() => stored,
        (Some(stored), Some(lag))
            if !is_exact && is_alike(stored, lag, fleet.policy.hooks.max_lag) =>
        {
            Some(stored)
        }
        (_, lag) => lag,
    }
}

fn is_alike(a: u64, b: u64, max_lag: u64) -> bool {
    let (less, more) = (a.min(b), a.max(b));
    more <= max_lag || (less > max_lag && more / 2 < less)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_moving_lag_is_written_when_it_passes_the_limit_or_doubles() {
        let pairs = [(0, 10), (10, 11), (11, 21), (11, 22), (500, 200), (u64::MAX, u64::MAX - 1)];
        assert_eq!(pairs.map(|(a, b)| is_alike(a, b, 10)), [true, false, true, false, false, true]);
    }
}
