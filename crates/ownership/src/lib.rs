//! What owns what in a cluster, and which objects and fields are ours. No I/O.
//!
//! Invariants:
//! - An object that has our name and is not ours is never applied to; it must be taken over first.
//! - What others have written on an object survives its re-creation.

mod catalog;
mod error;
mod fields;
mod graph;
mod handover;
mod key;
mod manifest;
mod meta;

pub use catalog::{Catalog, Discovery, Gap, Kind};
pub use error::{Error, Failure};
pub use graph::{Branch, Fate, Finding, Graph, Identity, RecordQuery, Rule, SpecQuery};
pub use handover::{Handover, Reach};
pub use key::{ObjectKey, Precondition};
pub use manifest::{Footprint, Manifest, Owner, Standing};
pub use meta::Meta;

/// The field manager of all our writes.
pub const MANAGER: &str = "fleetwright";
