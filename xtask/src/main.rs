//! Tasks for working on Fleetwright, run as `cargo xtask TASK`.
//!
//! Each task works from a fresh checkout, and touches no cluster but one that it started.

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

mod bench;
mod checks;
mod cluster;
mod drills;
mod generate;
mod image;
mod packaging;
mod release;
mod shell;
mod sources;
mod timing;

/// Tasks for working on Fleetwright.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run a fleet on a local cluster, break it, and watch it heal.
    Demo(drills::DemoOptions),
    /// Run every check and test.
    Test(checks::Options),
    /// Write the CRDs, the charts and the reference pages from the Rust types.
    GenCrds(generate::Options),
    /// Build the operator's image as an OCI archive, without Docker.
    Image(image::Options),
    /// Build all the files of a release.
    Release(release::Options),
    /// Start or stop a local cluster to work in.
    #[command(subcommand)]
    Cluster(cluster::Action),
    /// Measure a release build against its targets.
    Bench(bench::Options),
    /// Measure a backup's upload on real nodes, beside the service's own dump piped into restic.
    BenchBackup(drills::BackupOptions),
    /// Roll, drain, scale and break a service with hooks on real nodes, and count what is lost.
    Drill(drills::DrillOptions),
    /// Measure the pause in writes while a service is rolled, as a Fleet and as a plain StatefulSet.
    Pause(drills::PauseOptions),
    /// Put a service through many faults on real nodes, and count what is lost.
    Soak(drills::SoakOptions),
}

impl Task {
    fn run(self) -> Result<()> {
        match self {
            Task::Demo(options) => drills::demo(&options),
            Task::Test(options) => checks::run(&options),
            Task::GenCrds(options) => generate::run(&options),
            Task::Image(options) => image::run(options),
            Task::Release(options) => release::run(&options),
            Task::Cluster(action) => cluster::run(&action),
            Task::Bench(options) => bench::run(&options),
            Task::BenchBackup(options) => drills::bench_backup(&options),
            Task::Drill(options) => drills::drill(&options),
            Task::Pause(options) => drills::pause(&options),
            Task::Soak(options) => drills::soak(&options),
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
