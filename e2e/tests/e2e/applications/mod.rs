//! Applications over HelmReleases, with a stand-in for Flux that runs the real Helm.

mod accounts;
mod definitions;
mod deleting;
mod flux;
mod platform;
mod releases;
mod rounds;
mod values;
mod watched;

use fleetwright_e2e::Tests;
pub(crate) use platform::Platform;

pub(crate) fn tests() -> Tests {
    let all = definitions::tests().and(releases::tests()).and(deleting::tests());
    all.and(accounts::tests()).and(values::tests()).and(rounds::tests()).without_operator()
}
