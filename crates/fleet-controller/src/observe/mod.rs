//! Fills the planner's views: from the watches' cache, or by reading just now.

mod cache;
mod crds;
mod read;
mod survey;
mod unlabelled;
mod watch;

pub(crate) use cache::{Cache, Coverage, NODES};
pub(crate) use crds::crd_problem;
pub(crate) use read::read;
pub use survey::survey;
pub(crate) use watch::watch_all;
