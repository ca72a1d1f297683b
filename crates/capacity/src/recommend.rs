//! How many members a fleet should have, and whether the operator changes that now.

use fleetwright_api_types::{CapacityMode, CapacityStatus};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use crate::Facts;

/// What keeps the operator from changing the number of members.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hold {
    /// The fleet is paused, or is being rolled, scaled or repaired.
    Busy,
    /// The HorizontalPodAutoscaler of this name scales it.
    Autoscaler(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Recommendation {
    pub status: CapacityStatus,
    /// The number to set now.
    pub scale_to: Option<i32>,
}

impl Facts<'_> {
    /// The status says no load, so that it changes only when the judgement does.
    pub fn recommend(&self, hold: Option<Hold>) -> Recommendation {
        let (replicas, mode) = (self.replicas(), self.spec.mode());
        let last_scale_time = self.last_scale_time().map(Time);
        let mut status = CapacityStatus { replicas, last_scale_time, ..CapacityStatus::default() };
        // Whoever scaled a fleet to 0 wants it stopped.
        if mode == CapacityMode::Guard || replicas == 0 {
            return Recommendation { status, scale_to: None };
        }
        let (high, low) = (self.high_since(), self.low_since());
        let (recommended, reason, why) = self.judge(high, low);
        let step = (recommended - replicas).signum();
        let acts = mode >= if step < 0 { CapacityMode::Automatic } else { CapacityMode::ScaleOut };
        let held = match &hold {
            Some(Hold::Autoscaler(name)) => format!(
                " The HorizontalPodAutoscaler {name} scales this fleet, so the operator does not. \
                 Delete it, or use the mode Shadow."
            ),
            Some(Hold::Busy) if acts && step != 0 => " That waits until the fleet is Ready.".into(),
            _ => String::new(),
        };
        (status.high_since, status.low_since) = (high.map(Time), low.map(Time));
        (status.recommended, status.reason) = (Some(recommended), Some(reason.into()));
        status.message = Some(format!("{why}{held}"));
        let may_go = hold.is_none() && self.has_settled() && (step > 0 || self.room().is_ok());
        Recommendation {
            status,
            scale_to: (step != 0 && acts && may_go).then_some(replicas + step),
        }
    }

    fn total(&self) -> f64 {
        self.loads.iter().filter_map(|load| load.number()).sum()
    }

    /// The mean counts, and not the busiest member, whom a further one may not relieve. The time
    /// runs on across a scale-out, so that a steep rise does not wait anew for each member.
    fn high_since(&self) -> Option<Timestamp> {
        let is_high = self.total() > self.spec.max_load() * f64::from(self.replicas());
        let stored = self.stored.and_then(|stored| stored.high_since.as_ref());
        is_high.then(|| stored.map_or(self.clock.stamp(), |since| since.0))
    }

    fn low_since(&self) -> Option<Timestamp> {
        let is_low = self.loads.iter().all(|load| load.number().is_some())
            && self.total() < self.spec.min_load() * f64::from(self.replicas())
            && self.replicas() > self.spec.bounds(self.replicas()).0
            && Self { stored: None, ..*self }.room().is_ok();
        let stored = self.stored.filter(|stored| stored.replicas == self.replicas());
        let stored = stored.and_then(|stored| stored.low_since.as_ref());
        is_low.then(|| stored.map_or(self.clock.stamp(), |since| since.0))
    }

    /// The number of members, its reason, and a sentence.
    fn judge(
        &self,
        high: Option<Timestamp>,
        low: Option<Timestamp>,
    ) -> (i32, &'static str, &'static str) {
        let (replicas, time) = (self.replicas(), self.spec.stable_for().signed());
        let (least, most) = self.spec.bounds(replicas);
        let has_lasted = |since: Option<_>| since.is_some_and(|it| self.clock.elapsed(it, time));
        let needed = (self.total() / self.spec.max_load()).ceil().min(most.into()) as i32;
        match () {
            () if replicas < least => {
                (least, "BelowMinReplicas", "The fleet has fewer members than minReplicas.")
            }
            () if replicas > most => {
                (most, "AboveMaxReplicas", "The fleet has more members than maxReplicas.")
            }
            () if has_lasted(high) && replicas == most => (
                most,
                "AtMaxReplicas",
                "The mean load has been above maxLoad, and maxReplicas allows no further member.",
            ),
            () if has_lasted(high) => (
                needed.max(replicas + 1),
                "LoadHigh",
                "The mean load has been above maxLoad for stableFor.",
            ),
            () if has_lasted(low) => (
                replicas - 1,
                "LoadLow",
                "The mean load has been below minLoad for stableFor, and the other members have room.",
            ),
            () if high.or(low).is_some() => (
                replicas,
                "Stabilizing",
                "The mean load has left its bounds, but not yet for stableFor.",
            ),
            () if self.loads.iter().any(|it| it.number().is_none()) => {
                (replicas, "LoadUnknown", "A member is not Ready, or reports no load.")
            }
            () => (replicas, "Fits", "The load calls for no more members, and allows no fewer."),
        }
    }
}
