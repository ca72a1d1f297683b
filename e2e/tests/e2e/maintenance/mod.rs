//! Planned work: gates, full stops, windows, approvals, ConfigMaps, changes to disks, and drains.

mod approval;
mod capacity;
mod config_maps;
mod drains;
mod full_stop;
mod gate;
mod gate_server;
mod growth;
mod new_disks;
mod outdated;
mod windows;

use fleetwright_e2e::Tests;

pub(crate) fn tests() -> Tests {
    windows::tests()
        .and(gate::tests())
        .and(full_stop::tests())
        .and(growth::tests())
        .and(new_disks::tests())
        .and(outdated::tests())
        .and(approval::tests())
        .and(capacity::tests())
        .and(config_maps::tests())
        .and(drains::tests())
}
