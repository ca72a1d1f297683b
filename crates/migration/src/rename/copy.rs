//! The target that a source asks for. No I/O.

use fleetwright_api_types::{KindRef, keys};
use fleetwright_schema_check::Version;
use serde_json::{Value, json};

use super::{
    problem::{Fault, Reason},
    record::{CONDITION, Origin, digest},
    transfer::Side,
};
use crate::{
    Applied, Credential, FieldRules,
    object::{MAPS, Object, fields, is_body, retain},
    rules::Move,
};

/// Keys by which a tool knows an object as its own. It would find the target in no manifest, and
/// prune it. One that ends in `/` or `-` is a prefix.
const TRACKING: &[&str] = &[
    "app.kubernetes.io/instance",
    "applyset.kubernetes.io/",
    "argocd.argoproj.io/hook",
    "argocd.argoproj.io/hook-",
    "argocd.argoproj.io/installation-id",
    "argocd.argoproj.io/instance",
    "argocd.argoproj.io/tracking-id",
    "config.k8s.io/owning-inventory",
    "helm.sh/hook",
    "helm.sh/hook-",
    "helm.toolkit.fluxcd.io/name",
    "helm.toolkit.fluxcd.io/namespace",
    "kubectl.kubernetes.io/last-applied-configuration",
    "kustomize.toolkit.fluxcd.io/checksum",
    "kustomize.toolkit.fluxcd.io/name",
    "kustomize.toolkit.fluxcd.io/namespace",
];

const OURS: [&str; 5] = [
    keys::MIGRATED_TO,
    keys::MIGRATION_TARGET,
    keys::MIGRATED_FROM,
    keys::DISCARD_EDITS,
    keys::CONTROLLED_BY,
];

/// A source in the target's shape.
pub(super) struct Copy {
    pub(super) object: Value,
    pub(super) credentials: Vec<Credential>,
    pub(super) moves: Vec<Move>,
    /// Changes whenever the target should.
    pub(super) digest: String,
    /// The labels and annotations without which Helm refuses to take an object into its release.
    /// A target that is made gets them, but they are not compared: it may join another release.
    helm: Value,
}

impl Copy {
    pub(super) fn of(
        source: &Value,
        to: &KindRef,
        rules: &FieldRules,
        schema: &Version,
    ) -> Result<Self, Fault> {
        let mut object = untracked(source, to);
        let applied = rules.apply(&mut object).map_err(|error| {
            Fault::new(Reason::Invalid, format!("{error}. Correct the source or the field rules"))
        })?;
        if let Some(path) = applied.overwritten.first() {
            let why = format!("a `move` would overwrite {path}. Remove one of the two values");
            return Err(Fault::new(Reason::ValueLost, why));
        }
        rules.sweep(&mut object, schema);
        // A digest of a credential could be guessed at, so the generation stands for it.
        let inline = applied.credentials.iter().any(|it| it.value.is_some());
        let edition = inline.then(|| source.meta("generation"));
        let digest = digest(&json!([object.body(), MAPS.map(|map| object.meta(map)), edition]));
        let Applied { credentials, moves, .. } = applied;
        Ok(Self { object, credentials, moves, digest, helm: helm_keys(source, rules) })
    }

    /// What a target must hold, apart from its status and owners.
    pub(super) fn values(&self) -> Value {
        let mut values = Value::from(self.object.body());
        values["metadata"] =
            MAPS.into_iter().map(|map| (map, self.object.meta(map).clone())).collect();
        values
    }

    /// A new target, without its record.
    pub(super) fn to_create(&self) -> Value {
        let mut new = self.with_helm_keys(&self.object);
        Side::Target.set_protected(&mut new, true);
        new
    }

    pub(super) fn with_helm_keys(&self, target: &Value) -> Value {
        let mut result = target.clone();
        for map in MAPS {
            for (key, value) in fields(self.helm.meta(map)) {
                if target.meta(map)[key].is_null() {
                    result["metadata"][map][key] = value.clone();
                }
            }
        }
        result
    }

    /// The record for a target that was given this copy, and reads as `stored`. It says that the
    /// target holds the copy only once [`Origin::wanted`] is set.
    pub(super) fn origin(&self, earlier: &Origin, stored: &Value) -> Origin {
        let mut origin = Origin {
            wanted: String::new(),
            labels: self.object.keys_of("labels"),
            annotations: self.object.keys_of("annotations"),
            ..earlier.clone()
        };
        origin.stored = origin.digest_in(stored);
        origin
    }

