//! The reads that the planner's snapshot is made of, and the writes that it asks for.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use fleetwright_api_types::{Fleet, keys::FLEET_LABEL};
use fleetwright_client::{GuardedClient, Removal};
use fleetwright_fleet_controller::read_runs;
use fleetwright_ownership::{Error, Failure, ObjectKey, Precondition};
use fleetwright_volumes::{Action, Kind, Object, Recovery, Snapshot, State, Volume, Write};
use k8s_openapi::api::{
    apps::v1::StatefulSet,
    core::v1::{Namespace, PersistentVolume, PersistentVolumeClaim, Pod},
};
use serde_json::Value;

use crate::cluster::{Cluster, cannot};

pub(super) const POLL: Duration = Duration::from_millis(250);
/// Twice the time after which Kubernetes looks at every volume again.
const RELEASE_PATIENCE: Duration = Duration::from_secs(30);

/// One namespace, and the cluster's volumes.
pub(super) struct Access<'a> {
    cluster: &'a Cluster,
    client: GuardedClient,
    namespace: &'a str,
}

pub(in crate::commands) async fn all_volumes(cluster: &Cluster) -> Result<Vec<Volume>> {
    let (client, all) = (cluster.client(), ObjectKey::global::<PersistentVolume>(""));
    let listed = cluster.run("list PersistentVolumes", client.list_all(&all)).await?;
    Ok(listed.into_iter().filter_map(Volume::of).collect())
}

/// A volume stays `Bound` for a moment after its claim has gone. This waits that out, so that a
/// command which follows `kubectl delete pvc` does not ask for that claim to be deleted.
pub(super) async fn await_release(cluster: &Cluster, name: &str) -> Result<()> {
    let (volumes, started) = (Access::new(cluster, ""), Instant::now());
    while let Some(volume) = volumes.volume(name).await?
        && matches!(volume.state(), State::Bound | State::InUse)
        && let Some((namespace, claim)) = volume.origin().and(volume.claim())
        && let present = Access::new(cluster, namespace).get(Kind::Claim, claim).await?
        && !present.is_some_and(|it| volume.belongs_to(&it))
        && started.elapsed() < RELEASE_PATIENCE
    {
        tokio::time::sleep(POLL).await;
    }
    Ok(())
}

/// A fleet's volume, and its namespace and claim. `expected` is the namespace that `-n` names.
pub(super) fn find<'v>(
    name: &str,
    expected: Option<&str>,
    volumes: &'v [Volume],
) -> Result<(&'v Volume, String, String)> {
    let advice = "`fleetwright volumes list -A` shows those that are kept";
    let volume = volumes.iter().find(|it| it.name() == name);
    let volume = volume.with_context(|| format!("there is no volume {name}; {advice}"))?;
    let origin = volume.origin();
    let (namespace, claim) =
        origin.with_context(|| format!("volume {name} is not kept for any fleet; {advice}"))?;
    ensure!(
        expected.is_none_or(|it| it == namespace),
        "volume {name} is of namespace {namespace}; check the name and -n"
    );
    Ok((volume, namespace, claim))
}

impl<'a> Access<'a> {
    pub(super) fn new(cluster: &'a Cluster, namespace: &'a str) -> Self {
        Self { cluster, client: cluster.client(), namespace }
    }

    pub(super) async fn get(&self, kind: Kind, name: &str) -> Result<Option<Object>> {
        self.cluster.get(&self.target(kind, name)).await
    }

    pub(super) async fn volume(&self, name: &str) -> Result<Option<Volume>> {
        Ok(self.get(Kind::Volume, name).await?.and_then(|it| Volume::of(it.0)))
    }

    /// Empty if the cluster does not know the kind.
    pub(super) async fn list(&self, kind: Kind, labels: &str) -> Result<Vec<Object>> {
        let target = self.target(kind, "");
        match self.client.list(&target, labels).await {
            Err(Error { failure: Failure::Missing, .. }) => Ok(Vec::new()),
            listed => listed.map_err(|it| cannot(&format!("list {}", target.resource.plural), it)),
        }
    }

