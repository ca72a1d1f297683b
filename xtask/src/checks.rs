//! `cargo xtask test`: every check and test, the quickest first.

use std::{process::Command, thread, time::Instant};

use anyhow::{Context, Result, anyhow, ensure};
use fleetwright_cluster::{Tools, cargo, cargo_for_fetcher};

use crate::shell;

/// The model check's tests. They need nothing but processor time, which the others leave some of.
const BACKGROUND: &str = "exhaustive::";

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Run only the tests whose name contains this, and no other check.
    filter: Option<String>,
    /// Skip the tests that need real nodes.
    #[arg(long)]
    simulated: bool,
    /// Run only the end-to-end tests on simulated nodes, once on each of these pinned versions.
    #[arg(long, value_name = "VERSIONS", value_delimiter = ',')]
    kubernetes: Vec<String>,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    if !options.kubernetes.is_empty() {
        return on_versions(options);
    }
    if options.filter.is_none() {
        step("format", check_format)?;
        step("packaging", crate::packaging::check)?;
        step("clippy", lint)?;
        step("generated files", || shell::run(shell::xtask()?.args(["gen-crds", "--check"])))?;
    }
    step("tests", || test(options))
}

fn test(options: &Options) -> Result<()> {
    shell::build_binaries()?;
    if options.filter.is_some() {
        return shell::run(&mut cargo_test(options));
    }
    shell::run(cargo_for_fetcher("test").arg("--locked"))?;
    shell::run(cargo_test(options).arg("--no-run"))?;
    thread::scope(|scope| {
        let background = scope.spawn(|| {
            // On Linux this lowers only this thread, and what it starts.
            rustix::process::nice(19)?;
            cargo_test(options).args(["--tests", BACKGROUND]).output().context("cannot run cargo")
        });
        let others = shell::run(cargo_test(options).args(["--", "--skip", BACKGROUND]));
        let output = background.join().map_err(|_| anyhow!("the model check panicked"))??;
        let printed = String::from_utf8_lossy(&output.stdout);
        let is_news =
            |block: &&str| !block.contains(" 0 passed; 0 failed") && !block.contains("running 0");
        printed.split("\n\n").filter(is_news).for_each(|block| println!("{}", block.trim()));
        ensure!(
            output.status.success(),
            "the model check failed\n{}",
            String::from_utf8_lossy(&output.stderr)
        );
        others
    })
}

fn on_versions(options: &Options) -> Result<()> {
    options.kubernetes.iter().try_for_each(|it| Tools::for_kubernetes(Some(it)).map(drop))?;
    shell::build_binaries()?;
    options.kubernetes.iter().try_for_each(|version| {
        let mut command = cargo_test(options);
        command.arg("--test=e2e").env("FLEETWRIGHT_KUBERNETES", version);
        step(&format!("Kubernetes {version}"), || shell::run(&mut command))
    })
}

fn cargo_test(Options { filter, simulated, kubernetes }: &Options) -> Command {
    let mut command = cargo();
    command.args(["test", "--workspace", "--locked", "--no-fail-fast"]).args(filter);
    command.envs((*simulated || !kubernetes.is_empty()).then_some(("FLEETWRIGHT_SIMULATED", "1")));
    command
}

fn check_format() -> Result<()> {
    shell::run(cargo().args(["fmt", "--all", "--check"]))?;
    shell::run(cargo_for_fetcher("fmt").arg("--check"))
}

fn lint() -> Result<()> {
    let strictly = ["--all-targets", "--locked", "--", "-D", "warnings"];
    shell::run(cargo().args(["clippy", "--workspace"]).args(strictly))?;
    shell::run(cargo_for_fetcher("clippy").args(strictly))
}

fn step(name: &str, work: impl FnOnce() -> Result<()>) -> Result<()> {
    eprintln!("==> {name}");
    let started = Instant::now();
    work()?;
    eprintln!("==> {name}: passed in {}s", started.elapsed().as_secs());
    Ok(())
}
