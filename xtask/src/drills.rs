//! The tasks that run a real service: `demo`, `drill`, `pause`, `soak` and `bench-backup`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use fleetwright_cluster::{ControlPlane, Network, Program, RealCluster, Tools};
use fleetwright_e2e::SimulatedCluster;
use fleetwright_e2e::drills::{
    self, Backup, BackupCost, Comparison, Curve, Fault, Round, Service, Step, Store, Victim,
};

use crate::bench::median;
use crate::shell::{self, block_on, until_interrupted};

#[derive(clap::Args)]
pub(crate) struct DemoOptions {
    /// Use simulated nodes even where real ones can start.
    #[arg(long)]
    simulated: bool,
}

#[derive(clap::Args)]
pub(crate) struct DrillOptions {
    /// Which example: etcd, valkey, postgres or nats.
    #[arg(long, default_value = "etcd")]
    service: String,
    /// This fault, named as in the report, on the leader, in place of the usual ones. May be repeated.
    #[arg(long, value_name = "FAULT", value_parser = fault_named)]
    only: Vec<Fault>,
    /// In place of the faults, take a backup, destroy the cluster, and restore in a new one.
    #[arg(long, conflicts_with = "only")]
    backup: bool,
    /// In place of the faults, add a disk, move to smaller ones, and try a bad configuration.
    #[arg(long, conflicts_with_all = ["only", "backup"])]
    changes: bool,
    /// In place of the faults, have each example verify a whole dump and refuse a truncated one.
    #[arg(long, conflicts_with_all = ["service", "only", "backup", "changes", "capacity"])]
    truncated_dumps: bool,
    /// In place of the faults, let Valkey scale itself under these loads: wave, spike or noise.
    #[arg(long, value_name = "CURVE", num_args = 0.., default_missing_values = ["wave", "spike", "noise"])]
    #[arg(conflicts_with_all = ["service", "only", "backup", "changes"])]
    capacity: Vec<Curve>,
    /// Write the load that the members measured under each curve to CURVE.txt in this folder.
    #[arg(long, value_name = "FOLDER", requires = "capacity")]
    record: Option<PathBuf>,
}

#[derive(clap::Args)]
pub(crate) struct PauseOptions {
    /// Which example: etcd, valkey, postgres or nats.
    #[arg(long, default_value = "etcd")]
    service: String,
    /// How often each is rolled. A round takes about a minute.
    #[arg(long, default_value = "5")]
    rounds: NonZeroUsize,
}

