//! What a Fleet's planners share: the [`Snapshot`] they read, the [`Step`] or [`Wait`] they answer
//! with, and the rules for stopping a member.
//!
//! Invariants:
//! - No I/O. Time comes in through a [`Clock`].
//! - Only [`may_stop`] says whether a member may stop.
//! - A step carries the UID and version of what was judged, so whoever takes it makes no choice.
//! - A wait is worded here and nowhere else, for status, Events, metrics and the CLI alike.

mod clock;
mod deployment;
mod gate;
mod hook;
mod last_copy;
mod member;
mod memory;
mod object;
mod obstacle;
mod pod;
mod probe;
mod role;
mod snapshot;
mod step;
mod stop;
mod wait;

pub use clock::Clock;
pub use deployment::{Deployment, DeploymentSnapshot};
pub use gate::GateTimer;
pub use hook::{HookPolicy, HookRun, Job, Membership, Report};
pub use member::{Claim, Intent, Member, Request};
pub use memory::{Cause, Delay, MemberMemory, Memory, Replacement};
pub use object::Object;
pub use obstacle::Obstacle;
pub use pod::{Pod, PodState, Termination};
pub use probe::{AddressAnswer, Admission, GateAnswer, Probe, Prospect};
pub use snapshot::{Freeze, GatePolicy, Policy, Snapshot, UpdateStrategy, Workload};
pub use step::{Next, Step};
pub use stop::{Permit, Stop, may_stop};
pub use wait::{NoRoom, Wait};

/// A member's place in its StatefulSet.
pub type Ordinal = i32;
