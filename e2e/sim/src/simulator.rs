//! The handle through which nodes are added and faults are caused.

use std::net::Ipv4Addr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures::stream::{self, BoxStream, StreamExt};
use k8s_openapi::api::core::v1::{Node, PersistentVolume, PersistentVolumeClaim};
use kube::api::{ListParams, Patch, PatchParams};
use kube::{Api, Client};
use serde_json::json;
use tokio::task::JoinSet;

use crate::engine::Engine;
use crate::world::{Power, key};
use crate::{Fault, POOL, SHARED_POOL, ZONES, nodes, provisioner};

/// Simulated nodes and storage. They run until the last clone is dropped.
#[derive(Clone)]
pub struct Simulator {
    client: Client,
    engine: Arc<Engine>,
    _tasks: Arc<JoinSet<()>>,
}

impl Simulator {
    /// Gives a cluster without nodes its storage classes and two shared nodes in each zone.
    pub async fn start(client: Client) -> Result<Self> {
        provisioner::install_classes(&client).await.context("installing the storage classes")?;
        let engine = Arc::<Engine>::default();
        let simulator = Self { _tasks: Arc::new(engine.start(&client)), client, engine };
        simulator.add_pool(SHARED_POOL, 2 * ZONES.len()).await?;
        Ok(simulator)
    }

    /// Adds nodes for the Pods that select and tolerate [`POOL`], and returns their names.
    pub async fn add_pool(&self, pool: &str, size: usize) -> Result<Vec<String>> {
        let names: Vec<_> = (0..size).map(|index| format!("{pool}-{index}")).collect();
        for (name, zone) in names.iter().zip(ZONES.iter().cycle()) {
            self.set_power(name, Power::On);
            nodes::register(&self.client, name, pool, zone).await?;
        }
        Ok(names)
    }

    /// Removes a pool's nodes along with their Pods.
    pub async fn remove_pool(&self, pool: &str) -> Result<()> {
        let nodes = Api::<Node>::all(self.client.clone());
        let members = ListParams::default().labels(&format!("{POOL}={pool}"));
        for name in nodes.list(&members).await?.into_iter().filter_map(|node| node.metadata.name) {
            nodes.delete(&name, &Default::default()).await?;
            self.set_power(&name, Power::Removed);
        }
        Ok(())
    }

    /// Its Pods turn unready, are evicted when their toleration ends, and never finish stopping.
    pub async fn kill_node(&self, node: &str) -> Result<()> {
        ensure!(self.engine.world().nodes.contains_key(node), "{node} is not a simulated node");
        let index = node.strip_prefix(SHARED_POOL).and_then(|rest| rest.strip_prefix('-'));
        ensure!(
            index.is_none_or(|index| index.parse::<usize>().is_err()),
            "{node} is shared with other tests; add a pool and kill one of its nodes"
        );
        self.set_power(node, Power::Off);
        nodes::report(&self.client, node, false).await
    }

    /// Brings a dead node back, with the Pods that are still assigned to it.
    pub async fn revive_node(&self, node: &str) -> Result<()> {
        nodes::report(&self.client, node, true).await?;
        self.set_power(node, Power::On);
        Ok(())
    }

    /// Gives a fault to the Pod of this name, now and after each re-creation.
    pub fn set_fault(&self, namespace: &str, pod: &str, fault: Fault) {
        self.engine.change(|world| world.faults.insert(key(namespace, pod), fault));
    }

    /// Undoes [`Self::set_fault`].
    pub fn clear_fault(&self, namespace: &str, pod: &str) {
        self.engine.change(|world| world.faults.remove(&key(namespace, pod)));
    }

    /// Sets how long the Pod of this name takes to stop, even beyond its grace period.
    pub fn set_stop_time(&self, namespace: &str, pod: &str, time: Duration) {
        self.engine.change(|world| world.stop_times.insert(key(namespace, pod), time));
    }

    /// Makes a namespace's Pods Ready only while at least `quorum` of them run.
    pub fn require_quorum(&self, namespace: &str, quorum: usize) {
        self.engine.change(|world| world.quorums.insert(namespace.to_owned(), quorum));
    }

    /// Lets a namespace's backups and restores run. Each of their claims and Pods gets a folder of
    /// its own name in `folder`.
    pub fn keep_files_in(&self, namespace: &str, folder: &Path) {
        self.engine.change(|world| world.folders.insert(namespace.to_owned(), folder.into()));
    }

    /// The loopback address of every Pod that has or will have this name.
    pub fn address_of(&self, namespace: &str, pod: &str) -> Ipv4Addr {
        self.engine.world().address_of(key(namespace, pod))
    }

    /// The lines that a hook's Pod prints from now until it ends.
    pub fn follow_log(&self, namespace: &str, pod: &str) -> BoxStream<'static, String> {
        let log = self.engine.world().logs.get(&key(namespace, pod)).and_then(|it| it.upgrade());
        let lines = log.map(|log| {
            stream::unfold(log.subscribe(), async |mut log| Some((log.recv().await.ok()?, log)))
        });
        stream::iter(lines).flatten().boxed()
    }

    /// Makes any Pod crash-loop on the claim's present volume, whose name is returned.
    pub async fn spoil_disk(&self, namespace: &str, claim: &str) -> Result<String> {
        let volume = self.volume_of(namespace, claim).await?;
        self.engine.change(|world| world.bad_volumes.insert(volume.clone()));
        Ok(volume)
    }

    /// Undoes [`Self::spoil_disk`].
    pub fn mend_volume(&self, volume: &str) {
        self.engine.change(|world| world.bad_volumes.remove(volume));
    }

    /// Removes the claim's PersistentVolume, which makes it `Lost`. A Pod that runs on it goes on.
    pub async fn remove_volume(&self, namespace: &str, claim: &str) -> Result<()> {
        let volume = self.volume_of(namespace, claim).await?;
        let volumes = Api::<PersistentVolume>::all(self.client.clone());
        volumes.delete(&volume, &Default::default()).await?;
        let unprotect = Patch::Merge(json!({"metadata": {"finalizers": null}}));
        volumes.patch(&volume, &PatchParams::default(), &unprotect).await?;
        Ok(())
    }

    async fn volume_of(&self, namespace: &str, claim: &str) -> Result<String> {
        let claims = Api::<PersistentVolumeClaim>::namespaced(self.client.clone(), namespace);
        let volume = claims.get(claim).await?.spec.and_then(|spec| spec.volume_name);
        volume.with_context(|| format!("the claim {claim} has no volume yet"))
    }

    fn set_power(&self, node: &str, power: Power) {
        self.engine.change(|world| world.nodes.insert(node.to_owned(), power));
    }
}
