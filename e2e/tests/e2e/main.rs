//! The end-to-end tests. `cargo test -p fleetwright-e2e -- NAME` runs those that match a name, once
//! `cargo build` has made the binaries.

mod admission;
mod adopt;
mod applications;
mod audit;
mod backups;
mod bad_fleets;
mod chart;
mod check;
mod cli;
mod crashes;
mod credentials;
mod examples;
mod fleet;
mod harness;
mod healing;
mod hooks;
mod install;
mod maintenance;
mod manual;
mod migrate;
mod operating;
mod ownership;
mod plan;
mod process;
mod real_nodes;
mod routes;
mod unreadable;
mod upgrade;
mod volumes;

use fleetwright_e2e::{Group, Tests};

/// How many places each priority has in the queue of Fleets. A new Fleet takes one, any other two.
const PLACES: usize = 16;

fn main() -> anyhow::Result<std::process::ExitCode> {
    fleetwright_e2e::run(tests)
}

fn tests() -> Tests {
    #[rustfmt::skip] // One line for each module.
    let lists = [
        admission::tests(),
        migrate::tests().group(Group::Owners),
        applications::tests().group(Group::Owners),
        audit::tests().group(Group::Owners),
        chart::tests(),
        install::tests(),
        check::tests().group(Group::Crds),
        cli::tests(),
        examples::tests(),
        manual::tests(),
        harness::tests(),
        process::tests(),
        operating::tests(),
        ownership::tests(),
        bad_fleets::tests(),
        unreadable::tests(),
        fleet::tests().group(Group::Healing),
        crashes::tests().group(Group::Healing),
        maintenance::tests(),
        healing::tests().group(Group::Healing),
        hooks::tests(),
        backups::tests(),
        credentials::tests(),
        volumes::tests(),
        adopt::tests(),
        plan::tests(),
        upgrade::tests().group(Group::Crds),
        routes::tests().group(Group::Crds),
        real_nodes::tests(),
    ];
    lists.into_iter().fold(Tests::default(), Tests::and)
}
