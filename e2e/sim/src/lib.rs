//! Simulated nodes: a kubelet and a volume provisioner for a real control plane, with faults.
//!
//! Invariants:
//! - Only the parts of a node are played. Scheduling, binding, eviction and garbage collection are
//!   left to the real controllers.
//! - Only the Pods of hooks, backups and restores run anything.
//! - A fault touches one node, Pod, volume or namespace, so tests can share a cluster.
//! - Pods on other nodes and claims of other classes are never touched.

mod engine;
mod hook;
mod kubelet;
mod nodes;
mod pod_status;
mod provisioner;
mod simulator;
mod steps;
mod world;

pub use nodes::{POOL, SHARED_POOL, ZONE, ZONES};
pub use provisioner::{FIXED, INFEASIBLE, LOCAL};
pub use simulator::Simulator;
pub use world::Fault;
