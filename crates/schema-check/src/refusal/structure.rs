//! The demands on the keywords of a schema, most of which make it structural.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{Refusal, is_set, items, text};
use crate::{
    path::join,
    schema::{COMBINATIONS, RESOURCE_FIELDS},
    server::is_refused_pattern,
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

/// `patterns` are those that have passed.
pub(super) fn refusals<'a>(root: &'a Value, patterns: &mut HashSet<&'a str>) -> Vec<Refusal> {
    let mut walk = Walk { refusals: Vec::new(), patterns };
    walk.root(root);
    walk.node(root, "");
    walk.refusals
}

struct Walk<'a, 'b> {
    refusals: Vec<Refusal>,
    patterns: &'b mut HashSet<&'a str>,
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

impl<'a> Walk<'a, '_> {
    fn demand(&mut self, path: &str, holds: bool, words: impl ToString) {
        if !holds {
            self.refusals.push(Refusal::new(path, words.to_string()));
        }
    }

    fn root(&mut self, root: &Value) {
        let is_object = root["type"] == "object" || !is_set(&root["type"]);
        self.demand("", is_object, "the root must have `type: object`");
        self.demand("", root["nullable"] != true, "the root cannot be nullable");
        self.resource(root, "");
        let metadata = &root["properties"]["metadata"];
        let is_free = |(keyword, value): (&str, &Value)| {
            ["type", "properties"].contains(&keyword)
                || IGNORED.contains(&keyword)
                || !is_set(value)
        };
        let is_bare = keywords(metadata).all(is_free)
            && properties(metadata).all(|(name, _)| name == "name" || name == "generateName");
        self.demand(
            "metadata",
            is_bare,
            "the metadata can only have a schema for name and generateName",
        );
        for name in RESOURCE_FIELDS {
            let field = &root["properties"][name];
            let mut parts = properties(field).map(|(_, part)| part).chain([field]);
            self.demand(name, parts.all(|it| it["default"].is_null()), "it cannot have a default");
        }
        alternatives(root).for_each(|alternative| self.declared(alternative, root, ""));
    }

    /// What a combination at the root names must be in the schema proper too.
    fn declared(&mut self, alternative: &Value, schema: &Value, path: &str) {
        self.demand(
            path,
            !schema.is_null(),
            "it is named in allOf, anyOf, oneOf or not, so it must be declared outside them too",
        );
        for (name, property) in properties(alternative).filter(|_| !schema.is_null()) {
            self.declared(property, &schema["properties"][name], &join(path, name));
        }
        alternatives(alternative).for_each(|inner| self.declared(inner, schema, path));
    }

    fn resource(&mut self, schema: &Value, path: &str) {
        self.demand(
            path,
            schema["additionalProperties"].is_null(),
            "a resource cannot have `additionalProperties`",
        );
        for (name, kind) in RESOURCE_FIELDS.into_iter().zip(["string", "string", "object"]) {
            let fits = schema["properties"].get(name).is_none_or(|field| field["type"] == kind);
            self.demand(
                &join(path, name),
                fits,
                format_args!("in a resource it must have `type: {kind}`"),
            );
        }
    }

    fn node(&mut self, schema: &'a Value, path: &str) {
        self.keywords(schema, path);
        self.types(schema, path);
        self.list(schema, path);
        alternatives(schema).for_each(|alternative| self.alternative(alternative, path));
        for (name, property) in properties(schema) {
            self.node(property, &join(path, name));
        }
        for (keyword, mark) in [("items", "[]"), ("additionalProperties", "{}")] {
            if schema[keyword].is_object() {
                self.node(&schema[keyword], &format!("{path}{mark}"));
            }
        }
    }

