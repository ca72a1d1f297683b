//! The words that a Fleet's planners share: the [`Snapshot`] they read, and the [`Step`] or
//! [`Wait`] they answer with.
//!
//! Invariants:
//! - No I/O. Time comes in through a [`Clock`].
//! - A step carries the UID and version of what was judged, so whoever takes it makes no choice.
//! - A wait is worded here and nowhere else, for status, Events, metrics and the CLI alike.

mod clock;
mod member;
mod memory;
mod obstacle;
mod pod;
mod probe;
mod snapshot;
mod step;
mod wait;

pub use clock::Clock;
pub use member::{Claim, Intent, Member, Object, Request};
pub use memory::{Cause, Delay, MemberMemory, Memory, Replacement};
pub use obstacle::Obstacle;
pub use pod::{Pod, PodState, Termination};
pub use probe::{AddressAnswer, Admission, GateAnswer, Probe, Prospect};
pub use snapshot::{Freeze, GatePolicy, Policy, Snapshot, UpdateStrategy, Workload};
pub use step::{Next, Step};
pub use wait::Wait;

/// A member's place in its StatefulSet.
pub type Ordinal = i32;
