//! `Automatic`, with every default, through a day or more of load. The curves are made up.

use std::f64::consts::TAU;

use fleetwright_api_types::{Capacity, CapacityMode, CapacityStatus};
use fleetwright_capacity::{Facts, Hold, Load};
use fleetwright_fleet_state::Clock;
use jiff::Timestamp;

const POLL: i64 = 5;
const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;
/// A new member is Ready after this long.
const STARTS_IN: i64 = 60;

#[derive(Debug, Default)]
struct Outcome {
    /// Each size that the fleet took, and when.
    sizes: Vec<(i64, usize)>,
    /// The most that a member carried.
    peak: f64,
    /// The most that one carried just after a scale-in.
    peak_after_scale_in: f64,
}

impl Outcome {
    /// How often growth followed shrinking, or the other way round.
    fn turns(&self) -> usize {
        self.sizes.windows(3).filter(|it| (it[0].1 < it[1].1) != (it[1].1 < it[2].1)).count()
    }
}

/// `total` is the whole fleet's load at each second. A member reports its mean over half a minute.
fn play(start: usize, seconds: i64, total: impl Fn(i64) -> f64) -> Outcome {
    let spec = &Capacity { mode: Some(CapacityMode::Automatic), ..Capacity::default() };
    let mut outcome = Outcome { sizes: vec![(0, start)], ..Outcome::default() };
    let (mut size, mut ready_at, mut stored, mut carried) =
        (start, 0, CapacityStatus::default(), Vec::new());
    for now in (0..seconds).step_by(POLL as usize) {
        let serving = size - usize::from(now < ready_at);
        carried.push(total(now) / serving as f64);
        outcome.peak = outcome.peak.max(total(now) / serving as f64);
        let recent = &carried[carried.len().saturating_sub(6)..];
        let mut loads = vec![Load::Of(recent.iter().sum::<f64>() / recent.len() as f64); serving];
        loads.resize(size, Load::Down);

        let clock = &Clock::at(Timestamp::from_second(now).unwrap());
        let fleet = Facts { spec, loads: &loads, last_leaves: true, stored: Some(&stored), clock };
        let made = fleet.recommend((serving < size).then_some(Hold::Busy));
        stored = made.status;
        let Some(next) = made.scale_to.map(|it| it as usize) else { continue };
        assert_eq!(next.abs_diff(size), 1);
        match next > size {
            true => ready_at = now + STARTS_IN,
            false => {
                outcome.peak_after_scale_in =
                    outcome.peak_after_scale_in.max(total(now) / next as f64)
            }
        }
        size = next;
        outcome.sizes.push((now, size));
    }
    outcome
}

/// Between -1 and 1, and another value each minute.
fn noise(second: i64) -> f64 {
    ((second / 60) as f64 * 12.9898).sin() * 43_758.545_3 % 1.0
}

#[test]
fn a_daily_wave_is_followed_up_and_down_once_a_day() {
    let wave = |at: i64| 3.2 - 2.6 * (TAU * at as f64 / DAY as f64).cos() + 0.1 * noise(at);
    let outcome = play(3, 3 * DAY, wave);
    let sizes = || outcome.sizes.iter().map(|(_, size)| *size);
    assert_eq!(
        (outcome.turns(), sizes().max(), sizes().next_back()),
        (5, Some(8), Some(3)),
        "{outcome:?}"
    );
    assert!(outcome.peak < 0.95 && outcome.peak_after_scale_in < 0.8, "{outcome:?}");
}

#[test]
fn a_short_spike_changes_nothing_and_a_long_one_is_met_without_overshoot() {
    let spike =
        |minutes: i64| move |at| if (HOUR..HOUR + 60 * minutes).contains(&at) { 4.5 } else { 0.8 };
    assert_eq!(play(3, DAY, spike(4)).sizes, [(0, 3)]);

    let outcome = play(3, DAY, spike(60));
    let sizes = Vec::from_iter(outcome.sizes.iter().map(|(_, size)| *size));
    assert_eq!(sizes, [3, 4, 5, 6, 5, 4, 3], "{outcome:?}");
    assert!(outcome.sizes[3].0 < HOUR + 600 && outcome.peak_after_scale_in < 0.8, "{outcome:?}");
}

#[test]
fn noise_around_either_threshold_does_not_make_it_flap() {
    for (start, threshold) in [(3, 0.8), (4, 0.8), (4, 0.3), (6, 0.3)] {
        let outcome =
            play(start, 7 * DAY, |at| start as f64 * threshold * (1.0 + 0.15 * noise(at)));
        assert!(outcome.turns() == 0 && outcome.sizes.len() <= 2, "{outcome:?}");
        assert!(outcome.peak < 0.95, "{outcome:?}");
    }
}
