//! What the owner references of a pair's children become. No I/O.
//!
//! The garbage collector deletes a child only when all of its owners are deleted. So a child first
//! names both owners, and loses the old one only once every child of the pair names the new one.

use fleetwright_api_types::keys;
use fleetwright_ownership::Meta;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use serde_json::{Value, json};

use crate::object::{Object, items, reference_to};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Side {
    Source,
    Target,
}

/// How far one child is to go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Stage {
    /// It names both owners, and the new one has the flags.
    Shared,
    /// It names only the new one.
    Moved,
}

/// The move of one pair's children.
pub(super) struct Transfer {
    /// Which of the two gets them.
    pub(super) side: Side,
    /// The UID of the old owner. Empty if that is gone.
    pub(super) from: String,
    pub(super) to: OwnerReference,
    pub(super) source: String,
}

/// What a move changes on a child.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Owners {
    pub(super) references: Vec<OwnerReference>,
    /// See [`keys::CONTROLLED_BY`].
    controlled_by: Option<String>,
}

impl Side {
    pub(super) fn other(self) -> Self {
        match self {
            Self::Source => Self::Target,
            Self::Target => Self::Source,
        }
    }

    /// There are two, because an object can be a target and a source at once.
    pub(super) fn finalizer(self) -> &'static str {
        match self {
            Self::Source => keys::SOURCE_PROTECTION,
            Self::Target => keys::TARGET_PROTECTION,
        }
    }

    pub(super) fn is_protected(self, object: &Value) -> bool {
        object.clean_ups().contains(&self.finalizer())
    }

    pub(super) fn set_protected(self, object: &mut Value, on: bool) {
        if self.is_protected(object) != on {
            let others = items(object.meta("finalizers")).filter(|it| *it != self.finalizer());
            let all = others.cloned().chain(on.then(|| json!(self.finalizer())));
            object["metadata"]["finalizers"] = all.collect();
        }
    }
}

impl Transfer {
    pub(super) fn new(side: Side, source: &Value, target: Option<&Value>) -> Self {
        let target = target.unwrap_or(&Value::Null);
        let (from, to) = if side == Side::Target { (source, target) } else { (target, source) };
        Self { side, from: from.uid().into(), to: reference_to(to), source: source.uid().into() }
    }

    fn concerns(&self, owner: &OwnerReference) -> bool {
        owner.uid == self.from || owner.uid == self.to.uid
    }

    /// The child's owners at `stage`. Its other owners and their order stay.
    pub(super) fn owners(&self, child: &Meta, stage: Stage) -> Owners {
        let Owners { mut references, mut controlled_by } = Owners::of(child);
        let Some(first) = references.iter().position(|it| self.concerns(it)) else {
            return Owners { references, controlled_by };
        };
        let both: Vec<_> = references.extract_if(.., |it| self.concerns(it)).collect();
        let was_controlled = controlled_by.take_if(|it| *it == self.source).is_some()
            && references.iter().all(|it| it.controller != Some(true));
        let flags = both.iter().map(|it| it.controller);
        let new = OwnerReference {
            controller: flags.chain([was_controlled.then_some(true)]).max().flatten(),
            block_owner_deletion: both.iter().filter_map(|it| it.block_owner_deletion).max(),
            ..both.iter().find(|it| it.uid == self.to.uid).unwrap_or(&self.to).clone()
        };
        // An object that owned itself would never be collected.
        if child.uid != self.to.uid {
            let old = both.iter().find(|it| it.uid == self.from && stage == Stage::Shared);
            let old = old.map(|it| OwnerReference { controller: None, ..it.clone() });
            if old.is_some() && new.controller == Some(true) {
                controlled_by = Some(self.source.clone());
            }
            references.splice(first..first, [new].into_iter().chain(old));
        }
        Owners { references, controlled_by }
    }

    /// Whether `stored` has the references in `wanted`, and no other to either owner.
    pub(super) fn is_stored(&self, wanted: &Owners, stored: &[OwnerReference]) -> bool {
        wanted.references.iter().all(|it| stored.contains(it))
            && stored.iter().all(|it| !self.concerns(it) || wanted.references.contains(it))
    }

    /// The label is no part of this, so that a webhook that strips unknown labels stops no move.
    pub(super) fn has_reached(&self, child: &Meta, stage: Stage) -> bool {
        self.is_stored(&self.owners(child, stage), &child.owner_references)
    }
}

impl Owners {
    pub(super) fn of(child: &Meta) -> Self {
        Self {
            references: child.owner_references.clone(),
            controlled_by: child.labels.get(keys::CONTROLLED_BY).cloned(),
        }
    }

    /// The merge patch that turns `before` into these.
    pub(super) fn patch_of(&self, before: &Self) -> Value {
        let mut metadata = json!({"ownerReferences": self.references});
        if self.controlled_by != before.controlled_by {
            metadata["labels"] = json!({keys::CONTROLLED_BY: self.controlled_by});
        }
        json!({"metadata": metadata})
    }
}

#[cfg(test)]
mod tests;
