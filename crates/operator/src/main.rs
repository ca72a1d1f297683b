//! The `fleetwright-operator` binary.

use std::process::ExitCode;

use clap::Parser;
use fleetwright_operator_flags::Flags;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    match fleetwright_operator::run(Flags::parse()).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
