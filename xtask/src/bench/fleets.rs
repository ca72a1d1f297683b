//! The operator's time and memory with many fleets.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use fleetwright_cluster::wait_for;
use fleetwright_e2e::{SimulatedCluster, V1};
use kube::Client;
use serde_json::{Value, json};

use super::{
    Bench, Measure,
    creation::objects_of_all,
    healing, median,
    stage::{self, Operator, PATIENCE, api, apply_all},
};

pub(super) const FLEETS: &str = "fleetwright.dev/v1alpha1";
const SETTLED: Duration = Duration::from_secs(300);
const SCRAPES: u32 = 10;
/// A run with few fleets takes seconds, so one alone says little.
const SMALL_ROUNDS: usize = 3;

pub(super) fn fleet(name: &str, members: usize) -> Value {
    json!({
        "apiVersion": FLEETS,
        "kind": "Fleet",
        "metadata": {"name": name, "namespace": "default"},
        "spec": {
            "profile": "Persistent",
            "replicated": true,
            "replicas": members,
            "ports": [{"name": "client", "port": 4222}, {"name": "cluster", "port": 6222, "peer": true}],
            "disks": [{"name": "data", "mountPath": "/data", "size": "1Gi"}],
            "template": {"spec": {"containers": [{"name": "service", "image": V1}]}},
        },
    })
}

/// The memory with no fleet, alone and beside objects that are none of its business.
pub(super) async fn idle(bench: &Bench) -> Result<Vec<Measure>> {
    let (plane, count) = (stage::plane_with("namespace-controller").await?, 10 * bench.fleets);
    let peak = async || {
        let operator = Operator::start(bench, &plane, &[]).await?;
        operator.await_quiet().await?;
        operator.peak_mebibytes().await
    };
    let alone = peak().await?;
    let pod = json!({"schedulerName": "none", "containers": [{"name": "a", "image": V1}]});
    let claim =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let kinds = [
        ("Pod", "spec", pod),
        ("PersistentVolumeClaim", "spec", claim),
        ("Secret", "stringData", json!({"a": "b"})),
    ];
    for (kind, field, content) in kinds {
        let metadata = |n| json!({"name": format!("other-{n}"), "namespace": "default"});
        let object =
            |n| json!({"apiVersion": "v1", "kind": kind, "metadata": metadata(n), field: content});
        apply_all(&plane.client(), (0..count).map(object)).await?;
    }
    let beside = format!("extra memory beside {count} each of Pods, claims, Secrets");
    Ok(vec![
        Measure::new("no fleets: peak memory", alone, "MiB", Some(14.0)),
        Measure::new(beside, peak().await? - alone, "MiB", Some(2.0)),
    ])
}

pub(super) async fn many(bench: &Bench) -> Result<Vec<Measure>> {
    let (count, few) = (bench.fleets, bench.fleets.div_ceil(10));
    let (mut small, mut small_bare) = (Vec::new(), Vec::new());
    for _ in 0..SMALL_ROUNDS {
        small.push(Start::of(bench, &SimulatedCluster::start().await?, few).await?.0);
        small_bare.push(by_bare_client(few).await?.as_secs_f64());
    }
    let bare = by_bare_client(count).await?.as_secs_f64();
    let cluster = SimulatedCluster::start().await?;
    let (start, operator) = Start::of(bench, &cluster, count).await?;
    let mut measures = settled(&operator).await?;
    let first_peak = operator.peak_mebibytes().await?;
    eprintln!("Its peak was {first_peak:.1} MiB");
    drop(operator);

    eprintln!("Restarting the operator");
    let operator = Operator::start(bench, &cluster.control_plane, &healing::FLAGS).await?;
    operator.await_quiet().await?;
    let writes = operator.requests()?.iter().filter(|it| it.is_write()).count();
    measures.push(Measure::new("restart: writes", writes as f64, "", Some(0.0)));
    measures.extend(healing::while_rolling(&cluster, &operator, count).await?);
    let peak = first_peak.max(operator.peak_mebibytes().await?);

    let scale = count as f64 / few as f64;
    let growth = |of: fn(&Start) -> f64| of(&start) / median(small.iter().map(of)) / scale;
    let time_growth = growth(|it| it.time.as_secs_f64());
    let bare_growth = bare / median(small_bare) / scale;
    measures.extend([
        Measure::new("peak memory", peak, "MiB", Some(40.0)),
        Measure::new(
            "until Ready: requests for each, volumes aside",
            start.requests as f64 / count as f64,
            "",
            Some(14.0),
        ),
        Measure::new(
            format!("time until Ready for each, over {few} fleets'"),
            time_growth,
            "times",
            None,
        ),
        Measure::new(
            "until Ready: growth over a bare client's",
            time_growth / bare_growth,
            "times",
            Some(1.1),
        ),
        Measure::new(
            "until Ready: processor time for each",
            1000.0 * start.cpu_time.as_secs_f64() / count as f64,
            "ms",
            None,
        ),
        Measure::new(
            format!("processor time for each, over {few} fleets'"),
            growth(|it| it.cpu_time.as_secs_f64()),
            "times",
            Some(1.0),
        ),
        Measure::new(
            format!("memory for each, over {few} fleets'"),
            growth(|it| it.added_mebibytes),
            "times",
            Some(1.0),
        ),
    ]);
    measures.iter_mut().for_each(|it| it.name = format!("{count} fleets, {}", it.name));
    Ok(measures)
}

