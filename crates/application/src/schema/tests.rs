use super::*;

/// The schema of `spec.x` without what every field has, and why anything is free-form.
fn field(schema: Value) -> (Value, Vec<String>) {
    fn bare(node: &mut Value) {
        let Value::Object(fields) = node else { return };
        fields.retain(|key, _| !["nullable", "description"].contains(&key.as_str()));
        fields.values_mut().for_each(bare);
    }
    let definitions = json!({
        "port": {"type": "integer", "maximum": 65535, "default": 80},
        "a<b>": {"type": "boolean"},
        "tree": {"type": "object", "properties": {"next": {"$ref": "#/$defs/tree"}}},
        "loop": {"$ref": "#/$defs/loop"},
    });
    let mut converted =
        convert(&json!({"$defs": definitions, "properties": {"x": schema}})).unwrap();
    bare(&mut converted.spec);
    let notes = converted.free_form.iter().map(|it| format!("{}: {}", it.path, it.reason));
    (converted.spec["properties"]["x"].take(), notes.collect())
}

fn of(type_: &str) -> Value {
    json!({"type": type_})
}

#[test]
fn what_a_crd_can_express_is_kept() {
    let (any, either) = (json!({PRESERVE: true}), json!({INT_OR_STRING: true}));
    let for_go = json!({"type": "string", "pattern": r"^[\w-.]+$"});
    let a_and_b = json!({"a": of("string"), "b": of("number")});
    let a_and_b = json!({"type": "object", "properties": a_and_b, PRESERVE: true});
    let item = json!({"type": "object", "properties": {"a": of("string")}, "required": ["a"], PRESERVE: true});
    for (schema, expected) in [
        (json!({"$ref": "#/$defs/port"}), json!({"type": "integer", "maximum": 65535})),
        (json!({"$ref": "#/$defs/port", "maximum": 9}), json!({"type": "integer", "maximum": 9})),
        (json!({"$ref": "#/$defs/a%3Cb%3E"}), of("boolean")),
        (json!({"type": ["string", "null"], "default": "a", "format": "uri"}), of("string")),
        (json!({"anyOf": [of("string"), of("null")]}), of("string")),
        (json!({"type": ["string", "integer"]}), either.clone()),
        (json!({"oneOf": [of("string"), {"$ref": "#/$defs/port"}]}), either),
        (json!({"enum": ["a", null]}), json!({"type": "string", "allOf": [{"enum": ["a"]}]})),
        (
            json!({"type": "number", "exclusiveMinimum": 0, "minLength": 1}),
            json!({"type": "number", "minimum": 0, "exclusiveMinimum": true}),
        ),
        (for_go.clone(), for_go),
        (json!(true), any.clone()),
        (of("object"), json!({"type": "object", PRESERVE: true})),
        (json!({"type": "object", "additionalProperties": false}), of("object")),
        (json!({"type": "array", "uniqueItems": true}), json!({"type": "array", "items": any})),
        (
            json!({"additionalProperties": of("string")}),
            json!({"type": "object", "additionalProperties": of("string")}),
        ),
        (
            json!({"properties": {"a": of("string")}, "additionalProperties": true}),
            json!({"type": "object", "properties": {"a": of("string")}, PRESERVE: true}),
        ),
        (
            json!({"allOf": [{"properties": {"a": of("string")}}, {"properties": {"b": of("number")}}]}),
            a_and_b,
        ),
        (
            item.clone(),
            json!({"type": "object", "properties": {"a": of("string")}, PRESERVE: true}),
        ),
        (json!({"items": item}), json!({"type": "array", "items": item})),
    ] {
        assert_eq!(field(schema.clone()), (expected, vec![]), "{schema}");
    }
}

