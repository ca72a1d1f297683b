//! `fleetwright upgrade` and `restore`, on the worked example in `docs/crd-upgrade-example`.

mod books;
mod controllers;
mod disturbed;
mod owners;
mod refusals;
mod restore;
mod webhooks;
mod worked;

use fleetwright_e2e::prelude::*;

pub(crate) fn tests() -> Tests {
    let all = worked::tests().and(refusals::tests()).and(disturbed::tests()).and(restore::tests());
    all.and(webhooks::tests()).and(owners::tests()).and(controllers::tests()).without_operator()
}
