//! A stored Fleet, read so that a bad spec spoils neither its status nor other fleets.

use std::collections::BTreeSet;

use fleetwright_api_types::{
    BucketLocation, DeletionPolicy, Disk, Fleet, FleetSpec, FleetStatus, Layout,
    keys::{PAUSED, RESTARTED_AT, SUPERSEDED_OPERATION},
};
use fleetwright_fleet_state::Ordinal;
use fleetwright_ownership::{Guard, MANAGER, Owner, Target};
use jiff::Timestamp;
use k8s_openapi::api::apps::v1::{Deployment, StatefulSet};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ManagedFieldsEntry;
use kube::{
    Resource,
    api::{DynamicObject, ObjectMeta},
};
use serde_json::Value;

use super::{instant, object};
use crate::Key;

#[derive(Debug)]
pub(crate) struct FleetView {
    pub(crate) key: Key,
    pub(crate) owner: Owner,
    pub(crate) version: String,
    pub(crate) generation: i64,
    pub(crate) created: Timestamp,
    pub(crate) deleting: bool,
    /// The Fleet without its status, or why it cannot be acted on.
    pub(crate) valid: Result<Fleet, String>,
    pub(crate) status: FleetStatus,
    /// The types of the conditions that we wrote, in this release or another.
    pub(crate) own_conditions: Vec<String>,
    /// These three are read even from a spec that is otherwise unusable.
    pub(crate) replicas: i32,
    pub(crate) deletion_policy: DeletionPolicy,
    pub(crate) paused: bool,
}

impl FleetView {
    pub(crate) fn of(mut stored: DynamicObject) -> Self {
        let meta = stored.metadata;
        let mut take = |key| stored.data.get_mut(key).map(Value::take).unwrap_or_default();
        let (spec, status) = (take("spec"), take("status"));
        let identity = object(&meta);
        let key =
            Key { namespace: meta.namespace.clone().unwrap_or_default(), name: identity.name };
        let annotated = meta.annotations.as_ref().and_then(|all| all.get(PAUSED));
        Self {
            owner: Owner {
                target: Target::of::<Fleet>(&key.namespace, &key.name),
                uid: identity.uid,
            },
            key,
            version: identity.version,
            generation: meta.generation.unwrap_or_default(),
            created: instant(&meta.creation_timestamp).unwrap_or_default(),
            deleting: meta.deletion_timestamp.is_some(),
            status: serde_json::from_value(status).unwrap_or_default(),
            own_conditions: own_conditions(&meta),
            replicas: serde_json::from_value(spec["replicas"].clone()).unwrap_or_default(),
            deletion_policy: serde_json::from_value(spec["deletionPolicy"].clone())
                .unwrap_or_default(),
            // Any value but a plain no pauses: whoever wrote it wanted us to stand still.
            paused: spec["maintenance"]["paused"] == true
                || annotated.is_some_and(|value| !value.eq_ignore_ascii_case("false")),
            valid: parse(spec).map(|spec| Fleet { metadata: slim(meta), spec, status: None }),
        }
    }

    pub(crate) fn guard(&self) -> Guard<'_> {
        Guard::unchanged(&self.owner.uid, &self.version)
    }

    /// A spec that cannot be read is taken for a StatefulSet's, the kind that has disks to guard.
    pub(crate) fn layout(&self) -> Layout {
        self.valid.as_ref().map_or(Layout::Ordered, |fleet| fleet.spec.layout())
    }

    pub(crate) fn workload(&self) -> Target {
        match self.layout() {
            Layout::Ordered => self.child::<StatefulSet>(&self.key.name),
            Layout::Deployment => self.child::<Deployment>(&self.key.name),
        }
    }

    pub(crate) fn child<K: Resource<DynamicType = ()>>(&self, name: &str) -> Target {
        Target::of::<K>(&self.key.namespace, name)
    }

    pub(crate) fn disks(&self) -> &[Disk] {
        self.valid.as_ref().map_or(&[], |fleet| &fleet.spec.disks)
    }

    pub(crate) fn claim_name(&self, disk: &Disk, ordinal: Ordinal) -> String {
        format!("{}-{}-{ordinal}", disk.name, self.key.name)
    }

    /// Sorted, so that the order of `spec.disks` means nothing.
    pub(crate) fn claim_names(&self, ordinal: Ordinal) -> BTreeSet<String> {
        self.disks().iter().map(|disk| self.claim_name(disk, ordinal)).collect()
    }

    pub(crate) fn bucket(&self) -> Option<BucketLocation> {
        self.valid.as_ref().ok()?.spec.bucket.as_ref()?.location().ok()
    }

    /// The members whose replacement is unfinished. One that was scaled in does not count.
    pub(crate) fn unfinished_replacements(&self) -> usize {
        let ordinals = self.status.replacements.iter().map(|replacement| replacement.ordinal);
        let members = self.replicas.max(self.status.replicas);
        ordinals.filter(|ordinal| *ordinal < members).collect::<BTreeSet<_>>().len()
    }
}

fn parse(spec: Value) -> Result<FleetSpec, String> {
    let spec: FleetSpec = serde_path_to_error::deserialize(spec).map_err(|error| {
        let field = format!("spec.{}", error.path());
        format!("{}: {}", field.trim_end_matches('.'), error.inner())
    })?;
    spec.validate().map_err(|invalid| invalid.to_string())?;
    Ok(spec)
}

/// One that another manager shares would outlive our apply, so it is theirs.
fn own_conditions(meta: &ObjectMeta) -> Vec<String> {
    let types = |entry: &ManagedFieldsEntry| {
        let fields = entry.fields_v1.as_ref().and_then(|it| it.0.pointer("/f:status/f:conditions"));
        let keys = fields.and_then(Value::as_object).into_iter().flat_map(|all| all.keys());
        let keys = keys.filter_map(|key| key.strip_prefix(r#"k:{"type":""#)?.strip_suffix(r#""}"#));
        keys.map(String::from).collect::<Vec<_>>()
    };
    let (ours, theirs): (Vec<_>, Vec<_>) = meta.managed_fields.iter().flatten().partition(|it| {
        it.manager.as_deref() == Some(MANAGER) && it.operation.as_deref() == Some("Apply")
    });
    let theirs: Vec<_> = theirs.into_iter().flat_map(types).collect();
    ours.into_iter().flat_map(types).filter(|type_| !theirs.contains(type_)).collect()
}

fn slim(meta: ObjectMeta) -> ObjectMeta {
    let mut annotations = meta.annotations;
    let is_read = |key: &str| [RESTARTED_AT, SUPERSEDED_OPERATION].contains(&key);
    annotations.iter_mut().for_each(|all| all.retain(|key, _| is_read(key)));
    let ObjectMeta { name, namespace, uid, .. } = meta;
    ObjectMeta { name, namespace, uid, annotations, ..ObjectMeta::default() }
}