#[test]
fn an_object_keeps_unlisted_keys_unless_its_schema_is_sure_to_forbid_them() {
    let closed = json!({"additionalProperties": false});
    for (more, keeps) in [
        (json!({}), true),
        (json!({"additionalProperties": true}), true),
        (json!({"additionalProperties": {}}), true),
        (json!({"additionalProperties": of("string")}), true),
        (json!({"additionalProperties": false, "patternProperties": {"^x": true}}), true),
        (json!({"additionalProperties": false, "$ref": "#/$defs/tree"}), true),
        (json!({"propertyNames": {"maxLength": 3}}), true),
        (json!({"unevaluatedProperties": of("string")}), true),
        (json!({"anyOf": [closed, {"required": ["b"]}]}), true),
        (json!({"if": {"required": ["a"]}, "then": closed}), true),
        (json!({"allOf": [closed]}), false),
        (closed.clone(), false),
    ] {
        let mut object = more.clone();
        object["properties"] = json!({"a": of("string")});
        for (schema, at) in [
            (json!({"properties": {"in": object}}), "/properties/in"),
            (json!({"items": object}), "/items"),
            (json!({"additionalProperties": object}), "/additionalProperties"),
        ] {
            assert_eq!(field(schema).0.pointer(at).unwrap()[PRESERVE] == true, keeps, "{more}{at}");
        }
    }
}

#[test]
fn the_rest_is_free_form_and_named() {
    let fields = json!({"a": of("string")});
    for (schema, at, note) in [
        (json!({"$ref": "#/$defs/tree"}), "/properties/next", "spec.x.next: #/$defs/tree refers"),
        (json!({"$ref": "#/$defs/loop"}), "", "spec.x: #/$defs/loop refers to itself"),
        (json!({"$ref": "other.json#/a"}), "", "spec.x: other.json#/a is not in this schema"),
        (json!({"type": ["string", "array"]}), "", "spec.x: its type is array or string"),
        (json!({"oneOf": [of("string"), of("object")]}), "", "spec.x: it depends on anyOf"),
        (json!({"items": [of("string")]}), "/items", "spec.x: its items differ by position"),
        (json!({"patternProperties": {"^a": {}}}), "", "spec.x: its keys follow patterns"),
        (json!({"properties": fields, "additionalProperties": of("number")}), "", "spec.x: it has"),
        (
            json!({"properties": fields, "then": {"properties": {"b": of("string")}}}),
            "/properties/b",
            "spec.x.b: it depends on",
        ),
    ] {
        let (node, notes) = field(schema.clone());
        assert_eq!(node.pointer(at).unwrap()[PRESERVE], true, "{schema}");
        assert!(notes.len() == 1 && notes[0].starts_with(note), "{schema}: {notes:?}");
    }
    let lookahead = field(json!({"type": "string", "pattern": "^(?!a)"}));
    assert_eq!(lookahead, (of("string"), vec!["spec.x: its pattern is not RE2".into()]));
}

#[test]
fn required_values_are_noted_outside_of_lists_and_maps() {
    let needs_a = json!({"type": "object", "required": ["a"]});
    let schema = json!({"required": ["top"], "properties": {
        "group": needs_a,
        "list": {"items": needs_a},
        "map": {"additionalProperties": needs_a},
        "either": {"type": "object", "oneOf": [needs_a, {"required": ["b"]}]},
    }});
    assert_eq!(json!(convert(&schema).unwrap().required), json!([["top"], ["group", "a"]]));
}

#[test]
fn a_schema_without_end_or_of_another_type_is_refused() {
    let level = |n: usize| {
        let next = json!({"$ref": format!("#/$defs/{}", n + 1)});
        (n.to_string(), json!({"properties": {"a": next, "b": next}}))
    };
    let doubling = json!({"$defs": Value::from_iter((0..60).map(level)), "$ref": "#/$defs/0"});
    assert!(convert(&doubling).unwrap_err().starts_with("unfolds into over"));
    assert!(convert(&of("string")).unwrap_err().starts_with("must describe an object"));
    assert_eq!(convert(&Value::Null).unwrap().spec[PRESERVE], true);
}
