//! The end-to-end tests. `cargo test -p fleetwright-e2e -- NAME` runs those that match a name, once
//! `cargo build` has made the binaries.

mod admission;
mod cli;
mod examples;
mod bad_fleets;
mod fleet;
mod harness;
mod ownership;
mod process;
mod real_nodes;

fn main() -> anyhow::Result<std::process::ExitCode> {
    #[rustfmt::skip] // One line for each module.
    let lists = [
        admission::tests(),
        cli::tests(),
        examples::tests(),
        harness::tests(),
        process::tests(),
        ownership::tests(),
        bad_fleets::tests(),
        fleet::tests(),
        real_nodes::tests(),
    ];
    let code = fleetwright_e2e::run(lists);
    real_nodes::stop();
    code
}
