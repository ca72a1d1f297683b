//! What the suites that need a cluster share: an operator to measure, and a bare client.

use std::{
    collections::{BTreeMap, HashSet},
    pin::pin,
    process::Command,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use fleetwright_cluster::{
    ControlPlane, ControlPlaneOptions, Process, Request, TOKEN_USER, free_port, repository_root,
    wait_for,
};
use fleetwright_ownership::MANAGER;
use futures::{StreamExt, TryStreamExt, stream};
use k8s_openapi::jiff::Timestamp;
use kube::{
    Api, Client, ResourceExt,
    api::{ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams},
    core::PartialObjectMeta,
    runtime::{WatchStreamExt, watcher},
};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use super::{Bench, process};

pub(super) const PATIENCE: Duration = Duration::from_secs(3600);
/// Twice the operator's places for routine work, so that the baseline is not held back.
pub(super) const WRITES_AT_ONCE: usize = 32;

/// The operator with the chart's flags, straight at the API server.
pub(super) struct Operator<'a> {
    plane: &'a ControlPlane,
    process: Process,
    port: u16,
    /// How many requests earlier ones had made.
    earlier: usize,
    pub(super) started: Timestamp,
}

impl<'a> Operator<'a> {
    /// Returns once it leads.
    pub(super) async fn start(
        bench: &Bench,
        plane: &'a ControlPlane,
        flags: &[&str],
    ) -> Result<Self> {
        let earlier = plane.requests_by(TOKEN_USER)?.len();
        let leases = api(&plane.client(), "coordination.k8s.io/v1", "Lease", "default")?;
        leases.delete_opt("fleetwright", &Default::default()).await?;
        let mut command = Command::new(&bench.operator);
        command.env("KUBECONFIG", plane.token_kubeconfig());
        let port = free_port()?;
        command.arg(format!("--listen=127.0.0.1:{port}"));
        command
            .args(["--log-format=json", "--migrations=false", "--applications=false"])
            .args(flags);
        let started = Timestamp::now();
        let process = Process::spawn(&command, plane.dir().join("operator.log"))?;
        let leads = || async { Ok(leases.get_opt("fleetwright").await?) };
        wait_for("the operator to lead", Duration::from_secs(60), leads).await?;
        Ok(Self { plane, process, port, earlier, started })
    }

    /// As the API server saw them, but for watches and the lease.
    pub(super) fn requests(&self) -> Result<Vec<Request>> {
        let all = self.plane.requests_by(TOKEN_USER)?.into_iter().skip(self.earlier);
        Ok(all.filter(|it| it.verb != "watch" && !it.uri.contains("/leases")).collect())
    }

    /// Waits until it has asked for nothing for a while, which no event can tell.
    pub(super) async fn await_quiet(&self) -> Result<()> {
        let (started, mut seen) = (Instant::now(), None);
        while started.elapsed() < PATIENCE {
            tokio::time::sleep(Duration::from_secs(5)).await;
            self.process.ensure_running()?;
            if seen.replace(self.requests()?.len()) == seen {
                return Ok(());
            }
        }
        bail!("the operator never came to rest")
    }

    /// Waits until it has used next to no processor time for a second.
    pub(super) async fn await_idle(&self) -> Result<()> {
        let is_idle = || async {
            let before = self.cpu_time()?;
            tokio::time::sleep(Duration::from_secs(1)).await;
            Ok((self.cpu_time()? - before < Duration::from_millis(50)).then_some(()))
        };
        wait_for("the operator to be idle", PATIENCE, is_idle).await
    }

    /// Reads its metrics as Prometheus would, which takes it memory and time.
    pub(super) async fn scrape(&self) -> Result<()> {
        let mut socket = TcpStream::connect(("127.0.0.1", self.port)).await?;
        socket.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").await?;
        let mut answer = String::new();
        socket.read_to_string(&mut answer).await?;
        ensure!(answer.contains("fleetwright_"), "it serves no metrics");
        Ok(())
    }

    pub(super) async fn peak_mebibytes(&self) -> Result<f64> {
        self.scrape().await?;
        Ok(process::peak(self.process.id()).context("the operator has ended")? / 1024.0)
    }

    pub(super) fn cpu_time(&self) -> Result<Duration> {
        process::cpu_time(self.process.id()).context("the operator has ended")
    }
}

/// A control plane with our CRDs, no nodes, and only these of Kubernetes' controllers.
pub(super) async fn plane_with(controllers: &str) -> Result<ControlPlane> {
    let controller_manager_flags =
        vec![format!("--controllers=serviceaccount-controller,{controllers}")];
    let plane =
        ControlPlane::start(ControlPlaneOptions { controller_manager_flags, ..Default::default() })
            .await?;
    plane.install_crds(repository_root().join("crds")).await?;
    Ok(plane)
}

fn resource(api_version: &str, kind: &str) -> Result<ApiResource> {
    Ok(ApiResource::from_gvk(&api_version.parse::<kube::core::GroupVersion>()?.with_kind(kind)))
}

/// An empty namespace stands for all.
pub(super) fn api(
    client: &Client,
    api_version: &str,
    kind: &str,
    namespace: &str,
) -> Result<Api<DynamicObject>> {
    let (client, resource) = (client.clone(), resource(api_version, kind)?);
    Ok(match namespace {
        "" => Api::all_with(client, &resource),
        _ => Api::namespaced_with(client, namespace, &resource),
    })
}

pub(super) fn api_of(client: &Client, object: &Value) -> Result<Api<DynamicObject>> {
    let text = |pointer| object.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    api(client, text("/apiVersion"), text("/kind"), text("/metadata/namespace"))
}

/// Writes objects by server-side apply, as the operator does, and returns them in order.
pub(super) async fn apply_all(
    client: &Client,
    objects: impl IntoIterator<Item = Value>,
) -> Result<Vec<Value>> {
    let write = async |(at, object)| anyhow::Ok((at, apply(client, &object).await?));
    // In order, one slow write would keep the later ones from being sent.
    let writes = stream::iter(objects).enumerate().map(write).buffer_unordered(WRITES_AT_ONCE);
    Ok(writes.try_collect::<BTreeMap<_, _>>().await?.into_values().collect())
}

/// What a Fleet controls is written in the operator's name, so that the operator finds it settled.
pub(super) async fn apply(client: &Client, object: &Value) -> Result<Value> {
    let Value::String(name) = &object["metadata"]["name"] else { bail!("{object} has no name") };
    let is_a_fleets = object["metadata"]["ownerReferences"][0]["kind"] == "Fleet";
    let params = PatchParams::apply(if is_a_fleets { MANAGER } else { "bench" });
    Ok(json!(api_of(client, object)?.patch(name, &params, &Patch::Apply(object)).await?))
}

/// Waits until `count` objects of a kind have the label.
pub(super) async fn await_count(
    client: &Client,
    kind: GroupVersionKind,
    label: &str,
    count: usize,
) -> Result<()> {
    let api = Api::<PartialObjectMeta<DynamicObject>>::all_with(
        client.clone(),
        &ApiResource::from_gvk(&kind),
    );
    let mut objects = pin!(
        watcher(api, watcher::Config::default().labels(label)).default_backoff().applied_objects()
    );
    let mut seen = HashSet::new();
    while seen.len() < count {
        let next = tokio::time::timeout(PATIENCE, objects.next()).await?;
        seen.extend(next.context("the watch ended")?.ok().map(|it| it.uid()));
    }
    Ok(())
}
