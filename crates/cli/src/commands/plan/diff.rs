//! Where two JSON values differ. A path holds keys and the names of list items, never a value.

use std::collections::BTreeSet;

use serde_json::Value;

/// The topmost paths below `path` at which the two differ.
pub(super) fn differences(path: &str, before: &Value, after: &Value) -> Vec<String> {
    if before == after {
        return Vec::new();
    }
    let below: Vec<_> = match (before, after) {
        (Value::Object(old), Value::Object(new)) => {
            let keys: BTreeSet<_> = old.keys().chain(new.keys()).collect();
            let inner =
                |key: &String| differences(&format!("{path}.{key}"), &before[key], &after[key]);
            keys.into_iter().flat_map(inner).collect()
        }
        (Value::Array(old), Value::Array(new)) => {
            let names: BTreeSet<_> =
                old.iter().chain(new).filter_map(|it| it["name"].as_str()).collect();
            let inner =
                |name| differences(&format!("{path}[{name}]"), named(old, name), named(new, name));
            names.into_iter().flat_map(inner).collect()
        }
        _ => Vec::new(),
    };
    if below.is_empty() { vec![path.into()] } else { below }
}

fn named<'a>(items: &'a [Value], name: &str) -> &'a Value {
    items.iter().find(|item| item["name"] == name).unwrap_or(&Value::Null)
}

/// The merge patch that turns `before` into `after`. `json-patch` applies these, but makes none.
pub(super) fn merge_patch(before: &Value, after: &Value) -> Value {
    let (Value::Object(old), Value::Object(new)) = (before, after) else { return after.clone() };
    old.keys().chain(new.keys()).map(|key| (key, merge_patch(&before[key], &after[key]))).collect()
}

/// The first field of `sent` that the API server did not keep.
pub(super) fn dropped(path: &str, sent: &Value, kept: &Value) -> Option<String> {
    match sent {
        Value::Null => None,
        _ if kept.is_null() => Some(path.into()),
        Value::Object(fields) => {
            fields.iter().find_map(|(key, it)| dropped(&format!("{path}.{key}"), it, &kept[key]))
        }
        Value::Array(items) => items
            .iter()
            .enumerate()
            .find_map(|(at, it)| dropped(&format!("{path}[{at}]"), it, &kept[at])),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_path_names_the_place_and_no_value() {
        let (a, b) = (json!({"name": "A", "value": "1"}), json!({"name": "B", "value": "2"}));
        for (before, after, paths) in [
            (json!({"args": ["x"]}), json!({"args": ["x"]}), ""),
            (json!({"args": ["x"]}), json!({"args": ["hunter2"]}), "spec.args"),
            (
                json!({"env": [a]}),
                json!({"env": [{"name": "A"}, b]}),
                "spec.env[A].value spec.env[B]",
            ),
            (json!({"env": [a, b]}), json!({"env": [b, a]}), "spec.env"),
            (json!({"x": {"y": 1}}), json!({"z": 1}), "spec.x spec.z"),
        ] {
            assert_eq!(differences("spec", &before, &after).join(" "), paths);
        }
    }

    #[test]
    fn a_patch_removes_what_the_manifest_leaves_out() {
        let patch = merge_patch(&json!({"a": {"b": 1, "c": 2}, "d": 3}), &json!({"a": {"b": 4}}));
        assert_eq!(patch, json!({"a": {"b": 4, "c": null}, "d": null}));
    }
}
