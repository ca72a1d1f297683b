//! `cargo xtask test`: every check and test, the quickest first.

use std::{fs, process::Command, thread, time::Instant};

use anyhow::{Context, Result, anyhow};
use fleetwright_cluster::{Program, Tools, cargo, cargo_for_fetcher, repository_root};
use tempfile::NamedTempFile;

use crate::{
    shell, sources,
    timing::{self, Stopwatch, Timed},
};

/// The model check's tests. They need nothing but processor time, which the others leave some of.
const BACKGROUND: &str = "exhaustive::";
/// The model's random walks, which take too long for `--quick`.
const RANDOM: &str = "random::";

/// The end-to-end tests of `--quick`: one short story for each main thing that a fleet does.
const QUICK: [&str; 6] = [
    "cli::maintenance::replace_asks_first_and_replaces_one_disk",
    "fleet::healing::a_lost_disk_is_replaced_at_once",
    "fleet::healing::two_down_members_both_keep_their_disks",
    "fleet::rolling::a_new_template_restarts_one_member_at_a_time_on_its_own_disk",
    "fleet::scaling::members_leave_one_at_a_time_and_return_to_their_disks",
    "healing::keeping::a_running_fleet_gets_its_volumes_kept_with_no_restart",
];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Run only the tests whose name contains this, and no other check.
    filter: Option<String>,
    /// Run format, clippy on what changed, the unit and table tests, and a few end-to-end tests.
    #[arg(long, conflicts_with_all = ["filter", "kubernetes"])]
    quick: bool,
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
    if options.quick {
        return quick(options);
    }
    if options.filter.is_none() {
        step("format", check_format)?;
        step("packaging", crate::packaging::check)?;
        step("scripts and workflows", lint_scripts)?;
        step("clippy", || lint_workspace().and_then(|()| lint(&mut cargo_for_fetcher("clippy"))))?;
        step("generated files", || shell::run(shell::xtask()?.args(["gen-crds", "--check"])))?;
    }
    step("tests", || test(options))
}

fn quick(options: &Options) -> Result<()> {
    step("format", check_format)?;
    step("clippy", lint_workspace)?;
    step("tests", || {
        shell::build_binaries()?;
        let mut command = cargo_test(options);
        command.args(["--tests", "--", "--quiet", "--skip", BACKGROUND, "--skip", RANDOM]);
        shell::run(command.env("FLEETWRIGHT_E2E_ONLY", QUICK.join(",")))
    })
}

fn test(options: &Options) -> Result<()> {
    shell::build_binaries()?;
    if options.filter.is_some() {
        return shell::run(&mut cargo_test(options));
    }
    shell::run(cargo_for_fetcher("test").arg("--locked"))?;
    shell::run(cargo_test(options).arg("--no-run"))?;
    let (reported, complaints) = (NamedTempFile::new()?, NamedTempFile::new()?);
    thread::scope(|scope| {
        let background = scope.spawn(|| {
            // On Linux this lowers only this thread, and what it starts.
            rustix::process::nice(19)?;
            let (mut command, mut printed) = (cargo_test(options), String::new());
            command.args(["--tests", BACKGROUND]).stderr(complaints.reopen()?);
            let outcome = timed(&mut command, |line| printed.extend([line, "\n"]));
            anyhow::Ok((outcome, printed))
        });
        let mut command = cargo_test(options);
        command.args(["--", "--skip", BACKGROUND]).env("FLEETWRIGHT_E2E_TIMES", reported.path());
        let mut shown = String::new();
        let (others, mut times) = timed(&mut command, |line| {
            println!("{line}");
            shown.extend([line, "\n"]);
        });
        let ((model, model_times), printed) =
            background.join().map_err(|_| anyhow!("the model check panicked"))??;
        let is_news =
            |block: &&str| !block.contains(" 0 passed; 0 failed") && !block.contains("running 0");
        printed.split("\n\n").filter(is_news).for_each(|block| println!("{}", block.trim()));
        times.extend(model_times);
        println!("{}", timing::slowest(times, &fs::read_to_string(reported.path())?));
        failures(&shown).for_each(|failures| println!("\nfailures:{failures}"));
        let complaints = fs::read_to_string(complaints.path())?;
        model.with_context(|| format!("the model check failed\n{complaints}")).and(others)
    })
}

/// What each test binary said of its failed tests, which belongs at the end of a long log.
fn failures(printed: &str) -> impl Iterator<Item = &str> {
    printed.split("\ntest result: ").filter_map(|it| Some(it.split_once("\nfailures:")?.1))
}

fn timed(cargo_test: &mut Command, mut show: impl FnMut(&str)) -> (Result<()>, Vec<Timed>) {
    let mut watch = Stopwatch::new();
    let outcome = shell::follow(cargo_test, |line| {
        watch.read(line, Instant::now());
        show(line);
    });
    (outcome, watch.into_times())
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

fn cargo_test(Options { filter, simulated, kubernetes, .. }: &Options) -> Command {
    let mut command = cargo();
    command.args(["test", "--workspace", "--locked", "--no-fail-fast"]).args(filter);
    command.envs((*simulated || !kubernetes.is_empty()).then_some(("FLEETWRIGHT_SIMULATED", "1")));
    // Dozens of Go programs share the cores, and each would spend time looking for work on all.
    let cores = thread::available_parallelism().map_or(1, usize::from);
    command.env("GOMAXPROCS", cores.div_ceil(2).to_string());
    command
}

fn check_format() -> Result<()> {
    shell::run(cargo().args(["fmt", "--all", "--check"]))?;
    shell::run(cargo_for_fetcher("fmt").arg("--check"))
}

fn lint_scripts() -> Result<()> {
    let (root, tools) = (repository_root(), Tools::new()?);
    let path = |program| shell::block_on(tools.path(program));
    let (shellcheck, mut scripts) = (path(Program::ShellCheck)?, vec![root.join(".ci/run")]);
    for folder in ["crates", "e2e/src"] {
        scripts.extend(sources::files(&root.join(folder), "sh")?);
    }
    shell::run(Command::new(&shellcheck).args(scripts))?;
    let workflows = sources::entries(&root.join(".github/workflows"))?;
    let mut actionlint = Command::new(path(Program::Actionlint)?);
    shell::run(actionlint.arg("-shellcheck").arg(shellcheck).args(workflows))
}

/// Cargo checks again only the crates that changed, and those that use them. Naming them with `-p`
/// would give shared dependencies other features, and so compile those again.
fn lint_workspace() -> Result<()> {
    lint(cargo().args(["clippy", "--workspace"]))
}

fn lint(clippy: &mut Command) -> Result<()> {
    shell::run(clippy.args(["--all-targets", "--locked", "--", "-D", "warnings"]))
}

fn step(name: &str, work: impl FnOnce() -> Result<()>) -> Result<()> {
    eprintln!("==> {name}");
    let started = Instant::now();
    work()?;
    eprintln!("==> {name}: passed in {}s", started.elapsed().as_secs());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_said_of_failed_tests_is_repeated() {
        let printed = "test a ... ok\ntest result: ok\ntest b ... FAILED\nfailures:\n---- b ----\nwhy\n\
                       failures:\n b\ntest result: FAILED\ntest c ... ok\ntest result: ok\n";
        assert_eq!(Vec::from_iter(failures(printed)), ["\n---- b ----\nwhy\nfailures:\n b"]);
    }
}
