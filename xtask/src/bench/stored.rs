//! Ten times as many fleets as the other suites have, which are only stored: no controller of
//! Kubernetes runs them.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use fleetwright_api_types::{keys::FLEET_LABEL, volume::VolumeRecord};
use fleetwright_cluster::ControlPlane;
use futures::{StreamExt, TryStreamExt, future::try_join_all, stream};
use k8s_openapi::{api::core::v1::Pod, jiff::Timestamp};
use kube::{
    Api, Client,
    api::{DeleteParams, ListParams, Patch, PatchParams},
    core::{ListMeta, Request},
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Bench, Measure,
    creation::objects_of_all,
    fleets::{FLEETS, fleet, is_ready},
    healing, median,
    stage::{self, Operator, PATIENCE, WRITES_AT_ONCE, api, api_of, apply},
};

const MEMBERS: usize = 3;
/// The API server's processor time for the same lists can double from one round to the next.
const RESTARTS: usize = 7;
/// The operator's default.
const KEEP_FOR: &str = "168h";
/// The lists that are not empty, and whether the operator asks only for their metadata.
const LISTS: [(&str, bool); 7] = [
    ("/apis/fleetwright.dev/v1alpha1/fleets", false),
    ("/apis/apps/v1/statefulsets", false),
    ("/api/v1/pods", false),
    ("/api/v1/persistentvolumeclaims", false),
    ("/api/v1/persistentvolumes", false),
    ("/api/v1/services", true),
    ("/apis/policy/v1/poddisruptionbudgets", true),
];

pub(super) async fn many(bench: &Bench) -> Result<Vec<Measure>> {
    let (plane, count) = (stage::plane_with("namespace-controller").await?, 10 * bench.fleets);
    let client = plane.client();
    eprintln!("Storing {count} fleets");
    let writes = stream::iter(0..count).map(|n| store(&client, n));
    writes.buffer_unordered(WRITES_AT_ONCE).try_collect::<()>().await?;

    eprintln!("Having the operator report on each");
    let operator = Operator::start(bench, &plane, &[]).await?;
    let fleets = api(&client, FLEETS, "Fleet", "default")?;
    let reported = || async { Ok(is_ready(&json!(fleets.get("f0").await?)).then_some(())) };
    plane.wait_for("the first report", Duration::from_secs(900), reported).await?;
    operator.await_quiet().await?;
    let writes = operator.requests()?.iter().filter(|it| it.is_write()).count();
    ensure!(writes == count, "it made {writes} writes, so the fleets were not stored as settled");
    let mut peak = operator.peak_mebibytes().await?;
    eprintln!("Its peak was {peak:.1} MiB");
    drop(operator);

    let mut rounds = Vec::new();
    for round in 0..RESTARTS {
        let victim = format!("f{}-0", (count - 1) * (round + 1) / RESTARTS);
        let (healed, bare, mebibytes) = restart(bench, &plane, &victim).await?;
        eprintln!(
            "It healed after {healed:.1} s in {mebibytes:.1} MiB, and listing took {bare:.1} s"
        );
        peak = peak.max(mebibytes);
        rounds.push((healed, healed / bare));
    }
    let figures = [
        ("peak memory", peak, "MiB", Some(250.0)),
        ("restart to first healing write", median(rounds.iter().map(|it| it.0)), "s", None),
        (
            "that time over a bare client's listing",
            median(rounds.iter().map(|it| it.1)),
            "times",
            Some(1.5),
        ),
    ];
    let measure = |(what, value, unit, target)| {
        Measure::new(format!("{count} fleets, {what}"), value, unit, target)
    };
    Ok(figures.map(measure).into())
}

/// Strands a Pod. Returns the seconds from an operator's start until it deletes that Pod, the seconds
/// that a bare client takes to list, and the operator's peak memory.
async fn restart(bench: &Bench, plane: &ControlPlane, victim: &str) -> Result<(f64, f64, f64)> {
    let (client, pods) = (plane.client(), Api::<Pod>::namespaced(plane.client(), "default"));
    pods.delete(victim, &DeleteParams::default().grace_period(1)).await?;
    let started = Instant::now();
    try_join_all(LISTS.map(|(path, is_metadata)| list(&client, path, is_metadata))).await?;
    let bare = started.elapsed();

    let operator = Operator::start(bench, plane, &healing::FLAGS).await?;
    let gone = || async { Ok(pods.get_opt(victim).await?.is_none().then_some(())) };
    plane.wait_for("the force delete", PATIENCE, gone).await?;
    operator.await_idle().await?;
    let deleted =
        healing::deletion_of(victim, &operator.requests()?).context("it deleted nothing")?;
    let healed = deleted.duration_since(operator.started).as_secs_f64();
    Ok((healed, bare.as_secs_f64(), operator.peak_mebibytes().await?))
}

