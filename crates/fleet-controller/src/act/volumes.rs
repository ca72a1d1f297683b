//! Puts a fleet's record on its volumes, or takes it off.

use fleetwright_api_types::volume::VolumeRecord;
use fleetwright_fleet_planner::{
    view::{VolumeView, claim_uid},
    volumes::{Change, cannot_keep},
};
use fleetwright_ownership::{Error, Failure, ObjectKey};
use k8s_openapi::api::core::v1::PersistentVolume;
use serde::Deserialize;
use serde_json::Value;

use super::{Actor, Undone};

impl Actor<'_> {
    /// One that cannot be kept does not keep the others from it.
    pub(super) async fn keep_volumes(&self, changes: &[Change]) -> Result<(), Undone> {
        let mut outcome = Ok(());
        for change in changes {
            outcome = outcome.and(self.change_volume(change).await);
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
        let mut is_unreadable = false;
        let edit = |live: &Value| {
            let live = PersistentVolume::deserialize(live);
            let live = live.inspect_err(|_| is_unreadable = true).ok()?;
            // A claim can name any volume. Only the volume's own word makes it the claim's.
            (claim_uid(&live) == change.claim_uid.as_deref()).then(|| match &change.record {
                Some(record) => record.keep_patch(&live),
                None => VolumeRecord::release_patch(&live),
            })
        };
        let stored = match self.client.update(&target, edit).await? {
            Some(stored) => stored,
            None if is_unreadable => {
                return Err(Undone::Problem(cannot_keep(format!("{target} is unreadable"))));
            }
            None => return Ok(()),
        };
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
