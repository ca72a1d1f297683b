//! The operator's time and memory with many fleets.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use fleetwright_api_types::keys::FLEET_LABEL;
use fleetwright_cluster::wait_for;
use fleetwright_e2e::{SimulatedCluster, V1};
use futures::future::try_join_all;
use kube::{Client, api::GroupVersionKind};
use serde_json::{Value, json};

use super::{
    Bench, Measure, healing,
    stage::{self, Operator, PATIENCE, api, apply_all, await_count},
};

pub(super) const FLEETS: &str = "fleetwright.dev/v1alpha1";
const SETTLED: Duration = Duration::from_secs(300);
const SCRAPES: u32 = 10;
/// What the operator makes for one fleet, and how many of each.
const OBJECTS: [(&str, &str, &str, usize); 3] = [
    ("", "v1", "Service", 2),
    ("policy", "v1", "PodDisruptionBudget", 1),
    ("apps", "v1", "StatefulSet", 1),
];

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
    let small = Start::of(bench, &SimulatedCluster::start().await?, few).await?.0;
    let cluster = SimulatedCluster::start().await?;
    let (start, operator) = Start::of(bench, &cluster, count).await?;
    let mut measures = settled(&operator).await?;
    let first_peak = operator.peak_mebibytes().await?;
    drop(operator);

    eprintln!("Restarting the operator");
    let operator = Operator::start(bench, &cluster.control_plane, &healing::FLAGS).await?;
    operator.await_quiet().await?;
    let writes = operator.requests()?.iter().filter(|it| it.is_write()).count();
    measures.push(Measure::new("restart: writes", writes as f64, "", Some(0.0)));
    measures.extend(healing::while_rolling(&cluster, &operator, count).await?);
    let peak = first_peak.max(operator.peak_mebibytes().await?);
    drop(operator);
    drop(cluster);

    let (bare, small_bare) =
        (bare_creation(&start, count).await?, bare_creation(&small, few).await?);
    let scale = count as f64 / few as f64;
    let growth = |of: fn(&Start) -> f64| of(&start) / of(&small) / scale;
    measures.extend([
        Measure::new("peak memory", peak, "MiB", Some(48.0)),
        Measure::new("creation: time", start.creation.as_secs_f64(), "s", None),
        Measure::new(
            "creation: over a bare client's",
            start.creation.div_duration_f64(bare),
            "times",
            Some(1.5),
        ),
        Measure::new(
            "until Ready: requests for each fleet",
            start.requests as f64 / count as f64,
            "",
            None,
        ),
        Measure::new(
            format!("creation time for each, over {few} fleets'"),
            growth(|it| it.creation.as_secs_f64()),
            "times",
            Some(1.0),
        ),
        Measure::new(
            format!("a bare client's for each, over {few} fleets'"),
            bare.div_duration_f64(small_bare) / scale,
            "times",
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

/// What it took an operator to bring new fleets up.
struct Start {
    /// Until every Service, budget and StatefulSet exists.
    creation: Duration,
    /// These three are until all are Ready.
    requests: usize,
    cpu_time: Duration,
    added_mebibytes: f64,
    objects: Vec<Value>,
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
        await_objects(&client, count).await?;
        let creation = started.elapsed();
        await_ready(&client).await?;
        operator.await_quiet().await?;
        let (requests, added_mebibytes) =
            (operator.requests()?.len(), operator.peak_mebibytes().await? - idle_mebibytes);
        let (cpu_time, objects) = (operator.cpu_time()?, objects_of(&client).await?);
        Ok((Self { creation, requests, cpu_time, added_mebibytes, objects }, operator))
    }
}

async fn create_fleets(client: &Client, count: usize) -> Result<Vec<Value>> {
    apply_all(client, (0..count).map(|n| fleet(&format!("f{n}"), 3))).await
}

async fn await_objects(client: &Client, fleets: usize) -> Result<()> {
    let counts = OBJECTS.map(|(group, version, kind, each)| {
        await_count(client, GroupVersionKind::gvk(group, version, kind), FLEET_LABEL, each * fleets)
    });
    try_join_all(counts).await.map(drop)
}

pub(super) fn is_ready(fleet: &Value) -> bool {
    let mut conditions = fleet["status"]["conditions"].as_array().into_iter().flatten();
    fleet["status"]["observedGeneration"] == fleet["metadata"]["generation"]
        && conditions.any(|it| it["type"] == "Ready" && it["status"] == "True")
}

/// Asks for one fleet at a time, so that waiting costs the API server little.
async fn await_ready(client: &Client) -> Result<()> {
    let fleets = api(client, FLEETS, "Fleet", "default")?;
    for fleet in fleets.list_metadata(&Default::default()).await? {
        let name = fleet.metadata.name.context("it has no name")?;
        let ready = || async { Ok(is_ready(&json!(fleets.get(&name).await?)).then_some(())) };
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

/// The operator's objects without what the cluster gave them, fleet by fleet.
async fn objects_of(client: &Client) -> Result<Vec<Value>> {
    let mut objects = Vec::new();
    for (group, version, kind, _) in OBJECTS {
        let api_version = GroupVersionKind::gvk(group, version, kind).api_version();
        let labelled = kube::api::ListParams::default().labels(FLEET_LABEL);
        for object in api(client, &api_version, kind, "default")?.list(&labelled).await? {
            let (meta, mut spec) = (object.metadata, object.data["spec"].clone());
            if spec["clusterIP"] != "None" {
                spec.as_object_mut()
                    .into_iter()
                    .for_each(|it| it.retain(|key, _| !key.starts_with("clusterIP")));
            }
            let metadata = json!({"name": meta.name, "namespace": meta.namespace, "labels": meta.labels,
                "annotations": meta.annotations, "ownerReferences": meta.owner_references});
            objects.push(json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}));
        }
    }
    objects.sort_by_key(|it| it["metadata"]["labels"][FLEET_LABEL].to_string());
    Ok(objects)
}

/// On a cluster of its own, where Kubernetes has the same Pods and volumes to make meanwhile.
async fn bare_creation(like: &Start, count: usize) -> Result<Duration> {
    eprintln!("Writing the same objects with a bare client");
    let cluster = SimulatedCluster::start().await?;
    let client = cluster.control_plane.client();
    let (fleets, mut objects) = (create_fleets(&client, count).await?, like.objects.clone());
    for owner in objects.iter_mut().map(|it| &mut it["metadata"]["ownerReferences"][0]) {
        let fleet = fleets.iter().find(|it| it["metadata"]["name"] == owner["name"]);
        owner["uid"] = fleet.context("an object has no Fleet")?["metadata"]["uid"].clone();
    }
    let started = Instant::now();
    tokio::try_join!(apply_all(&client, objects), await_objects(&client, count))?;
    Ok(started.elapsed())
}
