//! A cluster whose nodes run kubelet, containerd and kube-proxy, and the faults they can suffer.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures::future::try_join_all;
use k8s_openapi::api::core::v1 as core;
use kube::Api;
use tokio::sync::{MappedMutexGuard, Mutex, MutexGuard};

use crate::process::output_of;
use crate::{ControlPlane, ControlPlaneOptions, Image, Network, Process, Program, Tools, wait_for};

mod cgroups;
mod host;
mod machine;
mod node;
mod settings;
mod volumes;
mod wiring;

pub use host::find_program;
use node::Node;
pub use settings::PAUSE_IMAGE;
pub use wiring::HUB;
use wiring::{Port, Wiring};

/// Three members on a node each, and one node to spare.
const NODES: u8 = 4;

/// A control plane with nodes `node-1` to `node-4` in zones `a`, `b`, `c` and `a`. Dropping it
/// stops and removes everything.
pub struct RealCluster {
    // Fields drop in order: the control plane owns the folder, and goes last.
    nodes: Mutex<Vec<Node>>,
    wiring: Wiring,
    _provisioner: volumes::Provisioner,
    _dns: Process,
    plane: ControlPlane,
}

impl RealCluster {
    /// Checks the machine, fetches what nodes need along with `programs`, and makes a network for
    /// [`Self::start`]. An error is the reason why real nodes cannot start here.
    pub async fn prepare(tools: &Tools, programs: &[Program]) -> Result<Network> {
        let prepare = async {
            host::probe().await?;
            let programs = [Program::REAL_NODES, Program::CONTROL_PLANE, programs].concat();
            tools.fetch(&programs).await?;
            Network::create(programs).await
        };
        prepare.await.context("real nodes cannot start here")
    }

    /// Call it, and use the cluster, under [`Network::block_on`]. Returns once Pods can run.
    pub async fn start(network: &Network, options: ControlPlaneOptions) -> Result<Self> {
        network.ensure_inside()?;
        let wiring = Wiring::create(network, NODES).await?;
        let plane =
            ControlPlane::start_on(HUB.into(), settings::notice_dead_nodes_soon(options)).await?;
        let cluster = Self {
            nodes: Mutex::new(
                try_join_all((1..=NODES).map(|port| Node::install(&plane, Port(port)))).await?,
            ),
            wiring,
            _provisioner: volumes::Provisioner::start(plane.client(), plane.dir().to_owned())
                .await?,
            _dns: start_dns(&plane).await?,
            plane,
        };
        cluster.authorize_nodes_by_role().await?;
        cluster.boot_all().await.inspect_err(|_| cluster.plane.keep_logs())?;
        Ok(cluster)
    }

    /// The node authorizer may learn of a new Pod later than its kubelet does. A kubelet that is
    /// refused the Pod's claim waits so long to ask again that a short replacement delay runs out.
    async fn authorize_nodes_by_role(&self) -> Result<()> {
        let (role, group) = ("--clusterrole=system:node", "--group=system:nodes");
        self.kubectl(&["create", "clusterrolebinding", "nodes", role, group]).await
    }

    async fn boot_all(&self) -> Result<()> {
        try_join_all(
            self.nodes.lock().await.iter_mut().map(|node| node.boot(&self.plane, &self.wiring)),
        )
        .await?;
        self.reroute_services().await?;
        let entrypoint = vec!["/bin/sleep".into(), "inf".into()];
        self.load(&Image { name: settings::PAUSE_IMAGE.into(), entrypoint, binaries: Vec::new() })
            .await?;
        self.wait_until_ready().await
    }

    pub fn control_plane(&self) -> &ControlPlane {
        &self.plane
    }

    pub fn node_names(&self) -> Vec<String> {
        (1..=NODES).map(|port| format!("node-{port}")).collect()
    }

    /// Builds an image and gives it to every node. All must be powered on.
    pub async fn load(&self, image: &Image) -> Result<()> {
        let busybox = self.plane.tools().path(Program::Busybox).await?;
        let archive = tempfile::NamedTempFile::new_in(self.plane.dir())?;
        let (copy, path): (Image, PathBuf) = (image.clone(), archive.path().into());
        let built = tokio::task::spawn_blocking(move || copy.write(&busybox, &path)).await?;
        built.with_context(|| format!("cannot build the image {}", image.name))?;
        self.import(archive.path()).await
    }

