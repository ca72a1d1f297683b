//! Stories in which a real service runs on real nodes and is broken on purpose: the demo and the
//! soak. `cargo xtask` and the tests run the same code.

mod backup;
mod backup_cost;
mod backup_site;
mod capacity;
mod changes;
mod credentials;
mod demo;
mod direct;
mod elections;
mod etcd;
mod hung_sentinel;
mod leader;
mod ledger;
mod narration;
mod nats;
mod pause;
mod plain;
mod postgres;
mod release;
mod service;
mod site;
mod slip;
mod soak;
mod store;
mod take_over;
mod truncated_dumps;
mod tutorial;
mod upgrade;
mod valkey;

use anyhow::{Context, Result};
pub use backup::Backup;
pub use backup_cost::{BackupCost, measure_backups};
pub use capacity::{Curve, Scaling, follow_load};
pub use changes::changes;
pub use demo::{Outcome, demo, simulated_demo};
use fleetwright_cluster::Program;
pub use hung_sentinel::hung_sentinel;
pub use ledger::{Audit, Disruption};
pub use nats::NATS_WITHOUT_HOOKS;
pub use pause::{Comparison, Round, compare_rollouts};
pub use service::{Member, Service, Writer};
pub use site::{Site, start_cluster};
pub use soak::{DRILL, Fault, Outage, Report, Step, Victim, plan, plan_with_hooks, soak};
pub use store::{Store, curl};
pub use take_over::take_over;
pub use truncated_dumps::truncated_dumps;
pub use tutorial::tutorial;
pub use upgrade::upgrade;

const SERVICES: &[&dyn Service] = &[nats::NATS, etcd::ETCD, valkey::VALKEY, postgres::POSTGRES];

/// The example of this name.
pub fn service(name: &str) -> Result<&'static dyn Service> {
    let names = || SERVICES.iter().map(|service| service.name()).collect::<Vec<_>>().join(", ");
    let found = SERVICES.iter().copied().find(|service| service.name() == name);
    found.with_context(|| format!("choose from {}", names()))
}

/// What the stories need beside the nodes.
pub fn programs() -> Vec<Program> {
    let services = SERVICES.iter().chain([&NATS_WITHOUT_HOOKS]).flat_map(|it| it.programs());
    services
        .copied()
        .chain([Program::Helm, Program::Helm4, Program::SeaweedFs, Program::Restic])
        .collect()
}
