//! A namespace with one Fleet, and an operator whose every destructive write is judged.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use fleetwright_api_types::keys::FLEET_LABEL;
use fleetwright_cluster::{ControlPlane, Network, RESTIC_IMAGE, RealCluster, repository_root};
use fleetwright_proxy::Proxy;
use futures::StreamExt;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod, Service};
use kube::api::{DynamicObject, ListParams, Patch};
use kube::runtime::reflector::{self, Store};
use kube::runtime::{WatchStreamExt, watcher::watcher};
use kube::{Api, Client};
use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::fleet::fleets;
use crate::inspector::inspector;
use crate::recorder::Recorder;
use crate::user::{Kind, create};
use crate::{Account, History, Operator, PodExt, Status, context};

/// NATS can take minutes to rebuild a stream on an empty disk.
const PATIENCE: Duration = Duration::from_secs(420);

/// Real nodes with the CRDs installed. Call it under [`Network::block_on`].
pub async fn start_cluster(network: &Network) -> Result<RealCluster> {
    let cluster = RealCluster::start(network, Default::default()).await?;
    cluster.control_plane().install_crds(repository_root().join("crds")).await?;
    Ok(cluster)
}

/// Where a story plays. The operator ends when this is dropped.
pub struct Site {
    /// Absent where the chart installs the operator.
    process: Option<(Operator, Proxy)>,
    pub(super) recorder: Recorder,
    client: Client,
    namespace: String,
    fleet: String,
    violations: RefCell<Vec<String>>,
}

impl Site {
    /// Makes the namespace and starts the operator. The Fleet is yet to be created.
    pub async fn open(plane: &ControlPlane, namespace: &str, fleet: &str) -> Result<Self> {
        let site = Self::without_operator(plane, namespace, fleet).await?;
        let process = Some(start_operator(plane, namespace, &site.recorder).await?);
        Ok(Self { process, ..site })
    }

