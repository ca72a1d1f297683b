//! A small model of a cluster, for checking the real planners in every order of events.
//!
//! A [`Cluster`] holds one fleet. A [`Move`] is one thing that Kubernetes, the operator, a fault
//! or a person does to it. [`Scenario`] explores every sequence of moves within a budget.
//!
//! Invariants:
//! - Every decision comes from the product's `plan_members` and `relabel`. Only the writes are modelled.
//! - Every destructive write is judged by `fleetwright-invariants` against the true state.
//!   A fleet with hooks is also held to the promises in `service/promises.rs`.
//! - A new step or probe does not compile here until the model says what it does.
//! - A state holds ages and not times, and names only what exists, so equal situations are equal.

mod calm;
mod cluster;
mod kubernetes;
mod moves;
mod operator;
mod scenario;
mod service;
mod time;
mod trouble;
mod truth;
mod view;

pub use calm::Calm;
pub use cluster::{Cluster, Disk, Image, Member, Pod, Setup};
pub use moves::Move;
pub use operator::{Operator, Write};
pub use scenario::{Budget, Scenario, Sight};
pub use service::{Entry, Identity, Job, JobState, Peer, Service};
pub use trouble::{Change, Fault};
