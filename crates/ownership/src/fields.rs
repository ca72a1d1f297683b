//! Finds drift from `managedFields`.
//!
//! Whoever changes or removes a field takes it out of our field set, while defaulting,
//! canonical quantities and mutating admission leave the set alone. So the set shows drift where
//! comparing values would see it in every settled object.

use serde_json::{Map, Value};

/// Whether the field set `owned`, in the `FieldsV1` format, holds every field of `desired`.
pub(crate) fn covers(owned: &Value, desired: &Value) -> bool {
    let Some(owned) = owned.as_object().filter(|owned| !owned.is_empty()) else {
        return true; // A leaf: a scalar, or a list or map that is owned whole.
    };
    match desired {
        Value::Object(fields) => {
            fields.iter().filter(|(_, value)| !is_blank(value)).all(|(name, value)| {
                owned.get(&format!("f:{name}")).is_some_and(|owned| covers(owned, value))
            })
        }
        Value::Array(items) => items.iter().all(|item| covers_item(owned, item)),
        _ => true,
    }
}

/// Values with no leaf in them, for which the API server may record nothing.
fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.values().all(is_blank),
        _ => false,
    }
}

fn covers_item(owned: &Map<String, Value>, item: &Value) -> bool {
    owned.iter().any(|(key, owned)| match key.split_once(':') {
        Some(("k", key)) => has_key(item, key) && covers(owned, item),
        Some(("v", value)) => serde_json::from_str::<Value>(value).is_ok_and(|v| v == *item),
        _ => false,
    })
}

/// A part of the key that the item leaves out was defaulted, as a port's protocol is.
pub(crate) fn has_key(item: &Value, key: &str) -> bool {
    serde_json::from_str::<Map<String, Value>>(key).is_ok_and(|key| {
        key.iter().all(|(name, value)| item.get(name).is_none_or(|own| own == value))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_field_that_left_the_set_is_drift() {
        let owned = json!({
            "f:selector": {},
            "f:labels": {"f:a": {}},
            "f:finalizers": {r#"v:"keep""#: {}},
            "f:ports": {r#"k:{"port":80,"protocol":"TCP"}"#: {".": {}, "f:port": {}, "f:name": {}}},
        });
        for (desired, settled) in [
            (json!({"selector": {"any": "thing"}}), true),
            (json!({"labels": {"a": "1"}}), true),
            (json!({"labels": {"a": "1", "b": "2"}}), false),
            (json!({"clusterIP": "None"}), false),
            (json!({"resources": {"limits": {}}, "args": [], "x": null}), true),
            (json!({"finalizers": ["keep"]}), true),
            (json!({"finalizers": ["other"]}), false),
            (json!({"ports": [{"port": 80, "name": "web"}]}), true),
            (json!({"ports": [{"port": 80, "name": "web", "appProtocol": "tcp"}]}), false),
            (json!({"ports": [{"port": 80, "protocol": "UDP"}]}), false),
            (json!({"ports": [{"port": 81}]}), false),
        ] {
            assert_eq!(covers(&owned, &desired), settled, "{desired}");
        }
    }
}
