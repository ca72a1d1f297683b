//! Durations spelled as in Go: `90s`, `10m`, `1h30m`.
//!
//! `kube::core::Duration` reads an empty text as zero, accepts `1m0` and more than Go's 292 years,
//! and prints `168h` as `604800s`.

use std::{fmt, str::FromStr};

use jiff::SignedDuration;
use schemars::JsonSchema;
use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::decimal::Decimal;

const SECOND: u64 = 1_000_000_000;
const MINUTE: u64 = 60 * SECOND;
const HOUR: u64 = 60 * MINUTE;

/// A span of time that is never negative and, like Go's, at most 292 years.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
// It is written as text.
#[derive(DeserializeFromStr, SerializeDisplay, JsonSchema)]
#[schemars(with = "String", extend("maxLength" = 32))]
pub struct Duration {
    nanos: u64,
}

/// Why a text is not a usable [`Duration`].
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum DurationError {
    #[error("{0:?} is not a duration; write one such as 90s, 10m or 1h30m")]
    Malformed(String),
    #[error("{0:?} is too short; write a duration of 1s or more")]
    TooShort(String),
}

impl Duration {
    pub const fn from_secs(seconds: u32) -> Self {
        Self { nanos: seconds as u64 * SECOND }
    }

    /// Parses a delay, which is 1s or more. Fits clap's `value_parser`.
    pub fn parse_delay(text: &str) -> Result<Self, DurationError> {
        match text.parse()? {
            duration if duration < Self::from_secs(1) => Err(DurationError::TooShort(text.into())),
            duration => Ok(duration),
        }
    }

    pub const fn signed(self) -> SignedDuration {
        SignedDuration::from_nanos(self.nanos as i64)
    }

    pub const fn unsigned(self) -> std::time::Duration {
        std::time::Duration::from_nanos(self.nanos)
    }
}

impl FromStr for Duration {
    type Err = DurationError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let nanos = if text == "0" { Some(0) } else { sum_terms(text) };
        nanos.map(|nanos| Self { nanos }).ok_or_else(|| DurationError::Malformed(text.into()))
    }
}

fn sum_terms(mut text: &str) -> Option<u64> {
    let mut total = 0u128;
    loop {
        let (number, rest) = Decimal::split(text)?;
        let unit_end = rest.find(|c: char| !c.is_alphabetic()).unwrap_or(rest.len());
        let (unit, rest) = rest.split_at(unit_end);
        total = total.checked_add(number.times(nanos_in(unit)?.into(), 0)?)?;
        if rest.is_empty() {
            return i64::try_from(total).ok().map(i64::unsigned_abs);
        }
        text = rest;
    }
}

fn nanos_in(unit: &str) -> Option<u64> {
    match unit {
        "ns" => Some(1),
        "us" | "µs" => Some(1_000),
        "ms" => Some(1_000_000),
        "s" => Some(SECOND),
        "m" => Some(MINUTE),
        "h" => Some(HOUR),
        _ => None,
    }
}

impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (count, unit) in [(self.nanos / HOUR, 'h'), (self.nanos % HOUR / MINUTE, 'm')] {
            if count > 0 {
                write!(f, "{count}{unit}")?;
            }
        }
        match (self.nanos % MINUTE / SECOND, self.nanos % SECOND) {
            (0, 0) if self.nanos > 0 => Ok(()),
            (seconds, 0) => write!(f, "{seconds}s"),
            (seconds, nanos) => {
                write!(f, "{seconds}.{}s", format!("{nanos:09}").trim_end_matches('0'))
            }
        }
    }
}

impl fmt::Debug for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_parse_and_print_in_their_shortest_form() {
        for (text, millis, printed) in [
            ("0", 0, "0s"),
            ("0s", 0, "0s"),
            ("90s", 90_000, "1m30s"),
            ("10m", 600_000, "10m"),
            ("1h30m", 5_400_000, "1h30m"),
            ("1.5h", 5_400_000, "1h30m"),
            (".5m", 30_000, "30s"),
            ("1h0m1s", 3_601_000, "1h1s"),
            ("1500ms", 1_500, "1.5s"),
            ("1000µs1000us1000000ns", 3, "0.003s"),
        ] {
            let duration: Duration = text.parse().unwrap();
            assert_eq!(duration.signed().as_millis(), millis, "{text}");
            assert_eq!(duration.to_string(), printed);
            assert_eq!(printed.parse(), Ok(duration));
        }
    }

    #[test]
    fn anything_else_is_refused() {
        let huge = format!("{}h", "9".repeat(60));
        for text in
            ["", "10", "m", "1d", "-1s", "1 s", "1s ", "1..5s", ".s", "1m30", "2562048h", &huge]
        {
            assert_eq!(text.parse::<Duration>(), Err(DurationError::Malformed(text.into())));
        }
    }

    #[test]
    fn a_delay_is_at_least_a_second() {
        assert_eq!(Duration::parse_delay("1s"), Ok(Duration::from_secs(1)));
        assert_eq!(Duration::parse_delay("999ms"), Err(DurationError::TooShort("999ms".into())));
    }
}
