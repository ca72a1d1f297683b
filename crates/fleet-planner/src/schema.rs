//! The fields of this build that an installed CRD lacks, and how to report in spite of them.

use std::{collections::BTreeMap, sync::Arc};

use fleetwright_api_types::{FleetStatus, text::some_of};
use fleetwright_fleet_state::Freeze;
use serde_json::{Value, json};

use crate::{
    Problem,
    view::outline::{Fields, Outline, Version},
};

pub const CRD_OUTDATED: &str = "CrdOutdated";
pub const INSTALL_CRDS: &str = "`fleetwright crds --apply`";

const ITEMS: &str = "[]";
const VALUES: &str = "{}";

type Path = Vec<String>;

/// The topmost lacking fields, by the name of the CRD. It is all that is kept of the schemas.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Gaps(BTreeMap<&'static str, Arc<[Path]>>);

impl Gaps {
    /// A CRD that is not installed lacks nothing: its kind is off.
    pub fn note(&mut self, crd: &'static str, ours: &Outline, installed: Option<&Outline>) {
        let (mut lacking, absent) = (Vec::new(), Version::default());
        for (version, installed) in ours.versions.iter().zip(installed.into_iter().cycle()) {
            let served = |it: &&Version| it.name == version.name && it.served;
            let theirs = installed.versions.iter().find(served).unwrap_or(&absent);
            compare(version.fields(), theirs.fields(), &[], &mut lacking);
            if version.has_status()
                && !theirs.has_status()
                && !lacking.iter().any(|it| it == &["status"])
            {
                lacking.push(vec!["status".into()]);
            }
        }
        match lacking.is_empty() {
            true => self.0.remove(crd),
            false => self.0.insert(crd, lacking.into()),
        };
    }

    pub fn problem(&self) -> Option<Problem> {
        let lacks = self.0.iter().map(|(crd, paths)| format!("{crd} lacks {}", listed(paths)));
        let message = format!(
            "The installed CRD {}. No workload or disk is changed until you run {INSTALL_CRDS} with \
             version {} of the CLI. Then apply again any Fleet that sets such a field, because \
             the API server has dropped its value.",
            lacks.reduce(|all, one| format!("{all}; {one}"))?,
            env!("CARGO_PKG_VERSION"),
        );
        Some(Problem::stall(CRD_OUTDATED, message).freezing(Freeze::Disks))
    }

    /// What the installed schema can hold of a status. Server-side apply refuses any more.
    pub fn fit(&self, status: &FleetStatus) -> Value {
        let mut fleet = json!({"status": status});
        self.0.values().flat_map(|paths| paths.iter()).for_each(|path| remove(&mut fleet, path));
        fleet["status"].take()
    }

    /// Whether `new` differs from `stored` only in what cannot be stored.
    pub fn hide_difference(&self, stored: &FleetStatus, new: &FleetStatus) -> bool {
        let ours = new.conditions.iter().filter_map(|it| stored.condition(&it.type_).cloned());
        !self.0.is_empty()
            && self.fit(&FleetStatus { conditions: ours.collect(), ..stored.clone() })
                == self.fit(new)
    }
}

fn compare(ours: &Fields, theirs: &Fields, at: &[String], lacking: &mut Vec<Path>) {
    // An object's own metadata is never pruned.
    let named = ours.properties.iter().filter(|(name, _)| !at.is_empty() || *name != "metadata");
    let named =
        named.map(|(name, field)| (name.as_str(), Some(field), theirs.properties.get(name)));
    let unnamed = [
        (ITEMS, ours.items.as_deref(), theirs.items.as_deref()),
        (VALUES, ours.values(), theirs.values()),
    ];
    for (step, field, installed) in named.chain(unnamed) {
        let path = || [at, &[step.into()]].concat();
        match (field, installed) {
            (Some(field), Some(installed)) => compare(field, installed, &path(), lacking),
            (Some(_), None) if !theirs.keeps_all => lacking.push(path()),
            _ => {}
        }
    }
}

fn remove(value: &mut Value, path: &[String]) {
    match (value, path) {
        (Value::Object(fields), [last]) => drop(fields.remove(last)),
        (Value::Object(fields), [step, rest @ ..]) => {
            let chosen = fields.iter_mut().filter(|(name, _)| *name == step || step == VALUES);
            chosen.for_each(|(_, field)| remove(field, rest));
        }
        (Value::Array(items), [_, rest @ ..]) => items.iter_mut().for_each(|it| remove(it, rest)),
        _ => {}
    }
}

fn listed(paths: &[Path]) -> String {
    some_of(paths.iter().map(|path| path.join(".").replace(".[]", ITEMS)))
}

#[cfg(test)]
mod tests {
    use fleetwright_api_types::MemberStatus;

    use super::*;

    /// The gaps of a Fleet CRD in which the place that `pointer` names in its version is `value`.
    fn gaps(pointer: &str, value: Value) -> Gaps {
        let mut crds = fleetwright_api_types::crds().into_iter();
        let ours = json!(crds.find(|crd| crd.spec.names.kind == "Fleet").unwrap().spec);
        let mut installed = ours.clone();
        let pointer = pointer.replace('$', "/schema/openAPIV3Schema").replace('.', "/properties/");
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        let parent = installed["versions"][0].pointer_mut(parent).unwrap().as_object_mut().unwrap();
        match value {
            Value::Null => parent.remove(key).unwrap(),
            value => parent.insert(key.into(), value).unwrap(),
        };
        let [ours, installed] = [ours, installed].map(|it| serde_json::from_value(it).unwrap());
        let mut gaps = Gaps::default();
        gaps.note("fleets", &ours, Some(&installed));
        gaps
    }

    #[test]
    fn only_a_field_that_cannot_be_stored_is_lacking() {
        let anything = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        for (pointer, value, lacking) in [
            ("$.spec/description", json!("other words"), ""),
            ("$.spec/x-kubernetes-validations", Value::Null, ""),
            ("$.spec.template", anything, ""),
            ("$.spec.healing", Value::Null, "spec.healing"),
            ("$.spec.disks/items.size", Value::Null, "spec.disks[].size"),
            ("$.spec.template.metadata.labels/additionalProperties", json!(true), ""),
            (
                "$.spec.template.metadata.labels/additionalProperties",
                Value::Null,
                "spec.template.metadata.labels.{}",
            ),
            ("$.status", Value::Null, "status"),
            ("/subresources", Value::Null, "status"),
            ("/served", json!(false), "spec, status"),
        ] {
            let found = gaps(pointer, value).0.get("fleets").map(|paths| listed(paths));
            assert_eq!(found.unwrap_or_default(), lacking, "{pointer}");
        }
    }

    #[test]
    fn a_status_is_written_again_only_for_what_can_be_stored() {
        let gaps = gaps("$.status.members/items.updated", Value::Null);
        let status = |replicas, updated| FleetStatus {
            replicas,
            members: vec![MemberStatus { updated, ..Default::default() }],
            ..Default::default()
        };
        assert_eq!(gaps.fit(&status(1, true))["members"], json!([{"name": "", "state": ""}]));
        assert!(gaps.hide_difference(&status(1, false), &status(1, true)));
        assert!(!gaps.hide_difference(&status(1, false), &status(2, true)));
    }
}
