//! From the structural schema that is served to the one that replaces it.

use serde_json::{Value, json};

use super::{PRESERVE, leaf::INT_OR_STRING};

/// The API server offers this as the only valid value, to whoever sets a field that was removed.
const REMOVED: &str = "none, because the chart's schema no longer has this field";

/// Makes `new` store every value that `old` does. What `new` refuses, it still refuses.
///
/// Nothing stops a write between the check of the Applications and the moment when the last API
/// server takes up the new schema. Such a value may become invalid, but it must not be pruned.
pub(crate) fn widen(new: &mut Value, old: &Value) {
    let is_open = old[PRESERVE] == true;
    if !is_open && old["type"] != "object" && old["type"] != "array" {
        return;
    }
    let loses_its_map =
        old["additionalProperties"].is_object() && !new["additionalProperties"].is_object();
    if is_open || loses_its_map || new["type"] != old["type"] {
        preserve(new);
    }
    // An open list is open in its items, and an open object in the keys that it does not list.
    let anything = json!({PRESERVE: true});
    let old_items = if new[PRESERVE] == true { &anything } else { &old["items"] };
    if let Some(items) = new.get_mut("items") {
        widen(items, old_items);
    }
    let other_keys = old.get("additionalProperties").or(is_open.then_some(&anything));
    let listed = new.get_mut("properties").and_then(Value::as_object_mut);
    for (name, new) in listed.into_iter().flatten() {
        if let Some(old) = old["properties"].get(name).or(other_keys) {
            widen(new, old);
        }
    }
    if let Some(values) = new.get_mut("additionalProperties") {
        let before = fields(old).map(|(_, it)| it).chain(other_keys);
        before.for_each(|old| widen(values, old));
    } else if new[PRESERVE] != true {
        for (name, old) in fields(old) {
            if new["properties"].get(name).is_none() {
                new["properties"][name] = removed(old);
            }
        }
    }
}

fn preserve(node: &mut Value) {
    // A CRD may not have both extensions on one field.
    if node.as_object_mut().and_then(|it| it.remove(INT_OR_STRING)).is_some() {
        node["anyOf"] = json!([{"type": "integer"}, {"type": "string"}]);
    }
    node[PRESERVE] = json!(true);
}

/// A field that keeps the value it has, and accepts no new one.
fn removed(old: &Value) -> Value {
    let mut node = old.clone();
    node["description"] = json!("Removed from the chart's schema.");
    node["allOf"] = json!([{"enum": [REMOVED]}]);
    node
}

fn fields(node: &Value) -> impl Iterator<Item = (&String, &Value)> {
    node["properties"].as_object().into_iter().flatten()
}

/// The paths in `value` that `old` lists, and that `new` leaves out of the fields that it lists.
///
/// They would be stored, but a chart that has dropped a field is not likely to read it.
pub(crate) fn unlisted(old: &Value, new: &Value, value: &Value, path: &str) -> Vec<String> {
    match value {
        Value::Array(items) => (items.iter().enumerate())
            .flat_map(|(at, it)| {
                unlisted(&old["items"], &new["items"], it, &format!("{path}[{at}]"))
            })
            .collect(),
        Value::Object(values) => (values.iter())
            .flat_map(|(name, value)| {
                let path = format!("{path}.{name}");
                let [before, after] = [old, new].map(|it| it["properties"].get(name));
                if before.is_some() && after.is_none() && fields(new).next().is_some() {
                    return vec![path];
                }
                let before = before.unwrap_or(&old["additionalProperties"]);
                unlisted(before, after.unwrap_or(&new["additionalProperties"]), value, &path)
            })
            .collect(),
        _ => Vec::new(),
    }
}
