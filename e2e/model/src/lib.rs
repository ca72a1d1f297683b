//! A small model of a cluster, for checking the real planners in every order of events.
//!
//! A [`Cluster`] holds one fleet. A [`Move`] is one thing that Kubernetes, the operator, a fault
//! or a person does to it. [`Scenario`] explores every sequence of moves within a budget.
//!
//! Invariants:
//! - Every decision comes from the product's `plan`. Only the writes are modelled.
//! - Every destructive write is judged by `fleetwright-invariants` against the true state.
//! - A state holds ages and not times, and names only what exists, so equal situations are equal.

mod calm;
mod cluster;
mod kubernetes;
mod moves;
mod operator;
mod scenario;
mod time;
mod trouble;
mod truth;
mod view;
mod words;

pub use calm::Calm;
pub use cluster::{Cluster, Disk, Image, Member, Pod, Setup};
pub use moves::Move;
pub use operator::{Operator, Write};
pub use scenario::{Budget, Scenario, Sight};
pub use time::NOW;
pub use trouble::{Change, Fault};
pub use truth::judge;
use truth::ordinal_of;
pub use view::{claim_name, default_policy, object, pod_name};
pub use words::{describe, describe_step, describe_wait};
