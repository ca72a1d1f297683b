//! Reads what the cluster holds now, past every cache.

mod read;
mod survey;
mod unlabelled;

pub(crate) use read::read;
pub use survey::survey;
