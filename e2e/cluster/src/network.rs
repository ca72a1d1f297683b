//! A private network with no route out, and the way into it.
//!
//! Sockets, threads and children belong to the network of the thread that makes them. So code
//! reaches the API server, Pods and Services by running under [`Network::block_on`].

use std::cell::OnceCell;
use std::fs::{self, File};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};
use tokio::runtime::{Builder, Runtime};

use crate::{Process, Program, wait_for};

const OWN_NAMESPACE: &str = "/proc/thread-self/ns/net";

thread_local! {
    /// The network that this thread has entered.
    static ENTERED: OnceCell<Arc<Namespace>> = const { OnceCell::new() };
}

struct Namespace {
    file: File,
    /// What was fetched for it.
    programs: Vec<Program>,
}

/// A network namespace. It has no name, so nothing of it stays when this process ends.
pub struct Network {
    holder: Process,
    namespace: Arc<Namespace>,
    runtime: Option<Runtime>,
}

impl Network {
    pub(crate) async fn create(programs: Vec<Program>) -> Result<Self> {
        let holder = Process::spawn(
            Command::new("unshare").args(["--net", "sleep", "infinity"]),
            "/dev/null",
        )?;
        let path = namespace_of(&holder);
        let is_new =
            || async { Ok((fs::read_link(&path)? != fs::read_link(OWN_NAMESPACE)?).then_some(())) };
        wait_for("a network namespace", Duration::from_secs(60), is_new).await?;
        let namespace = Arc::new(Namespace { file: File::open(path)?, programs });
        let for_workers = namespace.clone();
        let runtime = Builder::new_multi_thread()
            .enable_all()
            .on_thread_start(move || enter(&for_workers))
            .build()?;
        Ok(Self { holder, namespace, runtime: Some(runtime) })
    }

    /// Runs `work` inside the network. Tasks that it spawns go on until the network is dropped.
    /// Nothing can be fetched from there.
    pub fn block_on<T: Send>(&self, work: impl AsyncFnOnce() -> Result<T> + Send) -> Result<T> {
        let runtime = self.runtime.as_ref().context("the network is gone")?;
        let inside = || {
            enter(&self.namespace);
            runtime.block_on(work())
        };
        std::thread::scope(|scope| scope.spawn(inside).join())
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    /// What `nsenter --net=` takes to run a command in this network.
    pub fn path(&self) -> PathBuf {
        namespace_of(&self.holder)
    }

    /// Guards the machine's own network against being set up as a cluster's.
    pub(crate) fn ensure_inside(&self) -> Result<()> {
        let is_inside = fs::read_link(self.path())? == fs::read_link(OWN_NAMESPACE)?;
        ensure!(is_inside, "real nodes must be started under Network::block_on");
        Ok(())
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        // A plain drop panics when the caller is itself async.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

fn namespace_of(process: &Process) -> PathBuf {
    Path::new("/proc").join(process.id().to_string()).join("ns/net")
}

/// Fails within a network for a program that was not fetched for it, even if the cache has it. A
/// full cache would hide what fails with an empty one.
pub(crate) fn ensure_fetchable(program: Program) -> Result<()> {
    let is_known = |it: &Arc<Namespace>| it.programs.contains(&program);
    ensure!(
        ENTERED.with(|entered| entered.get().is_none_or(is_known)),
        "{program:?} cannot be fetched from a network with no route out; name it to RealCluster::prepare"
    );
    Ok(())
}

fn enter(namespace: &Arc<Namespace>) {
    ENTERED.with(|entered| _ = entered.set(namespace.clone()));
    move_into_link_name_space(namespace.file.as_fd(), Some(LinkNameSpaceType::Network))
        .expect("whoever may create a network namespace may enter it");
}
