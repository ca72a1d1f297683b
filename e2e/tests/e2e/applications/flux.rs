//! A stand-in for Flux's helm-controller, in one namespace.
//!
//! Like Flux it acts only when a generation changes, runs Helm as the release's service account,
//! adds its finalizer before it installs, and uninstalls before it lets go, unless the release is
//! suspended. Unlike Flux it has no interval, and installs the same chart whatever `chartRef` says.

use std::{collections::HashMap, pin::pin, sync::Arc, time::Duration};

use fleetwright_api_types::flux::FINALIZER;
use fleetwright_cluster::{Program, repository_root};
use fleetwright_e2e::{Helm, prelude::*};
use futures::StreamExt;
use jiff::Timestamp;
use kube::{
    Api,
    api::{DynamicObject, Patch},
    runtime::{WatchStreamExt, watcher},
};
use tokio::{
    sync::{Notify, Semaphore, SemaphorePermit},
    task::JoinSet,
};

pub(super) const FOLDER: &str = "e2e/tests/e2e/applications";
pub(super) const CHART_VERSION: &str = "1.2.3";

const WORKERS: u32 = 4;
const REQUEUE: Duration = Duration::from_millis(50);

/// It stops when dropped.
pub(crate) struct Flux {
    controller: Arc<Controller>,
    _running: JoinSet<()>,
}

struct Controller {
    api: Api<DynamicObject>,
    helm: Helm,
    workers: Semaphore,
}

impl Flux {
    pub(super) async fn start(t: &TestContext, api: Api<DynamicObject>) -> Result<Self> {
        let helm = Helm::with_kubeconfig(t.kubeconfig(), Program::Helm, &t.namespace).await?;
        let controller =
            Arc::new(Controller { api, helm, workers: Semaphore::new(WORKERS as usize) });
        let mut running = JoinSet::new();
        running.spawn(controller.clone().watch());
        Ok(Self { controller, _running: running })
    }

    /// It does nothing until the result is dropped.
    pub(super) async fn hold(&self) -> Result<SemaphorePermit<'_>> {
        Ok(self.controller.workers.acquire_many(WORKERS).await?)
    }

    pub(super) fn helm(&self) -> &Helm {
        &self.controller.helm
    }
}

impl Controller {
    async fn watch(self: Arc<Self>) {
        let (mut generations, mut triggers, mut tasks) =
            (HashMap::new(), HashMap::new(), JoinSet::new());
        let changes = watcher(self.api.clone(), Default::default()).default_backoff();
        let mut changes = pin!(changes.applied_objects());
        while let Some(change) = changes.next().await {
            let Ok(release) = change else { continue };
            let generation = release.metadata.generation;
            if generations.insert(release.uid(), generation) != Some(generation) {
                let trigger = triggers.entry(release.name_any()).or_insert_with(|| {
                    let trigger = Arc::new(Notify::new());
                    tasks.spawn(self.clone().serve(release.name_any(), trigger.clone()));
                    trigger
                });
                trigger.notify_one();
            }
        }
    }

    async fn serve(self: Arc<Self>, name: String, trigger: Arc<Notify>) {
        loop {
            trigger.notified().await;
            while self.reconcile(&name).await.is_err() {
                tokio::time::sleep(REQUEUE).await;
            }
        }
    }

    async fn reconcile(&self, name: &str) -> Result<()> {
        let _worker = self.workers.acquire().await?;
        let Some(release) = self.api.get_opt(name).await? else { return Ok(()) };
        let holds = release.finalizers().iter().any(|it| it == FINALIZER);
        let suspended = release.data["spec"]["suspend"] == true;
        if release.metadata.deletion_timestamp.is_some() {
            if holds && !suspended {
                let user = impersonation(&release);
                self.helm.run(&["uninstall", name, "--ignore-not-found", &user]).await?;
            }
            return set_finalizer(&self.api, name, FINALIZER, false).await;
        }
        if !holds {
            set_finalizer(&self.api, name, FINALIZER, true).await?;
        }
        if suspended { Ok(()) } else { self.install(&release).await }
    }

    async fn install(&self, release: &DynamicObject) -> Result<()> {
        let (name, generation) = (release.name_any(), release.metadata.generation);
        let chart = repository_root().join(FOLDER).join("chart").display().to_string();
        let upgrade = ["upgrade", "--install", "--reset-values", "--disable-openapi-validation"];
        let user = impersonation(release);
        let upgrade = [&upgrade[..], &[&name, &chart, &user]].concat();
        let condition = |type_: &str, status: &str, reason: &str, message: &str| {
            json!({
                "type": type_, "status": status, "reason": reason, "message": message,
                "observedGeneration": generation, "lastTransitionTime": Timestamp::now(),
            })
        };
        let mut status = match self.helm.run_with(&upgrade, &release.data["spec"]["values"]).await {
            Ok(_) => json!({
                "conditions": [condition("Ready", "True", "InstallSucceeded", &format!("Installed {name}"))],
                "history": [snapshot(release)],
            }),
            Err(error) => json!({"conditions": [
                condition("Ready", "False", "UpgradeFailed", &error.to_string()),
                condition("Stalled", "True", "RetriesExceeded", "Out of attempts"),
            ]}),
        };
        status["observedGeneration"] = json!(generation);
        let patch = Patch::Merge(json!({"status": status}));
        self.api.patch_status(&name, &Default::default(), &patch).await?;
        Ok(())
    }
}

/// With no account the flag is empty, and Helm has an administrator's rights.
fn impersonation(release: &DynamicObject) -> String {
    let namespace = release.namespace().unwrap_or_default();
    let account = release.data["spec"]["serviceAccountName"].as_str();
    let user = account.map(|it| format!("system:serviceaccount:{namespace}:{it}"));
    format!("--kube-as-user={}", user.unwrap_or_default())
}

fn snapshot(release: &DynamicObject) -> Value {
    let now = Timestamp::now();
    json!({
        "name": release.name_any(), "namespace": release.namespace(), "version": 1,
        "status": "deployed", "chartName": "postgres", "chartVersion": CHART_VERSION,
        "digest": "sha256:0", "configDigest": "sha256:0", "firstDeployed": now, "lastDeployed": now,
    })
}

/// Adds or removes one finalizer as a careful controller does, with the version that it read.
pub(super) async fn set_finalizer(
    api: &Api<DynamicObject>,
    name: &str,
    finalizer: &str,
    present: bool,
) -> Result<()> {
    for _ in 0..100 {
        let Some(live) = api.get_opt(name).await? else { return Ok(()) };
        let others = live.finalizers().iter().map(String::as_str).filter(|it| *it != finalizer);
        let all: Vec<_> = others.chain(present.then_some(finalizer)).collect();
        let metadata = json!({"finalizers": all, "resourceVersion": live.resource_version()});
        match api
            .patch(name, &Default::default(), &Patch::Merge(json!({"metadata": metadata})))
            .await
        {
            Err(kube::Error::Api(status)) if status.code == 409 => {}
            done => return Ok(done.map(drop)?),
        }
    }
    bail!("{name} keeps changing")
}
