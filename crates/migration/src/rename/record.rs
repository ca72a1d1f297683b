//! What a source and its target say of each other, in annotations and a condition. No I/O.
//!
//! Users' clusters store these, digests included, so a later release must read them as they are.

use fleetwright_api_types::{KindRef, keys};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::object::{MAPS, Object};

/// The type of the condition on a source whose children have moved.
pub(super) const CONDITION: &str = "Migrated";

/// On a source. It outlives the target, which is how a deleted one is told from one not yet made.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Link {
    /// `Kind.group` of the target.
    pub(super) kind: String,
    pub(super) uid: String,
}

/// On a target, and written together with the content that it describes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Origin {
    /// `Kind.group` of the source.
    pub(super) kind: String,
    pub(super) uid: String,
    /// Whether a migration created the target. One that it only found is never changed or removed.
    pub(super) made: bool,
    /// The digest of what the source asked for. Empty until the target was seen to hold it.
    pub(super) wanted: String,
    /// The digest of that as it was stored, after defaults and admission.
    pub(super) stored: String,
    /// The keys that were copied.
    pub(super) labels: Vec<String>,
    pub(super) annotations: Vec<String>,
    /// The UIDs of the owners that were copied.
    pub(super) owners: Vec<String>,
}

impl Link {
    pub(super) fn on(source: &Value) -> Option<Self> {
        source.record(keys::MIGRATION_TARGET)
    }

    pub(super) fn to(kind: &KindRef, target: &Value) -> Self {
        Self { kind: kind.to_string(), uid: target.uid().into() }
    }

    pub(super) fn text(&self) -> String {
        json!(self).to_string()
    }
}

impl Origin {
    pub(super) fn on(target: &Value) -> Option<Self> {
        target.record(keys::MIGRATED_FROM)
    }

    pub(super) fn text(&self) -> String {
        json!(self).to_string()
    }

    pub(super) fn copied_keys(&self) -> impl Iterator<Item = (&'static str, &[String])> {
        MAPS.into_iter().zip([&self.labels[..], &self.annotations[..]])
    }

    /// The digest of what was copied to `target`, as it is there now.
    pub(super) fn digest_in(&self, target: &Value) -> String {
        let values = |(map, keys): (_, &[String])| -> Value {
            keys.iter().map(|key| (key.clone(), target.meta(map)[key].clone())).collect()
        };
        digest(&json!([target.body(), self.copied_keys().map(values).collect::<Value>()]))
    }

    /// Whether `target` holds something that its source never did, and that is not given up.
    pub(super) fn has_edits(&self, target: &Value) -> bool {
        self.digest_in(target) != self.stored
            && target.annotation(keys::DISCARD_EDITS) != Some("true")
    }
}

pub(super) fn is_made(target: &Value) -> bool {
    Origin::on(target).is_some_and(|origin| origin.made)
}

pub(super) fn digest(value: &Value) -> String {
    let mut sorted = value.clone();
    sorted.sort_all_objects();
    hex::encode(&Sha256::digest(sorted.to_string())[..16])
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A changed digest would show every stored target as edited.
    #[test]
    fn the_stored_form_is_read_and_its_digest_holds() {
        let origin = r#"{"kind":"Old.g","uid":"1","made":true,"wanted":"w","owners":[],
            "stored":"0dd5a73ed43ef4d9df2ac3bd35bae7fa","labels":["tier"],"annotations":[]}"#;
        let mut target = json!({"spec": {"b": [1.5], "a": "x"}, "status": {"c": 1}, "metadata": {
            "labels": {"tier": "test", "theirs": "1"}, "annotations": {keys::MIGRATED_FROM: origin}}});
        let origin = Origin::on(&target).unwrap();
        assert!(origin.made && !origin.has_edits(&target), "{}", origin.digest_in(&target));
        target["metadata"]["labels"]["tier"] = json!("live");
        assert!(origin.has_edits(&target));
    }
}
