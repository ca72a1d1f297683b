//! A cluster that many tests share.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, anyhow};
use fleetwright_cluster::{ControlPlane, ControlPlaneOptions, Tools, repository_root};
use fleetwright_sim::Simulator;
use tokio::sync::{Mutex, OnceCell};

/// Each test's proxy records its requests, and can throttle them, so the API server need not.
const FEWER_FILTERS: [&str; 3] =
    ["--audit-log-path=", "--audit-policy-file=", "--enable-priority-and-fairness=false"];

/// The controllers that act on what the tests make. Each of the others would poll, watch and write
/// for nothing.
const CONTROLLERS: [&str; 19] = [
    "clusterrole-aggregation",
    "cronjob",
    "deployment",
    "disruption",
    "ephemeral-volume",
    "garbage-collector",
    "horizontal-pod-autoscaler",
    "job",
    "namespace",
    "node-lifecycle",
    "persistentvolume-binder",
    "persistentvolume-protection",
    "persistentvolumeclaim-protection",
    "pod-garbage-collector",
    "replicaset",
    "serviceaccount",
    "statefulset",
    "taint-eviction",
    "ttl-after-finished",
];

/// A control plane with the CRDs installed and simulated nodes. It stops when dropped.
pub struct SimulatedCluster {
    pub sim: Simulator,
    pub control_plane: ControlPlane,
    namespaces: AtomicUsize,
    pub(crate) set_up: Mutex<HashMap<&'static str, Arc<OnceCell<()>>>>,
}

impl SimulatedCluster {
    pub async fn start() -> Result<Self> {
        // Simulated Pods have loopback addresses, which these would try to publish forever.
        Self::start_with(&[], "*,-endpoints-controller,-endpointslice-controller").await
    }

    /// Leaves out what would only cost the tests processor time.
    async fn start_lean() -> Result<Self> {
        let controllers = CONTROLLERS.map(|name| format!("{name}-controller")).join(",");
        Self::start_with(&FEWER_FILTERS, &controllers).await
    }

    async fn start_with(api_server_flags: &[&str], controllers: &str) -> Result<Self> {
        let policies = mutating_policy_flags(Tools::new()?.kubernetes_version());
        let flags = [
            &format!("--controllers={controllers}"),
            // The simulator declares a death itself, so that a busy machine never causes one.
            "--node-monitor-grace-period=1h",
            "--horizontal-pod-autoscaler-sync-period=2s",
        ];
        let options = ControlPlaneOptions {
            controller_manager_flags: flags.map(String::from).into(),
            api_server_flags: api_server_flags
                .iter()
                .map(|&it| it.into())
                .chain(policies)
                .collect(),
            ..Default::default()
        };
        let control_plane = ControlPlane::start(options).await?;
        control_plane.install_crds(&repository_root().join("crds")).await?;
        let sim = Simulator::start(control_plane.client()).await?;
        Ok(Self { sim, control_plane, namespaces: AtomicUsize::new(1), set_up: Mutex::default() })
    }

    /// A namespace name that no other test has, and that tells whose it is.
    pub(crate) fn name_namespace(&self, test: &str) -> String {
        let words = test.rsplit("::").next().unwrap_or(test).to_ascii_lowercase();
        let words = words.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let number = self.namespaces.fetch_add(1, Ordering::Relaxed);
        format!("t{number}-{words:.32}").trim_end_matches('-').to_owned()
    }
}

/// Mutating admission policies let a test rewrite objects without serving a webhook.
fn mutating_policy_flags(kubernetes: &str) -> Vec<String> {
    let flags = [
        "--feature-gates=MutatingAdmissionPolicy=true",
        "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
    ];
    if kubernetes >= "1.34" { flags.map(String::from).into() } else { Vec::new() }
}

/// Starts the cluster when the first test needs it. If that fails, it fails once for all.
#[derive(Default)]
pub(crate) struct LazyCluster(Mutex<Option<Result<Arc<SimulatedCluster>>>>);

impl LazyCluster {
    pub(crate) async fn get(&self) -> Result<Arc<SimulatedCluster>> {
        let mut slot = self.0.lock().await;
        let outcome = match slot.take() {
            Some(outcome) => outcome,
            None => SimulatedCluster::start_lean().await.map(Arc::new),
        };
        match slot.insert(outcome) {
            Ok(cluster) => Ok(cluster.clone()),
            Err(error) => Err(anyhow!("the cluster did not start: {error:#}")),
        }
    }
}
