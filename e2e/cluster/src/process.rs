//! Child processes that cannot outlive their starter.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, bail, ensure};
pub use rustix::process::Signal;
use rustix::process::{Pid, kill_process};

/// Waits for a line, then becomes the program, leaving behind a watcher that kills the process
/// group when standard input closes. Only the starter holds that pipe, so the kernel closes it
/// however the starter ends. A parent-death signal would need `unsafe`, follow the spawning
/// thread rather than the process, and miss grandchildren.
const LIFELINE: &str =
    r#"read _ || exit; exec 3<&0; (read _ <&3; kill -9 0) & exec "$@" </dev/null 3<&-"#;

/// A running program, killed with its descendants when dropped or when this process ends.
pub struct Process {
    child: Mutex<Child>,
    lifeline: Mutex<Option<ChildStdin>>,
    log: PathBuf,
}

impl Process {
    /// Starts the program of `command` with its arguments, environment and folder. Both of its
    /// outputs are appended to `log`.
    pub fn spawn(command: &Command, log: impl Into<PathBuf>) -> Result<Self> {
        Self::spawn_after(command, log.into(), |_| Ok(()))
    }

    /// Like `spawn`, with the program held back until `prepare` has seen its process id.
    pub(crate) fn spawn_after(
        command: &Command,
        log: PathBuf,
        prepare: impl FnOnce(u32) -> Result<()>,
    ) -> Result<Self> {
        let output = File::options().create(true).append(true).open(&log);
        let output = output.with_context(|| format!("cannot write {}", log.display()))?;
        let mut child = tethered(command)
            .stdout(output.try_clone()?)
            .stderr(output)
            .spawn()
            .with_context(|| format!("cannot start {}", command.get_program().display()))?;
        let mut lifeline = child.stdin.take().context("the child has no standard input")?;
        prepare(child.id())?;
        lifeline.write_all(b"\n")?;
        Ok(Self { child: Mutex::new(child), lifeline: Mutex::new(Some(lifeline)), log })
    }

    pub fn id(&self) -> u32 {
        lock(&self.child).id()
    }

    /// How the program ended, if it has.
    pub fn exited(&self) -> Option<ExitStatus> {
        lock(&self.child).try_wait().ok().flatten()
    }

    /// Signals the program, unless it has ended.
    pub fn signal(&self, signal: Signal) -> Result<()> {
        let mut child = lock(&self.child);
        if child.try_wait()?.is_none() {
            kill_process(Pid::from_child(&child), signal)?;
        }
        Ok(())
    }

    /// Kills the program and waits for it. Its descendants follow within moments.
    pub fn kill(&self) {
        lock(&self.lifeline).take();
        let mut child = lock(&self.child);
        // Both fail only when the program is already gone.
        let _ = child.kill();
        let _ = child.wait();
    }

    pub fn log(&self) -> &Path {
        &self.log
    }

    /// The last lines of the log, for error messages.
    fn log_tail(&self) -> String {
        let bytes = fs::read(&self.log).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let lines: Vec<_> = text.lines().collect();
        lines[lines.len().saturating_sub(15)..].join("\n")
    }

    /// Fails, with the end of the log, if the program has ended.
    pub fn ensure_running(&self) -> Result<()> {
        match self.exited() {
            None => Ok(()),
            Some(status) => bail!(
                "the program behind {} ended ({status}):\n{}",
                self.log.display(),
                self.log_tail()
            ),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

fn tethered(command: &Command) -> Command {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", LIFELINE, "sh"]).arg(command.get_program()).args(command.get_args());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => shell.env(name, value),
            None => shell.env_remove(name),
        };
    }
    if let Some(dir) = command.get_current_dir() {
        shell.current_dir(dir);
    }
    shell.stdin(Stdio::piped()).process_group(0);
    shell
}

/// Runs a short command to its end and returns what it printed.
pub(crate) async fn output_of(command: impl Into<tokio::process::Command>) -> Result<String> {
    let mut command = command.into();
    let words = std::iter::once(command.as_std().get_program()).chain(command.as_std().get_args());
    let line = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
    let output = command.stdin(Stdio::null()).kill_on_drop(true).output().await;
    let output = output.with_context(|| format!("cannot run `{line}`"))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "`{line}` failed ({}): {}", output.status, complaint.trim());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// A panic elsewhere must not stop children from being killed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::wait_for;

    /// Starts a shell with a child of its own, and returns the ids of both.
    async fn family(dir: &Path) -> (Process, [u32; 2]) {
        let process = Process::spawn(
            Command::new("sh").args(["-c", "sleep 600 & echo $!; wait"]),
            dir.join("log"),
        )
        .unwrap();
        let printed = || async { Ok(process.log_tail().parse().ok()) };
        let grandchild = wait_for("the id", Duration::from_secs(60), printed).await.unwrap();
        let ids = [process.id(), grandchild];
        assert!(ids.into_iter().all(is_alive));
        (process, ids)
    }

    fn is_alive(id: u32) -> bool {
        fs::read_to_string(format!("/proc/{id}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
    }

    async fn assert_all_end(ids: [u32; 2]) {
        let gone = || async { Ok((!ids.into_iter().any(is_alive)).then_some(())) };
        wait_for("the processes to end", Duration::from_secs(60), gone).await.unwrap();
    }

    #[tokio::test]
    async fn dropping_ends_the_program_and_its_children() {
        let dir = tempfile::tempdir().unwrap();
        let (process, ids) = family(dir.path()).await;
        drop(process);
        assert_all_end(ids).await;
    }

    /// Closing the pipe is all that happens when the starter gets SIGKILL.
    #[tokio::test]
    async fn losing_the_starter_ends_the_program_and_its_children() {
        let dir = tempfile::tempdir().unwrap();
        let (process, ids) = family(dir.path()).await;
        lock(&process.lifeline).take();
        assert_all_end(ids).await;
    }

    #[tokio::test]
    async fn a_program_that_ends_is_reported_with_its_log() {
        let dir = tempfile::tempdir().unwrap();
        let process = Process::spawn(
            Command::new("sh").args(["-c", "echo no disk; exit 3"]),
            dir.path().join("log"),
        )
        .unwrap();
        let status =
            wait_for("the exit", Duration::from_secs(60), || async { Ok(process.exited()) })
                .await
                .unwrap();
        assert_eq!(status.code(), Some(3));
        assert!(process.ensure_running().unwrap_err().to_string().ends_with("no disk"));
    }
}
