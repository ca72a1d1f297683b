//! Hooks and roles. The hooks are real shell scripts, and the service that they work on is a folder.

mod failures;
mod kills;
mod leading;
mod membership;
mod service;

use fleetwright_e2e::prelude::*;

pub(crate) fn tests() -> Tests {
    leading::tests().and(membership::tests()).and(failures::tests()).and(kills::tests())
}
