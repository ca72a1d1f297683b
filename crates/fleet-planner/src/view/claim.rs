//! What is kept of a claim, and the two annotations that speak of its replacement.

use fleetwright_api_types::{
    Disk, Quantity,
    keys::{FLEET_LABEL, MEMBERSHIP, RECOVERED, REPLACE_REQUESTED, REPLACING, RESTORE},
};
use fleetwright_backups::Mark;
use fleetwright_fleet_lifecycle::disks::{Fit, Sizes, fit};
use fleetwright_fleet_state::{Claim, Intent, Membership, Request};
use fleetwright_ownership::Owner;
use jiff::Timestamp;
use k8s_openapi::{
    api::core::v1::PersistentVolumeClaim,
    apimachinery::pkg::{api::resource, apis::meta::v1::OwnerReference},
};
use serde::{Deserialize, Serialize};

use super::meta::{instant, object, ordinal_in};

#[derive(Debug)]
pub struct ClaimView {
    pub claim: Claim,
    pub sizes: Sizes,
    /// What its driver says of a resize that has failed.
    pub resize_error: Option<Box<str>>,
    /// `fleetwright volumes recover` gave it its volume.
    pub recovered: bool,
    /// How far a restore has come with it.
    pub restore: Option<Box<Mark>>,
    class: Option<String>,
    fleet: Option<String>,
    owners: Vec<OwnerReference>,
}

/// Whose a claim is, to one Fleet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Holder {
    Ours,
    /// An earlier Fleet of this name, which is taking its disks along.
    Predecessor,
    /// The text completes "it".
    Other(String),
}

/// Each annotation names the claim's UID, so that a copy restored from a backup means nothing.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Note {
    uid: String,
    at: Timestamp,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    volume_retained: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    accept_data_loss: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    outdated: bool,
}

pub fn intent_text(uid: &str, at: Timestamp, volume_retained: bool) -> String {
    serde_json::json!(Note { uid: uid.into(), at, volume_retained, ..Note::default() }).to_string()
}

pub fn request_text(uid: &str, Request { at, accept_data_loss, outdated }: Request) -> String {
    let note = Note { uid: uid.into(), at, accept_data_loss, outdated, ..Note::default() };
    serde_json::json!(note).to_string()
}

impl ClaimView {
    pub fn of(claim: PersistentVolumeClaim) -> Self {
        let (meta, spec, status) =
            (claim.metadata, claim.spec.unwrap_or_default(), claim.status.unwrap_or_default());
        let object = object(&meta);
        // One that is unreadable or another claim's still counts, as the weakest and oldest there
        // can be, so that it is cleared.
        let note = |key| {
            let note = serde_json::from_str::<Note>(meta.annotations.as_ref()?.get(key)?);
            Some(note.ok().filter(|note| note.uid == object.uid).unwrap_or_default())
        };
        let intent = note(REPLACING).map(|it| Intent { volume_retained: it.volume_retained });
        let request =
            note(REPLACE_REQUESTED).map(|Note { at, accept_data_loss, outdated, .. }| Request {
                at,
                accept_data_loss,
                outdated,
            });
        let membership = meta.annotations.as_ref().and_then(|all| all.get(MEMBERSHIP));
        let membership = membership.and_then(|word| Membership::from_word(word));
        let bound = status.phase.as_deref() == Some("Bound");
        let holding = |type_: &str| {
            status.conditions.iter().flatten().find(|it| it.type_ == type_ && it.status == "True")
        };
        let created = instant(&meta.creation_timestamp).unwrap_or_default();
        let resize_pending = holding("FileSystemResizePending")
            .map(|it| instant(&it.last_transition_time).unwrap_or(created));
        let resize_error = holding("ControllerResizeError").or_else(|| holding("NodeResizeError"));
        let asked = storage(spec.resources.and_then(|resources| resources.requests));
        let outcome = status.allocated_resource_statuses.as_ref().and_then(|it| it.get("storage"));
        let gave_up = |it: &String| it.ends_with("Infeasible") || it.ends_with("Failed");
        // Before 1.32 only the condition is stored. Either is about the size that was tried, and a
        // lower request has yet to be.
        let infeasible = outcome.map_or(resize_error.is_some(), gave_up)
            && storage(status.allocated_resources).is_none_or(|tried| Some(tried) == asked);
        Self {
            recovered: meta.annotations.as_ref().is_some_and(|all| all.contains_key(RECOVERED)),
            restore: meta
                .annotations
                .as_ref()
                .and_then(|all| Mark::read(all.get(RESTORE)?))
                .map(Box::new),
            resize_error: resize_error.and_then(|it| it.message.as_deref()).map(Into::into),
            sizes: Sizes {
                request: asked,
                capacity: storage(status.capacity).filter(|_| bound),
                infeasible,
            },
            claim: Claim {
                object,
                created,
                volume_kept: false,
                resize_pending: resize_pending.filter(|_| !infeasible),
                volume: spec.volume_name,
                lost: status.phase.as_deref() == Some("Lost"),
                terminating: meta.deletion_timestamp.is_some(),
                foreign: false,
                outdated: false,
                intent,
                request,
                membership,
            },
            class: spec.storage_class_name,
            fleet: meta.labels.and_then(|mut labels| labels.remove(FLEET_LABEL)),
            owners: meta.owner_references.unwrap_or_default(),
        }
    }

    pub fn holder(&self, fleet: &Owner) -> Holder {
        let name = &fleet.target.name;
        // Kubernetes makes the workload or a member an owner if someone sets a retention policy.
        let is_workload = |it: &OwnerReference| {
            (it.kind == "StatefulSet" && it.name == *name)
                || (it.kind == "Pod" && ordinal_in(&it.name, name).is_some())
        };
        let mut controllers = self.owners.iter().filter(|it| it.controller == Some(true));
        let controller = controllers.find(|it| it.uid != fleet.uid && !is_workload(it));
        match (&self.fleet, controller) {
            (_, Some(other)) => Holder::Other(format!("belongs to {} {}", other.kind, other.name)),
            (None, _) => Holder::Other(format!("lacks the label {FLEET_LABEL}={name}")),
            (Some(other), _) if other != name => Holder::Other(format!("belongs to Fleet {other}")),
            _ if self.owners.iter().any(|owner| fleet.succeeds(owner)) => Holder::Predecessor,
            _ => Holder::Ours,
        }
    }

    /// Whether only a new claim can be as `disk` says. A disk that names no class takes any.
    pub fn is_outdated(&self, disk: &Disk) -> bool {
        let own = self.class.as_deref().unwrap_or_default();
        disk.storage_class_name.as_ref().is_some_and(|class| class != own)
            || fit(&self.sizes, &disk.size) == Fit::TooLarge
    }

    /// Whether the garbage collector would take it with the Fleet.
    pub fn goes_with(&self, fleet: &Owner) -> bool {
        self.owners.iter().any(|owner| owner.uid == fleet.uid)
    }
}

pub(super) fn storage(
    amounts: Option<std::collections::BTreeMap<String, resource::Quantity>>,
) -> Option<Quantity> {
    amounts?.get("storage")?.0.parse().ok()
}
