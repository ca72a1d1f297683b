//! What the API server does to a custom resource: it prunes, then defaults, then validates.
//!
//! The end-to-end test `check::oracle` holds this module to a real server.

mod cel;
mod cel_value;
mod default;
mod format;
mod pattern;
mod prune;
mod ratchet;
mod scalar;
mod validate;

pub(crate) use cel::{CelRule, Unparsed, parse_cel};
pub(crate) use cel_value::cel_name;
pub(crate) use default::apply_defaults;
pub use pattern::is_pattern;
pub(crate) use pattern::{Pattern, is_refused_pattern};
pub(crate) use prune::pruned;
pub(crate) use ratchet::Before;
pub use validate::Violation;
pub(crate) use validate::validate;
