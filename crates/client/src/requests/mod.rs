//! Every request that Fleetwright makes, but for watches.

mod apply;
mod bulk;
mod conflict;
mod delete;
mod discovery;
mod event;
mod graph;
mod guarded_client;
mod list;
mod listed;
mod metadata;
mod patch;
mod recreate;
mod scan;
mod template;

pub use conflict::{MayConflict, retry_on_conflict};
pub use delete::Removal;
pub use event::EventSpec;
pub use guarded_client::GuardedClient;
pub use list::{Page, pages};
pub use listed::{Listed, Unreadable};
pub use recreate::STASH_LABEL;
pub use scan::Extent;
