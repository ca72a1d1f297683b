//! Planned work: gates, full stops, windows, larger disks and drains.

mod drains;
mod full_stop;
mod gate;
mod gate_server;
mod growth;
mod windows;

use fleetwright_e2e::Tests;

pub(crate) fn tests() -> Tests {
    windows::tests()
        .and(gate::tests())
        .and(full_stop::tests())
        .and(growth::tests())
        .and(drains::tests())
}
