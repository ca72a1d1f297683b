//! Which values a schema has no room for.

use serde_json::{Map, Value};

use crate::{Path, path::PathRef, schema::Schema};

/// The topmost values that would be removed.
pub(crate) fn pruned(schema: &Schema, object: &Value) -> Vec<Path> {
    let mut pruned = Vec::new();
    walk(Some(schema), false, object, &PathRef::Root, &mut pruned);
    pruned
}

/// Preserving passes from a list to its items, but not from an object to its properties.
fn walk(
    schema: Option<&Schema>,
    preserved: bool,
    value: &Value,
    at: &PathRef,
    out: &mut Vec<Path>,
) {
    let preserved = preserved || schema.is_some_and(|schema| schema.preserves_unknown);
    match (value, schema) {
        (_, None) if preserved => {}
        (Value::Array(items), _) => {
            let schema = schema.and_then(|schema| schema.items.as_deref());
            for (index, item) in items.iter().enumerate() {
                walk(schema, preserved, item, &at.index(index), out);
            }
        }
        (Value::Object(fields), None) => out.extend(fields.keys().map(|it| at.field(it).path())),
        (Value::Object(fields), Some(schema)) => walk_fields(schema, preserved, fields, at, out),
        _ => {}
    }
}

fn walk_fields(
    schema: &Schema,
    preserved: bool,
    fields: &Map<String, Value>,
    parent: &PathRef,
    out: &mut Vec<Path>,
) {
    for (name, value) in fields {
        let (at, field) = (parent.field(name), schema.field(name));
        let has_no_place = |field: &Schema| !field.nullable && field.default.is_none();
        if schema.is_resource_field(name) {
            if !matches!(parent, PathRef::Root) {
                embedded_field(name, value, &at, out);
            }
        } else if value.is_null() && field.is_some_and(has_no_place) {
            out.push(at.path());
        } else if field.is_some() || schema.additional_properties.is_some() {
            walk(field, false, value, &at, out);
        } else if !preserved {
            out.push(at.path());
        }
    }
}

/// An embedded resource keeps of its type and metadata only what fits Kubernetes' own types.
fn embedded_field(name: &str, value: &Value, at: &PathRef, out: &mut Vec<Path>) {
    match (name, value) {
        ("metadata", Value::Object(metadata)) => {
            let unfit = metadata.iter().filter(|(name, value)| !fits_metadata(name, value));
            out.extend(unfit.map(|(name, _)| at.field(name).path()));
        }
        ("apiVersion" | "kind", Value::String(_)) => {}
        _ => out.push(at.path()),
    }
}

fn fits_metadata(name: &str, value: &Value) -> bool {
    match name {
        "name" | "generateName" | "namespace" | "selfLink" | "uid" | "resourceVersion" => {
            value.is_string()
        }
        "creationTimestamp" | "deletionTimestamp" => value.is_string() || value.is_null(),
        "generation" | "deletionGracePeriodSeconds" => value.is_i64(),
        "labels" | "annotations" => value
            .as_object()
            .is_some_and(|map| map.values().all(|it| it.is_string() || it.is_null())),
        "ownerReferences" | "finalizers" | "managedFields" => value.is_array(),
        _ => false,
    }
}
