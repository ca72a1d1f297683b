//! One node: containerd, kube-proxy and kubelet on a machine.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result};

use super::machine::Machine;
use super::settings;
use super::wiring::{Port, Wiring};
use crate::{ControlPlane, Process, Program, wait_for};

const ZONES: [&str; 3] = ["a", "b", "c"];

pub(super) struct Node {
    pub(super) name: String,
    pub(super) port: Port,
    pub(super) is_cut_off: bool,
    disk: PathBuf,
    running: Option<Running>,
}

struct Running {
    machine: Machine,
    services: Vec<Process>,
    kubelet: Option<Process>,
}

impl Node {
    /// A node that is set up and powered off.
    pub(super) async fn install(plane: &ControlPlane, port: Port) -> Result<Self> {
        let name = format!("node-{}", port.0);
        let disk = plane.dir().join(&name);
        let networks = disk.join("networks");
        fs::create_dir_all(&networks)?;
        fs::write(networks.join("pods.conflist"), settings::pod_network(port).to_string())?;
        let plugins = plane.tools().path(Program::CniPlugins).await?;
        fs::write(disk.join("containerd.toml"), settings::containerd(&plugins, &networks))?;
        fs::write(
            disk.join("kubelet.json"),
            settings::kubelet(&plane.dir().join("ca.crt")).to_string(),
        )?;
        fs::rename(
            plane.kubeconfig_for(&format!("system:node:{name}"), &["system:nodes"])?,
            disk.join("kubeconfig"),
        )?;
        let proxy = settings::kube_proxy(&name, &plane.kubeconfig_for("system:kube-proxy", &[])?);
        fs::write(disk.join("kube-proxy.json"), proxy.to_string())?;
        Ok(Self { name, port, is_cut_off: false, disk, running: None })
    }

    pub(super) fn is_on(&self) -> bool {
        self.running.is_some()
    }

    pub(super) async fn boot(&mut self, plane: &ControlPlane, wiring: &Wiring) -> Result<()> {
        let machine = Machine::power_on(plane.workdir(), &self.name, &self.disk).await?;
        wiring.plug(self.port, &machine).await?;
        let services = vec![
            self.start_containerd(plane, &machine).await?,
            self.start_kube_proxy(plane, &machine).await?,
        ];
        self.running = Some(Running { machine, services, kubelet: None });
        self.is_cut_off = false;
        self.start_kubelet(plane).await
    }

    /// The link goes first, so that no peer hears a connection close.
    pub(super) async fn power_off(&mut self, wiring: &Wiring) -> Result<()> {
        let Some(Running { machine, services, kubelet }) = self.running.take() else {
            return Ok(());
        };
        wiring.unplug(self.port).await?;
        drop((services, kubelet));
        machine.power_off().await
    }

    async fn start_containerd(&self, plane: &ControlPlane, machine: &Machine) -> Result<Process> {
        let mut command = machine.command(plane.tools().path(Program::Containerd).await?);
        command.arg("--config").arg(self.disk.join("containerd.toml"));
        command.env("PATH", search_path(plane, &[Program::Containerd, Program::Runc]).await?);
        let containerd = machine.start("containerd", &command)?;
        let listens = || async {
            containerd.ensure_running()?;
            Ok(machine.file(settings::CONTAINERD_SOCKET).exists().then_some(()))
        };
        wait_for(&format!("containerd on {}", self.name), Duration::from_secs(120), listens)
            .await?;
        Ok(containerd)
    }

    async fn start_kube_proxy(&self, plane: &ControlPlane, machine: &Machine) -> Result<Process> {
        let mut libraries = Vec::new();
        for library in [Program::LibNftables, Program::LibNftnl, Program::LibJansson] {
            libraries.push(plane.tools().path(library).await?);
        }
        let mut command = machine.command(plane.tools().path(Program::KubeProxy).await?);
        command.arg("--config").arg(self.disk.join("kube-proxy.json"));
        command
            .env("PATH", search_path(plane, &[Program::Nft]).await?)
            .env("LD_LIBRARY_PATH", env::join_paths(libraries)?);
        machine.start("kube-proxy", &command)
    }

    pub(super) async fn start_kubelet(&mut self, plane: &ControlPlane) -> Result<()> {
        let zone = ZONES[usize::from(self.port.0 - 1) % ZONES.len()];
        let mut command =
            self.running()?.machine.command(plane.tools().path(Program::Kubelet).await?);
        command
            .arg("--config")
            .arg(self.disk.join("kubelet.json"))
            .arg("--kubeconfig")
            .arg(self.disk.join("kubeconfig"));
        command
            .arg(format!("--hostname-override={}", self.name))
            .arg(format!("--node-ip={}", self.port.address()));
        command.arg(format!("--node-labels=topology.kubernetes.io/zone={zone}"));
        if let Some(running) = self.running.as_mut().filter(|running| running.kubelet.is_none()) {
            running.kubelet = Some(running.machine.start("kubelet", &command)?);
        }
        Ok(())
    }

    pub(super) fn kill_kubelet(&mut self) {
        if let Some(running) = &mut self.running {
            running.kubelet = None;
        }
    }

    pub(super) async fn import(&self, plane: &ControlPlane, archive: &Path) -> Result<()> {
        let arguments = ["--namespace=k8s.io", "images", "import"].map(OsStr::new);
        let arguments = [arguments.as_slice(), &[archive.as_os_str()]].concat();
        self.running()?.machine.run(plane.tools().path(Program::Ctr).await?, arguments).await
    }

    /// Fails if a program that should be running has ended.
    pub(super) fn ensure_healthy(&self) -> Result<()> {
        let running = self.running()?;
        running.services.iter().chain(&running.kubelet).try_for_each(Process::ensure_running)
    }

    fn running(&self) -> Result<&Running> {
        self.running.as_ref().with_context(|| format!("{} is powered off", self.name))
    }
}

/// The folders of some programs, ahead of this machine's own.
async fn search_path(plane: &ControlPlane, programs: &[Program]) -> Result<OsString> {
    let mut dirs = Vec::new();
    for program in programs {
        dirs.extend(plane.tools().path(*program).await?.parent().map(Path::to_owned));
    }
    dirs.extend(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
    Ok(env::join_paths(dirs)?)
}
