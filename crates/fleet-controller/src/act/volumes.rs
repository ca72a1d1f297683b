//! Puts a fleet's record on its volumes, or takes it off.

use fleetwright_api_types::volume::VolumeRecord;
use fleetwright_fleet_planner::{
    view::{VolumeView, claim_uid},
    volumes::{Change, cannot_keep},
};
use fleetwright_ownership::{Error, Failure, ObjectKey, Precondition};
use k8s_openapi::api::core::v1::PersistentVolume;
use kube::ResourceExt;

use super::{Actor, Undone};

/// Kubernetes writes to a volume several times as it binds it.
const ATTEMPTS: usize = 3;

impl Actor<'_> {
    /// One that cannot be kept does not keep the others from it.
    pub(super) async fn keep_volumes(&self, changes: &[Change]) -> Result<(), Undone> {
        let mut outcome = Ok(());
        for change in changes {
            let mut done = self.change_volume(change).await;
            for _ in 1..ATTEMPTS {
                if done.as_ref().is_err_and(Undone::is_stale) {
                    done = self.change_volume(change).await;
                }
            }
            outcome = outcome.and(done);
        }
        outcome.map_err(|undone| match undone {
            Undone::Request(
                error @ Error {
                    failure: Failure::Denied(_) | Failure::Refused(_) | Failure::Invalid(_),
                    ..
                },
            ) => Undone::Problem(cannot_keep(error)),
            undone => undone,
        })
    }

    async fn change_volume(&self, change: &Change) -> Result<(), Undone> {
        let target = ObjectKey::global::<PersistentVolume>(&change.volume);
        let live: Option<PersistentVolume> = self.client.get(&target).await?;
        // A claim can name any volume. Only the volume's own word makes it the claim's.
        let Some(live) = live.filter(|it| claim_uid(it) == change.claim_uid.as_deref()) else {
            return Ok(());
        };
        let patch = match &change.record {
            Some(record) => record.keep_patch(&live),
            None => VolumeRecord::release_patch(&live),
        };
        let (uid, version) =
            (live.uid().unwrap_or_default(), live.resource_version().unwrap_or_default());
        let stored =
            self.client.patch(&target, Precondition::unchanged(&uid, &version), patch).await?;
        let view = serde_json::from_value(stored).ok().as_ref().and_then(VolumeView::of);
        if change.record.is_some() && !view.as_ref().is_some_and(|it| it.retained) {
            return Err(Undone::Problem(cannot_keep(format!(
                "admission undoes the change to {target}"
            ))));
        }
        // The next plan may need to know before the watch does.
        self.context.cache.put_volume(&change.volume, view);
        Ok(())
    }
}
