//! What stands for a node's computer: a set of namespaces and cgroups. Killing its first process
//! ends every process and mount in it, as losing power would. Its disk is a folder, and stays.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::Result;

use super::cgroups::{Cgroups, Layout, ROOT};
use crate::process::output_of;
use crate::workdir::Workdir;
use crate::{Process, wait_for};

/// kubelet would write these settings of the whole machine. It is shown files that already hold
/// what it wants.
const MASKED_SETTINGS: [(&str, &str); 6] = [
    ("vm/overcommit_memory", "1"),
    ("vm/panic_on_oom", "0"),
    ("kernel/panic", "10"),
    ("kernel/panic_on_oops", "1"),
    ("kernel/keys/root_maxkeys", "1000000"),
    ("kernel/keys/root_maxbytes", "25000000"),
];

/// `nsenter`'s flag and the file in `/proc/PID/ns` for each namespace.
const NAMESPACES: [(&str, &str); 6] = [
    ("mount", "mnt"),
    ("pid", "pid_for_children"),
    ("net", "net"),
    ("uts", "uts"),
    ("ipc", "ipc"),
    ("cgroup", "cgroup"),
];

pub(super) struct Machine {
    holder: Process,
    cgroups: Cgroups,
    log_prefix: PathBuf,
}

impl Machine {
    pub(super) async fn power_on(workdir: &Workdir, name: &str, disk: &Path) -> Result<Self> {
        let cgroups = Cgroups::create(workdir, name)?;
        let mut holder = Command::new("unshare");
        holder.args(NAMESPACES.map(|(flag, _)| format!("--{flag}"))).args([
            "--fork",
            "--kill-child",
            "--mount-proc",
        ]);
        // With SIGCHLD ignored, the kernel reaps the orphans that a first process inherits.
        holder.args(["env", "--ignore-signal=CHLD", "sleep", "infinity"]);
        let log_prefix = workdir.path().join(name);
        let holder = Process::spawn_after(&holder, log_prefix.with_extension("log"), |id| {
            cgroups.admit(id)
        })?;
        let mut machine = Self { holder, cgroups, log_prefix };
        wait_for(&format!("the namespaces of {name}"), Duration::from_secs(120), || async {
            machine.is_apart()
        })
        .await?;
        machine.cgroups.delegate()?;
        machine.mount_disk(disk).await?;
        machine.mount_cgroups().await?;
        machine.mask_settings(disk).await?;
        machine.run("mount", ["-n", "--make-rshared", "/"]).await?;
        Ok(machine)
    }

    pub(super) async fn power_off(self) -> Result<()> {
        self.holder.kill();
        tokio::task::spawn_blocking(move || self.cgroups.remove()).await?
    }

    /// Until this holds, a mount made "inside" would be made on the real machine.
    fn is_apart(&self) -> Result<Option<()>> {
        let has_own_mounts =
            fs::read_link(self.proc("ns/mnt"))? != fs::read_link("/proc/self/ns/mnt")?;
        let first_process = fs::read_link(self.file("/proc/1/ns/pid"))?;
        let has_own_processes = first_process == fs::read_link(self.proc("ns/pid_for_children"))?;
        Ok((has_own_mounts && has_own_processes).then_some(()))
    }

    async fn mount_disk(&self, disk: &Path) -> Result<()> {
        self.run("mount", ["-n", "-t", "tmpfs", "tmpfs", "/run"]).await?;
        for folder in ["lib", "log"] {
            fs::create_dir_all(disk.join(folder))?;
            self.bind(&disk.join(folder), &format!("/var/{folder}")).await?;
        }
        Ok(())
    }

    /// Mounted from inside the cgroup namespace, each hierarchy starts at the node's own cgroup.
    async fn mount_cgroups(&self) -> Result<()> {
        // Covering the real machine's mounts is not enough: kubelet reads the mount table.
        self.run("umount", ["-n", "--lazy", "/sys"]).await?;
        self.run("mount", ["-n", "-t", "sysfs", "sysfs", "/sys"]).await?;
        let Layout::V1(hierarchies) = &self.cgroups.layout else {
            return self.run("mount", ["-n", "-t", "cgroup2", "cgroup2", ROOT]).await;
        };
        self.run("mount", ["-n", "-t", "tmpfs", "tmpfs", ROOT]).await?;
        for it in hierarchies {
            let target = format!("{ROOT}/{}", it.controller);
            fs::create_dir(self.file(&target))?;
            self.run("mount", ["-n", "-t", "cgroup", "-o", &it.option, "cgroup", &target]).await?;
        }
        Ok(())
    }

    async fn mask_settings(&self, disk: &Path) -> Result<()> {
        for (setting, value) in MASKED_SETTINGS {
            let mask = disk.join(setting.replace('/', "."));
            fs::write(&mask, value)?;
            self.bind(&mask, &format!("/proc/sys/{setting}")).await?;
        }
        Ok(())
    }

    async fn bind(&self, source: &Path, target: &str) -> Result<()> {
        self.run(
            "mount",
            [OsStr::new("-n"), OsStr::new("--bind"), source.as_os_str(), OsStr::new(target)],
        )
        .await
    }

    /// The process id that names this machine's namespaces.
    pub(super) fn id(&self) -> u32 {
        self.holder.id()
    }

    /// How a file of this machine is reached from outside.
    pub(super) fn file(&self, path: &str) -> PathBuf {
        self.proc(&format!("root{path}"))
    }

    fn proc(&self, path: &str) -> PathBuf {
        PathBuf::from(format!("/proc/{}/{path}", self.id()))
    }

    pub(super) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new("nsenter");
        command
            .args(NAMESPACES.map(|(flag, file)| format!("--{flag}=/proc/{}/ns/{file}", self.id())))
            .arg(program);
        command
    }

    pub(super) async fn run(
        &self,
        program: impl AsRef<OsStr>,
        arguments: impl IntoIterator<Item: AsRef<OsStr>>,
    ) -> Result<()> {
        let mut command = self.command(program);
        command.args(arguments);
        output_of(command).await.map(drop)
    }

    /// Starts a command made by [`Self::command`].
    pub(super) fn start(&self, name: &str, command: &Command) -> Result<Process> {
        Process::spawn_after(command, self.log_prefix.with_extension(format!("{name}.log")), |id| {
            self.cgroups.admit(id)
        })
    }
}
