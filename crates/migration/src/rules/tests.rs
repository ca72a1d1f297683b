use serde_json::json;

use super::*;

fn rules(fields: Value) -> Result<FieldRules, RuleError> {
    let from = json!({"apiVersion": "books.example.com/v1", "kind": "Cluster"});
    FieldRules::from_manifest(
        &json!({"kind": "Migration", "spec": {"from": from, "fields": fields}}),
    )
}

fn object(spec: Value) -> Value {
    json!({"kind": "Cluster", "metadata": {"name": "main", "namespace": "shop"}, "spec": spec})
}

/// Applies one rule, and shows that applying it again changes nothing.
#[track_caller]
fn check(rule: Value, before: Value, after: Value) -> Applied {
    let rules = rules(json!([rule])).unwrap();
    let mut changed = object(before);
    let applied = rules.apply(&mut changed).unwrap();
    assert_eq!(changed["spec"], after);
    rules.apply(&mut changed).unwrap();
    assert_eq!(changed["spec"], after, "on the second pass");
    applied
}

fn relocate(from: &str, to: &str) -> Value {
    json!({"move": {"from": from, "to": to}})
}

#[test]
fn a_value_moves_whatever_it_is() {
    for value in [json!(false), json!(0), json!(""), json!(null), json!({"a": [null]})] {
        check(relocate("spec.a", "spec.b.c"), json!({"a": value}), json!({"b": {"c": value}}));
    }
    check(relocate("spec.a", "spec.b"), json!({}), json!({}));
}

#[test]
fn a_value_moves_into_and_out_of_its_own_place() {
    check(relocate("spec.a", "spec.a.b"), json!({"a": 1}), json!({"a": {"b": 1}}));
    check(relocate("spec.a.b", "spec.a"), json!({"a": {"b": 1}}), json!({"a": 1}));
    let listed = json!({"move": {"from": "spec.a", "to": "spec.a", "asList": true}});
    check(listed, json!({"a": {"b": 1}}), json!({"a": [{"b": 1}]}));
}

#[test]
fn a_move_says_what_it_overwrote() {
    let overwritten =
        |before, after| check(relocate("spec.a", "spec.b"), before, after).overwritten;
    assert_eq!(overwritten(json!({"a": 1, "b": 2}), json!({"b": 1})), ["spec.b"]);
    assert!(overwritten(json!({"a": 1, "b": 1}), json!({"b": 1})).is_empty());
    let lifted =
        check(relocate("spec.a.b", "spec.a"), json!({"a": {"b": 1, "c": 2}}), json!({"a": 1}));
    assert_eq!(lifted.overwritten, ["spec.a"]);
}

#[test]
fn wildcards_reach_every_item_and_keep_the_empty_ones() {
    let before = json!({"r": [{"a": 1}, {}, {"a": 3}]});
    check(
        relocate("spec.r[].a", "spec.r[].b"),
        before.clone(),
        json!({"r": [{"b": 1}, {}, {"b": 3}]}),
    );
    check(json!({"drop": {"path": "spec.r[].a"}}), before, json!({"r": [{}, {}, {}]}));
    check(
        json!({"drop": {"path": "spec.m{}.a"}}),
        json!({"m": {"x": {"a": 1}}}),
        json!({"m": {"x": {}}}),
    );
}

#[test]
fn set_can_leave_a_value_that_is_there() {
    let set = |if_absent| json!({"set": {"path": "spec.a", "value": "new", "ifAbsent": if_absent}});
    check(set(true), json!({}), json!({"a": "new"}));
    check(set(true), json!({"a": "old"}), json!({"a": "old"}));
    check(set(false), json!({"a": "old"}), json!({"a": "new"}));
}

#[test]
fn a_credential_becomes_a_reference_and_never_shows() {
    let rule = json!({"toSecret": {"from": "spec.p.token", "to": "spec.p.tokenFrom"}});
    let own = json!({"p": {"tokenFrom": {"name": "main-cluster-p-token", "key": "token"}}});
    let applied = check(rule.clone(), json!({"p": {"token": "hunter2"}}), own);
    assert!(applied.credentials[0].create && !format!("{applied:?}").contains("hunter2"));

    let theirs = json!({"name": "theirs", "key": "k"});
    let before = json!({"p": {"token": "hunter2", "tokenFrom": theirs}});
    let applied = check(rule, before, json!({"p": {"tokenFrom": theirs}}));
    let Credential { create, value, .. } = &applied.credentials[0];
    assert_eq!((*create, value.as_deref()), (false, Some("hunter2")));
}

#[test]
fn kubectls_copy_of_a_credential_goes_too() {
    let mut stored = object(json!({"token": "hunter2", "size": 3}));
    let key = "kubectl.kubernetes.io/last-applied-configuration";
    stored["metadata"]["annotations"] = json!({key: stored.to_string()});
    let rules = rules(json!([{"toSecret": {"from": "spec.token", "to": "spec.token"}}])).unwrap();
    rules.apply(&mut stored).unwrap();
    assert!(!stored.to_string().contains("hunter2"));
    assert!(stored["metadata"]["annotations"][key].as_str().unwrap().contains("size"));
}

#[test]
fn a_bad_rule_is_named() {
    for (rule, expected) in [
        (json!({"rename": {}}), "unknown variant `rename`"),
        (json!({"move": {"from": "spec.a"}}), "missing field `to`"),
        (json!({"move": {"from": "spec.a", "to": "spec.b", "aslist": true}}), "unknown field"),
        (relocate("spec.a[].b", "spec.b"), "the same up to their last []"),
        (relocate("spec.a[0]", "spec.b"), "must look like"),
        (relocate("spec.a", "metadata.name"), "identity"),
        (json!({"drop": {"path": "spec.a[]"}}), "must end in a field's name"),
    ] {
        let error = rules(json!([rule])).unwrap_err().to_string();
        assert!(error.starts_with("spec.fields[0]") && error.contains(expected), "{error}");
    }
}
