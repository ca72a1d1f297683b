//! The demands on the keywords of a schema, most of which make it structural.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::refusals::{Refusals, is_set, items, text};
use crate::{
    pattern::is_refused_pattern,
    schema::{COMBINATIONS, RESOURCE_FIELDS},
};

const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";
const EMBEDDED: &str = "x-kubernetes-embedded-resource";
const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
const LIST_TYPE: &str = "x-kubernetes-list-type";
const LIST_KEYS: &str = "x-kubernetes-list-map-keys";
const MAP_TYPE: &str = "x-kubernetes-map-type";

/// The keywords that say what a value is. They may not be inside `allOf` and its kin.
const STRUCTURAL: [&str; 13] = [
    "type",
    "title",
    "description",
    "default",
    "nullable",
    "additionalProperties",
    PRESERVE,
    EMBEDDED,
    INT_OR_STRING,
    LIST_TYPE,
    LIST_KEYS,
    MAP_TYPE,
    "x-kubernetes-validations",
];
const VALIDATING: [&str; 22] = [
    "properties",
    "items",
    "required",
    "enum",
    "format",
    "pattern",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "minProperties",
    "maxProperties",
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "uniqueItems",
];
const IGNORED: [&str; 2] = ["example", "externalDocs"];

/// The patterns that have passed. Parsing is slow, and CRDs repeat them.
type Patterns<'a> = HashSet<&'a str>;

pub(super) fn check<'a>(schema: &'a Value, patterns: &mut Patterns<'a>, out: &mut Refusals) {
    root(schema, out);
    node(schema, patterns, out);
}

fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

fn keywords(schema: &Value) -> impl Iterator<Item = (&str, &Value)> {
    schema.as_object().into_iter().flatten().map(|(keyword, value)| (keyword.as_str(), value))
}

/// The schemas in `allOf`, `anyOf`, `oneOf` and `not`. Those that spell out int-or-string are free
/// to name types, and are left out.
fn alternatives(schema: &Value) -> impl Iterator<Item = &Value> {
    let lists =
        COMBINATIONS.into_iter().filter_map(|keyword| Some((keyword, schema.get(keyword)?)));
    let lists = lists.filter(|(keyword, list)| {
        *keyword != "anyOf" || **list != json!([{"type": "integer"}, {"type": "string"}])
    });
    lists.flat_map(|(_, it)| if it.is_object() { std::slice::from_ref(it) } else { items(it) })
}

fn root(root: &Value, out: &mut Refusals) {
    let is_object = root["type"] == "object" || !is_set(&root["type"]);
    out.demand(is_object, "the root must have `type: object`");
    out.demand(root["nullable"] != true, "the root cannot be nullable");
    resource(root, out);
    let metadata = &root["properties"]["metadata"];
    let is_free = |(keyword, value): (&str, &Value)| {
        ["type", "properties"].contains(&keyword) || IGNORED.contains(&keyword) || !is_set(value)
    };
    let is_bare = keywords(metadata).all(is_free)
        && properties(metadata).all(|(name, _)| name == "name" || name == "generateName");
    let reason = "the metadata can only have a schema for name and generateName";
    out.field("metadata").demand(is_bare, reason);
    for name in RESOURCE_FIELDS {
        let field = &root["properties"][name];
        let mut parts = properties(field).map(|(_, part)| part).chain([field]);
        out.field(name).demand(parts.all(|it| it["default"].is_null()), "it cannot have a default");
    }
    alternatives(root).for_each(|alternative| declared(alternative, root, out));
}

/// What a combination at the root names must be in the schema proper too.
fn declared(alternative: &Value, schema: &Value, out: &mut Refusals) {
    out.demand(
        !schema.is_null(),
        "it is named in allOf, anyOf, oneOf or not, so it must be declared outside them too",
    );
    for (name, property) in properties(alternative).filter(|_| !schema.is_null()) {
        declared(property, &schema["properties"][name], &mut out.field(name));
    }
    alternatives(alternative).for_each(|inner| declared(inner, schema, out));
}

fn resource(schema: &Value, out: &mut Refusals) {
    let is_closed = schema["additionalProperties"].is_null();
    out.demand(is_closed, "a resource cannot have `additionalProperties`");
    for (name, kind) in RESOURCE_FIELDS.into_iter().zip(["string", "string", "object"]) {
        let fits = schema["properties"].get(name).is_none_or(|field| field["type"] == kind);
        out.field(name).demand(fits, format_args!("in a resource it must have `type: {kind}`"));
    }
}

fn node<'a>(schema: &'a Value, patterns: &mut Patterns<'a>, out: &mut Refusals) {
    supported(schema, patterns, out);
    types(schema, out);
    list(schema, out);
    alternatives(schema).for_each(|it| alternative(it, patterns, out));
    for (name, property) in properties(schema) {
        node(property, patterns, &mut out.field(name));
    }
    for (keyword, mark) in [("items", "[]"), ("additionalProperties", "{}")] {
        if schema[keyword].is_object() {
            node(&schema[keyword], patterns, &mut out.below(mark));
        }
    }
}

