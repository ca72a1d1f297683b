//! Real services on real nodes. These tests share one cluster, and run one at a time.

use std::env;
use std::sync::Arc;

use fleetwright_cluster::{Network, Program, RealCluster, Tools};
use fleetwright_e2e::SimulatedCluster;
use fleetwright_e2e::drills::{self, Fault, Outage, Step, Victim};
use fleetwright_e2e::prelude::*;
use k8s_openapi::api::core::v1::Namespace;
use kube::Api;
use kube::api::ListParams;
use tokio::sync::Mutex;

mod backups;
mod bucket;

pub(crate) fn tests() -> Tests {
    let lab = Arc::new(SharedLab::default());
    macro_rules! in_the_lab {
        ($($test:ident),* $(,)?) => {
            Tests::default()$(.with_standalone(concat!(module_path!(), "::", stringify!($test)), {
                let lab = lab.clone();
                async move || $test(&lab).await
            }))*
        };
    }
    in_the_lab![
        the_demo_loses_nothing,
        upgrading_the_operator_restarts_no_member,
        a_bucket_fleet_keeps_its_data_in_s3,
        a_backup_is_restored_under_another_name,
        the_tutorial_heals_and_restores_a_database,
        a_helm_release_is_taken_over_under_writes,
        a_short_soak_loses_nothing,
        etcd_hands_over_and_keeps_its_members,
        valkey_hands_over_and_keeps_its_members,
        valkey_keeps_its_leader_while_a_sentinel_hangs,
        postgres_hands_over_and_keeps_its_members,
        nats_hands_over_and_keeps_its_members,
        the_network_has_no_route_out,
    ]
    .group(Group::RealNodes)
    .and(standalone![the_demo_plays_on_simulated_nodes].slow())
}

async fn the_demo_plays_on_simulated_nodes() -> Result<()> {
    let outcome = drills::simulated_demo(&SimulatedCluster::start().await?, &|_| {}).await?;
    ensure!(outcome.to_string().contains("no real service ran"), "{outcome}");
    Ok(())
}

async fn the_demo_loses_nothing(lab: &SharedLab) -> Result<()> {
    on_real_nodes(lab, async |cluster| {
        let outcome = drills::demo(cluster, &|_| {}).await?;
        ensure!(outcome.writes.as_ref().is_some_and(|writes| writes.acknowledged > 0), "{outcome}");
        outcome.verdict()
    })
    .await
}

async fn upgrading_the_operator_restarts_no_member(lab: &SharedLab) -> Result<()> {
    on_real_nodes(lab, async |cluster| {
        let writes = drills::upgrade(cluster).await?;
        ensure!(writes.acknowledged > 0 && writes.lost.is_empty(), "{writes:?}");
        Ok(())
    })
    .await
}

async fn a_bucket_fleet_keeps_its_data_in_s3(lab: &SharedLab) -> Result<()> {
    on_real_nodes(lab, bucket::story).await
}

async fn a_backup_is_restored_under_another_name(lab: &SharedLab) -> Result<()> {
    on_real_nodes(lab, backups::story).await
}

async fn the_tutorial_heals_and_restores_a_database(lab: &SharedLab) -> Result<()> {
    on_real_nodes(lab, backups::tutorial).await
}

async fn a_helm_release_is_taken_over_under_writes(lab: &SharedLab) -> Result<()> {
    on_real_nodes(lab, async |cluster| {
        let writes = drills::take_over(cluster).await?;
        ensure!(writes.acknowledged > 0 && writes.lost.is_empty(), "{writes:?}");
        Ok(())
    })
    .await
}

async fn a_short_soak_loses_nothing(lab: &SharedLab) -> Result<()> {
    let steps = drills::plan(302, 4, &[]);
    let faults: Vec<_> = steps.iter().map(|step| step.fault).collect();
    let wanted = [
        Fault::OperatorKilledInReplacement,
        Fault::Lasting(Outage::CutLink),
        Fault::Brief(Outage::PowerOff),
        Fault::BadRollout,
    ];
    assert_eq!(faults, wanted, "choose a seed that gives faults that the demo lacks");
    on_real_nodes(lab, async |cluster| {
        let report =
            drills::soak(cluster, drills::NATS_WITHOUT_HOOKS, &steps, false, &|_| {}).await?;
        ensure!(report.writes.acknowledged > 0 && report.disks_deleted() >= 2, "{report}");
        report.verdict()
    })
    .await
}

async fn etcd_hands_over_and_keeps_its_members(lab: &SharedLab) -> Result<()> {
    short_drill(lab, "etcd").await
}

