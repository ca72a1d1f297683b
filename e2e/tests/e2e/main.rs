//! The end-to-end tests. `cargo test -p fleetwright-e2e -- NAME` runs those that match a name, once
//! `cargo build` has made the binaries.

mod admission;
mod adopt;
mod applications;
mod audit;
mod bad_fleets;
mod chart;
mod check;
mod cli;
mod crashes;
mod examples;
mod fleet;
mod harness;
mod healing;
mod maintenance;
mod manual;
mod migrate;
mod operating;
mod ownership;
mod plan;
mod process;
mod real_nodes;
mod unreadable;
mod upgrade;
mod volumes;

fn main() -> anyhow::Result<std::process::ExitCode> {
    #[rustfmt::skip] // One line for each module.
    let lists = [
        admission::tests(),
        migrate::tests(),
        applications::tests(),
        audit::tests(),
        chart::tests(),
        check::tests(),
        cli::tests(),
        examples::tests(),
        manual::tests(),
        harness::tests(),
        process::tests(),
        operating::tests(),
        ownership::tests(),
        bad_fleets::tests(),
        unreadable::tests(),
        fleet::tests(),
        crashes::tests(),
        maintenance::tests(),
        healing::tests(),
        volumes::tests(),
        adopt::tests(),
        plan::tests(),
        upgrade::tests(),
        real_nodes::tests(),
    ];
    let code = fleetwright_e2e::run(lists);
    real_nodes::stop();
    code
}
