//! `cargo xtask cluster up|down`: a cluster that stays.
//!
//! `up` leaves one process behind, which owns the cluster and holds a lock. Ending that process
//! ends the cluster, and the lock shows that its recorded id is still its own.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use fleetwright_cluster::{Program, Signal, Tools, cache_dir, wait_for};
use rustix::process::{Pid, kill_process};

use crate::shell::{self, block_on};

mod keeper;

const PATIENCE: Duration = Duration::from_secs(900);

#[derive(clap::Subcommand)]
pub(crate) enum Action {
    /// Start a cluster with nodes and the CRDs, and print how to reach it.
    Up(Options),
    /// Stop that cluster and remove it.
    Down,
    #[command(hide = true)]
    Keep(Options),
}

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Use simulated nodes even where real ones can start.
    #[arg(long)]
    simulated: bool,
}

/// The folder through which the tasks find the keeper.
struct State(PathBuf);

pub(crate) fn run(action: &Action) -> Result<()> {
    let state = State(cache_dir()?.join("cluster"));
    fs::create_dir_all(&state.0).with_context(|| format!("cannot make {}", state.0.display()))?;
    match action {
        Action::Up(options) => up(&state, options),
        Action::Down => down(&state),
        Action::Keep(options) => keeper::run(&state, options),
    }
}

fn up(state: &State, options: &Options) -> Result<()> {
    if state.try_lock()?.is_none() {
        let instructions = fs::read_to_string(state.instructions());
        println!(
            "{}",
            instructions
                .context("a cluster is starting; wait, or run `cargo xtask cluster down`")?
        );
        return Ok(());
    }
    let tools = Tools::new()?;
    shell::build_binaries()?;
    block_on(tools.fetch(Program::CONTROL_PLANE))?;
    let simulated = shell::network_unless(options.simulated, &tools, &[]).is_none();
    println!("Starting the cluster.");
    println!("{}", start_keeper(state, simulated)?);
    Ok(())
}

/// Returns the keeper's instructions, once its cluster is ready.
fn start_keeper(state: &State, simulated: bool) -> Result<String> {
    state.forget();
    let log_path = state.0.join("log");
    let log = File::create(&log_path)?;
    let mut command = shell::xtask()?;
    command.args(["cluster", "keep"]).args(simulated.then_some("--simulated"));
    let mut keeper = command
        .stdin(Stdio::null())
        .stdout(log.try_clone()?)
        .stderr(log)
        .process_group(0)
        .spawn()?;
    loop {
        if let Ok(instructions) = fs::read_to_string(state.instructions()) {
            return Ok(instructions);
        }
        if keeper.try_wait()?.is_some() {
            bail!("the cluster did not start:\n{}", fs::read_to_string(log_path)?.trim());
        }
        std::thread::sleep(Duration::from_millis(200));
    }
}

fn down(state: &State) -> Result<()> {
    if state.try_lock()?.is_some() {
        println!("No cluster is up.");
    } else {
        let id = fs::read_to_string(state.lock_file())?.parse().ok().and_then(Pid::from_raw);
        kill_process(id.context("a cluster is just starting; try again")?, Signal::TERM)?;
        block_on(wait_for("the cluster to stop", PATIENCE, || async { state.try_lock() }))?;
        println!("The cluster is stopped and removed.");
    }
    state.forget();
    Ok(())
}

impl State {
    /// `None` while a keeper runs.
    fn try_lock(&self) -> Result<Option<File>> {
        let file = File::options().create(true).append(true).open(self.lock_file())?;
        Ok(file.try_lock().is_ok().then_some(file))
    }

    fn lock_file(&self) -> PathBuf {
        self.0.join("keeper.pid")
    }

    fn instructions(&self) -> PathBuf {
        self.0.join("instructions")
    }

    fn forget(&self) {
        let _ = fs::remove_file(self.instructions());
    }
}
