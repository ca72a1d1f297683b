//! A set of fields, in the API server's `FieldsV1` format.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The key that stands for a node itself, beside the keys of its children.
pub(super) const ITSELF: &str = ".";

/// Each key names a field (`f:NAME`), an item of a keyed list (`k:JSON`) or an item of a set
/// (`v:JSON`). A leaf is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "BTreeMap<String, FieldSet>")]
pub(super) struct FieldSet(pub(super) BTreeMap<String, FieldSet>);

impl From<BTreeMap<String, Self>> for FieldSet {
    /// Spells the JSON in each key in one way, so that keys can be compared as text.
    fn from(children: BTreeMap<String, Self>) -> Self {
        let respell = |key: String| match key.split_once(':') {
            Some((kind @ ("k" | "v"), json)) => match serde_json::from_str::<Value>(json) {
                Ok(mut value) => {
                    value.sort_all_objects();
                    format!("{kind}:{value}")
                }
                Err(_) => key,
            },
            _ => key,
        };
        Self(children.into_iter().map(|(key, child)| (respell(key), child)).collect())
    }
}

impl FieldSet {
    pub(super) fn is_leaf(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn add(&mut self, other: &Self) {
        for (key, child) in &other.0 {
            self.0.entry(key.clone()).or_default().add(child);
        }
    }

    /// The part of this set that `other` has too. Schemas can disagree on whether a list or a map
    /// is atomic, so a leaf on either side matches all that the other side has below it.
    pub(super) fn overlap(&self, other: &Self) -> Self {
        let shared = |(key, own): (&String, &Self)| {
            let other = other.0.get(key)?;
            if own.is_leaf() || other.is_leaf() {
                return Some((key.clone(), own.clone()));
            }
            Some((key.clone(), own.overlap(other))).filter(|(_, below)| !below.is_leaf())
        };
        Self(self.0.iter().filter_map(shared).collect())
    }
}