/// As kubectl pages, and parsing nothing but the token of the next page.
async fn list(client: &Client, path: &str, is_metadata: bool) -> Result<()> {
    #[derive(Deserialize)]
    struct Page {
        metadata: ListMeta,
    }
    let (requests, mut params) = (Request::new(path), ListParams::default().limit(500));
    params.label_selector = (!path.ends_with("fleets")).then(|| FLEET_LABEL.into());
    loop {
        let request =
            if is_metadata { requests.list_metadata(&params) } else { requests.list(&params) };
        let page: Page = client.request(request?).await?;
        params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        if params.continue_token.is_none() {
            return Ok(());
        }
    }
}

/// A Fleet with all that the operator and Kubernetes would have made for it.
async fn store(client: &Client, number: usize) -> Result<()> {
    let fleet = apply(client, &fleet(&format!("f{number}"), MEMBERS)).await?;
    let mut set = Value::Null;
    for object in objects_of_all(vec![fleet.clone()])? {
        set = apply(client, &object).await?;
    }
    let revision = format!("f{number}-5d9c7b8f64");
    let status = json!({"observedGeneration": 1, "replicas": MEMBERS, "readyReplicas": MEMBERS,
        "currentRevision": revision, "updateRevision": revision});
    set_status(client, &set, status).await?;
    for ordinal in 0..MEMBERS {
        let member = format!("f{number}-{ordinal}");
        store_disk(client, &fleet, &set, &member).await?;
        store_pod(client, &set, &member, &revision).await?;
    }
    Ok(())
}

async fn store_disk(client: &Client, fleet: &Value, set: &Value, member: &str) -> Result<()> {
    let (fleet_name, uid) = (&fleet["metadata"]["name"], &fleet["metadata"]["uid"]);
    let (name, volume) = (format!("data-{member}"), format!("pvc-{member:0>36}"));
    let mut spec = set["spec"]["volumeClaimTemplates"][0]["spec"].clone();
    (spec["volumeName"], spec["storageClassName"]) = (json!(volume), json!("standard"));
    let metadata =
        json!({"name": name, "namespace": "default", "labels": {FLEET_LABEL: fleet_name}});
    let claim = json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": spec});
    let claim = apply(client, &claim).await?;

    let spec = json!({
        "capacity": spec["resources"]["requests"],
        "accessModes": spec["accessModes"],
        "persistentVolumeReclaimPolicy": "Delete",
        "claimRef": {"namespace": "default", "name": name, "uid": claim["metadata"]["uid"]},
        "csi": {"driver": "disks.example.com", "volumeHandle": volume},
    });
    let mut volume = json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": volume}, "spec": spec});
    let record = json!({"namespace": "default", "fleet": fleet_name, "fleetUid": uid, "member": member,
        "disk": "data", "keepFor": KEEP_FOR});
    let kept = VolumeRecord::deserialize(record)?.keep_patch(&Deserialize::deserialize(&volume)?);
    json_patch::merge(&mut volume, &kept);
    apply(client, &volume).await.map(drop)
}

async fn store_pod(client: &Client, set: &Value, name: &str, revision: &str) -> Result<()> {
    let mut pod = set["spec"]["template"].clone();
    let owner = json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "controller": true,
        "name": set["metadata"]["name"], "uid": set["metadata"]["uid"]});
    let labels =
        json!({"controller-revision-hash": revision, "statefulset.kubernetes.io/pod-name": name});
    let disk =
        json!({"name": "data", "persistentVolumeClaim": {"claimName": format!("data-{name}")}});
    let own = json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "namespace": "default", "labels": labels, "ownerReferences": [owner]},
        "spec": {"nodeName": "worker-1", "hostname": name, "volumes": [disk]},
    });
    json_patch::merge(&mut pod, &own);
    let pod = apply(client, &pod).await?;

    let (now, container) = (Timestamp::now(), &pod["spec"]["containers"][0]);
    let conditions =
        ["PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"]
            .map(|type_| json!({"type": type_, "status": "True", "lastTransitionTime": now}));
    let container = json!({"name": container["name"], "image": container["image"], "imageID": "",
        "ready": true, "started": true, "restartCount": 0, "state": {"running": {"startedAt": now}}});
    let status = json!({"phase": "Running", "startTime": now, "podIP": "127.0.0.2",
        "conditions": conditions, "containerStatuses": [container]});
    set_status(client, &pod, status).await
}

async fn set_status(client: &Client, object: &Value, status: Value) -> Result<()> {
    let name = object["metadata"]["name"].as_str().unwrap_or_default();
    let patch = Patch::Merge(json!({"status": status}));
    api_of(client, object)?.patch_status(name, &PatchParams::default(), &patch).await?;
    Ok(())
}
