//! Walking an object to find what the API server would refuse.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::{
    Before, cel,
    scalar::{self, Fault},
};
use crate::{
    Path,
    path::Trail,
    schema::{ListType, MapValues, Schema},
};

/// One reason to refuse an object.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Violation {
    pub path: Path,
    /// Completes a sentence about the value, and quotes only the schema.
    pub reason: String,
    /// Only the API server can run this check, and the value may pass it.
    pub unknown: bool,
}

pub(crate) fn validate(schema: &Schema, object: &Value, before: Before) -> Vec<Violation> {
    let mut walk = Walk::default();
    walk.value(schema, object, before, &Trail::Root);
    // Duplicates in any one list of the old object excuse those in all lists.
    let had_duplicates = |old| {
        let mut walk = Walk::default();
        walk.value(schema, old, Before::Nothing, &Trail::Root);
        !walk.duplicates.is_empty()
    };
    if !walk.duplicates.is_empty() && !before.value().is_some_and(had_duplicates) {
        walk.violations.append(&mut walk.duplicates);
    }
    walk.violations
}

#[derive(Default)]
struct Walk {
    violations: Vec<Violation>,
    duplicates: Vec<Violation>,
}

impl Fault {
    fn at(self, at: &Trail) -> Violation {
        Violation { path: at.path(), reason: self.reason, unknown: self.unknown }
    }
}

impl Walk {
    fn value(&mut self, schema: &Schema, value: &Value, before: Before, at: &Trail) {
        let mut found: Vec<_> = scalar::faults(schema, value).map(|it| it.at(at)).collect();
        if !value.is_null() {
            found.extend(combinations(schema, value).map(|fault| fault.at(at)));
        }
        if let Value::Object(fields) = value {
            found.extend(field_faults(schema, fields, at));
        }
        if !found.is_empty() && !before.is_unchanged(schema, value) {
            self.violations.append(&mut found);
        }
        if value.is_null() || !schema.value_type().admits(value) {
            return;
        }
        self.violations.extend(cel::faults(schema, value, before).into_iter().map(|it| it.at(at)));
        match value {
            Value::Object(fields) => self.fields(schema, fields, before, at),
            Value::Array(items) => self.items(schema, items, before, at),
            _ => {}
        }
    }

    fn fields(&mut self, schema: &Schema, fields: &Map<String, Value>, before: Before, at: &Trail) {
        if schema.is_resource && !matches!(at, Trail::Root) {
            for name in ["apiVersion", "kind"] {
                if fields.get(name).and_then(Value::as_str).is_none_or(str::is_empty) {
                    let fault = Fault::new("is required in an embedded resource");
                    self.violations.push(fault.at(&at.field(name)));
                }
            }
        }
        for (name, value) in fields {
            if let Some(field) = schema.field(name) {
                self.value(field, value, before.field(name), &at.field(name));
            }
        }
    }

    fn items(&mut self, schema: &Schema, items: &[Value], before: Before, at: &Trail) {
        if let Some(index) = first_duplicate(schema, items) {
            self.duplicates.push(Fault::new("repeats an earlier item").at(&at.index(index)));
        }
        let Some(item_schema) = &schema.items else { return };
        for (index, (item, before)) in items.iter().zip(before.items(schema, items)).enumerate() {
            self.value(item_schema, item, before, &at.index(index));
        }
    }
}

/// Missing and forbidden fields are faults of the object, so only its staying the same forgives them.
fn field_faults(schema: &Schema, fields: &Map<String, Value>, at: &Trail) -> Vec<Violation> {
    let missing = schema.required.iter().filter(|name| !fields.contains_key(*name));
    let mut faults: Vec<_> =
        missing.map(|it| Fault::new("is required").at(&at.field(it))).collect();
    if schema.additional_properties == Some(MapValues::Allowed(false)) {
        let extra = fields.keys().filter(|name| !schema.properties.contains_key(*name));
        faults.extend(extra.map(|name| Fault::new("is forbidden").at(&at.field(name))));
    }
    faults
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
fn combinations<'a>(schema: &'a Schema, value: &'a Value) -> impl Iterator<Item = Fault> + 'a {
    let not = schema.not.as_deref().map_or(&[][..], std::slice::from_ref);
    let all = schema.all_of.len();
    let demands = [
        (&schema.all_of[..], all..=all, "must match every schema in allOf"),
        (&schema.any_of[..], 1..=usize::MAX, "must match a schema in anyOf"),
        (&schema.one_of[..], 1..=1, "must match exactly one schema in oneOf"),
        (not, 0..=0, "must not match the schema in `not`"),
    ];
    demands.into_iter().filter(|(schemas, ..)| !schemas.is_empty()).filter_map(
        move |(schemas, wanted, reason)| {
            let results: Vec<_> =
                schemas.iter().map(|it| validate(it, value, Before::Nothing)).collect();
            let surely = results.iter().filter(|faults| faults.is_empty()).count();
            let maybe = results.iter().filter(|faults| faults.iter().all(|it| it.unknown)).count();
            let passes = wanted.contains(&surely) && wanted.contains(&maybe);
            let unknown = (surely..=maybe).any(|count| wanted.contains(&count));
            (!passes).then(|| Fault { reason: reason.into(), unknown })
        },
    )
}
