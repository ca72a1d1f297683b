//! Compares CRDs, and prunes, defaults and validates objects as the API server does.
//!
//! Invariants:
//! - There is no I/O. CRDs and objects come in as JSON values.
//! - What cannot be decided here is reported as unknown, and unknown is never safe.
//! - A message quotes the CRD, never an object's values. Only [`Finding::value`] holds one, and
//!   only on request.

mod accepted;
mod cel;
mod change;
mod compare;
mod crd;
mod finding;
mod objects;
mod path;
mod pattern;
mod refusal;
mod report;
mod require;
mod schema;
mod server;

pub use accepted::{Accepted, InvalidAccepted};
pub use change::Change;
pub use crd::{Crd, InvalidCrd, Version};
pub use finding::{Finding, Rule, Severity};
pub use path::{Path, Step};
pub use pattern::is_pattern;
pub use report::Report;
pub use require::{InvalidRequirement, Requirement};
pub use server::Violation;
