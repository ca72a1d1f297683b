//! What pacing adds to a rollout.

use std::{
    pin::pin,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use fleetwright_e2e::SimulatedCluster;
use futures::TryStreamExt;
use kube::{
    Client,
    runtime::{WatchStreamExt, watcher},
};
use serde_json::{Value, json};

use super::{
    Bench, Measure,
    fleets::fleet,
    median,
    stage::{Operator, PATIENCE, api, apply_all},
};

const MEMBERS: usize = 5;
const RUNS: usize = 7;
/// Short, so that it hides nothing of what pacing adds.
const STOP_TIME: Duration = Duration::from_millis(100);

pub(super) async fn paced(bench: &Bench) -> Result<Vec<Measure>> {
    let cluster = SimulatedCluster::start().await?;
    let client = cluster.control_plane.client();
    let operator = Operator::start(bench, &cluster.control_plane, &[]).await?;
    for pod in (0..MEMBERS).flat_map(|n| [format!("paced-{n}"), format!("unguarded-{n}")]) {
        cluster.sim.set_stop_time("default", &pod, STOP_TIME);
    }
    let mut times = [Vec::new(), Vec::new()];
    // The first run creates the members.
    for run in 0..=RUNS {
        for (object, times) in [fleet("paced", MEMBERS), unguarded()].into_iter().zip(&mut times) {
            let took = roll(&client, object, &format!("service:{run}")).await?;
            times.extend((run > 0).then_some(took));
        }
    }
    drop(operator);
    let [paced, unguarded] = times.map(median);
    Ok(vec![
        Measure::new("rollout of 5 members: time", paced.as_secs_f64(), "s", None),
        Measure::new(
            "rollout of 5 members: over Kubernetes' own",
            paced.div_duration_f64(unguarded),
            "times",
            Some(1.15),
        ),
    ])
}

fn unguarded() -> Value {
    let labels = json!({"app": "unguarded"});
    let container =
        json!({"name": "service", "volumeMounts": [{"name": "data", "mountPath": "/data"}]});
    let claim =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    json!({
        "apiVersion": "apps/v1",
        "kind": "StatefulSet",
        "metadata": {"name": "unguarded", "namespace": "default"},
        "spec": {
            "replicas": MEMBERS,
            "podManagementPolicy": "Parallel",
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": {"containers": [container]}},
            "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}],
        },
    })
}

/// From the write until the StatefulSet of that name has every member Ready on `image`.
async fn roll(client: &Client, mut object: Value, image: &str) -> Result<Duration> {
    const IMAGE: &str = "/spec/template/spec/containers/0/image";
    object["spec"]["template"]["spec"]["containers"][0]["image"] = json!(image);
    let by_name =
        format!("metadata.name={}", object["metadata"]["name"].as_str().unwrap_or_default());
    let sets = watcher(
        api(client, "apps/v1", "StatefulSet", "default")?,
        watcher::Config::default().fields(&by_name),
    );
    let (mut sets, started) = (pin!(sets.applied_objects()), Instant::now());
    apply_all(client, [object]).await?;
    loop {
        let set = json!(
            tokio::time::timeout(PATIENCE, sets.try_next()).await??.context("the watch ended")?
        );
        let status = &set["status"];
        if set.pointer(IMAGE) == Some(&json!(image))
            && status["observedGeneration"] == set["metadata"]["generation"]
            && [&status["updatedReplicas"], &status["readyReplicas"]] == [MEMBERS; 2]
        {
            return Ok(started.elapsed());
        }
    }
}
