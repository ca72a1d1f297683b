//! What one observer has printed: a line `status MEMBER: ANSWER exit=CODE` for each run of the hook.

use std::collections::BTreeMap;

use fleetwright_api_types::{MAX_REPLICAS, Role};
use fleetwright_fleet_state::{Ordinal, Report};
use jiff::{SignedDuration, Timestamp};

/// The hook runs every second, and is ended after three.
const HOLDS_FOR: SignedDuration = SignedDuration::from_secs(5);
/// How long a member's label outlasts its last answer.
const LINGERS_FOR: SignedDuration = SignedDuration::from_secs(15);

/// The last answer for one member.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reading {
    report: Report,
    load: Option<f64>,
    /// When it arrived.
    at: Timestamp,
    /// No run of the hook has failed since.
    is_last: bool,
}

impl Reading {
    /// The answer, if it still holds, and came after the member last changed at `since`.
    pub fn report(&self, since: Timestamp, now: Timestamp) -> Option<Report> {
        let holds = self.is_last && self.at > since && now.duration_since(self.at) < HOLDS_FOR;
        holds.then_some(self.report)
    }

    /// The `load` in that answer.
    pub fn load(&self, since: Timestamp, now: Timestamp) -> Option<f64> {
        self.report(since, now).and(self.load)
    }

    /// Whether it came only a moment ago.
    pub fn is_recent(&self, now: Timestamp) -> bool {
        now.duration_since(self.at) < LINGERS_FOR
    }
}

/// The last answer for each member.
#[derive(Clone, Debug, Default)]
pub struct Readings(BTreeMap<Ordinal, Reading>);

impl Readings {
    /// Takes in one line of the log. Returns whether it is news of a role or a term.
    pub fn note(&mut self, fleet: &str, line: &str, now: Timestamp) -> bool {
        let Some((ordinal, answer)) = split(fleet, line) else { return false };
        let old = self.0.get(&ordinal).and_then(|it| it.report(Timestamp::MIN, now));
        let new = parse(answer, old.and_then(|it| it.position));
        match new {
            Some((report, load)) => {
                _ = self.0.insert(ordinal, Reading { report, load, at: now, is_last: true })
            }
            None => self.0.get_mut(&ordinal).into_iter().for_each(|it| it.is_last = false),
        }
        old.map(|it| (it.role, it.term)) != new.map(|(it, _)| (it.role, it.term))
    }

    /// The last answer for a member.
    pub fn of(&self, ordinal: Ordinal) -> Option<&Reading> {
        self.0.get(&ordinal)
    }

    /// Ranks observers. One that hears a leader is believed first, and then the one that hears most.
    pub fn worth(&self, now: Timestamp) -> impl Ord + use<> {
        let reports = self.0.values().filter_map(|it| it.report(Timestamp::MIN, now));
        let leader = reports.clone().filter(|it| it.role == Role::Leader).map(|it| it.term).max();
        let newest = self.0.values().map(|it| it.at).max();
        let is_talking = newest.is_some_and(|at| now.duration_since(at) < HOLDS_FOR / 2);
        (is_talking, leader, reports.count())
    }
}

fn split<'a>(fleet: &str, line: &'a str) -> Option<(Ordinal, &'a str)> {
    let rest = line.strip_prefix("status ")?.strip_prefix(fleet)?.strip_prefix('-')?;
    let (ordinal, answer) = rest.split_once(':')?;
    Some((ordinal.parse().ok().filter(|it| (0..MAX_REPLICAS).contains(it))?, answer))
}

/// Anything but known keys with sound values, each given once, is no answer.
fn parse(answer: &str, earlier_position: Option<u64>) -> Option<(Report, Option<f64>)> {
    let (mut role, mut term, mut position, mut load) = (None, None, None, None);
    for word in answer.trim_end().strip_suffix(" exit=0")?.split_whitespace() {
        let is_first = match word.split_once('=')? {
            ("role", name) => role.replace(Role::from_name(name)?).is_none(),
            ("term", number) => term.replace(number.parse().ok()?).is_none(),
            ("position", number) => position.replace(number.parse().ok()?).is_none(),
            ("load", number) => load.replace(number.parse().ok()?).is_none(),
            _ => false,
        };
        is_first.then_some(())?;
    }
    Some((Report { role: role?, term, position, earlier_position }, load))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn second(n: i64) -> Timestamp {
        Timestamp::from_second(n).unwrap()
    }

    #[test]
    fn only_a_whole_and_successful_answer_gives_a_role() {
        for (line, expected) in [
            ("status db-1: role=leader exit=0\n", "Leader None None"),
            (
                "status db-1: load=0.4 position=9 role=joining term=7 exit=0",
                "Joining Some(7) Some(9)",
            ),
            ("status db-1: role=follower\r exit=0", "Follower None None"),
            ("status db-1: role=leader exit=1", ""),
            ("status db-1: role=leader", ""),
            ("status db-1: exit=0", ""),
            ("status db-1: role=primary exit=0", ""),
            ("status db-1: role=leader role=follower exit=0", ""),
            ("status db-1: role=leader position= exit=0", ""),
            ("status db-1: role=leader term=-1 exit=0", ""),
            ("status db-1: Error: role=leader exit=0", ""),
            ("status db-1-1: role=leader exit=0", ""),
            ("role=leader exit=0", ""),
        ] {
            let mut readings = Readings::default();
            assert_eq!(readings.note("db", line, second(1)), !expected.is_empty(), "{line}");
            let report = readings.of(1).and_then(|it| it.report(second(0), second(1)));
            let words = report.map(|it| format!("{:?} {:?} {:?}", it.role, it.term, it.position));
            assert_eq!(words.unwrap_or_default(), expected, "{line}");
        }
    }

    #[test]
    fn an_answer_holds_until_the_next_run_fails_or_is_overdue() {
        let mut readings = Readings::default();
        let mut note = |at, answer| {
            let is_news = readings.note("db", &format!("status db-0: {answer}"), second(at));
            (is_news, *readings.of(0).unwrap())
        };
        note(10, "role=leader position=1 exit=0");
        let (is_news, moved) = note(11, "role=leader position=2 exit=0");
        let report = |since, now| moved.report(second(since), second(now));
        assert_eq!((is_news, report(0, 15).unwrap().earlier_position), (false, Some(1)));
        assert_eq!((report(0, 16), report(11, 12)), (None, None));

        let (is_news, failed) = note(12, "exit=1");
        assert_eq!((is_news, failed.report(second(0), second(12))), (true, None));
        assert_eq!([25, 26].map(|now| failed.is_recent(second(now))), [true, false]);
    }

    #[test]
    fn an_observer_that_talks_and_hears_the_newest_leader_is_believed() {
        let heard = |at, answers: &[&str]| {
            let mut readings = Readings::default();
            for (ordinal, answer) in answers.iter().enumerate() {
                readings.note("db", &format!("status db-{ordinal}: {answer} exit=0"), second(at));
            }
            readings.worth(second(10))
        };
        let (old, new, follower) = ("role=leader term=1", "role=leader term=2", "role=follower");
        let ranked = [
            heard(6, &[new, follower]),
            heard(10, &[follower, follower]),
            heard(10, &[old, follower]),
            heard(10, &[new]),
            heard(10, &[new, follower]),
        ];
        assert!(ranked.is_sorted_by(|a, b| a < b));
    }
}
