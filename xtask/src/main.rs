//! Tasks for working on Fleetwright, run as `cargo xtask TASK`.
//!
//! Each task works from a fresh checkout, and touches no cluster but one that it started.

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

mod shell;
mod checks;
mod generate;

/// Tasks for working on Fleetwright.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run every check and test.
    Test(checks::Options),
    /// Write the CRDs and the reference pages from the Rust types.
    GenCrds(generate::Options),
}

impl Task {
    fn run(self) -> Result<()> {
        match self {
            Task::Test(options) => checks::run(&options),
            Task::GenCrds(options) => generate::run(&options),
        }
    }
}

fn main() -> ExitCode {
    match Task::parse().run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
