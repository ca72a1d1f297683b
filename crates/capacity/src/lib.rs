//! Judges from its members' load whether a fleet may shrink, and how large it should be.
//!
//! Invariants:
//! - No I/O.
//! - A load that is not known leaves no room, and is never a reason to grow.
//! - Each decision adds or removes one member.

mod recommend;
mod room;

use fleetwright_api_types::{Capacity, CapacityStatus};
use fleetwright_fleet_state::Clock;
use jiff::{SignedDuration, Timestamp};
pub use recommend::{Hold, Recommendation};

/// Members report a mean over some time, so for this long they may not show a change of size.
const SETTLES_WITHIN: SignedDuration = SignedDuration::from_secs(30);

/// What one member carries.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Load {
    /// It is not Ready, so it carries none.
    Down,
    /// It is Ready, and has given no usable number lately.
    Unknown,
    Of(f64),
}

impl Load {
    /// The load of a Ready member that has reported this.
    pub fn reported(number: Option<f64>) -> Self {
        number.filter(|it| it.is_finite() && *it >= 0.0).map_or(Self::Unknown, Self::Of)
    }

    fn number(self) -> Option<f64> {
        if let Self::Of(number) = self { Some(number) } else { None }
    }
}

/// A fleet at one instant.
#[derive(Clone, Copy)]
pub struct Facts<'a> {
    pub spec: &'a Capacity,
    /// One for each of the workload's replicas.
    pub loads: &'a [Load],
    /// A scale-in takes the last member, as in a StatefulSet, and not any of them.
    pub last_leaves: bool,
    /// What the last plan left.
    pub stored: Option<&'a CapacityStatus>,
    pub clock: &'a Clock,
}

impl Facts<'_> {
    fn replicas(&self) -> i32 {
        i32::try_from(self.loads.len()).unwrap_or(i32::MAX)
    }

    /// A fleet that has only just started has not been scaled.
    fn last_scale_time(&self) -> Option<Timestamp> {
        match self.stored? {
            stored if stored.replicas == self.replicas() => {
                Some(stored.last_scale_time.as_ref()?.0)
            }
            stored => (stored.replicas > 0).then(|| self.clock.stamp()),
        }
    }

    fn has_settled(&self) -> bool {
        let time = SETTLES_WITHIN.min(self.spec.stable_for().signed());
        self.last_scale_time().is_none_or(|at| self.clock.elapsed(at, time))
    }
}
