//! `cargo xtask demo` and `cargo xtask soak`.

use std::num::NonZeroUsize;
use std::time::Instant;

use anyhow::{Context, Result};
use fleetwright_cluster::{ControlPlane, Network, Program, RealCluster, Tools};
use fleetwright_e2e::{SimulatedCluster, drills, drills::Fault};

use crate::shell::{self, block_on, until_interrupted};

#[derive(clap::Args)]
pub(crate) struct DemoOptions {
    /// Use simulated nodes even where real ones can start.
    #[arg(long)]
    simulated: bool,
}

#[derive(clap::Args)]
pub(crate) struct SoakOptions {
    /// Fixes the order of the faults and the members they hit.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// How many faults. Each takes about half a minute.
    #[arg(long, default_value = "50")]
    faults: NonZeroUsize,
    /// Only this kind of fault, named as in the report: 'lasting drain'. May be repeated.
    #[arg(long, value_name = "FAULT", value_parser = fault_named)]
    only: Vec<Fault>,
}

fn fault_named(name: &str) -> Result<Fault, String> {
    let found = Fault::ALL.into_iter().find(|fault| fault.to_string() == name);
    found
        .ok_or_else(|| format!("choose from {}", Fault::ALL.map(|it| format!("'{it}'")).join(", ")))
}

pub(crate) fn demo(options: &DemoOptions) -> Result<()> {
    let tools = Tools::new()?;
    shell::build_binaries()?;
    block_on(tools.fetch(Program::CONTROL_PLANE))?;
    let network = shell::network_unless(options.simulated, &tools, drills::PROGRAMS);
    let say = narrator();
    let outcome = match network {
        Some(network) => {
            on_real_nodes(&network, &say, async |cluster| drills::demo(cluster, &say).await)
        }
        None => block_on(until_interrupted(async {
            say("Starting a cluster with simulated nodes. No real service will run.");
            let cluster = SimulatedCluster::start().await?;
            point_to_logs(&cluster.control_plane, drills::simulated_demo(&cluster, &say).await)
        })),
    }?;
    say("The cluster is stopped and removed.");
    println!("\n{outcome}");
    outcome.verdict()
}

pub(crate) fn soak(options: &SoakOptions) -> Result<()> {
    let network = block_on(RealCluster::prepare(&Tools::new()?, drills::PROGRAMS))?;
    shell::build_binaries()?;
    let (steps, say) =
        (drills::plan(options.seed, options.faults.get(), &options.only), narrator());
    on_real_nodes(&network, &say, async |cluster| {
        let report = drills::soak(cluster, &steps, &say).await?;
        println!("\n{report}");
        report.verdict()
    })
}

fn on_real_nodes<T: Send>(
    network: &Network,
    say: &(dyn Fn(&str) + Sync),
    story: impl AsyncFnOnce(&RealCluster) -> Result<T> + Send,
) -> Result<T> {
    let play = async || {
        say("Starting a cluster with four real nodes, in a network with no route out.");
        let cluster = drills::start_cluster(network).await?;
        point_to_logs(cluster.control_plane(), story(&cluster).await)
    };
    network.block_on(async || until_interrupted(play()).await)
}

fn point_to_logs<T>(plane: &ControlPlane, outcome: Result<T>) -> Result<T> {
    outcome
        .inspect_err(|_| plane.keep_logs())
        .with_context(|| format!("the logs are in {}", plane.dir().display()))
}

/// Prints each line behind the time since this call.
fn narrator() -> impl Fn(&str) + Sync {
    let started = Instant::now();
    move |line| {
        let seconds = started.elapsed().as_secs();
        println!("{:>2}:{:02}  {line}", seconds / 60, seconds % 60);
    }
}
