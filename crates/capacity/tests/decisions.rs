//! Single decisions, as tables.

use fleetwright_api_types::{Capacity, CapacityMode, CapacityStatus, Spread};
use fleetwright_capacity::{Facts, Hold, Load};
use fleetwright_fleet_state::{Clock, NoRoom};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

const NOW: i64 = 10_000;

fn ago(seconds: i64) -> Time {
    Time(Timestamp::from_second(NOW - seconds).unwrap())
}

/// A `-` is a member that is down, and anything else that is no number one whose load is unknown.
fn loads(text: &str) -> Vec<Load> {
    let load =
        |word: &str| if word == "-" { Load::Down } else { Load::reported(word.parse().ok()) };
    text.split(' ').map(load).collect()
}

#[test]
fn there_is_room_only_if_every_member_that_stays_is_known_to_have_it() {
    use {NoRoom::*, Spread::*};
    for (text, spread, last_leaves, expected) in [
        ("0.5 0.5 0.6", Even, true, Ok(())),
        ("0.6 0.5 0.5", Even, true, Err(Overload)),
        ("0.3 0.3 0.5", OneMember, true, Ok(())),
        ("0.3 0.4 0.5", OneMember, true, Err(Overload)),
        ("0.7 0.4 0.1", Even, true, Ok(())),
        ("0.7 0.4 0.1", Even, false, Err(Overload)),
        ("0.1 0.1 ?", Even, true, Err(LoadUnknown)),
        ("NaN 0.1 0.1", Even, true, Err(LoadUnknown)),
        ("-1 0.1 0.1", Even, true, Err(LoadUnknown)),
        ("0.9 ? -", Even, true, Ok(())),
        ("- 0.5 0.5", Even, true, Err(Overload)),
        ("- 0.5 0.5", Even, false, Ok(())),
        ("0", Even, true, Err(Overload)),
    ] {
        let (spec, clock) =
            (&Capacity { spread: Some(spread), ..Capacity::default() }, &Clock::at(ago(0).0));
        let fleet = Facts { spec, loads: &loads(text), last_leaves, stored: None, clock };
        assert_eq!(fleet.room(), expected, "{text}, {spread:?}, {last_leaves}");
    }
}

#[test]
fn loads_are_not_believed_straight_after_a_change_of_size() {
    for (replicas, since, expected) in [
        (4, None, Err(NoRoom::Settling)),
        (3, Some(29), Err(NoRoom::Settling)),
        (3, Some(31), Ok(())),
        (0, None, Ok(())),
    ] {
        let stored =
            CapacityStatus { replicas, last_scale_time: since.map(ago), ..Default::default() };
        let (spec, clock) = (&Capacity::default(), &Clock::at(ago(0).0));
        let fleet =
            Facts { spec, loads: &loads("0 0 0"), last_leaves: true, stored: Some(&stored), clock };
        assert_eq!(fleet.room(), expected, "{stored:?}");
    }
}

#[test]
fn a_mode_acts_on_as_much_of_the_recommendation_as_it_may() {
    use CapacityMode::*;
    let hpa = || Some(Hold::Autoscaler("web".into()));
    for (mode, text, lasted, hold, expected) in [
        (Guard, "2 2 2", 301, None, "None, None"),
        (Shadow, "1.2 1.2 1.2", 301, None, "Some((5, \"LoadHigh\")), None"),
        (ScaleOut, "1.2 1.2 1.2", 301, None, "Some((5, \"LoadHigh\")), Some(4)"),
        (ScaleOut, "1.2 1.2 1.2", 299, None, "Some((3, \"Stabilizing\")), None"),
        (ScaleOut, "1.3 1.3 ?", 301, None, "Some((4, \"LoadHigh\")), Some(4)"),
        (ScaleOut, "2 0.1 0.1", 301, None, "Some((3, \"Fits\")), None"),
        (ScaleOut, "1 1 1 1 1", 301, None, "Some((5, \"AtMaxReplicas\")), None"),
        (ScaleOut, "0 0 0", 301, None, "Some((2, \"LoadLow\")), None"),
        (Automatic, "0 0 0", 301, None, "Some((2, \"LoadLow\")), Some(2)"),
        (Automatic, "0 0 ?", 301, None, "Some((3, \"LoadUnknown\")), None"),
        (Automatic, "0.79 0 0.04", 301, None, "Some((3, \"Fits\")), None"),
        (Automatic, "0 0", 301, None, "Some((2, \"Fits\")), None"),
        (Automatic, "0", 0, None, "Some((2, \"BelowMinReplicas\")), Some(2)"),
        (Automatic, "0.7 0.7 0.7 0.7 0.7 0.7", 0, None, "Some((5, \"AboveMaxReplicas\")), None"),
        (Automatic, "1 1 1", 301, Some(Hold::Busy), "Some((4, \"LoadHigh\")), None"),
        (Automatic, "1 1 1", 301, hpa(), "Some((4, \"LoadHigh\")), None"),
    ] {
        let (min_replicas, max_replicas) = (Some(2), Some(5));
        let spec =
            &Capacity { mode: Some(mode), min_replicas, max_replicas, ..Capacity::default() };
        let (loads, clock, since) = (&loads(text), &Clock::at(ago(0).0), Some(ago(lasted)));
        let (replicas, high_since, low_since) = (loads.len() as i32, since.clone(), since);
        let stored = CapacityStatus { replicas, high_since, low_since, ..Default::default() };
        let made =
            Facts { spec, loads, last_leaves: true, stored: Some(&stored), clock }.recommend(hold);
        let said = made.status.recommended.zip(made.status.reason);
        assert_eq!(format!("{said:?}, {:?}", made.scale_to), expected, "{mode:?} at {text}");
    }
}
