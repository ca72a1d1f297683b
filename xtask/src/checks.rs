//! `cargo xtask test`: every check and test, the quickest first.

use std::time::Instant;

use anyhow::Result;
use fleetwright_cluster::{cargo, cargo_for_fetcher};

use crate::shell;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Run only the tests whose name contains this, and no other check.
    filter: Option<String>,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    if options.filter.is_none() {
        step("format", check_format)?;
        step("packaging", crate::packaging::check)?;
        step("clippy", lint)?;
        step("generated files", || shell::run(shell::xtask()?.args(["gen-crds", "--check"])))?;
    }
    step("tests", || test(options.filter.as_deref()))
}

fn test(filter: Option<&str>) -> Result<()> {
    shell::build_binaries()?;
    if filter.is_none() {
        shell::run(cargo_for_fetcher("test").arg("--locked"))?;
    }
    shell::run(cargo().args(["test", "--workspace", "--locked", "--no-fail-fast"]).args(filter))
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
