//! One test's share of the cluster.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use fleetwright_proxy::Proxy;
use fleetwright_sim::Simulator;
use jiff::{SignedDuration, Timestamp};
use kube::Client;
use kube::config::Kubeconfig;
use serde_json::json;

use crate::inspector::inspector;
use crate::recorder::Recorder;
use crate::shared::SimulatedCluster;
use crate::{Account, History, Operator, user};

/// The longest that any one wait may take. `FLEETWRIGHT_E2E_PATIENCE` overrides it, in seconds.
const PATIENCE: u64 = 240;

/// A namespace, its operator, and the means to disturb them and to see what happens.
pub struct TestContext {
    pub namespace: String,
    /// An administrator's client, which does not pass the proxy.
    pub client: Client,
    pub sim: Simulator,
    pub operator: Operator,
    pub proxy: Proxy,
    pub account: Account,
    pub(crate) recorder: Recorder,
    pub(crate) cluster: Arc<SimulatedCluster>,
    kubeconfig: PathBuf,
}

impl TestContext {
    pub(crate) async fn open(cluster: Arc<SimulatedCluster>, test: &str) -> Result<Self> {
        let (plane, namespace) = (&cluster.control_plane, cluster.name_namespace(test));
        let client = plane.client();
        let object =
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}});
        user::create(&client, "", object).await?;
        let account = Account::create(client.clone(), &namespace).await?;
        let upstream = plane.config_for(&account.user(), &[]).await?;
        let recorder = Recorder::start(&client, &namespace);
        let proxy = Proxy::start(upstream, inspector(client.clone(), recorder.changes())).await?;
        let sim = cluster.sim.clone();
        proxy.serve_logs(move |call| sim.follow_log(&call.namespace, &call.name));

        let kubeconfig = plane.dir().join(format!("{namespace}.kubeconfig"));
        save(Kubeconfig::read_from(plane.kubeconfig())?, &namespace, &kubeconfig)?;
        let proxied = plane.dir().join(format!("{namespace}-operator.kubeconfig"));
        save(anonymous(&proxy.url())?, &namespace, &proxied)?;
        Ok(Self {
            operator: Operator::new(&proxied, &namespace, plane.dir()),
            sim: cluster.sim.clone(),
            recorder,
            namespace,
            client,
            proxy,
            account,
            cluster,
            kubeconfig,
        })
    }

    /// An administrator's kubeconfig, whose default namespace is this test's.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// A folder for files, which goes with the cluster. Other tests share it.
    pub fn folder(&self) -> &Path {
        self.cluster.control_plane.dir()
    }

    /// Runs `set_up`, unless another test has already done so for `what` in this cluster.
    pub async fn once(
        &self,
        what: &'static str,
        set_up: impl Future<Output = Result<()>>,
    ) -> Result<()> {
        let done = self.cluster.set_up.lock().await.entry(what).or_default().clone();
        done.get_or_try_init(|| set_up).await.copied()
    }

    /// Repeats `check` until it succeeds. If it never does, its last error says why.
    pub async fn eventually<T>(
        &self,
        what: &str,
        mut check: impl AsyncFnMut() -> Result<T>,
    ) -> Result<T> {
        let deadline = Instant::now() + patience();
        loop {
            let changed = self.recorder.next_change();
            let outcome = check().await;
            if outcome.is_ok() || Instant::now() > deadline {
                return outcome.with_context(|| format!("gave up waiting for {what}"));
            }
            self.check_conduct().with_context(|| format!("while waiting for {what}"))?;
            tokio::time::timeout(Duration::from_millis(400), changed).await.ok();
            // Changes come in bursts, and one look at the end of each is enough.
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    /// Waits until a deadline, so many seconds after `start`, is past.
    pub async fn outlast(&self, start: Timestamp, seconds: i64) {
        let left = Timestamp::now().duration_until(start + SignedDuration::from_secs(seconds));
        tokio::time::sleep(left.try_into().unwrap_or_default()).await;
    }

    /// Makes [`Self::history`] begin now.
    pub async fn mark(&self) -> Result<()> {
        self.catch_up().await?;
        self.recorder.mark();
        Ok(())
    }

    /// All that has happened to Pods, claims and Fleets from the last mark until now.
    pub async fn history(&self) -> Result<History> {
        self.catch_up().await?;
        Ok(self.recorder.history())
    }

    /// Fails if any Pod or claim has come or gone since the last mark.
    pub async fn check_undisturbed(&self) -> Result<()> {
        let history = self.history().await?.without_hooks();
        ensure!(history.is_uneventful(), "the members were disturbed:\n{history}");
        Ok(())
    }

    async fn catch_up(&self) -> Result<()> {
        let present = self.recorder.survey().await?;
        self.eventually("the watches", async || self.recorder.check_reached(&present)).await
    }

    /// Fails if the operator has crashed, exceeded its permissions or broken a promise.
    pub(crate) fn check_conduct(&self) -> Result<()> {
        let violations = self.proxy.take_violations();
        ensure!(violations.is_empty(), "the operator misbehaved:\n{}", violations.join("\n"));
        self.operator.check_alive()
    }
}

fn patience() -> Duration {
    let chosen = std::env::var("FLEETWRIGHT_E2E_PATIENCE").ok().and_then(|text| text.parse().ok());
    Duration::from_secs(chosen.unwrap_or(PATIENCE))
}

pub(crate) fn anonymous(server: &str) -> Result<Kubeconfig> {
    Ok(serde_json::from_value(json!({
        "current-context": "proxy",
        "clusters": [{"name": "proxy", "cluster": {"server": server}}],
        "users": [{"name": "proxy", "user": {}}],
        "contexts": [{"name": "proxy", "context": {"cluster": "proxy", "user": "proxy"}}],
    }))?)
}

pub(crate) fn save(mut config: Kubeconfig, namespace: &str, path: &Path) -> Result<()> {
    for context in config.contexts.iter_mut().filter_map(|named| named.context.as_mut()) {
        context.namespace = Some(namespace.to_owned());
    }
    Ok(std::fs::write(path, serde_json::to_vec(&config)?)?)
}
