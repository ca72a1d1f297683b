//! Fleetwright's resource types and their admission rules.
//!
//! Invariants:
//! - No I/O, and no clock: callers pass the time in.
//! - A spec holds what the user wrote. Defaults are applied by accessors and never stored, except
//!   `replicas`, which the scale subresource must find.
//! - Install the CRDs from [`crds`]. Those that kube derives lack the admission rules.
//! - [`FleetSpec::validate`] trusts no schema, since a stored Fleet may predate the current one.
//! - A value in a status that cannot be parsed does not spoil the rest. Other controllers write
//!   there too, and Kubernetes stores times, such as 9999-12-31, that are beyond ours.

#![expect(clippy::duplicated_attributes, reason = "printer columns share types")]

mod admission;
mod application;
mod backup_status;
mod bucket_standing;
mod condition;
mod decimal;
mod duration;
mod field_rule;
mod fleet;
pub mod flux;
pub mod json;
pub mod keys;
pub mod lease;
mod migration;
mod quantity;
pub mod rbac;
mod reservation;
mod status;
pub mod text;
pub mod volume;

pub use admission::crds;
pub use application::*;
pub use backup_status::*;
pub use bucket_standing::{BucketStanding, Reservation};
pub use condition::{CONDITIONS, Health};
pub use duration::{Duration, DurationError};
pub use field_rule::FieldRule;
pub use fleet::*;
pub use migration::*;
pub use quantity::{Quantity, QuantityError};
pub use reservation::{BucketReservation, BucketReservationSpec, FleetRef};
pub use status::*;
