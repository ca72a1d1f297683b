//! Each long piece of work, with the operator killed and its requests failing along the way.

mod errors;
mod kills;
mod story;
mod watches;

use fleetwright_e2e::Tests;

pub(crate) use kills::kill_throughout;

pub(crate) fn tests() -> Tests {
    watches::tests().and(kills::tests()).and(errors::tests())
}
