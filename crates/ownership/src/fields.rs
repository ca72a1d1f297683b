//! Finds drift from `managedFields`.
//!
//! Whoever changes or removes a field takes it out of our field set, while defaulting,
//! canonical quantities and mutating admission leave the set alone. So the set shows drift where
//! comparing values would see it in every settled object.

use std::{cell::RefCell, collections::HashSet, sync::Arc};

use serde_json::{Map, Value, json};

/// The fields that we own in one object. Most objects of a kind have the same, and share its text.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct FieldSet(Arc<str>);

thread_local! {
    static KNOWN: RefCell<HashSet<Arc<str>>> = RefCell::default();
}

impl FieldSet {
    /// `owned` is in the `FieldsV1` format.
    pub(crate) fn of(owned: &Value) -> Self {
        let mut owned = owned.clone();
        // We apply one owner, and its UID would make each set differ.
        if let Some(owners) = owned.pointer_mut("/f:metadata/f:ownerReferences") {
            *owners = json!({});
        }
        let text = Arc::<str>::from(owned.to_string());
        KNOWN.with_borrow_mut(|known| {
            if let Some(same) = known.get(&text) {
                return Self(same.clone());
            }
            known.retain(|it| Arc::strong_count(it) > 1);
            known.insert(text.clone());
            Self(text)
        })
    }

    /// Whether it holds every field of `desired`.
    pub(crate) fn covers(&self, desired: &Value) -> bool {
        serde_json::from_str(&self.0).is_ok_and(|owned| covers(&owned, desired))
    }
}

/// Whether the field set `owned`, in the `FieldsV1` format, holds every field of `desired`.
fn covers(owned: &Value, desired: &Value) -> bool {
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
    use super::*;

    #[test]
    fn sets_that_differ_only_in_their_owner_are_kept_once_and_only_while_used() {
        let set = |uid: &str, field: &str| {
            let owners = json!({format!(r#"k:{{"uid":"{uid}"}}"#): {}});
            FieldSet::of(&json!({"f:metadata": {"f:ownerReferences": owners}, field: {}}))
        };
        let (one, other) = (set("1", "f:a"), set("2", "f:a"));
        assert!(Arc::ptr_eq(&one.0, &other.0));
        assert!(other.covers(&json!({"metadata": {"ownerReferences": [{"uid": "2"}]}, "a": 1})));

        let kept = Arc::downgrade(&one.0);
        drop((one, other));
        assert!(!set("1", "f:b").covers(&json!({"a": 1})));
        assert_eq!(kept.strong_count(), 0);
    }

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