async fn valkey_hands_over_and_keeps_its_members(lab: &SharedLab) -> Result<()> {
    short_drill(lab, "valkey").await
}

async fn valkey_keeps_its_leader_while_a_sentinel_hangs(lab: &SharedLab) -> Result<()> {
    on_real_nodes(lab, drills::hung_sentinel).await
}

async fn postgres_hands_over_and_keeps_its_members(lab: &SharedLab) -> Result<()> {
    short_drill(lab, "postgres").await
}

async fn nats_hands_over_and_keeps_its_members(lab: &SharedLab) -> Result<()> {
    short_drill(lab, "nats").await
}

/// Every hook runs, and the leader is lost once. `cargo xtask drill` is the long form.
async fn short_drill(lab: &SharedLab, service: &str) -> Result<()> {
    let faults = [Fault::Rollout, Fault::Scale(2), Fault::LostVolume];
    let steps = faults.map(|fault| Step::on(Victim::Leader, fault));
    on_real_nodes(lab, async |cluster| {
        let report =
            drills::soak(cluster, drills::service(service)?, &steps, false, &|_| {}).await?;
        ensure!(report.writes.acknowledged > 0 && report.disks_deleted() > 0, "{report}");
        ensure!(!report.followed_after.is_empty(), "no election was seen: {report}");
        report.verdict()
    })
    .await
}

async fn the_network_has_no_route_out(lab: &SharedLab) -> Result<()> {
    on_real_nodes(lab, async |cluster| {
        let unprepared = cluster.control_plane().tools().path(Program::Prometheus).await;
        ensure!(unprepared.is_err_and(|it| it.to_string().contains("RealCluster::prepare")));
        let routes = std::fs::read_to_string("/proc/thread-self/net/route")?;
        let routes: Vec<Vec<_>> =
            routes.lines().skip(1).map(|line| line.split('\t').collect()).collect();
        ensure!(!routes.is_empty(), "the nodes have no routes");
        // Addresses are in hexadecimal with the first byte last.
        ensure!(
            routes.iter().all(|route| route[0] == "hub" && route[1].ends_with("0A")),
            "{routes:?}"
        );
        Ok(())
    })
    .await
}

/// Fields drop in order, and the cluster needs its network to the end.
struct Lab {
    cluster: RealCluster,
    network: Network,
}

/// The cluster as the last test left it. It stops with the last test, or with one that fails.
type SharedLab = Mutex<Option<Lab>>;

async fn on_real_nodes(
    shared: &SharedLab,
    story: impl AsyncFnOnce(&RealCluster) -> Result<()> + Send,
) -> Result<()> {
    let mut shared = shared.lock().await;
    let lab = match shared.take() {
        Some(lab) => lab,
        None => start().await?,
    };
    let plane = lab.cluster.control_plane();
    let outcome = lab.network.block_on(async || {
        reset(&lab.cluster).await?;
        story(&lab.cluster).await
    });
    outcome
        .inspect_err(|_| plane.keep_logs())
        .with_context(|| format!("the logs are in {}", plane.dir().display()))?;
    *shared = Some(lab);
    Ok(())
}

async fn start() -> Result<Lab> {
    if env::var_os("FLEETWRIGHT_SIMULATED").is_some() {
        return skip("only simulated nodes were asked for");
    }
    let network = match RealCluster::prepare(&Tools::new()?, &drills::programs()).await {
        Ok(network) => network,
        Err(reason) if env::var("CI").is_ok_and(|value| value == "true") => {
            bail!("{reason:#}; in CI they must")
        }
        Err(reason) => return skip(format!("{reason:#}")),
    };
    let cluster = network.block_on(async || drills::start_cluster(&network).await)?;
    Ok(Lab { cluster, network })
}

/// Undoes what the test before left: its faults, and its Pods.
async fn reset(cluster: &RealCluster) -> Result<()> {
    let namespaces = Api::<Namespace>::all(cluster.control_plane().client());
    let of_tests = ListParams::default().labels(
        "kubernetes.io/metadata.name notin (default, kube-system, kube-public, kube-node-lease)",
    );
    for namespace in namespaces
        .list(&of_tests)
        .await?
        .iter()
        .filter(|it| it.metadata.deletion_timestamp.is_none())
    {
        namespaces.delete(&namespace.name_any(), &Default::default()).await?;
    }
    for node in cluster.node_names() {
        cluster.restore(&node).await?;
    }
    cluster.wait_until_ready().await
}