    /// `target` with this copy in place of the one that `earlier` describes. Its status, and the
    /// labels and annotations that others gave it, stay.
    pub(super) fn laid_over(&self, target: &Value, earlier: &Origin) -> Value {
        let mut result = target.clone();
        if let Some(fields) = result.as_object_mut() {
            fields.retain(|key, _| !is_body(key));
            fields.extend(self.object.body());
        }
        for (map, copied) in earlier.copied_keys() {
            retain(&mut result, map, |key, _| !copied.iter().any(|it| it == key));
            for (key, value) in fields(self.object.meta(map)) {
                result["metadata"][map][key] = value.clone();
            }
        }
        result
    }
}

fn untracked(source: &Value, to: &KindRef) -> Value {
    let mut object = source.clone();
    let carried = ["name", "namespace", "labels", "annotations", "ownerReferences"];
    let carried = carried.into_iter().filter(|key| !source.meta(key).is_null());
    object["metadata"] = carried.map(|key| (key, source.meta(key).clone())).collect();
    (object["apiVersion"], object["kind"]) = (json!(to.api_version), json!(to.kind));
    for map in MAPS {
        retain(&mut object, map, |key, value| {
            !is_tracking(key) && !is_helms(key, value) && !OURS.contains(&key)
        });
    }
    if let Some(status) = object.get_mut("status") {
        restart_generations(status, source.meta("generation").as_i64().unwrap_or_default());
    }
    object
}

fn is_tracking(key: &str) -> bool {
    let matches =
        |it: &&str| if it.ends_with(['/', '-']) { key.starts_with(it) } else { key == *it };
    TRACKING.iter().any(matches)
}

fn is_helms(key: &str, value: &Value) -> bool {
    key.starts_with("meta.helm.sh/") || (key == "app.kubernetes.io/managed-by" && value == "Helm")
}

/// Those that the rules leave.
fn helm_keys(source: &Value, rules: &FieldRules) -> Value {
    let mut object = source.clone();
    if rules.apply(&mut object).is_err() {
        return Value::Null;
    }
    MAPS.into_iter().for_each(|map| retain(&mut object, map, is_helms));
    json!({"metadata": {"labels": object.meta("labels"), "annotations": object.meta("annotations")}})
}

/// The target starts at generation 1. A controller that read a higher one as observed would skip
/// the target's next edits.
fn restart_generations(status: &mut Value, generation: i64) {
    let restart = |holder: &mut Value| {
        if let Some(slot) = holder.get_mut("observedGeneration")
            && let Some(observed) = slot.as_i64().filter(|it| (1..=generation).contains(it))
        {
            *slot = json!(i64::from(observed == generation));
        }
    };
    restart(status);
    if let Some(conditions) = status.get_mut("conditions").and_then(Value::as_array_mut) {
        conditions.retain(|it| it["type"] != CONDITION);
        conditions.iter_mut().for_each(restart);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn untracked(source: Value) -> Value {
        super::untracked(&source, &KindRef { api_version: "g/v1".into(), kind: "New".into() })
    }

    #[test]
    fn keys_that_track_the_source_are_no_part_of_the_copy() {
        for (key, value, is_copied) in [
            ("argocd.argoproj.io/tracking-id", "x", false),
            ("argocd.argoproj.io/sync-options", "Prune=false", true),
            ("meta.helm.sh/release-name", "x", false),
            ("helm.sh/resource-policy", "keep", true),
            ("kustomize.toolkit.fluxcd.io/name", "x", false),
            ("kustomize.toolkit.fluxcd.io/prune", "disabled", true),
            ("app.kubernetes.io/managed-by", "Helm", false),
            ("app.kubernetes.io/managed-by", "books", true),
            (keys::MIGRATED_TO, "x", false),
        ] {
            let copy = untracked(json!({"metadata": {"labels": {key: value}}}));
            assert_eq!(copy.labels().contains_key(key), is_copied, "{key}");
        }
    }

    #[test]
    fn a_status_is_as_current_on_the_target_as_on_the_source() {
        for (observed, after) in [(7, 1), (1, 0), (-1, -1)] {
            let status =
                |at| json!({"observedGeneration": at, "conditions": [{"observedGeneration": at}]});
            let copy =
                untracked(json!({"metadata": {"generation": 7}, "status": status(observed)}));
            assert_eq!(copy["status"], status(after));
        }
    }
}
