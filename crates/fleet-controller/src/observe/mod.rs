//! Reads what the cluster holds now, past every cache.

mod free_names;
mod read;
mod runs;
mod survey;
mod unlabelled;

pub(crate) use free_names::FreeNames;
pub(crate) use read::read;
pub use runs::read_runs;
pub(crate) use runs::selector as run_selector;
pub use survey::survey;
