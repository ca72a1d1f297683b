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
        Step::Report(summary) => format!("{}: {}", summary.reason, summary.message),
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

fn closed(fields: Value) -> Value {
    json!({"properties": fields, "additionalProperties": false})
}

#[test]
fn a_dropped_field_is_found_in_lists_and_maps() {
    let nest = |name: &str| {
        let item = json!({"properties": {name: {}}});
        let schema =
            json!({"properties": {"list": {"items": item}, "map": {"additionalProperties": item}}});
        crate::schema::convert(&schema).unwrap().spec
    };
    let spec = json!({"list": [{"c": 1}, {"a": 1}], "map": {"key": {"a": 1, "c": 1}}});
    let dropped = crate::schema::unlisted(&nest("a"), &nest("b"), &spec, "spec");
    assert_eq!(dropped, ["spec.list[1].a", "spec.map.key.a"]);
}

#[test]
fn no_series_of_changes_prunes_a_value_that_was_stored() {
    let (a, b) = (closed(json!({"a": {"type": "string"}})), closed(json!({"b": {}})));
    let mut shapes =
        vec![json!({}), json!({"type": "string"}), json!({"type": ["integer", "string"]})];
    for inner in [&a, &b] {
        shapes.extend([
            inner.clone(),
            closed(json!({"a": inner})),
            json!({"properties": {"a": inner}}),
            json!({"items": inner}),
            json!({"additionalProperties": inner}),
        ]);
    }
    let wanted =
        |shape: &Value| crd::render(&definition(OURS, closed(json!({"x": shape})))).unwrap();
    let prunes = |crd: &Value, value: &Value| {
        let crd = fleetwright_schema_check::Crd::parse(crd).unwrap();
        !crd.storage_version().prune(&mut json!({"spec": {"x": value}})).is_empty()
    };
    let shapes = Vec::from_iter(shapes.iter().map(wanted));
    let (in_a, in_b) = (json!({"a": "1"}), json!({"b": {"c": 1}}));
    let values =
        [&in_a, &in_b].map(|it| [it.clone(), json!([it]), json!({"a": it}), json!({"z": it})]);
    for first in &shapes {
        assert_eq!(first.replacing(&first.manifest), first.manifest);
        for second in &shapes {
            let (changed, from) =
                (second.replacing(&first.manifest), crd::values_schema(&first.manifest));
            let again = shapes[3].replacing(&changed);
            // A value of the wrong type was never stored.
            let fits = |value: &&Value| match from["properties"]["x"]["type"].as_str() {
                Some("object") => value.is_object(),
                Some("array") => value.is_array(),
                _ => true,
            };
            for value in values.iter().flatten().filter(fits) {
                let is_kept = !prunes(&changed, value) && !prunes(&again, value);
                assert!(is_kept || prunes(&first.manifest, value), "{value}, {from}, {changed}");
            }
        }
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
        (OURS, with("other", "integer"), Some(json!({"extra": 1})), "Ok([])"),
        (OURS, json!({}), Some(json!({"size": 1})), "Ok([])"),
        (OURS, closed(json!({"other": {}})), Some(json!({"size": 1})), ": spec.size of shop/db. R"),
        (
            OURS,
            closed(json!({"size": {}})),
            Some(json!({"extra": 1})),
            ": spec.extra of shop/db. R",
        ),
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
