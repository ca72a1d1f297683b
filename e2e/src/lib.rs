//! The harness of the end-to-end tests: a real control plane, simulated nodes, and for each test a
//! namespace with an operator of its own.
//!
//! Invariants:
//! - The operator is the shipped binary, with the shipped permissions. Nothing in it knows of tests.
//! - Each of its requests passes a proxy. A refused request or a broken promise fails the test,
//!   whatever the test itself asserts.
//! - Tests wait on conditions, and judge what happened by a history taken from watches.

mod account;
mod binaries;
mod chart;
mod clean_up;
mod context;
mod detour;
pub mod drills;
mod fleet;
mod history;
mod inspector;
mod manifest;
mod manual;
mod member;
mod operator;
mod pod;
mod recorder;
mod repair;
mod replica;
mod report;
mod runner;
mod shared;
mod suite;
mod truth;
mod user;
mod webhook;

pub use account::Account;
pub use binaries::binary;
pub use chart::{Helm, chart};
pub use context::TestContext;
pub use fleet::{Fleet, Status};
pub use history::History;
pub use manifest::{Manifest, V1, V2, V3};
pub use manual::{blocks_in, commands_from, commands_in, commands_under, script};
pub use member::Disk;
pub use operator::Operator;
pub use pod::PodExt;
pub use runner::run;
pub use shared::SimulatedCluster;
pub use suite::{Group, Tests, skip};
pub use user::Output;
pub use webhook::{Webhook, self_signed};

/// What nearly every test module needs.
pub mod prelude {
    pub use anyhow::{Context, Result, bail, ensure};
    pub use fleetwright_proxy::{Call, Trouble, Verb};
    pub use fleetwright_sim::Fault;
    pub use k8s_openapi::api::apps::v1::{Deployment, StatefulSet};
    pub use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod, Service};
    pub use k8s_openapi::api::networking::v1::NetworkPolicy;
    pub use k8s_openapi::api::policy::v1::PodDisruptionBudget;
    pub use kube::ResourceExt;
    pub use serde_json::{Value, json};

    pub use crate::{
        Fleet, Group, PodExt, TestContext, Tests, V1, V2, V3, blocks_in, commands_from,
        commands_in, skip, standalone, tests,
    };
}
