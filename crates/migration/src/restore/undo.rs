//! What an upgrade did to one object, and how to take it back. No I/O.

use std::collections::BTreeMap;

use fleetwright_schema_check::Version;
use serde_json::Value;

use crate::{
    backup::Rewrite,
    managed_fields::ManagedFields,
    rules::path::{Path, differences},
};

/// The sum of an object's rewrites.
#[derive(Debug, Default)]
pub(super) struct Undo {
    /// What each changed field held before and after.
    changes: BTreeMap<Path, (Option<Value>, Option<Value>)>,
    /// The object as the upgrade left it.
    left: Value,
    /// Who owned its fields before the upgrade.
    pub(super) owners: ManagedFields,
}

/// An object with as much taken back as it allows.
pub(super) struct Undone {
    pub(super) object: Value,
    /// Its content was edited after the upgrade.
    pub(super) edited: bool,
    /// The fields that the upgrade wrote, and someone changed since.
    pub(super) overruled: Vec<Path>,
}

impl Undo {
    /// `None` if the upgrade did not touch the object.
    pub(super) fn of(rewrites: Vec<Rewrite>) -> Option<Self> {
        let owners = rewrites.first()?.managed_fields_before.clone();
        let mut undo = Self { owners, ..Self::default() };
        rewrites.into_iter().for_each(|it| undo.add(it));
        Some(undo)
    }

    fn add(&mut self, Rewrite { before, after, .. }: Rewrite) {
        for path in differences(&before, &after) {
            let (was, now) = (path.get(&before).cloned(), path.get(&after).cloned());
            // A value that the last rewrite put there is not the user's; one that replaced it is.
            let original = self.changes.remove(&path).filter(|(_, last)| *last == was);
            self.changes.insert(path, (original.map_or(was, |(original, _)| original), now));
        }
        self.left = after;
    }

    /// Takes back each change that still stands as the upgrade left it. `new` gives the defaults
    /// that may have been filled in since, which are no edit.
    pub(super) fn apply(&self, live: &Value, new: &Version) -> Undone {
        let with_defaults = |object: &Value| {
            let mut object = object.clone();
            new.apply_defaults(&mut object);
            object
        };
        let (now, left) = (with_defaults(live), with_defaults(&self.left));
        let mut object = live.clone();
        let (mut pending, mut overruled) = (false, Vec::new());
        for (path, (before, _)) in &self.changes {
            pending |= !path.is_in_status() && path.get(live) != before.as_ref();
            match before {
                _ if path.get(&now) != path.get(&left) => overruled.push(path.clone()),
                // If the parent is no object any more, that is an edit, and is reported as one.
                Some(before) => drop(path.set(&mut object, before.clone())),
                None => drop(path.remove(&mut object)),
            }
        }
        let is_content =
            |path: &Path| !matches!(path.key(0), Some("apiVersion" | "metadata" | "status"));
        let edited = pending && differences(&left, &now).iter().any(is_content);
        Undone { object, edited, overruled }
    }
}

#[cfg(test)]
mod tests {
    use fleetwright_schema_check::Crd;
    use serde_json::json;

    use super::*;

    /// The spec after undoing `rewrites`, under a schema that defaults `spec.mode`.
    fn undo(rewrites: &[(Value, Value)], live: Value) -> (Value, bool) {
        let mode = json!({"type": "string", "default": "fast"});
        let spec = json!({"type": "object", "properties": {"mode": mode}});
        let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
        let crd = Crd::parse(&json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": "as.example.com"},
            "spec": {
                "group": "example.com",
                "scope": "Namespaced",
                "names": {"kind": "A", "plural": "as"},
                "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
            },
        }));
        let mut undo = Undo::default();
        for (before, after) in rewrites {
            undo.add(Rewrite {
                before: json!({"spec": before}),
                after: json!({"spec": after}),
                ..Rewrite::default()
            });
        }
        let mut undone = undo.apply(&json!({"spec": live}), crd.unwrap().storage_version());
        (undone.object["spec"].take(), undone.edited)
    }

    #[test]
    fn a_change_is_taken_back_unless_its_field_was_edited() {
        let moved = [(json!({"old": 1, "size": 1}), json!({"new": 1, "size": 1}))];
        for (live, restored, edited) in [
            (json!({"new": 1, "size": 1}), json!({"old": 1, "size": 1}), false),
            (
                json!({"new": 1, "size": 1, "mode": "fast"}),
                json!({"old": 1, "size": 1, "mode": "fast"}),
                false,
            ),
            (json!({"old": 1, "size": 5}), json!({"old": 1, "size": 5}), false),
            (json!({"new": 1, "size": 2}), json!({"old": 1, "size": 2}), true),
            (json!({"new": 2, "size": 1}), json!({"old": 1, "new": 2, "size": 1}), true),
        ] {
            assert_eq!(undo(&moved, live.clone()), (restored, edited), "{live}");
        }
    }

    #[test]
    fn a_value_written_in_the_old_shape_during_the_upgrade_is_the_one_that_comes_back() {
        let rewrites = [
            (json!({"old": 1, "gone": 1}), json!({"new": 1})),
            (json!({"old": 2, "new": 1}), json!({"new": 2})),
        ];
        assert_eq!(undo(&rewrites, json!({"new": 2})), (json!({"old": 2, "gone": 1}), false));
    }
}