fn alternative<'a>(schema: &'a Value, patterns: &mut Patterns<'a>, out: &mut Refusals) {
    supported(schema, patterns, out);
    for (keyword, _) in keywords(schema).filter(|it| STRUCTURAL.contains(&it.0) && is_set(it.1)) {
        out.add(&format!("`{keyword}` cannot be inside allOf, anyOf, oneOf or not"));
    }
    let has_metadata = schema["properties"].get("metadata").is_some();
    out.demand(!has_metadata, "metadata cannot be inside allOf, anyOf, oneOf or not");
    alternatives(schema).for_each(|inner| alternative(inner, patterns, out));
    for (name, property) in properties(schema) {
        alternative(property, patterns, &mut out.field(name));
    }
    if schema["items"].is_object() {
        alternative(&schema["items"], patterns, &mut out.below("[]"));
    }
}

/// The parts of JSON Schema that a CRD may use at all.
fn supported<'a>(schema: &'a Value, patterns: &mut Patterns<'a>, out: &mut Refusals) {
    let known = [&STRUCTURAL[..], &VALIDATING, &IGNORED];
    for (keyword, _) in keywords(schema) {
        let is_known = known.iter().any(|it| it.contains(&keyword));
        out.demand(is_known, format_args!("a CRD's schema has no keyword `{keyword}`"));
    }
    if schema["uniqueItems"] == true {
        out.add(&format!("`uniqueItems` is not supported; use `{LIST_TYPE}: set`"));
    }
    out.demand(schema[PRESERVE] != false, format_args!("`{PRESERVE}` must be true or absent"));
    if let Some(pattern) = schema["pattern"].as_str().filter(|it| !patterns.contains(it)) {
        let is_valid = !is_refused_pattern(pattern);
        out.demand(is_valid, format_args!("`{pattern}` is no regular expression in Go's syntax"));
        patterns.extend(is_valid.then_some(pattern));
    }
}

fn types(schema: &Value, out: &mut Refusals) {
    let (kind, has) = (text(&schema["type"]), |keyword: &str| is_set(&schema[keyword]));
    let has_properties = properties(schema).next().is_some();
    out.demand(has("type") || has(INT_OR_STRING) || has(PRESERVE), "it needs a `type`");
    out.demand(kind != "array" || has("items"), "an array needs `items`");
    let is_map = !matches!(schema["additionalProperties"], Value::Null | Value::Bool(true));
    if has_properties && is_map {
        out.add("it cannot have both `properties` and `additionalProperties`");
    }
    if has(INT_OR_STRING) && has(PRESERVE) {
        out.add(&format!("it cannot have both `{INT_OR_STRING}` and `{PRESERVE}`"));
    }
    if has(MAP_TYPE) {
        let fits = kind == "object" && matches!(text(&schema[MAP_TYPE]), "atomic" | "granular");
        out.demand(fits, format!("`{MAP_TYPE}` is for an object, and must be atomic or granular"));
    }
    if has(EMBEDDED) {
        resource(schema, out);
        out.demand(
            kind == "object" && (has_properties || has(PRESERVE)),
            format!("an embedded resource needs `type: object`, and `properties` or `{PRESERVE}`"),
        );
    }
}

fn list(schema: &Value, out: &mut Refusals) {
    let (list_type, keys) = (text(&schema[LIST_TYPE]), items(&schema[LIST_KEYS]));
    let (item, is_array) = (&schema["items"], schema["type"] == "array");
    out.demand(list_type.is_empty() || is_array, format_args!("`{LIST_TYPE}` is for an array"));
    if keys.is_empty() == (list_type == "map") {
        out.add(&format!("`{LIST_TYPE}: map` and `{LIST_KEYS}` need each other"));
    }
    if matches!(list_type, "set" | "map") && item["nullable"] == true {
        out.add("the items of a set or a map cannot be nullable");
    }
    let is_atomic = match text(&item["type"]) {
        "object" => item[MAP_TYPE] == "atomic",
        _ => matches!(text(&item[LIST_TYPE]), "" | "atomic"),
    };
    out.demand(list_type != "set" || is_atomic, "the items of a set must be atomic");
    for (index, key) in keys.iter().enumerate() {
        let field = &item["properties"][text(key)];
        out.demand(
            field.is_object()
                && !matches!(text(&field["type"]), "array" | "object")
                && field["nullable"] != true
                && (items(&item["required"]).contains(key) || !field["default"].is_null())
                && !keys[..index].contains(key),
            format_args!(
                "the list's key {key} must be named once, and be a scalar property of its items \
                 that is not nullable, and is required or has a default"
            ),
        );
    }
}
