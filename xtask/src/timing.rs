//! How long each test took.
//!
//! Rust's test runner reports times only on nightly. But it starts tests in the order of their
//! names, each as soon as a thread is free, so the moments at which they end give their starts.

use std::{
    cmp::Reverse,
    num::NonZero,
    time::{Duration, Instant},
};

const SHOWN: usize = 20;

/// The name of a test, and how long it took.
pub(crate) type Timed = (String, Duration);

/// Times the tests in the output of `cargo test`.
pub(crate) struct Stopwatch {
    threads: usize,
    /// When the present test binary began.
    began: Instant,
    /// When each of its tests ended, in that order.
    ended: Vec<(String, Instant)>,
    times: Vec<Timed>,
}

impl Stopwatch {
    pub(crate) fn new() -> Self {
        let chosen = std::env::var("RUST_TEST_THREADS").ok().and_then(|it| it.parse().ok());
        let threads = chosen.or_else(|| std::thread::available_parallelism().ok());
        let threads = threads.map_or(1, NonZero::get);
        Self { threads, began: Instant::now(), ended: Vec::new(), times: Vec::new() }
    }

    pub(crate) fn read(&mut self, line: &str, now: Instant) {
        if line.starts_with("running ") {
            (self.began, self.ended) = (now, Vec::new());
        } else if line.starts_with("test result: ") {
            self.close_binary();
        } else if let Some((name, _)) =
            line.strip_prefix("test ").and_then(|it| it.split_once(" ... "))
        {
            self.ended.push((name.trim_end().into(), now));
        }
    }

    fn close_binary(&mut self) {
        let mut ended = std::mem::take(&mut self.ended);
        let freed: Vec<_> = ended.iter().map(|(_, at)| *at).collect();
        let starts = std::iter::repeat_n(self.began, self.threads).chain(freed);
        ended.sort();
        let times = ended.into_iter().zip(starts);
        self.times.extend(times.map(|((name, end), start)| (name, end.duration_since(start))));
    }

    pub(crate) fn into_times(self) -> Vec<Timed> {
        self.times
    }
}

/// Lists the slowest tests. The end-to-end tests time themselves, and `reported` has a line of
/// `MILLISECONDS NAME` for each, which takes the place of what was `observed`.
pub(crate) fn slowest(mut observed: Vec<Timed>, reported: &str) -> String {
    let parse = |line: &str| {
        let (millis, name) = line.split_once(' ')?;
        Some((name.to_owned(), Duration::from_millis(millis.parse().ok()?)))
    };
    let mut all: Vec<Timed> = reported.lines().filter_map(parse).collect();
    observed.retain(|(name, _)| all.iter().all(|(other, _)| other != name));
    all.extend(observed);
    all.sort_by_key(|(_, time)| Reverse(*time));
    all.truncate(SHOWN);
    let rows = all.iter().map(|(name, time)| format!("\n{:>7.1}s  {name}", time.as_secs_f64()));
    format!("The {} slowest tests:{}", all.len(), rows.collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_spent_waiting_for_a_thread_or_a_lane_does_not_count() {
        let (mut watch, start) = (Stopwatch { threads: 2, ..Stopwatch::new() }, Instant::now());
        for (second, line) in [
            (10, "running 4 tests"),
            (13, "test b ... ok"),
            (14, "test c ... FAILED"),
            (19, "test d ... ok"),
            (70, "test a has been running for over 60 seconds"),
            (80, "test a ... ok"),
            (80, "test result: FAILED. 3 passed; 1 failed"),
            (90, "running 1 test"),
            (990, "test waits::for_its_lane    ... ok"),
            (990, "test result: ok. 1 passed; 0 failed"),
        ] {
            watch.read(line, start + Duration::from_secs(second));
        }
        let list = slowest(watch.into_times(), "4500 waits::for_its_lane\n");
        let rows: Vec<_> = list.lines().skip(1).map(str::trim).collect();
        assert_eq!(
            rows,
            ["70.0s  a", "5.0s  d", "4.5s  waits::for_its_lane", "3.0s  b", "1.0s  c"]
        );
    }

    #[test]
    fn only_the_slowest_twenty_are_listed() {
        let reported: String = (1..=30).map(|n| format!("{n}000 t{n}\n")).collect();
        let list = slowest(Vec::new(), &reported);
        assert!(list.starts_with("The 20 slowest tests:\n   30.0s  t30") && list.ends_with("t11"));
    }
}
