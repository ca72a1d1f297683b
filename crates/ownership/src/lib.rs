//! Every write that Fleetwright makes to a cluster, and the graph of what owns what.
//!
//! Invariants:
//! - Other controllers' finalizers, owner references, labels, annotations and fields survive a
//!   write. Nothing here replaces a whole object, and a retry starts from a new read.
//! - A delete names the UID that the caller judged.
//! - An object that has our name and is not ours is never applied to; it must be taken over first.
//! - Every call has a deadline.

mod apply;
mod bulk;
mod catalog;
mod delete;
mod error;
mod event;
mod fields;
mod graph;
mod handover;
mod listed;
mod manifest;
mod patch;
mod recreate;
mod scan;
mod target;
mod template;
mod writer;

pub use catalog::{Catalog, Kind};
pub use delete::Removal;
pub use error::{Error, Failure};
pub use event::Happening;
pub use graph::{Branch, Fate, Finding, Graph, Identity, Rule};
pub use handover::{Handover, Reach};
pub use listed::{Listed, Unreadable};
pub use manifest::{Footprint, Manifest, Owner, Standing};
pub use recreate::STASH_LABEL;
pub use scan::{Extent, Gap, Meta};
pub use target::{Guard, Target};
pub use writer::Writer;

/// The field manager of all our writes.
pub const MANAGER: &str = "fleetwright";
