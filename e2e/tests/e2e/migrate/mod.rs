//! Moving objects to another Kind, by the command line and by the operator.

mod admission;
mod children;
mod copying;
mod corpus;
mod deleting;
mod ending;
mod guide;
mod helm;
mod holding;
mod kills;
mod reconciling;
mod shop;

use fleetwright_e2e::prelude::*;

pub(crate) fn tests() -> Tests {
    let lists = [
        copying::tests(),
        holding::tests(),
        reconciling::tests(),
        children::tests(),
        deleting::tests(),
        admission::tests(),
        helm::tests(),
        ending::tests(),
        kills::tests(),
        corpus::tests(),
        guide::tests(),
    ];
    lists.into_iter().fold(Tests::default(), Tests::and).without_operator()
}
