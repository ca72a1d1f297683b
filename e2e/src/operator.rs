//! The operator as a process that can be stopped, killed and started again.

use std::cell::{Cell, RefCell};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use fleetwright_cluster::{Process, Signal, wait_for};
use regex::Regex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::binary;

const PATIENCE: Duration = Duration::from_secs(90);

/// Used unless a test gives the same flag. The replacement delay stays long, so that a disk is
/// replaced only in a test that asks for it.
const DEFAULT_FLAGS: [&str; 6] = [
    "--migrations=false",
    "--applications=false",
    "--leader-election=false",
    "--listen=127.0.0.1:0",
    "--force-delete-delay=2s",
    "--peer-stability-window=1s",
];

static LISTENING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"listening.*?(127\.0\.0\.1:\d+)").expect("a valid pattern"));

/// An operator that serves one namespace. It is killed when dropped.
pub struct Operator {
    kubeconfig: PathBuf,
    namespace: String,
    folder: PathBuf,
    flags: RefCell<Vec<String>>,
    process: RefCell<Option<Process>>,
    runs: Cell<usize>,
}

impl Operator {
    /// Prepares an operator that will log into `folder`, without starting it.
    pub fn new(kubeconfig: &Path, namespace: &str, folder: &Path) -> Self {
        Self {
            kubeconfig: kubeconfig.to_owned(),
            namespace: namespace.to_owned(),
            folder: folder.to_owned(),
            flags: RefCell::default(),
            process: RefCell::default(),
            runs: Cell::default(),
        }
    }

    /// Kills it if it runs, starts it, and waits until it listens.
    pub async fn start(&self) -> Result<()> {
        self.kill();
        self.runs.set(self.runs.get() + 1);
        let mut command = Command::new(binary("fleetwright-operator")?);
        command.args(self.arguments()).env("KUBECONFIG", &self.kubeconfig).env("NO_COLOR", "1");
        let process = Process::spawn(&command, self.log_path(self.runs.get()))?;
        self.process.replace(Some(process));
        let settled =
            || async { Ok((self.address().is_ok() || self.exit().is_some()).then_some(())) };
        wait_for("the operator to listen", PATIENCE, settled).await?;
        self.check_alive()
    }

    /// Like [`Self::start`], with flags in the form `--name=value` for this and later runs.
    pub async fn start_with(&self, flags: &[&str]) -> Result<()> {
        self.flags.replace(flags.iter().map(|flag| (*flag).to_owned()).collect());
        self.start().await
    }

    /// Sends SIGKILL, and waits until it is gone.
    pub fn kill(&self) {
        self.process.take();
    }

    /// Sends a signal, without waiting for its effect.
    pub fn signal(&self, signal: Signal) -> Result<()> {
        self.process.borrow().as_ref().context("the operator is not running")?.signal(signal)
    }

    /// Sends SIGTERM, and waits for it to exit.
    pub async fn terminate(&self) -> Result<ExitStatus> {
        self.signal(Signal::TERM)?;
        let exit = wait_for("the operator to exit", PATIENCE, || async { Ok(self.exit()) }).await;
        self.kill();
        exit
    }

    /// Fails if it has exited without being asked to.
    pub fn check_alive(&self) -> Result<()> {
        match self.exit() {
            Some(exit) => bail!("the operator ended by itself ({exit})"),
            None => Ok(()),
        }
    }

    /// Asks for one of its routes, and returns the status and body of the answer.
    pub async fn get(&self, path: &str) -> Result<(u16, String)> {
        let mut socket = TcpStream::connect(self.address()?).await?;
        socket.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).await?;
        let mut answer = String::new();
        socket.read_to_string(&mut answer).await?;
        let (head, body) = answer.split_once("\r\n\r\n").context("the answer has no body")?;
        let code = head.split(' ').nth(1).context("the answer has no status")?.parse()?;
        Ok((code, body.to_owned()))
    }

    /// All that it has logged, in every run.
    pub fn log(&self) -> String {
        (1..=self.runs.get()).map(|run| self.log_of(run)).collect()
    }

    fn arguments(&self) -> Vec<String> {
        let mut flags = self.flags.borrow().clone();
        let namespaces = format!("--namespaces={}", self.namespace);
        for default in DEFAULT_FLAGS.into_iter().chain([namespaces.as_str()]) {
            if !flags.iter().any(|flag| flag.split('=').next() == default.split('=').next()) {
                flags.push(default.to_owned());
            }
        }
        flags
    }

    /// Where it listens.
    pub fn address(&self) -> Result<SocketAddr> {
        let log = self.log_of(self.runs.get());
        Ok(LISTENING.captures(&log).context("the operator has logged no address")?[1].parse()?)
    }

    fn exit(&self) -> Option<ExitStatus> {
        self.process.borrow().as_ref()?.exited()
    }

    fn log_of(&self, run: usize) -> String {
        std::fs::read_to_string(self.log_path(run)).unwrap_or_default()
    }

    fn log_path(&self, run: usize) -> PathBuf {
        self.folder.join(format!("operator-{}-{run}.log", self.namespace))
    }
}
