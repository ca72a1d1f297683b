//! What a planner asks for, and the writes that recovering and reading have in common.

use std::collections::BTreeMap;

use fleetwright_api_types::keys::RECOVERED;
use k8s_openapi::{
    api::core::v1::{
        Namespace, PersistentVolumeClaim, PersistentVolumeClaimSpec, VolumeResourceRequirements,
    },
    apimachinery::pkg::{api::resource::Quantity, apis::meta::v1::ObjectMeta},
};
use serde_json::{Value, json};

use crate::{Object, Snapshot, State, Volume};

/// What is to happen next.
#[derive(Debug)]
pub enum Step {
    Write(Write),
    /// The text says what holds it up, and what a person can do.
    Wait(String),
    Done,
}

/// One write to one object.
#[derive(Debug)]
pub struct Write {
    /// What it does to the object, in a few words that its name completes.
    pub purpose: &'static str,
    pub kind: Kind,
    /// The object as it was read, which it must still be. For a creation, its body.
    pub object: Object,
    pub action: Action,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Namespace,
    Fleet,
    StatefulSet,
    Pod,
    Claim,
    Volume,
}

#[derive(Debug)]
pub enum Action {
    Create,
    /// A merge patch.
    Patch(Value),
    /// Sets the capacity in a claim's status.
    SetCapacity(String),
    Delete,
    Evict,
}

pub(crate) fn write(purpose: &'static str, kind: Kind, object: &Object, action: Action) -> Step {
    Step::Write(Write { purpose, kind, object: object.clone(), action })
}

pub(crate) fn patch(purpose: &'static str, kind: Kind, object: &Object, patch: Value) -> Step {
    write(purpose, kind, object, Action::Patch(patch))
}

pub(crate) fn annotate(purpose: &'static str, kind: Kind, object: &Object, values: Value) -> Step {
    patch(purpose, kind, object, json!({"metadata": {"annotations": values}}))
}

pub(crate) fn ensure_namespace(name: &str, cluster: &Snapshot) -> Option<Step> {
    let metadata = ObjectMeta { name: Some(name.into()), ..Default::default() };
    let body = Object(json!(Namespace { metadata, ..Default::default() }));
    let create = || write("create namespace", Kind::Namespace, &body, Action::Create);
    cluster.namespace.is_none().then(create)
}

/// Makes the volume wait for whichever claim has this name. The patch `along` goes with that.
pub(crate) fn reserve(
    volume: &Volume,
    (namespace, claim): (&str, &str),
    mut along: Value,
    cluster: &Snapshot,
) -> Option<Step> {
    let name = volume.name();
    match volume.state() {
        _ if cluster.claim(claim).is_some_and(|it| volume.belongs_to(it)) => None,
        State::Available if volume.is_for(namespace, claim) => (volume.object.phase()
            != "Available")
            .then(|| Step::Wait(format!("Kubernetes has not yet made volume {name} Available"))),
        State::Available | State::Released => {
            along["spec"]["claimRef"] = json!({"namespace": namespace, "name": claim, "uid": null, "resourceVersion": null});
            Some(patch("reserve volume", Kind::Volume, &volume.object, along))
        }
        State::Bound | State::InUse => {
            Some(Step::Wait(format!("Kubernetes has not yet released volume {name}")))
        }
    }
}

/// A claim that asks for just what the volume is, whatever has become of its class.
pub(crate) fn create_claim(
    volume: &Volume,
    name: &str,
    labels: Option<BTreeMap<String, String>>,
) -> Step {
    let own = volume.typed.spec.clone().unwrap_or_default();
    let requests = Some([("storage".into(), Quantity(volume.true_capacity().into()))].into());
    let spec = PersistentVolumeClaimSpec {
        volume_name: Some(volume.name().into()),
        // A claim that names no class would get the default one.
        storage_class_name: Some(own.storage_class_name.unwrap_or_default()),
        volume_attributes_class_name: own.volume_attributes_class_name,
        volume_mode: own.volume_mode,
        access_modes: own.access_modes,
        resources: Some(VolumeResourceRequirements { requests, limits: None }),
        ..Default::default()
    };
    let annotations = Some([(RECOVERED.into(), "true".into())].into());
    let metadata =
        ObjectMeta { name: Some(name.into()), labels, annotations, ..Default::default() };
    let body = json!(PersistentVolumeClaim { metadata, spec: Some(spec), status: None });
    write("create claim", Kind::Claim, &Object(body), Action::Create)
}

pub(crate) fn await_binding(claim: &str) -> Step {
    Step::Wait(format!("claim {claim} is not bound yet; `kubectl describe pvc {claim}` says why"))
}
