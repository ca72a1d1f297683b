//! Stories in which a real service runs on real nodes and is broken on purpose: the demo and the
//! soak. `cargo xtask` and the tests run the same code.

mod demo;
mod ledger;
mod nats;
mod release;
mod service;
mod site;
mod slip;
mod soak;
mod take_over;
mod upgrade;

pub use demo::{Outcome, demo, simulated_demo};
use fleetwright_cluster::Program;
pub use ledger::Audit;
pub use service::{Member, Service, Writer};
pub use site::{Site, start_cluster};
pub use soak::{Fault, Outage, Report, Step, plan, soak};
pub use take_over::take_over;
pub use upgrade::upgrade;

/// What the stories need beside the nodes.
pub const PROGRAMS: &[Program] = &[Program::NatsServer, Program::Helm, Program::Helm4];
