//! The record that a fleet's PersistentVolume carries, so that it outlives its claim.
//!
//! While the operator keeps a volume, its reclaim policy is `Retain`. The record says whose it is
//! and what policy it had, and is enough by itself: the Fleet and its namespace may be gone.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::PersistentVolume;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    Duration,
    keys::{FLEET_LABEL, KEEP_UNTIL, RECLAIM_POLICY, RECOVERY, RETAINED_FROM, VOLUME_RECORD},
    text::is_plain_name,
};

/// The reclaim policy under which a volume outlives its claim.
pub const RETAIN: &str = "Retain";

/// Whose a volume is, and how long it stays once its claim has gone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct VolumeRecord {
    pub namespace: String,
    pub fleet: String,
    /// Tells the Fleet from a later one of the same name.
    pub fleet_uid: String,
    /// The name of the member's Pod.
    pub member: String,
    /// The name of the entry in `spec.disks`.
    pub disk: String,
    pub keep_for: Duration,
}

impl VolumeRecord {
    /// The record on `volume`, if it has one that can be read.
    pub fn of(volume: &PersistentVolume) -> Option<Self> {
        serde_json::from_str(annotation(volume, VOLUME_RECORD)?).ok().filter(Self::is_sound)
    }

    /// Whether its names are fit for requests, and for commands that a person pastes into a shell.
    pub fn is_sound(&self) -> bool {
        let names = [&self.namespace, &self.fleet, &self.member, &self.disk];
        names.iter().all(|name| is_plain_name(name) && name.len() <= 63) && self.ordinal().is_some()
    }

    /// The member's ordinal.
    pub fn ordinal(&self) -> Option<u32> {
        self.member.strip_prefix(&self.fleet)?.strip_prefix('-')?.parse().ok()
    }

    /// The name of the member's claim.
    pub fn claim(&self) -> String {
        format!("{}-{}", self.disk, self.member)
    }

    /// When the volume gets its own policy back. `None` while it is bound, or reserved for a claim.
    /// One whose own policy is `Retain` has it already, and keeps its record so that it can be found.
    pub fn kept_until(&self, volume: &PersistentVolume) -> Option<Timestamp> {
        let status = volume.status.as_ref().filter(|it| it.phase.as_deref() == Some("Released"))?;
        // The phase lags behind a reservation.
        let claim = volume.spec.as_ref().and_then(|spec| spec.claim_ref.as_ref());
        if claim.is_some_and(|it| it.name.is_some() && it.uid.is_none())
            || annotation(volume, RECOVERY).is_some()
            || own_policy(volume) == RETAIN
        {
            return None;
        }
        let released = status.last_phase_transition_time.as_ref()?.0;
        let end = released.checked_add(self.keep_for.signed()).ok()?;
        Some(keep_until(volume).map_or(end, |promised| promised.max(end)))
    }

    /// The merge patch that keeps `volume` under this record. Send it with the version that was read.
    pub fn keep_patch(&self, volume: &PersistentVolume) -> Value {
        let annotations =
            json!({VOLUME_RECORD: json!(self).to_string(), RECLAIM_POLICY: own_policy(volume)});
        json!({
            "metadata": {"labels": {FLEET_LABEL: self.fleet}, "annotations": annotations},
            "spec": {"persistentVolumeReclaimPolicy": RETAIN},
        })
    }

    /// The merge patch that gives `volume` its own policy back, and takes the record off. If that
    /// policy is `Delete` and the volume has no claim, Kubernetes then destroys it.
    pub fn release_patch(volume: &PersistentVolume) -> Value {
        let annotations = json!({VOLUME_RECORD: null, RECLAIM_POLICY: null, RETAINED_FROM: null, KEEP_UNTIL: null});
        json!({
            "metadata": {"labels": {FLEET_LABEL: null}, "annotations": annotations},
            "spec": {"persistentVolumeReclaimPolicy": own_policy(volume)},
        })
    }
}

/// The reclaim policy that is in force.
pub fn reclaim_policy(volume: &PersistentVolume) -> &str {
    let spec = volume.spec.as_ref();
    spec.and_then(|spec| spec.persistent_volume_reclaim_policy.as_deref()).unwrap_or(RETAIN)
}

/// The reclaim policy that the volume would have without Fleetwright. In doubt, `Retain`.
pub fn own_policy(volume: &PersistentVolume) -> &str {
    match (reclaim_policy(volume), annotation(volume, RECLAIM_POLICY)) {
        (RETAIN, Some(noted @ ("Delete" | "Recycle"))) => noted,
        (in_force, _) => in_force,
    }
}

/// The time before which the volume stays, whatever its record and its Fleet say.
pub fn keep_until(volume: &PersistentVolume) -> Option<Timestamp> {
    annotation(volume, KEEP_UNTIL)?.parse().ok()
}

fn annotation<'a>(volume: &'a PersistentVolume, key: &str) -> Option<&'a str> {
    volume.metadata.annotations.as_ref()?.get(key).map(String::as_str)
}

#[cfg(test)]
mod tests {
    use super::*;

    const STORED: &str = r#"{"namespace":"shop","fleet":"queue","fleetUid":"1","member":"queue-2","disk":"data","keepFor":"168h"}"#;

    fn volume(policy: &str, noted: Option<&str>, phase: &str) -> PersistentVolume {
        let mut annotations = json!({VOLUME_RECORD: STORED});
        noted.inspect(|noted| annotations[RECLAIM_POLICY] = json!(noted));
        let volume = json!({
            "metadata": {"annotations": annotations},
            "spec": {"persistentVolumeReclaimPolicy": policy},
            "status": {"phase": phase, "lastPhaseTransitionTime": "2030-01-01T00:00:00Z"},
        });
        serde_json::from_value(volume).unwrap()
    }

    #[test]
    fn a_volume_gets_back_only_a_policy_that_it_is_known_to_have_had() {
        for (in_force, noted, own) in [
            ("Delete", None, "Delete"),
            ("Retain", None, "Retain"),
            ("Retain", Some("Delete"), "Delete"),
            ("Retain", Some("delete"), "Retain"),
            ("Delete", Some("Retain"), "Delete"),
        ] {
            assert_eq!(own_policy(&volume(in_force, noted, "Bound")), own, "{in_force} {noted:?}");
        }
    }

    #[test]
    fn a_promise_or_a_recovery_goes_before_the_record() {
        let until = |key: &str, value: &str| {
            let mut volume = volume("Retain", Some("Delete"), "Released");
            volume.metadata.annotations.get_or_insert_default().insert(key.into(), value.into());
            VolumeRecord::of(&volume).unwrap().kept_until(&volume).map(|at| at.to_string())
        };
        assert_eq!(until(KEEP_UNTIL, "2031-01-01T00:00:00Z").unwrap(), "2031-01-01T00:00:00Z");
        assert_eq!(until(KEEP_UNTIL, "2020-01-01T00:00:00Z").unwrap(), "2030-01-08T00:00:00Z");
        assert_eq!([until(RECOVERY, "{}"), until(RECLAIM_POLICY, RETAIN)], [None, None]);
    }

    #[test]
    fn the_time_runs_only_once_the_claim_has_gone() {
        let until = |phase| {
            let volume = volume("Retain", Some("Delete"), phase);
            VolumeRecord::of(&volume).unwrap().kept_until(&volume).map(|at| at.to_string())
        };
        let expected = [None, None, Some("2030-01-08T00:00:00Z".into())];
        assert_eq!(["Bound", "Available", "Released"].map(until), expected);
    }
}
