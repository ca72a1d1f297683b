use fleetwright_schema_check::Crd;
use serde_json::json;

use super::*;
use crate::FieldRules;

/// A source whose target was made, and whatever happened to either since.
struct Story {
    source: Value,
    target: Option<Value>,
}

fn spec() -> MigrationSpec {
    let end = |kind| json!({"apiVersion": "g.io/v1", "kind": kind});
    serde_json::from_value(json!({"from": end("Old"), "to": end("New")})).unwrap()
}

fn crd() -> Crd {
    let fields = json!({"size": {"type": "integer"}, "tier": {"type": "string", "default": "a"}});
    let root =
        json!({"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}});
    Crd::parse(&json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "metadata": {"name": "news.g.io"},
        "spec": {"group": "g.io", "scope": "Cluster", "names": {"kind": "New", "plural": "news"},
            "versions": [{"name": "v1", "storage": true, "schema": {"openAPIV3Schema": root}}]},
    }))
    .unwrap()
}

fn copy_of(source: &Value) -> Copy {
    Copy::of(source, &spec().to, &FieldRules::default(), crd().storage_version()).unwrap()
}

fn migrated() -> Story {
    let mut source =
        json!({"metadata": {"uid": "s", "labels": {"team": "x"}}, "spec": {"size": 1}});
    let copy = copy_of(&source);
    let mut target = copy.object.clone();
    (target["metadata"]["uid"], target["spec"]["tier"]) = (json!("t"), json!("a"));
    let made = Origin { kind: "Old.g.io".into(), uid: "s".into(), made: true, ..Origin::default() };
    target["metadata"]["annotations"][keys::MIGRATED_FROM] =
        json!(Origin { wanted: copy.digest.clone(), ..copy.origin(&made, &target) }.text());
    source["metadata"]["annotations"][keys::MIGRATION_TARGET] =
        json!(Link::to(&spec().to, &target).text());
    Story { source, target: Some(target) }
}

fn set(object: &mut Value, path: &str, value: Value) {
    let path = Path::parse(path).unwrap();
    match value.is_null() {
        true => drop(path.remove(object)),
        false => path.set(object, value).unwrap(),
    }
}

impl Story {
    fn source(mut self, path: &str, value: Value) -> Self {
        set(&mut self.source, path, value);
        self
    }

    fn target(mut self, path: &str, value: Value) -> Self {
        set(self.target.as_mut().unwrap(), path, value);
        self
    }

    fn without_target(self) -> Self {
        Self { target: None, ..self }
    }

    fn unlinked(self) -> Self {
        self.source("metadata.annotations", Value::Null)
    }

    fn found(self) -> Self {
        self.unlinked().target("metadata.annotations", Value::Null)
    }
}

#[track_caller]
fn check(Story { source, target }: Story, expected: &str) {
    let verdict = check_pairing(&spec(), &source, target.as_ref())
        .and_then(|()| judge(&source, target.as_ref(), &copy_of(&source), crd().storage_version()));
    let verdict = match verdict {
        Ok(step) => format!("{step:?}"),
        Err(fault) => format!("{:?}: {}", fault.reason, fault.message),
    };
    assert!(expected.split('…').all(|part| verdict.contains(part)), "{verdict}");
}

#[test]
fn a_target_is_made_once() {
    check(migrated().unlinked().without_target(), "Create");
    check(migrated(), "Keep");
    check(migrated().without_target(), "TargetDeleted");
    check(migrated().target("metadata.deletionTimestamp", json!("now")), "TargetDeleted");
}

#[test]
fn an_edit_to_one_side_alone_stands() {
    check(migrated().source("spec.size", json!(2)), "Update");
    check(migrated().source("metadata.labels.team", Value::Null), "Update");
    check(migrated().target("spec.size", json!(2)), "Keep");
    check(
        migrated().source("spec.size", json!(2)).target("metadata.labels.new", json!("")),
        "Update",
    );
    check(migrated().source("spec.size", json!(2)).target("status.phase", json!("Up")), "Update");
}

#[test]
fn edits_to_both_sides_conflict_until_they_agree_or_one_is_given_up() {
    let both = |size| migrated().source("spec.size", json!(2)).target("spec.size", json!(size));
    check(both(3), "Conflict…both…spec.size");
    check(both(2), "Accept");
    let discard = format!("metadata.annotations[\"{}\"]", keys::DISCARD_EDITS);
    check(both(3).target(&discard, json!("true")), "Update");
    check(both(3).target(&discard, json!("no")), "Conflict");
}

#[test]
fn a_target_that_was_not_made_from_this_source_is_never_overwritten() {
    check(migrated().found(), "Accept");
    check(migrated().found().target("spec.size", json!(2)), "Conflict…not made…spec.size");
    check(migrated().found().target("metadata.labels", Value::Null), "Conflict…labels.team");
    let recreated = || migrated().unlinked().source("metadata.uid", json!("s2"));
    check(recreated(), "Accept");
    check(recreated().source("spec.size", json!(2)), "Conflict…not made");
}

#[test]
fn the_target_follows_the_sources_owners_and_keeps_its_own() {
    let with = |uids: &str| {
        let owner = |it: char| json!({"apiVersion": "v1", "kind": "K", "name": "n", "uid": it});
        json!({"metadata": {"uid": "t", "ownerReferences": uids.chars().map(owner).collect::<Value>()}})
    };
    for (copied, source, target, after) in
        [("a", "b", "ax", "xb"), ("a", "b", "b", "b"), ("a", "a", "", ""), ("", "t", "x", "x")]
    {
        let copied: Vec<_> = copied.chars().map(String::from).collect();
        assert_eq!(followed_owners(&with(source), &with(target), &copied), with(after).owners());
    }
}
