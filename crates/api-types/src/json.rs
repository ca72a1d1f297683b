//! Reads an object that is kept as JSON. What is absent, or of another type, reads as empty.

use serde_json::Value;

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn keys(value: &Value) -> impl Iterator<Item = &str> {
    value.as_object().into_iter().flat_map(|fields| fields.keys().map(String::as_str))
}

pub fn name(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}

pub fn labels(object: &Value) -> &Value {
    &object["metadata"]["labels"]
}

pub fn owners(object: &Value) -> &[Value] {
    items(&object["metadata"]["ownerReferences"])
}

pub fn controller(object: &Value) -> Option<&Value> {
    owners(object).iter().find(|owner| owner["controller"] == true)
}

/// The condition of this type in any object's status, or null.
pub fn condition<'a>(status: &'a Value, type_: &str) -> &'a Value {
    items(&status["conditions"]).iter().find(|it| it["type"] == type_).unwrap_or(&Value::Null)
}

/// Whether the condition of this type is true.
pub fn is_true(status: &Value, type_: &str) -> bool {
    condition(status, type_)["status"] == "True"
}
