//! The operator writes what is its own, all of it, and nothing else.

mod foreign;
mod ours;
mod quiet;

use fleetwright_e2e::Tests;

pub(crate) fn tests() -> Tests {
    foreign::tests().and(ours::tests()).and(quiet::tests())
}
