//! Every write that Fleetwright makes to a cluster, and the graph of what owns what.
//!
//! Invariants:
//! - Other controllers' finalizers, owner references, labels, annotations and fields survive a
//!   write. Nothing here replaces a whole object, and a retry starts from a new read.
//! - A delete names the UID that the caller judged.
//! - An object that has our name and is not ours is never applied to; it must be taken over first.
//! - Every call has a deadline, and every list is paged.
//! - Only `requests` does I/O, and no other module imports it.

mod catalog;
mod error;
mod fields;
mod graph;
mod handover;
mod manifest;
mod meta;
mod requests;
mod target;

pub use catalog::{Catalog, Discovery, Gap, Kind};
pub use error::{Error, Failure};
pub use graph::{Branch, Fate, Finding, Graph, Identity, RecordQuery, Rule, SpecQuery};
pub use handover::{Handover, Reach};
pub use manifest::{Footprint, Manifest, Owner, Standing};
pub use meta::Meta;
pub use requests::*;
pub use target::{Guard, Target};

/// The field manager of all our writes.
pub const MANAGER: &str = "fleetwright";