    fn alternative(&mut self, schema: &'a Value, path: &str) {
        self.keywords(schema, path);
        for (keyword, value) in keywords(schema).filter(|(it, _)| STRUCTURAL.contains(it)) {
            self.demand(
                path,
                !is_set(value),
                format_args!("`{keyword}` cannot be inside allOf, anyOf, oneOf or not"),
            );
        }
        self.demand(
            path,
            schema["properties"].get("metadata").is_none(),
            "metadata cannot be inside allOf, anyOf, oneOf or not",
        );
        alternatives(schema).for_each(|inner| self.alternative(inner, path));
        for (name, property) in properties(schema) {
            self.alternative(property, &join(path, name));
        }
        if schema["items"].is_object() {
            self.alternative(&schema["items"], &format!("{path}[]"));
        }
    }

    fn keywords(&mut self, schema: &'a Value, path: &str) {
        for (keyword, _) in keywords(schema) {
            let is_known =
                [&STRUCTURAL[..], &VALIDATING, &IGNORED].iter().any(|it| it.contains(&keyword));
            self.demand(path, is_known, format_args!("a CRD's schema has no keyword `{keyword}`"));
        }
        self.demand(
            path,
            schema["uniqueItems"] != true,
            format_args!("`uniqueItems` is not supported; use `{LIST_TYPE}: set`"),
        );
        self.demand(
            path,
            schema[PRESERVE] != false,
            format_args!("`{PRESERVE}` must be true or absent"),
        );
        if let Some(pattern) = schema["pattern"].as_str().filter(|it| !self.patterns.contains(it)) {
            let is_valid = !is_refused_pattern(pattern);
            self.demand(
                path,
                is_valid,
                format_args!("`{pattern}` is no regular expression in Go's syntax"),
            );
            self.patterns.extend(is_valid.then_some(pattern));
        }
    }

    fn types(&mut self, schema: &Value, path: &str) {
        let (kind, has) = (text(&schema["type"]), |keyword: &str| is_set(&schema[keyword]));
        let has_properties = properties(schema).next().is_some();
        self.demand(path, has("type") || has(INT_OR_STRING) || has(PRESERVE), "it needs a `type`");
        self.demand(path, kind != "array" || has("items"), "an array needs `items`");
        self.demand(
            path,
            !has_properties
                || matches!(schema["additionalProperties"], Value::Null | Value::Bool(true)),
            "it cannot have both `properties` and `additionalProperties`",
        );
        self.demand(
            path,
            !(has(INT_OR_STRING) && has(PRESERVE)),
            format_args!("it cannot have both `{INT_OR_STRING}` and `{PRESERVE}`"),
        );
        self.demand(
            path,
            !has(MAP_TYPE)
                || (kind == "object" && matches!(text(&schema[MAP_TYPE]), "atomic" | "granular")),
            format_args!("`{MAP_TYPE}` is for an object, and must be atomic or granular"),
        );
        if has(EMBEDDED) {
            self.resource(schema, path);
            self.demand(
                path,
                kind == "object" && (has_properties || has(PRESERVE)),
                format_args!(
                    "an embedded resource needs `type: object`, and `properties` or `{PRESERVE}`"
                ),
            );
        }
    }

    fn list(&mut self, schema: &Value, path: &str) {
        let (list_type, keys, item) =
            (text(&schema[LIST_TYPE]), items(&schema[LIST_KEYS]), &schema["items"]);
        self.demand(
            path,
            list_type.is_empty() || schema["type"] == "array",
            format_args!("`{LIST_TYPE}` is for an array"),
        );
        self.demand(
            path,
            keys.is_empty() != (list_type == "map"),
            format_args!("`{LIST_TYPE}: map` and `{LIST_KEYS}` need each other"),
        );
        self.demand(
            path,
            !matches!(list_type, "set" | "map") || item["nullable"] != true,
            "the items of a set or a map cannot be nullable",
        );
        let is_atomic = match text(&item["type"]) {
            "object" => item[MAP_TYPE] == "atomic",
            _ => matches!(text(&item[LIST_TYPE]), "" | "atomic"),
        };
        self.demand(path, list_type != "set" || is_atomic, "the items of a set must be atomic");
        for (index, key) in keys.iter().enumerate() {
            let field = &item["properties"][text(key)];
            self.demand(
                path,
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
}
