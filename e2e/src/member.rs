//! A fleet's members: their Pods and disks, and what can go wrong with them.

use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fleetwright_sim::Fault;
use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{Node, PersistentVolumeClaim, Pod};
use kube::api::ListParams;
use kube::{Api, ResourceExt};

use crate::{Fleet, PodExt};

/// The identity of a disk. Two are equal only if they hold the same data.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Disk {
    pub claim_uid: String,
    pub volume: String,
}

impl Fleet<'_> {
    /// The name of a member's Pod.
    pub fn member(&self, ordinal: usize) -> String {
        format!("{}-{ordinal}", self.name)
    }

    /// The name of the claim for a member's `data` disk.
    pub fn claim(&self, ordinal: usize) -> String {
        format!("data-{}", self.member(ordinal))
    }

    /// The loopback address at which a test can answer for a member.
    pub fn address(&self, ordinal: usize) -> Ipv4Addr {
        self.t.sim.address_of(&self.t.namespace, &self.member(ordinal))
    }

    pub async fn pod(&self, ordinal: usize) -> Result<Pod> {
        self.t.get(&self.member(ordinal)).await
    }

    /// All of its Pods, sorted by name.
    pub async fn pods(&self) -> Result<Vec<Pod>> {
        Ok(self.t.api().list(&self.labelled()).await?.items)
    }

    /// The image of each of [`Self::pods`] that is not stopping.
    pub async fn images(&self) -> Result<Vec<String>> {
        let pods = self.pods().await?.into_iter().filter(|pod| !pod.is_terminating());
        Ok(pods.map(|pod| pod.image().to_owned()).collect())
    }

    /// The zone of each of [`Self::pods`] that is scheduled.
    pub async fn zones(&self) -> Result<Vec<String>> {
        let nodes = Api::<Node>::all(self.t.client.clone());
        let mut zones = Vec::new();
        for pod in self.pods().await?.iter().filter(|pod| !pod.node().is_empty()) {
            zones.extend(nodes.get(pod.node()).await?.labels().get(fleetwright_sim::ZONE).cloned());
        }
        Ok(zones)
    }

    /// A member's `data` disk. Fails unless it has a volume and is not being deleted.
    pub async fn disk(&self, ordinal: usize) -> Result<Disk> {
        disk(self.t.get(&self.claim(ordinal)).await?)
    }

    /// All of its disks, sorted by claim name.
    pub async fn disks(&self) -> Result<Vec<Disk>> {
        self.t.api().list(&self.labelled()).await?.into_iter().map(disk).collect()
    }

    /// Waits until a member has a Pod that meets a condition.
    pub async fn pod_that(
        &self,
        ordinal: usize,
        what: &str,
        condition: impl Fn(&Pod) -> bool,
    ) -> Result<Pod> {
        let check = async || Some(self.pod(ordinal).await?).filter(&condition).context("not yet");
        self.t.eventually(&format!("a Pod {} that {what}", self.member(ordinal)), check).await
    }

    /// Waits until a member is available on this image.
    pub async fn runs(&self, ordinal: usize, image: &str) -> Result<Pod> {
        let is_so = |pod: &Pod| pod.is_available() && pod.image() == image;
        self.pod_that(ordinal, &format!("is Ready on {image}"), is_so).await
    }

    /// Asks for a member's eviction as a drain does, and tells whether the budget allowed it.
    pub async fn evict(&self, ordinal: usize) -> Result<bool> {
        let mut config = self.t.cluster.control_plane.config();
        config.default_retry = false;
        let pods = Api::<Pod>::namespaced(config.try_into()?, &self.t.namespace);
        match pods.evict(&self.member(ordinal), &Default::default()).await {
            Err(kube::Error::Api(status)) if status.code == 429 => Ok(false),
            outcome => Ok(outcome.map(|_| true)?),
        }
    }

    /// Deletes a member's Pod as a user would, and returns the Pod that takes its place.
    pub async fn recreate(&self, ordinal: usize) -> Result<Pod> {
        let old = self.pod(ordinal).await?.uid();
        self.t.delete::<Pod>(&self.member(ordinal)).await?;
        self.pod_that(ordinal, "is new", |pod| pod.uid() != old).await
    }

    /// Gives a fault to a member, whatever its Pod and disk, and waits until it is down.
    pub async fn fail(&self, ordinal: usize, fault: Fault) -> Result<()> {
        self.t.sim.set_fault(&self.t.namespace, &self.member(ordinal), fault);
        self.down(ordinal).await
    }

    /// Undoes [`Self::fail`], without waiting.
    pub fn cure(&self, ordinal: usize) {
        self.t.sim.clear_fault(&self.t.namespace, &self.member(ordinal));
    }

    /// Keeps a member's Pod terminating, once it is asked to stop, until [`Self::let_stop`].
    pub fn hang_on_stop(&self, ordinal: usize) {
        self.set_stop_time(ordinal, Duration::from_secs(3600));
    }

    /// Undoes [`Self::hang_on_stop`].
    pub fn let_stop(&self, ordinal: usize) {
        self.set_stop_time(ordinal, Duration::ZERO);
    }

    /// Like [`Self::let_stop`], once it is settled on which revision the next Pod will be made.
    pub async fn let_restart(&self, ordinal: usize) -> Result<()> {
        self.reconciled().await?;
        let is_observed = async || {
            let set = self.t.json::<StatefulSet>(&self.name).await?;
            ensure!(
                set["status"]["observedGeneration"] == set["metadata"]["generation"],
                "not yet"
            );
            Ok(())
        };
        self.t.eventually("Kubernetes to see the StatefulSet", is_observed).await?;
        self.let_stop(ordinal);
        Ok(())
    }

    /// Makes a member crash-loop for as long as it has its present disk, which is returned.
    pub async fn spoil_disk(&self, ordinal: usize) -> Result<Disk> {
        let disk = self.disk(ordinal).await?;
        self.t.sim.spoil_disk(&self.t.namespace, &self.claim(ordinal)).await?;
        self.down(ordinal).await?;
        Ok(disk)
    }

    /// Takes a member down and then removes its volume, as when the hardware is gone.
    pub async fn lose_volume(&self, ordinal: usize) -> Result<Disk> {
        let disk = self.spoil_disk(ordinal).await?;
        self.remove_volume(ordinal).await?;
        Ok(disk)
    }

    /// Removes only the volume's object, and waits until the claim is `Lost` or replaced.
    pub async fn remove_volume(&self, ordinal: usize) -> Result<()> {
        let (name, old) = (self.claim(ordinal), self.disk(ordinal).await?);
        self.t.sim.remove_volume(&self.t.namespace, &name).await?;
        let check = async || {
            let claim = self.t.json::<PersistentVolumeClaim>(&name).await?;
            let replaced = claim["metadata"]["uid"] != old.claim_uid;
            ensure!(replaced || claim["status"]["phase"] == "Lost", "it is still bound");
            Ok(())
        };
        self.t.eventually(&format!("{name} to be Lost"), check).await
    }

    /// Kills the node that a member runs on, and returns its name.
    pub async fn kill_node_of(&self, ordinal: usize) -> Result<String> {
        let node = self.pod(ordinal).await?.node().to_owned();
        self.t.sim.kill_node(&node).await?;
        Ok(node)
    }

    async fn down(&self, ordinal: usize) -> Result<()> {
        self.pod_that(ordinal, "is down", |pod| !pod.is_available()).await.map(drop)
    }

    fn set_stop_time(&self, ordinal: usize, time: Duration) {
        self.t.sim.set_stop_time(&self.t.namespace, &self.member(ordinal), time);
    }

    fn labelled(&self) -> ListParams {
        ListParams::default().labels(&format!("fleetwright.dev/fleet={}", self.name))
    }
}

fn disk(claim: PersistentVolumeClaim) -> Result<Disk> {
    let name = claim.name_any();
    ensure!(claim.metadata.deletion_timestamp.is_none(), "the claim {name} is being deleted");
    let volume = claim.spec.and_then(|spec| spec.volume_name);
    Ok(Disk {
        claim_uid: claim.metadata.uid.unwrap_or_default(),
        volume: volume.with_context(|| format!("the claim {name} has no volume"))?,
    })
}
