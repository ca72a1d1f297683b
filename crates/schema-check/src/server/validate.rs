//! Walking an object to find what the API server would refuse.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::{OldValue, Violation, cel, scalar};
use crate::{
    path::PathRef,
    schema::{ListType, MapValues, Schema},
};

pub(crate) fn validate(schema: &Schema, object: &Value, old: OldValue) -> Vec<Violation> {
    let mut walk = Walk::default();
    walk.value(schema, object, old, &PathRef::Root);
    // Duplicates in any one list of the old object excuse those in all lists.
    let had_duplicates = |object| {
        let mut walk = Walk::default();
        walk.value(schema, object, OldValue::Nothing, &PathRef::Root);
        !walk.duplicates.is_empty()
    };
    if !walk.duplicates.is_empty() && !old.value().is_some_and(had_duplicates) {
        walk.violations.append(&mut walk.duplicates);
    }
    walk.violations
}

#[derive(Default)]
struct Walk {
    violations: Vec<Violation>,
    duplicates: Vec<Violation>,
}

impl Walk {
    fn value(&mut self, schema: &Schema, value: &Value, old: OldValue, at: &PathRef) {
        let mut found: Vec<_> = scalar::violations(schema, value).map(|it| it.at(at)).collect();
        if !value.is_null() {
            found.extend(combinations(schema, value).into_iter().map(|it| it.at(at)));
        }
        if let Value::Object(fields) = value {
            found.extend(field_violations(schema, fields, at));
        }
        if !found.is_empty() && !old.is_unchanged(schema, value) {
            self.violations.append(&mut found);
        }
        if value.is_null() || !schema.value_type().admits(value) {
            return;
        }
        let broken_rules = cel::violations(schema, value, old);
        self.violations.extend(broken_rules.into_iter().map(|it| it.at(at)));
        match value {
            Value::Object(fields) => self.fields(schema, fields, old, at),
            Value::Array(items) => self.items(schema, items, old, at),
            _ => {}
        }
    }

    fn fields(
        &mut self,
        schema: &Schema,
        fields: &Map<String, Value>,
        old: OldValue,
        at: &PathRef,
    ) {
        let is_embedded = schema.is_resource && !matches!(at, PathRef::Root);
        for name in ["apiVersion", "kind"] {
            if is_embedded && fields.get(name).and_then(Value::as_str).is_none_or(str::is_empty) {
                let violation = Violation::new("is required in an embedded resource");
                self.violations.push(violation.at(&at.field(name)));
            }
        }
        for (name, value) in fields {
            if let Some(field) = schema.field(name) {
                self.value(field, value, old.field(name), &at.field(name));
            }
        }
    }

    fn items(&mut self, schema: &Schema, items: &[Value], old: OldValue, at: &PathRef) {
        if let Some(index) = first_duplicate(schema, items) {
            self.duplicates.push(Violation::new("repeats an earlier item").at(&at.index(index)));
        }
        let Some(item_schema) = &schema.items else { return };
        for (index, (item, old)) in items.iter().zip(old.items(schema, items)).enumerate() {
            self.value(item_schema, item, old, &at.index(index));
        }
    }
}

/// Missing and forbidden fields are faults of the object, so only its staying the same forgives them.
fn field_violations(schema: &Schema, fields: &Map<String, Value>, at: &PathRef) -> Vec<Violation> {
    let missing = schema.required.iter().filter(|name| !fields.contains_key(*name));
    let mut found: Vec<_> =
        missing.map(|it| Violation::new("is required").at(&at.field(it))).collect();
    if schema.additional_properties == Some(MapValues::Allowed(false)) {
        let extra = fields.keys().filter(|name| !schema.properties.contains_key(*name));
        found.extend(extra.map(|name| Violation::new("is forbidden").at(&at.field(name))));
    }
    found
}

fn first_duplicate(schema: &Schema, items: &[Value]) -> Option<usize> {
    let mut seen = HashSet::new();
    items.iter().position(|item| match schema.list_type {
        ListType::Atomic => false,
        ListType::Set => !seen.insert(vec![Some(item)]),
        ListType::Map if !item.is_object() => false,
        ListType::Map => !seen.insert(schema.list_keys.iter().map(|key| item.get(key)).collect()),
    })
}

/// `allOf`, `anyOf`, `oneOf` and `not`.
fn combinations(schema: &Schema, value: &Value) -> Vec<Violation> {
    let not = schema.not.as_deref().map_or(&[][..], std::slice::from_ref);
    let all = schema.all_of.len();
    let demands = [
        (&schema.all_of[..], all..=all, "must match every schema in allOf"),
        (&schema.any_of[..], 1..=usize::MAX, "must match a schema in anyOf"),
        (&schema.one_of[..], 1..=1, "must match exactly one schema in oneOf"),
        (not, 0..=0, "must not match the schema in `not`"),
    ];
    let mut violations = Vec::new();
    for (schemas, wanted, reason) in demands.into_iter().filter(|it| !it.0.is_empty()) {
        let results =
            Vec::from_iter(schemas.iter().map(|it| validate(it, value, OldValue::Nothing)));
        let surely = results.iter().filter(|found| found.is_empty()).count();
        let maybe = results.iter().filter(|found| found.iter().all(|it| it.unknown)).count();
        if !(wanted.contains(&surely) && wanted.contains(&maybe)) {
            let unknown = (surely..=maybe).any(|count| wanted.contains(&count));
            violations.push(Violation { unknown, ..Violation::new(reason) });
        }
    }
    violations
}
