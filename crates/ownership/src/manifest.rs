//! What we want an object to be, and how the live object stands against that. No I/O.

use json_patch::merge;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference, Time};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{MANAGER, ObjectKey, Precondition, fields::FieldSet};

/// Annotation: a digest of the manifest that was last applied.
const APPLIED: &str = "fleetwright.dev/applied";

/// The object that controls what we apply.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Owner {
    /// Its kind and name.
    pub target: ObjectKey,
    /// Its UID.
    pub uid: String,
}

impl Owner {
    /// A reference that ties an object's life to the owner, and claims no control.
    pub fn reference(&self) -> OwnerReference {
        let ObjectKey { resource, name, .. } = self.target.clone();
        let (api_version, kind, uid) = (resource.api_version, resource.kind, self.uid.clone());
        OwnerReference { api_version, kind, name, uid, ..Default::default() }
    }

    /// A reference that claims control, and holds up a foreground deletion of the owner.
    pub fn controller_reference(&self) -> OwnerReference {
        let (controller, block_owner_deletion) = (Some(true), Some(true));
        OwnerReference { controller, block_owner_deletion, ..self.reference() }
    }

    /// Whether `reference` is to an earlier object of the owner's kind and name.
    pub fn succeeds(&self, reference: &OwnerReference) -> bool {
        self.replaces(&Controller::of(reference))
    }

    fn replaces(&self, other: &Controller) -> bool {
        *other.uid != self.uid && other.object == Controller::of(&self.reference()).object
    }
}

/// The fields that we want an object to have.
#[derive(Clone, Debug, PartialEq)]
pub struct Manifest {
    target: ObjectKey,
    owner: Owner,
    watched: Value,
    unwatched: Value,
    digest: String,
}

impl Manifest {
    /// `body` needs no type, name or owner reference.
    pub fn new(target: ObjectKey, owner: &Owner, mut body: Value) -> Self {
        let digest = hex::encode(&Sha256::digest(body.to_string())[..10]);
        let metadata = ObjectMeta {
            annotations: Some([(APPLIED.into(), digest.clone())].into()),
            owner_references: Some(vec![owner.controller_reference()]),
            ..Default::default()
        };
        merge(&mut body, &json!({"metadata": metadata}));
        Self { target, owner: owner.clone(), watched: body, unwatched: json!({}), digest }
    }

    /// Adds fields that go with an apply, but are steered by other writes and so are never drift.
    pub fn with_unwatched(self, unwatched: Value) -> Self {
        Self { unwatched, ..self }
    }

    /// The object that this describes.
    pub fn target(&self) -> &ObjectKey {
        &self.target
    }

    /// The object as it is sent.
    pub fn body(&self) -> Value {
        let mut body = self.watched.clone();
        merge(&mut body, &self.unwatched);
        self.target.identify(body)
    }

    /// How the live object stands against this manifest.
    pub fn standing(&self, live: Option<&Footprint>) -> Standing {
        let Some(live) = live else { return Standing::Absent };
        live.barrier(&self.owner).unwrap_or_else(|| {
            let settled = live.digest.as_ref() == Some(&self.digest)
                && live.controller.is_some()
                && live.fields.as_ref().is_some_and(|owned| owned.covers(&self.watched));
            if settled { Standing::Settled } else { Standing::Outdated }
        })
    }
}

/// How a live object stands against a [`Manifest`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It does not exist.
    Absent,
    /// Applying would change nothing.
    Settled,
    /// It is ours, and the manifest changed or the object drifted.
    Outdated,
    /// It is being deleted, or its owner was and the garbage collector will take it.
    Leaving,
    /// It belongs to someone else. The text completes "it exists and".
    Foreign(String),
}

/// The little of a live object that decides its [`Standing`], small enough to cache.
#[derive(Clone, Debug, PartialEq)]
pub struct Footprint {
    /// The object's UID.
    pub uid: String,
    /// Its `resourceVersion`.
    pub version: String,
    /// When it was created.
    pub created: Option<Time>,
    controller: Option<Controller>,
    terminating: bool,
    digest: Option<String>,
    fields: Option<FieldSet>,
}

/// What a controller reference says, in half its memory.
#[derive(Clone, Debug, PartialEq)]
struct Controller {
    uid: Box<str>,
    /// `GROUP/KIND NAME`.
    object: Box<str>,
}

impl Controller {
    fn of(OwnerReference { api_version, kind, name, uid, .. }: &OwnerReference) -> Self {
        let group = api_version.rsplit_once('/').map_or("", |(group, _)| group);
        Self { uid: uid.as_str().into(), object: format!("{group}/{kind} {name}").as_str().into() }
    }
}

