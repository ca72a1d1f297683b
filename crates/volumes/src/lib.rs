//! Plans what `fleetwright volumes` does with the volumes that outlive their claims.
//!
//! [`choose`] decides which volumes return together, and [`next`] gives one write at a time.
//!
//! Invariants:
//! - No I/O, and no clock.
//! - No claim is deleted until its volume is certain to be retained, and the volume that takes its
//!   place is reserved. So a claim that the StatefulSet makes first binds to that volume too.
//! - The decision is stored on the volume before anything follows from it, and every write is
//!   judged anew, so a kill between any two is routine.
//! - A name that is read from an annotation is checked before it is used.

mod choose;
mod object;
mod owner;
mod reading;
mod recovery;
mod release;
mod snapshot;
mod steps;
mod volume;
mod write;

pub use choose::{Scope, choose};
pub use object::Object;
pub use owner::fleet_of;
pub use reading::next_for_reading;
pub use recovery::{Move, Recovery};
pub use snapshot::Snapshot;
pub use steps::next;
pub use volume::{State, Volume};
pub use write::{Action, Kind, Step, Write};

/// Why a request is turned down, with the next step.
pub type Refusal = String;

#[cfg(test)]
mod tests;