    /// Makes the namespace alone, for an operator that runs in the cluster and passes no proxy.
    pub async fn without_operator(
        plane: &ControlPlane,
        namespace: &str,
        fleet: &str,
    ) -> Result<Self> {
        let client = plane.client();
        create(
            &client,
            "",
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}),
        )
        .await?;
        let recorder = Recorder::start(&client, namespace);
        let (namespace, fleet) = (namespace.to_owned(), fleet.to_owned());
        Ok(Self {
            process: None,
            recorder,
            client,
            namespace,
            fleet,
            violations: RefCell::default(),
        })
    }

    pub(super) fn process(&self) -> Result<&(Operator, Proxy)> {
        self.process.as_ref().context("the operator is no process of this story")
    }

    pub(super) fn namespace(&self) -> &str {
        &self.namespace
    }

    pub fn api<K: Kind>(&self) -> Api<K> {
        Api::namespaced(self.client.clone(), &self.namespace)
    }

    pub async fn create(&self, object: Value) -> Result<()> {
        create(&self.client, &self.namespace, object).await.map(drop)
    }

    /// Merges a patch into the Fleet's spec.
    pub async fn patch(&self, spec: Value) -> Result<()> {
        let patch = Patch::Merge(json!({"spec": spec}));
        fleets(&self.client, &self.namespace)
            .patch(&self.fleet, &Default::default(), &patch)
            .await?;
        Ok(())
    }

    /// Asks for a rolling restart.
    pub async fn restart(&self) -> Result<()> {
        let generation = self.fleet().await?.metadata.generation.unwrap_or_default();
        self.patch(json!({"maintenance": {"restartToken": format!("after-{generation}")}})).await
    }

    async fn fleet(&self) -> Result<DynamicObject> {
        Ok(fleets(&self.client, &self.namespace).get(&self.fleet).await?)
    }

    pub async fn status(&self) -> Result<Status> {
        Ok(Status::of(&self.fleet().await?))
    }

    /// How many members the Fleet asks for.
    pub(super) async fn replicas(&self) -> Result<usize> {
        Ok(serde_json::from_value(self.fleet().await?.data["spec"]["replicas"].take())?)
    }

    /// Their Pod names.
    pub(super) async fn members(&self) -> Result<Vec<String>> {
        Ok((0..self.replicas().await?).map(|ordinal| format!("{}-{ordinal}", self.fleet)).collect())
    }

    pub async fn pods(&self) -> Result<Vec<Pod>> {
        let ours = ListParams::default().labels(&format!("{FLEET_LABEL}={}", self.fleet));
        Ok(self.api::<Pod>().list(&ours).await?.items)
    }

    /// The namespace's Pods, kept current for as long as `tasks` run.
    pub(super) fn follow_pods(&self, tasks: &mut JoinSet<()>) -> Store<Pod> {
        let (pods, writer) = reflector::store();
        let events = watcher(self.api::<Pod>(), Default::default()).default_backoff();
        tasks.spawn(events.reflect(writer).for_each(|_| async {}));
        pods
    }

    /// The claim of a member's disk `data`.
    pub(super) async fn claim_of(&self, member: &str) -> Result<PersistentVolumeClaim> {
        Ok(self.api().get(&format!("data-{member}")).await?)
    }

    /// The address of the client Service.
    pub async fn address(&self) -> Result<String> {
        self.address_of(&self.fleet).await
    }

    pub(super) async fn address_of(&self, service: &str) -> Result<String> {
        let service = self.api::<Service>().get(service).await?;
        service.spec.and_then(|spec| spec.cluster_ip).context("the Service has no address")
    }

    /// Waits until the Fleet says that it is Ready, and its Pods agree.
    pub async fn ready(&self) -> Result<()> {
        let check = async || {
            let status = self.status().await?;
            ensure!(status.is_current() && status.is("Ready"), "it {status}");
            let pods = self.pods().await?;
            let available = pods.iter().filter(|pod| pod.is_available()).count();
            ensure!(status.json["readyReplicas"] == available, "{available} Pods are Ready");
            Ok(())
        };
        self.eventually(&format!("{} to be Ready", self.fleet), check).await
    }

    /// Waits until the member has another claim than the one with this UID.
    pub(super) async fn replaced(&self, member: &str, old: &PersistentVolumeClaim) -> Result<()> {
        let check = async || {
            ensure!(
                self.claim_of(member).await?.metadata.uid != old.metadata.uid,
                "the Fleet {}",
                self.status().await?
            );
            Ok(())
        };
        self.eventually(&format!("the disk of {member} to be replaced"), check).await
    }

    /// Repeats `check` until it succeeds. If it never does, its last error says why.
    pub async fn eventually<T>(
        &self,
        what: &str,
        mut check: impl AsyncFnMut() -> Result<T>,
    ) -> Result<T> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let outcome = check().await;
            if outcome.is_ok() || Instant::now() > deadline {
                return outcome.with_context(|| format!("gave up waiting for {what}"));
            }
            self.process.iter().try_for_each(|(operator, _)| operator.check_alive())?;
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
    }

    /// The operator's writes so far that exceeded its permissions or broke a promise.
    pub fn violations(&self) -> Vec<String> {
        let new = self.process.iter().flat_map(|(_, proxy)| proxy.take_violations());
        self.violations.borrow_mut().extend(new);
        self.violations.borrow().clone()
    }

    /// What became of the Fleet, its members and their claims since the recorder's mark.
    pub(super) fn history(&self) -> History {
        self.recorder.history().of(&self.fleet)
    }

    /// What last became of the Pods, the claims and the Fleet, for a story that failed.
    pub(super) fn recent_history(&self) -> String {
        let history = self.recorder.history().to_string();
        let lines: Vec<_> = history.lines().collect();
        lines[lines.len().saturating_sub(40)..].join("\n")
    }
}

/// As a process behind a proxy, so that a story can kill it between two writes.
async fn start_operator(
    plane: &ControlPlane,
    namespace: &str,
    recorder: &Recorder,
) -> Result<(Operator, Proxy)> {
    let account = Account::create(plane.client(), namespace).await?;
    account.allow_credentials().await?;
    let upstream = plane.config_for(&account.user(), &[]).await?;
    let proxy = Proxy::start(upstream, inspector(plane.client(), recorder.changes())).await?;
    let kubeconfig = plane.dir().join(format!("{namespace}-operator.kubeconfig"));
    context::save(context::anonymous(&proxy.url())?, namespace, &kubeconfig)?;
    let operator = Operator::new(&kubeconfig, namespace, plane.dir());
    let restic = format!("--backup-image={RESTIC_IMAGE}");
    operator
        .start_with(&[
            "--force-delete-delay=2s",
            "--peer-stability-window=5s",
            "--credentials",
            &restic,
        ])
        .await?;
    Ok((operator, proxy))
}