impl Footprint {
    /// Summarises an object's metadata.
    pub fn of(meta: &ObjectMeta) -> Self {
        let applied = meta.managed_fields.iter().flatten().find(|entry| {
            entry.manager.as_deref() == Some(MANAGER)
                && entry.operation.as_deref() == Some("Apply")
                && entry.subresource.is_none()
        });
        let mut owners = meta.owner_references.iter().flatten();
        Self {
            uid: meta.uid.clone().unwrap_or_default(),
            version: meta.resource_version.clone().unwrap_or_default(),
            created: meta.creation_timestamp.clone(),
            controller: owners.find(|owner| owner.controller == Some(true)).map(Controller::of),
            terminating: meta.deletion_timestamp.is_some(),
            digest: meta.annotations.as_ref().and_then(|all| all.get(APPLIED)).cloned(),
            fields: applied.and_then(|it| Some(FieldSet::of(&it.fields_v1.as_ref()?.0))),
        }
    }

    /// The object must not have changed since this footprint was taken.
    pub fn precondition(&self) -> Precondition<'_> {
        Precondition::unchanged(&self.uid, &self.version)
    }

    /// Whether `owner` controls the object, and it is not being deleted.
    pub fn is_controlled_by(&self, owner: &Owner) -> bool {
        !self.terminating && self.controller.as_ref().is_some_and(|it| *it.uid == owner.uid)
    }

    /// Whether we have ever applied it. One that was just taken over has not been.
    pub fn was_applied(&self) -> bool {
        self.digest.is_some()
    }

    /// Why `owner` may not write the object. One that we applied and that was orphaned is ours.
    fn barrier(&self, owner: &Owner) -> Option<Standing> {
        match &self.controller {
            Some(other) if owner.replaces(other) => Some(Standing::Leaving),
            Some(other) if *other.uid != owner.uid => {
                let (_, kind_and_name) = other.object.split_once('/').unwrap_or_default();
                Some(Standing::Foreign(format!("belongs to {kind_and_name}")))
            }
            None if self.digest.is_none() => {
                Some(Standing::Foreign("was not made by Fleetwright".into()))
            }
            _ => self.terminating.then_some(Standing::Leaving),
        }
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::{ConfigMap, Service};

    use super::*;

    fn manifest(port: u16) -> Manifest {
        let owner = Owner { target: ObjectKey::of::<ConfigMap>("ns", "boss"), uid: "1".into() };
        Manifest::new(
            ObjectKey::of::<Service>("ns", "web"),
            &owner,
            json!({"spec": {"port": port}}),
        )
    }

    /// The standing of an object that `manifest(80)` was applied to, after `change`.
    fn standing(port: u16, change: Value) -> Standing {
        let mut meta = manifest(80).body()["metadata"].take();
        let fields = json!({"f:metadata": {}, "f:spec": {"f:port": {}}});
        meta["managedFields"] =
            json!([{"manager": MANAGER, "operation": "Apply", "fieldsV1": fields}]);
        merge(&mut meta, &change);
        manifest(port).standing(Some(&Footprint::of(&serde_json::from_value(meta).unwrap())))
    }

    fn controller(kind: &str, uid: &str) -> Value {
        let owner = json!(
            {"apiVersion": "v1", "kind": kind, "name": "boss", "uid": uid, "controller": true}
        );
        json!({"ownerReferences": [owner]})
    }

    #[test]
    fn only_our_own_objects_can_be_written() {
        let foreign = |text: &str| Standing::Foreign(text.into());
        for (port, change, expected) in [
            (80, json!({"labels": {"theirs": "x"}}), Standing::Settled),
            (81, json!({}), Standing::Outdated),
            (80, json!({"managedFields": []}), Standing::Outdated),
            (80, json!({"ownerReferences": []}), Standing::Outdated),
            (81, json!({"deletionTimestamp": "2026-01-01T00:00:00Z"}), Standing::Leaving),
            (80, controller("ConfigMap", "0"), Standing::Leaving),
            (80, controller("Secret", "2"), foreign("belongs to Secret boss")),
            (
                80,
                json!({"ownerReferences": [], "annotations": null}),
                foreign("was not made by Fleetwright"),
            ),
        ] {
            assert_eq!(standing(port, change.clone()), expected, "{change}");
        }
    }

    #[test]
    fn unwatched_fields_are_sent_and_do_not_change_the_digest() {
        let body = manifest(80).with_unwatched(json!({"spec": {"replicas": 2}})).body();
        assert_eq!(body["spec"], json!({"port": 80, "replicas": 2}));
        assert_eq!(body["metadata"], manifest(80).body()["metadata"]);
    }
}
