//! The end-to-end tests. `cargo test -p fleetwright-e2e -- NAME` runs those that match a name, once
//! `cargo build` has made the binaries.

mod admission;
mod examples;
mod bad_fleets;
mod fleet;
mod harness;
mod ownership;
mod process;

fn main() -> anyhow::Result<std::process::ExitCode> {
    #[rustfmt::skip] // One line for each module.
    let lists = [
        admission::tests(),
        examples::tests(),
        harness::tests(),
        process::tests(),
        ownership::tests(),
        bad_fleets::tests(),
        fleet::tests(),
    ];
    fleetwright_e2e::run(lists)
}
