//! `fleetwright upgrade` and `restore`, on the worked example in `docs/crd-upgrade-example`.

mod books;
mod disturbed;
mod refusals;
mod restore;
mod worked;

use fleetwright_e2e::prelude::*;

pub(crate) fn tests() -> Tests {
    let all = worked::tests().and(refusals::tests()).and(disturbed::tests()).and(restore::tests());
    all.without_operator()
}
