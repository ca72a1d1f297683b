//! How long the operator takes to write the objects of new fleets.

use std::time::Instant;

use anyhow::Result;
use fleetwright_api_types::{Fleet, keys::FLEET_LABEL};
use fleetwright_e2e::SimulatedCluster;
use fleetwright_fleet_lifecycle::render::{Companion, Renderer, RestartMarks};
use futures::future::try_join_all;
use kube::{Client, api::GroupVersionKind};
use serde_json::Value;

use super::{
    Bench, Measure,
    fleets::create_fleets,
    median,
    stage::{Operator, apply_all, await_count},
};

/// On a shared host, the ratio of one round can be off by half.
const ROUNDS: usize = 7;
/// What the operator makes for one fleet, and how many of each.
const OBJECTS: [(&str, &str, &str, usize); 3] = [
    ("", "v1", "Service", 2),
    ("policy", "v1", "PodDisruptionBudget", 1),
    ("apps", "v1", "StatefulSet", 1),
];

/// Seconds for each fleet. They are taken back to back, since a machine's speed drifts.
struct Times {
    operator: f64,
    bare: f64,
}

struct Round {
    small: Times,
    large: Times,
}

pub(super) async fn many(bench: &Bench) -> Result<Vec<Measure>> {
    let (count, few) = (bench.fleets, bench.fleets.div_ceil(10));
    let mut rounds = Vec::new();
    for round in 0..ROUNDS {
        let small = Times::of(bench, few, round).await?;
        let large = Times::of(bench, count, round).await?;
        rounds.push(Round { small, large });
    }
    let measure = |name: &str, unit, target, of: &dyn Fn(&Round) -> f64| {
        Measure::new(format!("{count} fleets, {name}"), median(rounds.iter().map(of)), unit, target)
    };
    let growth = format!("for each, over {few} fleets'");
    Ok(vec![
        measure("creation: time", "s", None, &|it| it.large.operator * count as f64),
        measure("creation: over a bare client's", "times", Some(1.2), &|it| {
            it.large.operator / it.large.bare
        }),
        measure(&format!("creation time {growth}"), "times", None, &|it| {
            it.large.operator / it.small.operator
        }),
        measure(&format!("a bare client's {growth}"), "times", None, &|it| {
            it.large.bare / it.small.bare
        }),
        measure("creation: growth over a bare client's", "times", Some(1.1), &|it| {
            (it.large.operator / it.small.operator) / (it.large.bare / it.small.bare)
        }),
    ])
}

impl Times {
    /// They take turns to go first, so that neither always finds the machine as the other left it.
    async fn of(bench: &Bench, count: usize, round: usize) -> Result<Self> {
        let (operator, bare) = if round.is_multiple_of(2) {
            (by_operator(bench, count).await?, by_bare_client(count).await?)
        } else {
            let bare = by_bare_client(count).await?;
            (by_operator(bench, count).await?, bare)
        };
        eprintln!(
            "{count} fleets took the operator {operator:.1} s, and a bare client {bare:.1} s"
        );
        Ok(Self { operator: operator / count as f64, bare: bare / count as f64 })
    }
}

/// From the start of its process.
async fn by_operator(bench: &Bench, count: usize) -> Result<f64> {
    let cluster = SimulatedCluster::start().await?;
    let client = cluster.control_plane.client();
    create_fleets(&client, count).await?;
    let started = Instant::now();
    let _operator = Operator::start(bench, &cluster.control_plane, &[]).await?;
    await_objects(&client, count).await?;
    Ok(started.elapsed().as_secs_f64())
}

/// Kubernetes has the same Pods and volumes to make meanwhile.
async fn by_bare_client(count: usize) -> Result<f64> {
    let cluster = SimulatedCluster::start().await?;
    let client = cluster.control_plane.client();
    let objects = objects_of_all(create_fleets(&client, count).await?)?;
    let started = Instant::now();
    tokio::try_join!(apply_all(&client, objects), await_objects(&client, count))?;
    Ok(started.elapsed().as_secs_f64())
}

pub(super) fn objects_of_all(fleets: Vec<Value>) -> Result<Vec<Value>> {
    let fleets: Vec<Fleet> = serde_json::from_value(fleets.into())?;
    Ok(fleets.iter().flat_map(objects_of).collect())
}

/// As the operator sends them, and in its order.
fn objects_of(fleet: &Fleet) -> Vec<Value> {
    let renderer = Renderer::new(fleet);
    let companions = renderer.companions("default").into_iter().filter_map(|it| match it {
        Companion::Wanted(manifest) => Some(*manifest),
        Companion::Unwanted(_) => None,
    });
    let workload = renderer
        .workload(&RestartMarks::default())
        .with_unwatched(renderer.steered(fleet.spec.replicas, None));
    companions.chain([workload]).map(|manifest| manifest.body()).collect()
}

async fn await_objects(client: &Client, fleets: usize) -> Result<()> {
    let counts = OBJECTS.map(|(group, version, kind, each)| {
        await_count(client, GroupVersionKind::gvk(group, version, kind), FLEET_LABEL, each * fleets)
    });
    try_join_all(counts).await.map(drop)
}
