//! Fleets as a user writes them.

use anyhow::Result;
use fleetwright_sim::{POOL, SHARED_POOL};
use serde_json::{Value, json};

use crate::{Fleet, TestContext};

/// The image that a test's fleet starts on.
pub const V1: &str = "service:1";
/// A later image that works.
pub const V2: &str = "service:2";
/// A third image that works.
pub const V3: &str = "service:3";

/// A Fleet that has not been created yet.
#[derive(Clone)]
#[must_use]
pub struct Manifest<'t> {
    t: &'t TestContext,
    name: String,
    spec: Value,
    own_nodes: Option<usize>,
}

impl TestContext {
    /// A replicated fleet of three, each member with one disk named `data`.
    pub fn persistent(&self, name: &str) -> Manifest<'_> {
        Manifest::new(self, name).with(json!({
            "profile": "Persistent",
            "replicated": true,
            "disks": [{"name": "data", "mountPath": "/data", "size": "1Gi"}],
        }))
    }

    /// A Bucket fleet of three, on a prefix of its own in a bucket named after the namespace.
    pub fn bucket(&self, name: &str) -> Manifest<'_> {
        let url = format!("s3://{}/{name}", self.namespace);
        Manifest::new(self, name).with(json!({"profile": "Bucket", "bucket": {"url": url}}))
    }
}

impl<'t> Manifest<'t> {
    fn new(t: &'t TestContext, name: &str) -> Self {
        let spec = json!({
            "ports": [{"name": "client", "port": 4222}, {"name": "cluster", "port": 6222, "peer": true}],
            "template": {"spec": {
                "nodeSelector": {POOL: SHARED_POOL},
                "containers": [{"name": "service", "image": V1, "readinessProbe": {"tcpSocket": {"port": 4222}}}],
            }},
        });
        Self { t, name: name.to_owned(), spec, own_nodes: None }
    }

    /// Merges a patch into the spec: lists are replaced, and `null` removes a field.
    pub fn with(mut self, spec: Value) -> Self {
        json_patch::merge(&mut self.spec, &spec);
        self
    }

    /// Merges a patch into the Pod spec.
    pub fn with_pod(self, spec: Value) -> Self {
        self.with(json!({"template": {"spec": spec}}))
    }

    /// Runs it on nodes that this test may kill or drain, dealt to three zones in turn. Its Pods
    /// are evicted from a dead node after a second, and have a grace period of a second.
    pub fn on_own_nodes(mut self, count: usize) -> Self {
        self.own_nodes = Some(count);
        let pool = &self.t.namespace;
        self.with_pod(json!({
            "nodeSelector": {POOL: pool},
            "terminationGracePeriodSeconds": 1,
            "tolerations": [
                {"key": POOL, "value": pool},
                {
                    "key": "node.kubernetes.io/unreachable",
                    "operator": "Exists",
                    "effect": "NoExecute",
                    "tolerationSeconds": 1,
                },
            ],
        }))
    }

    /// The whole object.
    pub fn json(&self) -> Value {
        json!({
            "apiVersion": "fleetwright.dev/v1alpha1",
            "kind": "Fleet",
            "metadata": {"name": self.name},
            "spec": self.spec,
        })
    }

    /// Creates it, without waiting for anything.
    pub async fn create(&self) -> Result<Fleet<'t>> {
        if let Some(count) = self.own_nodes {
            self.t.sim.add_pool(&self.t.namespace, count).await?;
        }
        self.t.create(self.json()).await?;
        Ok(self.t.fleet(&self.name))
    }

    /// Creates it, waits until it is Ready, and makes the history begin there.
    pub async fn running(&self) -> Result<Fleet<'t>> {
        let fleet = self.create().await?;
        fleet.ready().await?;
        self.t.mark().await?;
        Ok(fleet)
    }
}