/// What it took an operator to make new fleets Ready.
struct Start {
    requests: usize,
    time: Duration,
    cpu_time: Duration,
    added_mebibytes: f64,
}

impl Start {
    async fn of<'a>(
        bench: &Bench,
        cluster: &'a SimulatedCluster,
        count: usize,
    ) -> Result<(Self, Operator<'a>)> {
        let (plane, client) = (&cluster.control_plane, cluster.control_plane.client());
        let idle = Operator::start(bench, plane, &[]).await?;
        idle.await_quiet().await?;
        let idle_mebibytes = idle.peak_mebibytes().await?;
        drop(idle);
        eprintln!("Creating {count} fleets");
        create_fleets(&client, count).await?;
        let started = Instant::now();
        let operator = Operator::start(bench, plane, &[]).await?;
        await_all(&client, FLEETS, "Fleet", is_ready).await?;
        let time = started.elapsed();
        eprintln!("They were Ready after {time:.0?}");
        operator.await_quiet().await?;
        let requests = operator.requests()?;
        let requests = requests.iter().filter(|it| !it.uri.contains("/persistentvolumes")).count();
        let added_mebibytes = operator.peak_mebibytes().await? - idle_mebibytes;
        Ok((Self { requests, time, cpu_time: operator.cpu_time()?, added_mebibytes }, operator))
    }
}

/// The time until the members are Ready, of fleets whose objects a bare client writes.
async fn by_bare_client(count: usize) -> Result<Duration> {
    let cluster = SimulatedCluster::start().await?;
    let client = cluster.control_plane.client();
    let objects = objects_of_all(create_fleets(&client, count).await?)?;
    let started = Instant::now();
    apply_all(&client, objects).await?;
    let is_ready = |set: &Value| set["status"]["readyReplicas"] == set["spec"]["replicas"];
    await_all(&client, "apps/v1", "StatefulSet", is_ready).await?;
    eprintln!("A bare client's {count} were Ready after {:.0?}", started.elapsed());
    Ok(started.elapsed())
}

pub(super) async fn create_fleets(client: &Client, count: usize) -> Result<Vec<Value>> {
    apply_all(client, (0..count).map(|n| fleet(&format!("f{n}"), 3))).await
}

pub(super) fn is_ready(fleet: &Value) -> bool {
    let mut conditions = fleet["status"]["conditions"].as_array().into_iter().flatten();
    fleet["status"]["observedGeneration"] == fleet["metadata"]["generation"]
        && conditions.any(|it| it["type"] == "Ready" && it["status"] == "True")
}

/// Asks for one object at a time, so that waiting costs the API server little.
pub(super) async fn await_all(
    client: &Client,
    api_version: &str,
    kind: &str,
    is_ready: fn(&Value) -> bool,
) -> Result<()> {
    let all = api(client, api_version, kind, "default")?;
    for object in all.list_metadata(&Default::default()).await? {
        let name = object.metadata.name.context("it has no name")?;
        let ready = || async { Ok(is_ready(&json!(all.get(&name).await?)).then_some(())) };
        wait_for(&format!("{name} to be Ready"), PATIENCE, ready).await?;
    }
    Ok(())
}

async fn settled(operator: &Operator<'_>) -> Result<Vec<Measure>> {
    eprintln!("Leaving them alone for {} minutes", SETTLED.as_secs() / 60);
    let (requests, cpu) = (operator.requests()?.len(), operator.cpu_time()?);
    for _ in 0..SCRAPES {
        tokio::time::sleep(SETTLED / SCRAPES).await;
        operator.scrape().await?;
    }
    let share = (operator.cpu_time()? - cpu).div_duration_f64(SETTLED);
    Ok(vec![
        Measure::new(
            "settled: requests in five minutes",
            (operator.requests()?.len() - requests) as f64,
            "",
            Some(0.0),
        ),
        Measure::new("settled: share of a core", 100.0 * share, "%", Some(1.0)),
    ])
}