    /// Gives every node the image in an OCI archive. All must be powered on.
    pub async fn import(&self, archive: &Path) -> Result<()> {
        let nodes = self.nodes.lock().await;
        try_join_all(nodes.iter().map(|node| node.import(&self.plane, archive))).await.map(drop)
    }

    /// Waits until every node is Ready and takes Pods.
    pub async fn wait_until_ready(&self) -> Result<()> {
        let api = Api::<core::Node>::all(self.plane.client());
        let all_ready = || async {
            for node in self.nodes.lock().await.iter() {
                if let Err(death) = node.ensure_healthy() {
                    return Ok(Some(Err(death)));
                }
                ensure!(
                    takes_pods(&api.get(&node.name).await?),
                    "{} is not Ready, or is tainted",
                    node.name
                );
            }
            Ok(Some(Ok(())))
        };
        wait_for("the nodes", Duration::from_secs(300), all_ready).await?
    }

    /// Ends every process on the node at once. Its disk stays.
    pub async fn power_off(&self, node: &str) -> Result<()> {
        self.node(node).await?.power_off(&self.wiring).await?;
        self.reroute_services().await
    }

    /// Drops every packet to and from the node. Its processes go on.
    pub async fn cut(&self, node: &str) -> Result<()> {
        self.connect(node, false).await
    }

    /// Kills the kubelet. The node's containers go on.
    pub async fn kill_kubelet(&self, node: &str) -> Result<()> {
        self.node(node).await?.kill_kubelet();
        Ok(())
    }

    /// Runs `kubectl drain`, which waits for disruption budgets.
    pub async fn drain(&self, node: &str) -> Result<()> {
        self.kubectl(&[
            "drain",
            node,
            "--ignore-daemonsets",
            "--delete-emptydir-data",
            "--timeout=5m",
        ])
        .await
    }

    /// Removes a PersistentVolume from under its claim. No new Pod can mount it again.
    pub async fn lose_volume(&self, volume: &str) -> Result<()> {
        volumes::remove(self.plane.client(), volume).await
    }

    /// Undoes whichever faults the node has: boots it, heals its link, starts its kubelet and
    /// uncordons it.
    pub async fn restore(&self, name: &str) -> Result<()> {
        let mut node = self.node(name).await?;
        if node.is_on() {
            node.start_kubelet(&self.plane).await?;
        } else {
            node.boot(&self.plane, &self.wiring).await?;
        }
        drop(node);
        self.connect(name, true).await?;
        self.kubectl(&["uncordon", name]).await
    }

    async fn connect(&self, name: &str, connected: bool) -> Result<()> {
        let mut node = self.node(name).await?;
        self.wiring.connect(node.port, connected).await?;
        node.is_cut_off = !connected;
        drop(node);
        self.reroute_services().await
    }

    async fn reroute_services(&self) -> Result<()> {
        let reachable = self
            .nodes
            .lock()
            .await
            .iter()
            .find(|node| node.is_on() && !node.is_cut_off)
            .map(|node| node.port);
        match reachable {
            Some(port) => self.wiring.route_services_through(port).await,
            None => Ok(()),
        }
    }

    async fn node(&self, name: &str) -> Result<MappedMutexGuard<'_, Node>> {
        let node = MutexGuard::try_map(self.nodes.lock().await, |nodes| {
            nodes.iter_mut().find(|node| node.name == name)
        });
        node.ok().with_context(|| format!("there is no node {name}"))
    }

    async fn kubectl(&self, arguments: &[&str]) -> Result<()> {
        let mut kubectl = self.plane.kubectl();
        kubectl.args(arguments);
        output_of(kubectl).await.map(drop)
    }
}

async fn start_dns(plane: &ControlPlane) -> Result<Process> {
    let kubeconfig = plane.kubeconfig_for("coredns", &["system:masters"])?;
    let settings = plane.workdir().write("Corefile", settings::coredns(&kubeconfig))?;
    let mut command = Command::new(plane.tools().path(Program::CoreDns).await?);
    Process::spawn(command.arg("-conf").arg(settings), plane.dir().join("coredns.log"))
}

fn takes_pods(node: &core::Node) -> bool {
    let mut conditions = node.status.iter().flat_map(|status| status.conditions.iter().flatten());
    let is_tainted = node.spec.as_ref().is_some_and(|spec| spec.taints.is_some());
    !is_tainted
        && conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True")
}
