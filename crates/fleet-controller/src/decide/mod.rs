//! From what was observed to the next piece of work, or to the status that says why there is none.
//! Nothing in here does I/O.

pub(crate) mod adoption;
mod agenda;
pub(crate) mod bucket;
mod disks;
pub(crate) mod events;
mod memory;
pub(crate) mod placement;
pub(crate) mod plan;
mod problem;
pub(crate) mod schema;
mod snapshot;
mod status;
pub(crate) mod volumes;

pub(crate) use agenda::{Agenda, Chore, Facts, Work};
pub(crate) use problem::Problem;
pub(crate) use snapshot::{Sources, policy, snapshot};
pub(crate) use status::{announcements, status};
