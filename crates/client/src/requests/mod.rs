//! Every request that Fleetwright makes, but for watches.

mod apply;
mod bulk;
mod conflict;
mod delete;
mod discovery;
mod event;
mod graph;
mod list;
mod listed;
mod patch;
mod recreate;
mod scan;
mod template;
mod writer;

pub use delete::Removal;
pub use event::Happening;
pub use list::{Page, pages};
pub use listed::{Listed, Unreadable};
pub use recreate::STASH_LABEL;
pub use scan::Extent;
pub use writer::Writer;
