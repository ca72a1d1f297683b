use serde_json::{Value, json};

use super::*;
use crate::FieldRules;

/// One updater for each name, with these fields of `spec`.
fn owners(sets: &[(&str, Value)]) -> ManagedFields {
    let entry = |(manager, spec): &(&str, Value)| json!({"manager": manager, "operation": "Update", "apiVersion": "a/v1", "fieldsV1": {"f:spec": spec}});
    ManagedFields::of(
        &json!({"metadata": {"managedFields": Value::from_iter(sets.iter().map(entry))}}),
    )
}

/// What one owner has of `spec` after a rule. Each schema gives the properties of `spec`.
fn carried(spec: Value, owned: Value, rule: Value, [old, new]: [Value; 2]) -> Value {
    let schema = |properties| json!({"properties": {"spec": {"properties": properties}}});
    let before = json!({"kind": "A", "metadata": {"name": "a", "namespace": "n"}, "spec": spec});
    let rules = FieldRules::new("a/v1", "A", &[serde_json::from_value(rule).unwrap()]).unwrap();
    let mut after = before.clone();
    let moves = rules.apply(&mut after).unwrap().moves;
    let carried = owners(&[("git", owned)]).carry(
        Typed { value: &before, schema: &schema(old) },
        &moves,
        Typed { value: &after, schema: &schema(new) },
    );
    json!(carried)[0]["fieldsV1"]["f:spec"].clone()
}

fn moving(from: &str, to: &str) -> Value {
    json!({"move": {"from": format!("spec.{from}"), "to": format!("spec.{to}")}})
}

fn keyed(key: &str) -> Value {
    json!({"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": [key]})
}

#[test]
fn ownership_follows_a_value() {
    let plain = || [json!({}), json!({})];
    let wrap = json!({"move": {"from": "spec.a", "to": "spec.a", "asList": true}});
    let atomic = json!({"a": {"x-kubernetes-map-type": "atomic"}});
    for (case, spec, owned, rule, schemas, expected) in [
        (
            "a rename",
            json!({"a": 1, "c": 1}),
            json!({"f:a": {}}),
            moving("a", "b"),
            plain(),
            json!({"f:b": {}}),
        ),
        (
            "someone else's",
            json!({"a": 1, "c": 1}),
            json!({"f:c": {}}),
            moving("a", "b"),
            plain(),
            json!({"f:c": {}}),
        ),
        (
            "part of a subtree",
            json!({"a": {"x": 1, "y": 1}}),
            json!({"f:a": {"f:x": {}}}),
            moving("a", "b.c"),
            plain(),
            json!({"f:b": {"f:c": {"f:x": {}}}}),
        ),
        (
            "out of an atomic map",
            json!({"a": {"x": 1, "y": 1}}),
            json!({"f:a": {}}),
            moving("a.x", "b"),
            [atomic.clone(), atomic],
            json!({"f:a": {}, "f:b": {}}),
        ),
        (
            "the owner of an empty map has none of what others put in it",
            json!({"a": {"x": 1}}),
            json!({"f:a": {}}),
            moving("a.x", "b"),
            plain(),
            json!({"f:a": {}}),
        ),
        (
            "into an atomic list",
            json!({"a": {"x": 1}}),
            json!({"f:a": {"f:x": {}}}),
            wrap.clone(),
            plain(),
            json!({"f:a": {}}),
        ),
        (
            "into a keyed list",
            json!({"a": {"x": 1}}),
            json!({"f:a": {"f:x": {}}}),
            wrap,
            [json!({}), json!({"a": keyed("x")})],
            json!({"f:a": {r#"k:{"x":1}"#: {".": {}, "f:x": {}}}}),
        ),
        (
            "the key of a list",
            json!({"a": [{"name": "mine"}, {"name": "theirs"}]}),
            json!({"f:a": {r#"k:{"name":"mine"}"#: {".": {}, "f:name": {}}}}),
            moving("a[].name", "a[].id"),
            [json!({"a": keyed("name")}), json!({"a": keyed("id")})],
            json!({"f:a": {r#"k:{"id":"mine"}"#: {".": {}, "f:id": {}}}}),
        ),
        (
            "an atomic list that becomes a set",
            json!({"a": ["<"]}),
            json!({"f:a": {}}),
            moving("a", "b"),
            [json!({}), json!({"b": {"x-kubernetes-list-type": "set"}})],
            json!({"f:b": {r#"v:"<""#: {}}}),
        ),
        (
            "into a Secret",
            json!({"a": "password"}),
            json!({"f:a": {}}),
            json!({"toSecret": {"from": "spec.a", "to": "spec.b"}}),
            plain(),
            json!({"f:b": {"f:key": {}, "f:name": {}}}),
        ),
        (
            "dropped",
            json!({"a": 1}),
            json!({"f:a": {}}),
            json!({"drop": {"path": "spec.a"}}),
            plain(),
            Value::Null,
        ),
    ] {
        assert_eq!(carried(spec, owned, rule, schemas), expected, "{case}");
    }
}

#[test]
fn only_what_the_writer_still_holds_goes_back() {
    let wanted = owners(&[("git", json!({"f:a": {}, "f:b": {}}))]);
    let live = owners(&[("person", json!({"f:b": {}})), ("us", json!({"f:a": {}, "f:new": {}}))]);

    let released = live.release("us", &wanted);

    assert_eq!(released, owners(&[("person", json!({"f:b": {}})), ("git", json!({"f:a": {}}))]));
    assert_eq!(released.release("us", &wanted), released);
}

#[test]
fn a_list_that_was_atomic_in_between_gets_its_items_owners_back() {
    let wanted = owners(&[
        ("git", json!({"f:a": {r#"v:"\u003c""#: {}}})),
        ("person", json!({"f:a": {"v:2": {}}})),
    ]);
    let whole = || json!({"f:a": {}});
    for live in [owners(&[("us", whole())]), owners(&[("git", whole()), ("person", whole())])] {
        assert_eq!(live.release("us", &wanted), wanted);
    }
    assert_eq!(wanted.0[0], owners(&[("git", json!({"f:a": {r#"v:"<""#: {}}}))]).0[0]);
}

#[test]
fn an_updaters_entries_are_joined_when_their_versions_become_one() {
    let old = owners(&[("git", json!({"f:a": {}}))]).at_version("a/v0", |_| false);
    let both = old.union(&owners(&[("git", json!({"f:b": {}}))]));

    assert_eq!(both.at_version("a/v1", |_| true).0.len(), 2);
    assert_eq!(
        both.at_version("a/v1", |_| false),
        owners(&[("git", json!({"f:a": {}, "f:b": {}}))])
    );
}
