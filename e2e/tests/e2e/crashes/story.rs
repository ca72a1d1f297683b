//! The pieces of work that take many writes, and what must hold when each is over.

use fleetwright_e2e::Disk;
use fleetwright_e2e::prelude::*;
use k8s_openapi::api::apps::v1::ControllerRevision;
use k8s_openapi::api::core::v1::PersistentVolume;
use kube::Api;

/// Each can be played again and again on one fleet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Story {
    Replacement,
    Rollout,
    Growth,
    ScaleIn,
}

impl Story {
    pub(super) const ALL: [Self; 4] =
        [Self::Replacement, Self::Rollout, Self::Growth, Self::ScaleIn];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Replacement => "a_replacement",
            Self::Rollout => "a_rollout",
            Self::Growth => "a_disk_growth",
            Self::ScaleIn => "a_scale_in",
        }
    }

    /// Whether this is the write that the story cannot do without, or take back.
    pub(super) fn turns_on(self, call: &Call) -> bool {
        match self {
            Self::Replacement => call.is(Verb::Delete, "persistentvolumeclaims"),
            Self::Rollout => call.is(Verb::Create, "pods/eviction"),
            Self::Growth => call.is(Verb::Delete, "statefulsets"),
            Self::ScaleIn => call.is(Verb::Patch, "statefulsets"),
        }
    }
}

/// An operator, and a fleet on which any story can be played.
pub(super) struct Stage<'t> {
    t: &'t TestContext,
    pub(super) queue: Fleet<'t>,
    round: usize,
    disks: Vec<Disk>,
}

impl<'t> Stage<'t> {
    pub(super) async fn set(t: &'t TestContext) -> Result<Self> {
        t.operator.start_with(&["--retain-replaced-volumes"]).await?;
        let queue = t.persistent("queue").with_two_disks().running().await?;
        t.patch::<StatefulSet>("queue", json!({"metadata": {"labels": {"team": "shop"}}})).await?;
        Ok(Self { t, queue, round: 1, disks: Vec::new() })
    }

    /// Brings the fleet to rest where the story starts, and makes the history begin there.
    pub(super) async fn prepare(&mut self, story: Story) -> Result<()> {
        let delay = (story == Story::Replacement).then_some("1s");
        self.queue.patch(json!({"replicas": 3, "healing": {"replacementDelay": delay}})).await?;
        self.queue.ready().await?;
        self.round += 1;
        self.disks = self.queue.disks().await?;
        self.t.mark().await
    }

    /// Does the user's part, which needs no operator.
    pub(super) async fn begin(&self, story: Story) -> Result<()> {
        match story {
            Story::Replacement => self.queue.spoil_disk(1).await.map(drop),
            Story::Rollout => self.queue.set_image(&self.image()).await,
            Story::Growth => self.queue.set_size(&self.size()).await,
            Story::ScaleIn => self.queue.scale(1).await,
        }
    }

    /// Waits until the operator says that the work is done.
    pub(super) async fn end(&self, story: Story) -> Result<()> {
        if story == Story::Replacement {
            self.queue.replaced(1).await?;
        }
        self.queue.ready().await.map(drop)
    }

    /// Checks the end state, and the way there.
    pub(super) async fn check(&self, story: Story) -> Result<()> {
        match story {
            Story::Replacement => self.check_replacement().await?,
            Story::Rollout => self.check_rollout().await?,
            Story::Growth => self.check_growth().await?,
            Story::ScaleIn => self.check_scale_in().await?,
        }
        let status = self.queue.status().await?;
        ensure!(!status.is_replacing() && status.json["rollout"].is_null(), "work is on record");
        if story != Story::Replacement {
            ensure!(self.queue.disks().await? == self.disks, "a disk has changed");
        }
        let workload = self.t.get::<StatefulSet>("queue").await?;
        ensure!(workload.labels().contains_key("team"), "a foreign label is gone");
        let partition = &json!(workload.spec)["updateStrategy"]["rollingUpdate"]["partition"];
        ensure!(partition.as_u64() >= Some(3), "the partition is left at {partition}");
        Ok(())
    }

    async fn check_replacement(&self) -> Result<()> {
        let history = self.queue.history().await?;
        ensure!(history.stopped().iter().all(|pod| pod == "queue-1"), "a peer was stopped");
        let volumes = Api::<PersistentVolume>::all(self.t.client.clone());
        for old in [&self.disks[1], &self.disks[4]] {
            self.queue.announced(old).await?;
            let volume = json!(volumes.get(&old.volume).await?);
            ensure!(volume["spec"]["persistentVolumeReclaimPolicy"] == "Retain", "it is not kept");
        }
        Ok(())
    }

    async fn check_rollout(&self) -> Result<()> {
        const HIGHEST_FIRST: [&str; 3] = ["queue-2", "queue-1", "queue-0"];
        let history = self.queue.history().await?;
        // A member that is evicted just before a kill comes back on the old revision, and goes again.
        let mut stopped = history.stopped();
        stopped.dedup();
        ensure!(stopped == HIGHEST_FIRST, "{stopped:?} were stopped");
        ensure!(history.started_on(&self.image()) == HIGHEST_FIRST, "one was updated twice");
        ensure!(history.fewest_available() == 2, "two members were down at once");
        Ok(())
    }

    async fn check_growth(&self) -> Result<()> {
        let (t, size) = (self.t, self.size());
        t.check_undisturbed().await?;
        let asks = |claim: &Value| claim["spec"]["resources"]["requests"]["storage"] == size;
        for ordinal in 0..3 {
            let claim = t.json::<PersistentVolumeClaim>(&self.queue.claim(ordinal)).await?;
            ensure!(asks(&claim), "the claim of member {ordinal} has not grown");
        }
        let workload = t.get::<StatefulSet>("queue").await?;
        ensure!(asks(&json!(workload.spec)["volumeClaimTemplates"][0]), "later claims stay small");
        let mut managers = workload.managed_fields().iter().filter_map(|it| it.manager.as_deref());
        ensure!(managers.any(|it| it == "someone-else"), "a foreign manager lost its fields");
        ensure!(!t.exists::<ControllerRevision>("queue-workload").await?, "the stash is left");
        Ok(())
    }

    async fn check_scale_in(&self) -> Result<()> {
        let history = self.queue.history().await?;
        ensure!(history.stopped() == ["queue-2", "queue-1"], "{:?} went", history.stopped());
        ensure!(history.most(Pod::is_terminating) == 1, "two members left at once");
        ensure!(history.started().is_empty(), "a member came back");
        Ok(())
    }

    fn image(&self) -> String {
        format!("service:{}", self.round)
    }

    fn size(&self) -> String {
        format!("{}Gi", self.round)
    }
}
