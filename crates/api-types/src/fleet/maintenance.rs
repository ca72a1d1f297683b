//! Pausing, restarting, and the windows in which a rollout may start.

use jiff::{
    Timestamp, ToSpan,
    civil::{Time, Weekday},
    tz::TimeZone,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Invalid;
use crate::{Duration, text::non_empty};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Maintenance {
    /// Stops rolling, scaling and healing. `fleetwright pause` does the same with an annotation.
    /// Defaults to false.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub paused: bool,
    /// Any new value rolls the fleet. Clearing it restarts nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restart_token: Option<String>,
    /// When a rollout may start; by default at any time. Healing and the fix of a failed rollout
    /// do not wait.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub windows: Vec<Window>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Window {
    /// The days on which the window opens. Defaults to every day.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub days: Vec<Day>,
    /// Local time at which it opens, as `"HH:MM"`.
    pub start: String,
    /// How long it stays open, in elapsed time. It may run past midnight.
    pub duration: Duration,
    /// IANA time zone, such as `Europe/Paris`. Defaults to UTC.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_zone: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Day {
    Mon,
    Tue,
    Wed,
    Thu,
    Fri,
    Sat,
    Sun,
}

impl Day {
    /// The variants are in the order of the week, from Monday.
    fn is(self, weekday: Weekday) -> bool {
        self as i8 == weekday.to_monday_zero_offset()
    }
}

/// Whether a rollout may start. Sooner sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum WindowState {
    Open,
    OpensAt(Timestamp),
}

impl Maintenance {
    pub(super) fn window_at(&self, now: Timestamp) -> Result<WindowState, Invalid> {
        let states = self.windows.iter().enumerate().map(|(index, window)| {
            let field = format!("spec.maintenance.windows[{index}]");
            window.state_at(now, &field)
        });
        let states = states.collect::<Result<Vec<_>, _>>()?;
        Ok(states.into_iter().min().unwrap_or(WindowState::Open))
    }
}

impl Window {
    fn state_at(&self, now: Timestamp, field: &str) -> Result<WindowState, Invalid> {
        let openings = self.openings_around(now, self.start(field)?, &self.time_zone(field)?);
        let last = openings.iter().rfind(|opening| **opening <= now);
        if last.is_some_and(|last| now.duration_since(*last) < self.duration.signed()) {
            return Ok(WindowState::Open);
        }
        let next = openings.into_iter().find(|opening| *opening > now);
        Ok(WindowState::OpensAt(next.unwrap_or(Timestamp::MAX)))
    }

    /// A start that the clocks skip moves on by the gap; one that they repeat counts the first time.
    fn openings_around(&self, now: Timestamp, start: Time, zone: &TimeZone) -> Vec<Timestamp> {
        let today = zone.to_datetime(now).date();
        (-8..=8)
            .filter_map(|offset| today.checked_add(offset.days()).ok())
            .filter(|date| self.days.is_empty() || self.days.iter().any(|it| it.is(date.weekday())))
            .filter_map(|date| zone.to_timestamp(date.to_datetime(start)).ok())
            .collect()
    }

    fn start(&self, field: &str) -> Result<Time, Invalid> {
        Time::strptime("%H:%M", &self.start).map_err(|_| {
            Invalid::new(format!("{field}.start"), "write a time from \"00:00\" to \"23:59\"")
        })
    }

    fn time_zone(&self, field: &str) -> Result<TimeZone, Invalid> {
        let Some(name) = non_empty(&self.time_zone) else { return Ok(TimeZone::UTC) };
        TimeZone::get(name).map_err(|_| {
            let fix = format!("{name:?} is unknown; write an IANA name such as Europe/Paris");
            Invalid::new(format!("{field}.timeZone"), fix)
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn state(windows: &Value, now: &str) -> String {
        let maintenance: Maintenance = serde_json::from_value(json!({"windows": windows})).unwrap();
        match maintenance.window_at(now.parse().unwrap()) {
            Ok(WindowState::Open) => "open".into(),
            Ok(WindowState::OpensAt(time)) => time.strftime("%FT%RZ").to_string(),
            Err(error) => error.to_string(),
        }
    }

    #[track_caller]
    fn check(windows: Value, cases: &[(&str, &str)]) {
        for (now, expected) in cases {
            assert_eq!(state(&windows, now), *expected, "at {now}");
        }
    }

    fn paris(day: &str, start: &str, duration: &str) -> Value {
        json!([{"days": [day], "start": start, "duration": duration, "timeZone": "Europe/Paris"}])
    }

    #[test]
    fn no_windows_mean_any_time() {
        check(json!([]), &[("2026-01-01T00:00Z", "open")]);
    }

    #[test]
    fn a_window_includes_its_start_and_not_its_end() {
        check(
            paris("Sat", "02:00", "4h"),
            &[
                ("2026-01-03T00:59:59Z", "2026-01-03T01:00Z"),
                ("2026-01-03T01:00Z", "open"),
                ("2026-01-03T04:59:59Z", "open"),
                ("2026-01-03T05:00Z", "2026-01-10T01:00Z"),
            ],
        );
    }

    #[test]
    fn a_window_runs_past_midnight_and_past_the_week() {
        let cases = [("2026-01-05T01:00Z", "open"), ("2026-01-05T02:00Z", "2026-01-11T22:00Z")];
        check(paris("Sun", "23:00", "4h"), &cases);
        check(paris("Sun", "23:00", "1000h"), &[("2026-01-11T21:59Z", "open")]);
    }

    #[test]
    fn the_day_is_the_local_one() {
        check(paris("Sat", "00:15", "30m"), &[("2026-01-02T23:30Z", "open")]);
    }

    #[test]
    fn the_start_follows_the_clocks_into_summer() {
        check(paris("Sat", "02:00", "4h"), &[("2026-03-28T12:00Z", "2026-04-04T00:00Z")]);
    }

    #[test]
    fn a_skipped_start_still_opens_for_the_whole_duration() {
        let cases = [("2026-03-29T00:00Z", "2026-03-29T01:30Z"), ("2026-03-29T02:29Z", "open")];
        check(paris("Sun", "02:30", "1h"), &cases);
    }

    #[test]
    fn a_repeated_start_opens_once() {
        let cases = [("2026-10-25T00:30Z", "open"), ("2026-10-25T01:30Z", "2026-11-01T01:30Z")];
        check(paris("Sun", "02:30", "30m"), &cases);
    }

    #[test]
    fn the_soonest_of_several_daily_windows_counts() {
        check(
            json!([{"start": "20:00", "duration": "1h"}, {"start": "08:00", "duration": "1h"}]),
            &[
                ("2026-01-01T08:30Z", "open"),
                ("2026-01-01T09:00Z", "2026-01-01T20:00Z"),
                ("2026-01-01T21:00Z", "2026-01-02T08:00Z"),
            ],
        );
    }

    #[test]
    fn a_bad_window_is_an_error_even_while_another_is_open() {
        for (bad, field) in [
            (json!({"start": "02:00", "duration": "1h", "timeZone": "Mars/Olympus"}), "timeZone"),
            (json!({"start": "24:00", "duration": "1h"}), "start"),
        ] {
            let error =
                state(&json!([{"start": "00:00", "duration": "24h"}, bad]), "2026-01-01T08:30Z");
            assert!(
                error.starts_with(&format!("spec.maintenance.windows[1].{field}: ")),
                "{error}"
            );
        }
    }
}
