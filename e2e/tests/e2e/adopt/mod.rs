//! Taking over running workloads with `fleetwright adopt`.

mod celld;
mod hand_back;
mod in_place;
mod paging;
mod refusals;

use fleetwright_e2e::{Output, binary, prelude::*};
use fleetwright_sim::{POOL, SHARED_POOL};
use json_patch::merge;

pub(crate) fn tests() -> Tests {
    in_place::tests()
        .and(hand_back::tests())
        .and(refusals::tests())
        .and(celld::tests())
        .and(paging::tests())
}

/// The objects of a service named `db` that runs without Fleetwright.
struct Legacy {
    workload: Value,
    peers: Value,
    others: Vec<Value>,
}

impl Legacy {
    /// A StatefulSet of three with parallel start, selected by `labels`, and its headless Service.
    fn selecting(labels: &Value) -> Self {
        let mounts = json!([{"name": "data", "mountPath": "/data"}]);
        let ports = json!([{"name": "sql", "containerPort": 5432}]);
        let container = json!({"name": "db", "image": V1, "ports": ports, "volumeMounts": mounts});
        let pod = json!({"nodeSelector": {POOL: SHARED_POOL}, "containers": [container]});
        let size = json!({"requests": {"storage": "1Gi"}});
        let disk = json!({"accessModes": ["ReadWriteOnce"], "resources": size});
        let workload = json!({
            "replicas": 3,
            "serviceName": "db-peers",
            "podManagementPolicy": "Parallel",
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": pod},
            "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": disk}],
        });
        let peers = json!({
            "clusterIP": "None",
            "publishNotReadyAddresses": true,
            "selector": labels,
            "ports": [{"name": "peer", "port": 7000}],
        });
        Self {
            workload: object("apps/v1", "StatefulSet", "db", workload),
            peers: object("v1", "Service", "db-peers", peers),
            others: Vec::new(),
        }
    }

    fn new() -> Self {
        Self::selecting(&json!({"app": "db"}))
    }

    fn with(mut self, patch: Value) -> Self {
        merge(&mut self.workload, &patch);
        self
    }

    fn with_peers(mut self, patch: Value) -> Self {
        merge(&mut self.peers, &patch);
        self
    }

    fn with_budget(mut self, name: &str, mut spec: Value) -> Self {
        spec["selector"] = self.workload["spec"]["selector"].clone();
        self.others.push(object("policy/v1", "PodDisruptionBudget", name, spec));
        self
    }

    fn with_clients(mut self, mut spec: Value) -> Self {
        spec["selector"] = self.peers["spec"]["selector"].clone();
        self.others.push(object("v1", "Service", "db", spec));
        self
    }

    async fn create(&self, t: &TestContext) -> Result<()> {
        for object in self.others.iter().chain([&self.peers, &self.workload]) {
            t.create(object.clone()).await?;
        }
        Ok(())
    }

    /// Creates it, waits until it is Ready, and makes the history begin there.
    async fn running(&self, t: &TestContext) -> Result<()> {
        self.create(t).await?;
        available(t, 3).await?;
        t.mark().await
    }
}

fn object(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec})
}

async fn available(t: &TestContext, count: usize) -> Result<()> {
    t.eventually(&format!("{count} Ready Pods"), async || {
        let pods = t.api::<Pod>().list(&Default::default()).await?;
        ensure!(pods.iter().filter(|pod| pod.is_available()).count() == count, "not yet");
        Ok(())
    })
    .await
}

async fn adopt(t: &TestContext, line: &str) -> Result<Output> {
    let arguments: Vec<_> = ["adopt"].into_iter().chain(line.split(' ')).collect();
    t.run(binary("fleetwright")?, &arguments, "").await
}

/// The Fleet that `adopt` prints, and its notes.
async fn printed(t: &TestContext, line: &str) -> Result<(Value, String)> {
    let output = adopt(t, line).await?;
    ensure!(output.code == 0, "{output:?}");
    Ok((serde_saphyr::from_str(&output.stdout)?, output.stderr))
}

/// Applies what `adopt` prints, with a patch to its spec. Returns the notes too.
async fn take_over<'t>(t: &'t TestContext, line: &str, spec: Value) -> Result<(Fleet<'t>, String)> {
    let (mut fleet, notes) = printed(t, line).await?;
    merge(&mut fleet["spec"], &spec);
    t.create(fleet).await?;
    Ok((t.fleet("db"), notes))
}

/// The command in the notes that has this text in it.
fn command<'n>(notes: &'n str, text: &str) -> Result<&'n str> {
    let mut commands = notes.split('`').skip(1).step_by(2);
    commands.find(|it| it.contains(text)).with_context(|| format!("no {text} in {notes}"))
}

/// Runs a kubectl command line in which no argument has a space.
async fn obey(t: &TestContext, line: &str) -> Result<String> {
    t.kubectl(&line.split(' ').skip(1).map(|word| word.trim_matches('\'')).collect::<Vec<_>>())
        .await
}

/// Waits until the fleet is Ready, and checks that it got there by one paced rolling restart.
async fn rolled_once(t: &TestContext, fleet: &Fleet<'_>, order: [&str; 3]) -> Result<()> {
    fleet.ready().await?;
    let history = t.history().await?;
    assert_eq!(history.restarted(), order, "{history}");
    assert!(history.fewest_available() >= 2, "{history}");
    assert!(
        history.deleted_claims().is_empty() && history.created_claims().is_empty(),
        "{history}"
    );
    assert_eq!(t.names::<PodDisruptionBudget>().await?, ["db"]);
    let budget = t.json::<PodDisruptionBudget>("db").await?["spec"].take();
    assert_eq!((&budget["maxUnavailable"], &budget["minAvailable"]), (&json!(1), &Value::Null));
    fleet.event("Adopted").await.map(drop)
}

const FROM_THE_TOP: [&str; 3] = ["db-2", "db-1", "db-0"];
