//! A PersistentVolume, as far as keeping it goes.

use fleetwright_api_types::{
    Quantity,
    keys::{RETAINED_FROM, TRUE_CAPACITY, VOLUME_RECORD},
    text::is_plain_name,
    volume::{self, RETAIN, VolumeRecord},
};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::PersistentVolume;
use serde::Deserialize;
use serde_json::Value;

use crate::{Object, Refusal};

/// Any PersistentVolume.
#[derive(Clone, Debug)]
pub struct Volume {
    pub object: Object,
    pub record: Option<VolumeRecord>,
    pub(crate) typed: PersistentVolume,
}

/// Where a volume of a fleet stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// Its claim has gone.
    Released,
    /// It waits for a claim.
    Available,
    /// It is bound to a claim that is not its member's.
    Bound,
    /// It is bound to its member's claim.
    InUse,
}

impl Volume {
    /// `None` if `json` is no PersistentVolume.
    pub fn of(json: Value) -> Option<Self> {
        let typed = PersistentVolume::deserialize(&json).ok()?;
        Some(Self { record: VolumeRecord::of(&typed), typed, object: Object(json) })
    }

    pub fn name(&self) -> &str {
        self.object.name()
    }

    /// The namespace and name of its member's claim. `None` if it was never kept for a fleet.
    pub fn origin(&self) -> Option<(String, String)> {
        if let Some(record) = &self.record {
            return Some((record.namespace.clone(), record.claim()));
        }
        // Release 0.1.0 wrote only this annotation. It also stands in for a damaged record.
        let (namespace, claim) = match self.object.annotation(RETAINED_FROM) {
            Some(origin) => origin.split_once('/')?,
            None => self.object.annotation(VOLUME_RECORD).and(self.claim())?,
        };
        (is_plain_name(namespace) && is_plain_name(claim)).then(|| (namespace.into(), claim.into()))
    }

    /// The namespace and name of the claim that it is, was or will be bound to.
    pub fn claim(&self) -> Option<(&str, &str)> {
        let claim = &self.object.0["spec"]["claimRef"];
        Some((claim["namespace"].as_str()?, claim["name"].as_str()?))
    }

    pub fn state(&self) -> State {
        let is_own = |(namespace, claim): (String, String)| self.is_for(&namespace, &claim);
        match self.object.phase() {
            _ if self.claim_uid().is_empty() => State::Available,
            "Released" | "Failed" => State::Released,
            _ if self.origin().is_some_and(is_own) => State::InUse,
            _ => State::Bound,
        }
    }

    /// When it lost its claim.
    pub fn released_at(&self) -> Option<Timestamp> {
        let since = self.object.text("/status/lastPhaseTransitionTime").parse().ok();
        since.filter(|_| self.state() == State::Released)
    }

    /// When the operator may destroy it. `None` if no such time is set.
    pub fn kept_until(&self) -> Option<Timestamp> {
        self.record.as_ref()?.kept_until(&self.typed)
    }

    /// The reclaim policy that it would have without Fleetwright.
    pub fn own_policy(&self) -> &str {
        volume::own_policy(&self.typed)
    }

    /// The merge patch that gives it its own policy back.
    pub fn release_patch(&self) -> Value {
        VolumeRecord::release_patch(&self.typed)
    }

    /// Its capacity, also while a recovery has it state a larger one.
    pub fn true_capacity(&self) -> &str {
        let noted = self.object.annotation(TRUE_CAPACITY);
        noted.filter(|it| it.parse::<Quantity>().is_ok()).unwrap_or(self.capacity())
    }

    pub(crate) fn capacity(&self) -> &str {
        self.object.text("/spec/capacity/storage")
    }

    /// Whether it is bound to this very claim, or was until that went.
    pub fn belongs_to(&self, claim: &Object) -> bool {
        self.claim_uid() == claim.uid()
    }

    pub(crate) fn claim_uid(&self) -> &str {
        self.object.text("/spec/claimRef/uid")
    }

    pub(crate) fn is_for(&self, namespace: &str, claim: &str) -> bool {
        self.claim() == Some((namespace, claim))
    }

    pub(crate) fn is_retained(&self) -> bool {
        volume::reclaim_policy(&self.typed) == RETAIN
    }

    pub(crate) fn is_smaller_than(&self, size: &str) -> bool {
        let bytes = |text: &str| text.parse::<Quantity>().ok().map(|it| it.bytes());
        bytes(self.capacity()).zip(bytes(size)).is_some_and(|(own, wanted)| own < wanted)
    }

    /// Fails unless it may be given to this claim.
    pub(crate) fn check_free_for(&self, namespace: &str, claim: &str) -> Result<(), Refusal> {
        let name = self.name();
        match (self.state(), self.claim()) {
            _ if self.object.is_terminating() => {
                Err(format!("volume {name} is being deleted; restore the data from a backup"))
            }
            (State::Released, _) if !self.is_retained() => Err(format!(
                "volume {name} has its own reclaim policy back, and Kubernetes may be destroying \
                 it; restore the data from a backup"
            )),
            (State::Released, _) | (_, None) => Ok(()),
            _ if self.is_for(namespace, claim) => Ok(()),
            (State::Available, Some((home, other))) => Err(format!(
                "volume {name} is reserved for the claim {home}/{other}; finish the command that \
                 reserved it, and delete that claim once you are done with it"
            )),
            (_, Some((home, other))) => Err(format!(
                "volume {name} is bound to the claim {home}/{other}; delete that claim and its \
                 Pods first"
            )),
        }
    }
}