    /// A snapshot that still lacks its volumes and claims.
    pub(super) async fn fleet(&self, name: &str) -> Result<Snapshot> {
        let labels = format!("{FLEET_LABEL}={name}");
        let (namespace, fleet, workload, pods) = tokio::try_join!(
            self.get(Kind::Namespace, self.namespace),
            self.get(Kind::Fleet, name),
            self.get(Kind::StatefulSet, name),
            self.list(Kind::Pod, &labels),
        )?;
        let mut is_restoring = false;
        if fleet.as_ref().is_some_and(|it| it.0["status"]["restore"].is_object())
            && workload.is_none()
        {
            let runs = read_runs(&self.client, self.namespace, name);
            is_restoring =
                self.cluster.run("list the Jobs of the restore", runs).await?.is_restoring();
        }
        Ok(Snapshot { namespace, fleet, workload, pods, is_restoring, ..Snapshot::default() })
    }

    /// All that the next step of a recovery rests on.
    pub(super) async fn snapshot(&self, recovery: &Recovery) -> Result<Snapshot> {
        let mut seen = self.fleet(&recovery.first.record.fleet).await?;
        for it in recovery.moves() {
            if !seen.pods.iter().any(|pod| pod.name() == it.record.member) {
                seen.pods.extend(self.get(Kind::Pod, &it.record.member).await?);
            }
            seen.volumes.extend(self.volume(&it.volume).await?);
            seen.claims.extend(self.get(Kind::Claim, &it.record.claim()).await?);
        }
        // The stored recovery may know of more displaced volumes than this copy does.
        let stored = Recovery::involving(&recovery.first.volume, &seen.volumes).ok().flatten();
        let present = seen.claims.iter().filter_map(Object::volume_name);
        let displaced = stored.iter().flat_map(Recovery::displaced);
        let more: Vec<_> =
            present.chain(displaced).map(String::from).chain(seen.held_for()).collect();
        for name in more {
            if seen.volume(&name).is_none() {
                seen.volumes.extend(self.volume(&name).await?);
            }
        }
        Ok(seen)
    }

    /// Returns what held the write up, if it is to be planned again.
    pub(super) async fn carry_out(&self, write: &Write) -> Result<Option<String>> {
        let Err(failed) = self.send(write).await else { return Ok(None) };
        if matches!(failed.failure, Failure::Stale | Failure::Missing | Failure::Budget) {
            return Ok(Some(failed.to_string()));
        }
        Err(cannot(&format!("{} {}", write.purpose, write.object.name()), failed))
    }

    async fn send(&self, Write { kind, object, action, .. }: &Write) -> Result<(), Error> {
        let (client, target) = (&self.client, self.target(*kind, object.name()));
        let precondition = Precondition::as_read(&object.0);
        match action {
            Action::Create => client.create(&target, object.0.clone()).await.map(drop),
            Action::Patch(patch) => {
                client.patch(&target, precondition, patch.clone()).await.map(drop)
            }
            Action::SetCapacity(size) => {
                let field = [("/status/capacity/storage", Some(Value::from(size.as_str())))];
                client.set_fields(&target, Some("status"), precondition, &field).await.map(drop)
            }
            Action::Delete => client.delete(&target, precondition, Removal::Graceful).await,
            Action::Evict => client.evict(&target, object.uid()).await,
        }
    }

    fn target(&self, kind: Kind, name: &str) -> ObjectKey {
        match kind {
            Kind::Namespace => ObjectKey::global::<Namespace>(name),
            Kind::Volume => ObjectKey::global::<PersistentVolume>(name),
            Kind::Fleet => ObjectKey::of::<Fleet>(self.namespace, name),
            Kind::StatefulSet => ObjectKey::of::<StatefulSet>(self.namespace, name),
            Kind::Pod => ObjectKey::of::<Pod>(self.namespace, name),
            Kind::Claim => ObjectKey::of::<PersistentVolumeClaim>(self.namespace, name),
        }
    }
}
