//! Stories in which a real service runs on real nodes and is broken on purpose: the demo and the
//! soak. `cargo xtask` and the tests run the same code.

mod demo;
mod ledger;
mod nats;
mod site;
mod soak;

pub use demo::{Outcome, demo, simulated_demo};
pub use ledger::Audit;
pub use site::{Site, start_cluster};
pub use soak::{Fault, Outage, Report, Step, plan, soak};
