//! The process that `cargo xtask cluster up` leaves behind.

use std::fs;
use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;

use anyhow::{Context, Result};
use fleetwright_cluster::{ControlPlane, Network, RealCluster, Tools};
use fleetwright_e2e::{SimulatedCluster, binary, drills};
use fleetwright_sim::{POOL, SHARED_POOL};
use tokio::net::{TcpListener, TcpStream};

use super::{Options, State};
use crate::shell::{block_on, until_interrupted};

pub(super) fn run(state: &State, options: &Options) -> Result<()> {
    let mut lock = state.try_lock()?.context("a cluster is already up")?;
    lock.set_len(0)?;
    lock.write_all(std::process::id().to_string().as_bytes())?;
    if options.simulated {
        return block_on(until_interrupted(keep_simulated(state)));
    }
    let network = block_on(RealCluster::prepare(&Tools::new()?, &[]))?;
    // Bound out here, this socket stays on the machine's loopback when it is used from inside.
    let door = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    door.set_nonblocking(true)?;
    network.block_on(async || {
        until_interrupted(keep_real(state, &network, TcpListener::from_std(door)?)).await
    })
}

async fn keep_simulated(state: &State) -> Result<()> {
    let cluster = SimulatedCluster::start().await?;
    let plane = &cluster.control_plane;
    let nodes = format!(
        "simulated nodes. Pods turn Ready and run nothing; {POOL}={SHARED_POOL} selects the nodes"
    );
    announce(state, plane, plane.kubeconfig(), &nodes, "")?;
    std::future::pending().await
}

async fn keep_real(state: &State, network: &Network, door: TcpListener) -> Result<()> {
    let cluster = drills::start_cluster(network).await?;
    let plane = cluster.control_plane();
    let kubeconfig = plane.dir().join("outside.kubeconfig");
    fs::write(&kubeconfig, plane.kubeconfig_through(door.local_addr()?)?)?;
    let enter = format!(
        "nsenter --net={} env KUBECONFIG={} \\\n    ",
        network.path().display(),
        plane.kubeconfig().display()
    );
    let nodes = format!(
        "four real nodes. They cannot pull images, and have {}, which is busybox.\n\
         Only a command run under nsenter, as below, reaches Pods and Services",
        fleetwright_cluster::PAUSE_IMAGE
    );
    announce(state, plane, &kubeconfig, &nodes, &enter)?;
    loop {
        tokio::spawn(relay(door.accept().await?.0, plane.address()));
    }
}

async fn relay(mut caller: TcpStream, api_server: SocketAddr) -> std::io::Result<()> {
    tokio::io::copy_bidirectional(&mut caller, &mut TcpStream::connect(api_server).await?)
        .await
        .map(drop)
}

fn announce(
    state: &State,
    plane: &ControlPlane,
    kubeconfig: &Path,
    nodes: &str,
    enter: &str,
) -> Result<()> {
    let tools = plane.kubectl_path().parent().context("kubectl has no folder")?;
    let text = format!(
        "The cluster is up, with the CRDs and {nodes}.\n\n\
         Reach it:\n  export KUBECONFIG={} PATH={}:$PATH\n  kubectl get nodes\n\n\
         Then run the operator against it:\n  {enter}{} --listen=127.0.0.1:8080 --leader-election=false\n\n\
         Its logs are in {}. `cargo xtask cluster down` removes it.",
        kubeconfig.display(),
        tools.display(),
        binary("fleetwright-operator")?.display(),
        plane.dir().display(),
    );
    let draft = state.instructions().with_extension("draft");
    fs::write(&draft, text)?;
    Ok(fs::rename(draft, state.instructions())?)
}
