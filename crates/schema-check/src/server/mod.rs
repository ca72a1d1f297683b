//! What the API server does to a custom resource: it prunes, then defaults, then validates.
//!
//! The end-to-end test `check::oracle` holds this module to a real server.

mod cel;
mod cel_value;
mod default;
mod format;
mod prune;
mod ratchet;
mod scalar;
mod validate;
mod violation;

pub(crate) use cel_value::cel_name;
pub(crate) use default::apply_defaults;
pub(crate) use prune::pruned;
pub(crate) use ratchet::OldValue;
pub(crate) use validate::validate;
pub use violation::Violation;
