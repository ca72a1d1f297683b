//! The harness itself: a fault that did nothing would let other tests pass for the wrong reason.

mod control_plane;
mod nodes;
mod proxy;

use fleetwright_e2e::Tests;

pub(crate) fn tests() -> Tests {
    nodes::tests().and(proxy::tests()).without_operator().and(control_plane::tests())
}
