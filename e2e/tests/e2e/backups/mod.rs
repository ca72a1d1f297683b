//! Backups and restores, with real restic on a folder. The service's data is one file.

mod broken_stores;
mod kills;
mod parent;
mod restoring;
mod store;
mod taking;

use fleetwright_e2e::prelude::*;

pub(crate) fn tests() -> Tests {
    taking::tests().and(restoring::tests()).and(broken_stores::tests()).and(kills::tests()).slow()
}