#[derive(clap::Args)]
pub(crate) struct SoakOptions {
    /// Which example: etcd, valkey, postgres or nats.
    #[arg(long, default_value = "etcd")]
    service: String,
    /// Run NATS with its hooks taken out, as a service that is known only by its readiness.
    #[arg(long, conflicts_with = "service")]
    without_hooks: bool,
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

#[derive(clap::Args)]
pub(crate) struct BackupOptions {
    /// The size of the data. A quarter of it is backed up first, to compare the memory.
    #[arg(long, default_value_t = 1024, value_parser = clap::value_parser!(u64).range(4..=2048))]
    mebibytes: u64,
    /// How often the whole size is backed up in each way.
    #[arg(long, default_value = "3")]
    rounds: NonZeroUsize,
}

fn fault_named(name: &str) -> Result<Fault, String> {
    let all = Fault::ALL.into_iter().chain(Fault::WITH_HOOKS);
    all.clone().find(|fault| fault.to_string() == name).ok_or_else(|| {
        format!("choose from {}", all.map(|it| format!("'{it}'")).collect::<Vec<_>>().join(", "))
    })
}

pub(crate) fn demo(options: &DemoOptions) -> Result<()> {
    let tools = Tools::new()?;
    shell::build_binaries()?;
    block_on(tools.fetch(Program::CONTROL_PLANE))?;
    let network = shell::network_unless(options.simulated, &tools, &drills::programs());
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

pub(crate) fn drill(options: &DrillOptions) -> Result<()> {
    let service = service_named(&options.service)?;
    if options.backup {
        return back_up_and_restore(service);
    }
    if options.changes {
        return change_under_writes(service);
    }
    if options.truncated_dumps {
        return refuse_truncated_dumps();
    }
    if !options.capacity.is_empty() {
        return scale_under_load(&options.capacity, options.record.as_deref());
    }
    let chosen: Vec<_> = options.only.iter().map(|it| Step::on(Victim::Leader, *it)).collect();
    play(service, if chosen.is_empty() { &drills::DRILL } else { &chosen }, true)
}

fn change_under_writes(service: &'static dyn Service) -> Result<()> {
    let network = block_on(RealCluster::prepare(&Tools::new()?, &drills::programs()))?;
    shell::build_binaries()?;
    let say = narrator();
    let change = async |cluster: &_| drills::changes(cluster, service, &say).await;
    let writes = on_real_nodes(&network, &say, change)?;
    println!("\nacknowledged  {}\nlost          {}", writes.acknowledged, writes.lost.len());
    ensure!(writes.lost.is_empty(), "acknowledged writes were lost");
    Ok(())
}

fn refuse_truncated_dumps() -> Result<()> {
    let network = block_on(RealCluster::prepare(&Tools::new()?, &drills::programs()))?;
    shell::build_binaries()?;
    on_real_nodes(&network, &narrator(), drills::truncated_dumps)?;
    println!("\nEach example has verified a whole dump, and refused a truncated one.");
    Ok(())
}

fn scale_under_load(curves: &[Curve], record: Option<&Path>) -> Result<()> {
    let network = block_on(RealCluster::prepare(&Tools::new()?, &drills::programs()))?;
    shell::build_binaries()?;
    let say = narrator();
    let follow = async |cluster: &_| drills::follow_load(cluster, curves, &say).await;
    let scaling = on_real_nodes(&network, &say, follow)?;
    println!("\n{scaling}");
    record.map_or(Ok(()), |folder| scaling.save(folder))?;
    scaling.verdict()
}

fn back_up_and_restore(service: &'static dyn Service) -> Result<()> {
    let new_network = || block_on(RealCluster::prepare(&Tools::new()?, &drills::programs()));
    let first = new_network()?;
    shell::build_binaries()?;
    let (say, objects) = (narrator(), tempfile::tempdir()?);
    let mut backup = on_real_nodes(&first, &say, async |cluster| {
        let _store = Store::start(cluster.control_plane(), objects.path()).await?;
        Backup::take(cluster, service, &say).await
    })?;
    say("The cluster is destroyed, with its disks. Only the store's files are left.");
    on_real_nodes(&new_network()?, &say, async |cluster| {
        let _store = Store::start(cluster.control_plane(), objects.path()).await?;
        backup.change_passwords(cluster, &say).await?;
        backup.restore(cluster, &say).await
    })
}

pub(crate) fn soak(options: &SoakOptions) -> Result<()> {
    let SoakOptions { service, without_hooks, seed, faults, only } = options;
    if !without_hooks {
        let steps = drills::plan_with_hooks(*seed, faults.get(), only);
        return play(service_named(service)?, &steps, false);
    }
    for fault in only {
        ensure!(Fault::ALL.contains(fault), "'{fault}' needs hooks");
    }
    play(drills::NATS_WITHOUT_HOOKS, &drills::plan(*seed, faults.get(), only), false)
}

pub(crate) fn pause(options: &PauseOptions) -> Result<()> {
    let (service, rounds) = (service_named(&options.service)?, options.rounds.get());
    let network = block_on(RealCluster::prepare(&Tools::new()?, &drills::programs()))?;
    shell::build_binaries()?;
    let compare = async |cluster: &_| drills::compare_rollouts(cluster, service, rounds).await;
    let Comparison { rounds, lost, followed_after } =
        on_real_nodes(&network, &narrator(), compare)?;
    let row = |name: &str, of: &dyn Fn(&Round) -> u128| {
        let each = String::from_iter(rounds.iter().map(|it| format!("{:>7}", of(it))));
        println!("{name:<48}{:>7}{each}", median(rounds.iter().map(of)));
    };
    println!("\n{:>55}   each round", "median");
    row("Failed writes: Fleet", &|it| it.fleet.failed.into());
    row("Failed writes: StatefulSet", &|it| it.set.failed.into());
    row("Longest pause in ms: Fleet", &|it| it.fleet.longest_pause.as_millis());
    row("Longest pause in ms: StatefulSet", &|it| it.set.longest_pause.as_millis());
    row("Longest pause in ms: StatefulSet, untouched", &|it| it.untouched.as_millis());
    row("No member takes a write, in ms: Fleet", &|it| it.leaderless[0].as_millis());
    row("No member takes a write, in ms: StatefulSet", &|it| it.leaderless[1].as_millis());
    println!("\nThe Fleet lost no acknowledged write, and the StatefulSet lost {lost}.");
    println!("The leader's Service followed the elections after {followed_after:.1?}.");
    Ok(())
}

pub(crate) fn bench_backup(options: &BackupOptions) -> Result<()> {
    const MOST_TIMES_THE_PIPE: f64 = 1.2;
    let (size, rounds) = (options.mebibytes, options.rounds.get());
    let sizes = [vec![size / 4], vec![size; rounds]].concat();
    let network = block_on(RealCluster::prepare(&Tools::new()?, &drills::programs()))?;
    shell::build_binaries()?;
    let say = narrator();
    let measure = async |cluster: &_| drills::measure_backups(cluster, &sizes, &say).await;
    let mut ratios = Vec::new();
    let costs = on_real_nodes(&network, &say, measure)?;
    println!("\n    data  uploaded     piped  ratio  peak memory");
    for BackupCost { mebibytes, uploaded, piped, memory } in costs {
        let (ratio, memory) = (uploaded.div_duration_f64(piped), memory / 1024);
        println!("{mebibytes:>4} MiB{uploaded:>10?}{piped:>10?}{ratio:>7.2}{memory:>9} MiB");
        ratios.extend((mebibytes == size).then_some(ratio));
    }
    ensure!(median(ratios) <= MOST_TIMES_THE_PIPE, "the median ratio misses {MOST_TIMES_THE_PIPE}");
    Ok(())
}

fn service_named(name: &str) -> Result<&'static dyn Service> {
    drills::service(name).with_context(|| format!("there is no service {name}"))
}

fn play(service: &'static dyn Service, steps: &[Step], in_detail: bool) -> Result<()> {
    let network = block_on(RealCluster::prepare(&Tools::new()?, &drills::programs()))?;
    shell::build_binaries()?;
    let say = narrator();
    on_real_nodes(&network, &say, async |cluster| {
        let report = drills::soak(cluster, service, steps, in_detail, &say).await?;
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
