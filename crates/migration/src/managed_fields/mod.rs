//! Keeps each field with the manager that owned it, when its path or its version changes. No I/O.
//!
//! The API server gives every field that a write changes to the writer, whatever `managedFields`
//! the write carries. So a value moves in one write, and goes back to its owner in a second one
//! that changes nothing else.

mod field_set;
mod paths;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub(crate) use self::paths::Typed;
use self::{field_set::FieldSet, paths::OwnedPaths};
use crate::rules::Move;

/// An object's `metadata.managedFields`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ManagedFields(Vec<Entry>);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    manager: String,
    operation: String,
    api_version: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    subresource: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    time: Option<String>,
    fields_type: String,
    fields_v1: FieldSet,
}

impl Entry {
    /// The API server keeps one entry for an applier, and one for each version for an updater.
    fn is_same_owner(&self, other: &Self) -> bool {
        (&self.manager, &self.operation, &self.subresource)
            == (&other.manager, &other.operation, &other.subresource)
            && (self.operation == "Apply" || self.api_version == other.api_version)
    }

    fn owns(&self, path: &[&str]) -> bool {
        path.iter().try_fold(&self.fields_v1, |set, name| set.0.get(&format!("f:{name}"))).is_some()
    }

    fn with(&self, fields_v1: FieldSet) -> Self {
        Self { fields_v1, ..self.clone() }
    }
}

impl ManagedFields {
    pub(crate) fn of(object: &Value) -> Self {
        Self::deserialize(&object["metadata"]["managedFields"]).unwrap_or_default()
    }

    /// Takes them out of `object`.
    pub(crate) fn take(object: &mut Value) -> Self {
        let fields = Self::of(object);
        object["metadata"].as_object_mut().map(|metadata| metadata.remove("managedFields"));
        fields
    }

    /// What to write to `metadata.managedFields`. The API server reads `[]` as "no change".
    pub(crate) fn to_value(&self) -> Value {
        if self.0.is_empty() { json!([{}]) } else { json!(self) }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn has(&self, manager: &str) -> bool {
        self.0.iter().any(|entry| entry.manager == manager)
    }

    pub(crate) fn api_versions(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|entry| &*entry.api_version)
    }

    /// The managers that changed a field last. Times are whole seconds, so there can be several.
    pub(crate) fn latest_managers(&self) -> BTreeSet<&str> {
        let latest = self.0.iter().map(|entry| &entry.time).max();
        self.0.iter().filter(|it| Some(&it.time) == latest).map(|it| &*it.manager).collect()
    }

    /// The entries that have anything at `path`, of the managers that `pick` likes.
    pub(crate) fn owners_of(&self, path: &[&str], pick: impl Fn(&str) -> bool) -> Self {
        Self(self.0.iter().filter(|it| it.owns(path) && pick(&it.manager)).cloned().collect())
    }

    /// What `manager` owns through server-side apply.
    pub(crate) fn applied_by(&self, manager: &str) -> Self {
        self.0
            .iter()
            .filter(|it| it.manager == manager && it.operation == "Apply")
            .cloned()
            .collect()
    }

    /// The same entries, each with the field at `path` and no other.
    pub(crate) fn owning_only(&self, path: &[&str]) -> Self {
        let nest = |below, name| FieldSet([(format!("f:{name}"), below)].into());
        let field = path.iter().rfold(FieldSet::default(), nest);
        self.0
            .iter()
            .map(|it| Entry { fields_type: "FieldsV1".into(), ..it.with(field.clone()) })
            .collect()
    }

    /// Whether `one` has an owner, and none of its owners has anything at `other`.
    pub(crate) fn are_owned_apart(&self, one: &[&str], other: &[&str]) -> bool {
        let mut owners = self.0.iter().filter(|entry| entry.owns(one)).peekable();
        owners.peek().is_some() && owners.all(|entry| !entry.owns(other))
    }

    /// Gives `api_version` to each entry whose own version does not stay. Server-side apply fails
    /// on an object while an entry names a version that its CRD lacks.
    pub(crate) fn at_version(&self, api_version: &str, stays: impl Fn(&str) -> bool) -> Self {
        let renamed = |entry: &Entry| match stays(&entry.api_version) {
            true => entry.clone(),
            false => Entry { api_version: api_version.into(), ..entry.clone() },
        };
        self.0.iter().map(renamed).collect()
    }

    /// Who should own what, once `moves` have turned `before` into `after`. A field that no value
    /// moved to, and that `before` lacks, has no owner.
    pub(crate) fn carry(&self, before: Typed, moves: &[Move], after: Typed) -> Self {
        let carried = |entry: &Entry| {
            let mut paths = OwnedPaths::read(&entry.fields_v1, before);
            moves.iter().for_each(|it| paths.follow(it));
            entry.with(paths.write(after))
        };
        self.0.iter().map(carried).collect()
    }

    pub(crate) fn union(&self, other: &Self) -> Self {
        self.0.iter().chain(&other.0).cloned().collect()
    }

    /// Takes all fields from `manager`, and gives each to those that own it in `wanted`. A field
    /// that someone else has taken meanwhile stays theirs.
    ///
    /// An owner of a whole list also gets the items that `wanted` has for it, since the list may
    /// have been atomic in between.
    pub(crate) fn release(&self, manager: &str, wanted: &Self) -> Self {
        let is_other = |entry: &&Entry| entry.manager != manager;
        let returned = wanted.0.iter().filter(is_other).flat_map(|owner| {
            let holders = self.0.iter().filter(|it| !is_other(it) || it.is_same_owner(owner));
            holders.map(|holder| owner.with(owner.fields_v1.overlap(&holder.fields_v1)))
        });
        self.0.iter().filter(is_other).cloned().chain(returned).collect()
    }
}

impl FromIterator<Entry> for ManagedFields {
    /// Joins the entries of one owner, and leaves out those that own nothing.
    fn from_iter<I: IntoIterator<Item = Entry>>(entries: I) -> Self {
        let mut joined: Vec<Entry> = Vec::new();
        for entry in entries.into_iter().filter(|entry| !entry.fields_v1.is_leaf()) {
            match joined.iter_mut().find(|it| it.is_same_owner(&entry)) {
                Some(earlier) => earlier.fields_v1.add(&entry.fields_v1),
                None => joined.push(entry),
            }
        }
        Self(joined)
    }
}

#[cfg(test)]
mod tests;
