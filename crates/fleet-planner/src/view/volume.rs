//! What is kept of a PersistentVolume that carries a fleet's record.

use fleetwright_api_types::{
    FleetRef,
    keys::FLEET_LABEL,
    volume::{RETAIN, VolumeRecord, reclaim_policy},
};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::PersistentVolume;
use kube::ResourceExt;

use super::{claim::storage, meta::instant};

#[derive(Debug)]
pub struct VolumeView {
    pub name: String,
    pub record: VolumeRecord,
    /// The UID of the claim that it is, or was, bound to.
    pub claim_uid: Option<String>,
    /// Its reclaim policy is `Retain`.
    pub retained: bool,
    /// It has been deleted, and goes with its claim.
    pub terminating: bool,
    /// Its claim has gone.
    pub released: bool,
    pub created: Timestamp,
    pub kept_until: Option<Timestamp>,
    pub bytes: u64,
}

impl VolumeView {
    /// `None` unless it has our label and a record that agrees with it.
    pub fn of(volume: &PersistentVolume) -> Option<Self> {
        let label = volume.labels().get(FLEET_LABEL);
        let record = VolumeRecord::of(volume).filter(|it| Some(&it.fleet) == label)?;
        let phase = volume.status.as_ref().and_then(|status| status.phase.as_deref());
        let capacity = volume.spec.as_ref().and_then(|spec| storage(spec.capacity.clone()));
        Some(Self {
            name: volume.name_any(),
            claim_uid: claim_uid(volume).map(Into::into),
            retained: reclaim_policy(volume) == RETAIN,
            terminating: volume.metadata.deletion_timestamp.is_some(),
            released: phase == Some("Released"),
            created: instant(&volume.metadata.creation_timestamp).unwrap_or_default(),
            kept_until: record.kept_until(volume),
            bytes: capacity.map_or(0, |it| it.bytes()),
            record,
        })
    }

    pub fn fleet(&self) -> FleetRef {
        FleetRef { namespace: self.record.namespace.clone(), name: self.record.fleet.clone() }
    }

    /// Whether it would be there to recover, if the claim with this UID went now.
    pub fn outlives(&self, claim_uid: &str) -> bool {
        self.retained && !self.terminating && self.claim_uid.as_deref() == Some(claim_uid)
    }
}

pub fn claim_uid(volume: &PersistentVolume) -> Option<&str> {
    volume.spec.as_ref()?.claim_ref.as_ref()?.uid.as_deref()
}
