//! Matching the values of an update to those that it replaces.

use serde_json::Value;

use crate::schema::{ListType, Schema};

/// What stood in a value's place before the write.
#[derive(Clone, Copy)]
pub(crate) enum OldValue<'a> {
    /// The value is new, or it is in a list without keys, and that list changed.
    Nothing,
    Value(&'a Value),
    /// The value is in a list without keys that did not change.
    SameList,
}

impl<'a> OldValue<'a> {
    pub(crate) fn value(self) -> Option<&'a Value> {
        match self {
            OldValue::Value(value) => Some(value),
            _ => None,
        }
    }

    pub(crate) fn field(self, name: &str) -> Self {
        match self {
            OldValue::Value(value) => value.get(name).map_or(OldValue::Nothing, OldValue::Value),
            other => other,
        }
    }

    /// What stood in the place of each item of `list`.
    pub(crate) fn items(self, schema: &Schema, list: &[Value]) -> Vec<Self> {
        let OldValue::Value(old) = self else { return vec![self; list.len()] };
        let old = old.as_array().map_or(&[][..], Vec::as_slice);
        if schema.list_type != ListType::Map {
            return vec![
                if old == list { OldValue::SameList } else { OldValue::Nothing };
                list.len()
            ];
        }
        let keyed = old.iter().rev().filter_map(|item| Some((key(schema, item)?, item)));
        let by_key: std::collections::HashMap<_, _> = keyed.collect();
        let find = |item| by_key.get(&key(schema, item)?).copied();
        list.iter().map(|item| find(item).map_or(OldValue::Nothing, OldValue::Value)).collect()
    }

    /// The server compares by the schema, so a field without one always counts as changed.
    pub(crate) fn is_unchanged(self, schema: &Schema, value: &Value) -> bool {
        let OldValue::Value(old) = self else { return matches!(self, OldValue::SameList) };
        match (value, old) {
            (Value::Object(new), Value::Object(old)) => {
                let same = |(name, value): (&String, &Value)| {
                    schema.field(name).is_some_and(|it| self.field(name).is_unchanged(it, value))
                };
                new.len() == old.len() && new.iter().all(same)
            }
            (Value::Array(new), Value::Array(old)) => {
                let same = |(item, before): (&Value, OldValue)| {
                    before.is_unchanged(schema.items.as_deref().unwrap_or(schema), item)
                };
                new.len() == old.len() && new.iter().zip(self.items(schema, new)).all(same)
            }
            _ => value == old,
        }
    }
}

/// An item whose keys are not all there as scalars matches nothing.
fn key<'a>(list: &Schema, item: &'a Value) -> Option<Vec<&'a Value>> {
    let is_scalar = |value: &&Value| value.is_string() || value.is_number() || value.is_boolean();
    list.list_keys.iter().map(|name| item.get(name).filter(is_scalar)).collect()
}
