use std::sync::Arc;

use fleetwright_ownership::MANAGER;
use serde_json::json;

use super::{plan::Step, *};

/// `words` are its name, kind, plural and prefix. A longer name is a younger definition.
fn definition(words: &str, schema: Value) -> Arc<Definition> {
    let [name, kind, plural, prefix] = words.split(' ').collect::<Vec<_>>()[..] else { panic!() };
    let created = Timestamp::from_second(name.len() as i64).unwrap();
    let object = json!({"metadata": {"name": name, "creationTimestamp": created}, "spec": {
        "names": {"kind": kind, "plural": plural},
        "schema": schema,
        "release": {"prefix": prefix, "chartRef": {"kind": "OCIRepository", "name": "chart"}},
    }});
    Arc::new(Definition::of(&serde_json::from_value(object).unwrap()))
}

fn installed(definition: &Definition) -> Value {
    let mut crd = crd::render(definition).unwrap().manifest;
    let fields = json!({"f:spec": {"f:versions": {}}});
    crd["metadata"]["managedFields"] = json!([{"manager": MANAGER, "fieldsV1": fields}]);
    crd["status"] = json!({"conditions": [{"type": "Established", "status": "True"}]});
    crd
}

fn served(crd: &Value) -> Arc<Served> {
    Arc::new(Served::of(&serde_json::from_value(crd.clone()).unwrap()))
}

const OURS: &str = "ours Pg pgs pg-";

fn decide(rival: Option<&str>, crd: Option<Value>) -> String {
    let ours = definition(OURS, json!({}));
    let all =
        Vec::from_iter(rival.map(|it| definition(it, json!({}))).into_iter().chain([ours.clone()]));
    let kinds = Vec::from_iter(crd.as_ref().map(served));
    match plan::decide(&ours, &crd::render(&ours).unwrap(), &all, &kinds) {
        Step::Install => "install".into(),
        Step::Report(verdict) => format!("{}: {}", verdict.reason, verdict.message),
    }
}

#[test]
fn the_definition_that_serves_wins_and_otherwise_the_older() {
    for (rival, serving, expected) in [
        (None, None, "install"),
        (None, Some(OURS), "Served"),
        (Some("old Pg others x-"), None, "KindConflict: ApplicationDefinition old already claims"),
        (Some("old Other pgs x-"), None, "KindConflict"),
        (Some("old Other others pg-"), None, "PrefixConflict"),
        (Some("old Other others pg-ha-"), None, "install"),
        (Some("old Pg pgs pg-"), Some(OURS), "Served"),
        (Some("younger Pg pgs pg-"), None, "install"),
        (Some("younger Pg pgs pg-"), Some("younger Pg pgs pg-"), "KindConflict"),
        (None, Some("deleted Pg pgs pg-"), "install"),
        (None, Some("deleted Pg others x-"), "KindConflict: The CRD others.apps.fleetwright.dev"),
        (None, Some("deleted Other pgs x-"), "KindConflict: The CRD pgs.apps.fleetwright.dev"),
    ] {
        let outcome = decide(rival, serving.map(|it| installed(&definition(it, json!({})))));
        assert!(outcome.starts_with(expected), "{rival:?}, {serving:?}: {outcome}");
    }
}

#[test]
fn only_a_crd_of_ours_is_written_and_only_when_it_differs() {
    let refused = json!([{"type": "NamesAccepted", "status": "False", "message": "in use"}]);
    for (part, key, value, expected) in [
        ("metadata", "labels", json!({}), "KindConflict"),
        ("metadata", "annotations", json!({}), "install"),
        ("metadata", "managedFields", json!([]), "install"),
        ("metadata", "deletionTimestamp", json!("2026-01-01T00:00:00Z"), "CrdTerminating"),
        ("status", "conditions", json!([]), "Progressing"),
        ("status", "conditions", refused, "KindConflict: The API server refuses"),
    ] {
        let mut crd = installed(&definition(OURS, json!({})));
        crd[part][key] = value;
        let outcome = decide(None, Some(crd));
        assert!(outcome.starts_with(expected), "{key}: {outcome}");
    }
}

#[test]
fn a_change_is_held_only_if_an_application_would_lose_by_it() {
    let with = |name: &str, type_: &str| json!({"properties": {name: {"type": type_}}});
    let crd = installed(&definition(OURS, with("size", "integer")));
    for (words, schema, spec, expected) in [
        (OURS, with("other", "integer"), Some(json!({"size": 1})), "spec.size of shop/db. Remove"),
        (OURS, with("other", "integer"), Some(json!({"size": null})), "would lose values"),
        (OURS, with("other", "integer"), Some(json!({})), "Ok([])"),
        (OURS, with("size", "string"), Some(json!({"size": 1})), r#"Ok(["spec.size of shop/db"])"#),
        ("ours Pg pgs new-", with("size", "integer"), Some(json!({})), "cannot rename a release"),
        ("ours Pg pgs new-", with("size", "integer"), None, "Ok([])"),
    ] {
        let applications = Vec::from_iter(spec.map(|spec| {
            let metadata = json!({"namespace": "shop", "name": "db"});
            json!({"apiVersion": "apps.fleetwright.dev/v1alpha1", "kind": "Pg", "metadata": metadata, "spec": spec})
        }));
        let wanted = crd::render(&definition(words, schema)).unwrap();
        let outcome = format!("{:?}", check::judge(&served(&crd), &crd, &wanted, &applications));
        assert!(outcome.contains(expected), "{outcome}");
    }
}
