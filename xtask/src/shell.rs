//! What tasks share: running other programs, and being interrupted.

use std::{
    io::{BufRead, BufReader},
    path::PathBuf,
    process::{Command, Stdio},
};

use anyhow::{Context, Result, bail, ensure};
use fleetwright_cluster::{Network, OperatorImage, Program, RealCluster, Tools, cargo};
use tokio::signal::unix::{SignalKind, signal};

/// This program, to be given another task.
pub(crate) fn xtask() -> Result<Command> {
    Ok(Command::new(std::env::current_exe().context("cannot find the xtask binary")?))
}

/// Runs a command on this terminal.
pub(crate) fn run(command: &mut Command) -> Result<()> {
    let line = command_line(command);
    let status = command.status().with_context(|| format!("cannot run `{line}`"))?;
    ensure!(status.success(), "`{line}` failed ({status})");
    Ok(())
}

/// Runs a command, and hands each line of its standard output to `read` as it comes.
pub(crate) fn follow(command: &mut Command, mut read: impl FnMut(&str)) -> Result<()> {
    let line = command_line(command);
    let child = command.stdout(Stdio::piped()).spawn();
    let mut child = child.with_context(|| format!("cannot run `{line}`"))?;
    let output = BufReader::new(child.stdout.take().context("the command has no output")?);
    for printed in output.split(b'\n').map_while(Result::ok) {
        read(&String::from_utf8_lossy(&printed));
    }
    let status = child.wait()?;
    ensure!(status.success(), "`{line}` failed ({status})");
    Ok(())
}

fn command_line(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ")
}

/// Builds the operator and the command line beside this program. A copy of this program that
/// cargo did not start uses the binaries that were copied with it.
pub(crate) fn build_binaries() -> Result<()> {
    if std::env::var_os("CARGO").is_none() {
        return Ok(());
    }
    run(cargo().args(["build", "--workspace", "--bin=fleetwright-operator", "--bin=fleetwright"]))
}

/// Builds the operator, the command line and `more` so that they load no library, and returns their
/// folder.
pub(crate) fn build_static(target: &str, more: &[&str]) -> Result<PathBuf> {
    let mut build = cargo();
    build.args(["build", "--release", "--locked", "--workspace", "--target", target]);
    build.args(OperatorImage::BINARIES.iter().chain(more).map(|name| format!("--bin={name}")));
    run(build.arg(format!("--config=target.{target}.rustflags=['-Ctarget-feature=+crt-static']")))?;
    Ok(target_folder()?.join(target).join("release"))
}

/// Every Linux toolchain can build for it.
pub(crate) fn gnu_target() -> String {
    format!("{}-unknown-linux-gnu", std::env::consts::ARCH)
}

pub(crate) fn target_folder() -> Result<PathBuf> {
    let this = std::env::current_exe()?;
    Ok(this.ancestors().nth(2).context("cannot find the target folder")?.into())
}

pub(crate) fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::runtime::Runtime::new()?.block_on(work)
}

/// On Ctrl-C, SIGTERM or a closed terminal, drops `work` and so stops all that it started.
pub(crate) async fn until_interrupted<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    tokio::select! {
        // Ctrl-C also kills the short commands that `work` runs, which must not count as a failure.
        biased;
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
        _ = hangup.recv() => {}
        outcome = work => return outcome,
    }
    bail!("interrupted; the cluster is stopped and removed")
}

/// A network for real nodes, unless simulated ones are asked for or have to do, which it explains.
pub(crate) fn network_unless(
    simulated: bool,
    tools: &Tools,
    programs: &[Program],
) -> Option<Network> {
    if simulated {
        return None;
    }
    let network = block_on(RealCluster::prepare(tools, programs));
    network.inspect_err(|reason| println!("Using simulated nodes, because {reason:#}.")).ok()
}
