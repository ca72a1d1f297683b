//! Compares what was written with what the API server has. No I/O.

use serde_json::Value;

use crate::{
    Error,
    backup::Rewrite,
    lost::lost,
    object::{MAPS, Object, fields},
    rules::path::{
        Path,
        Segment::{Index, Key},
    },
};

/// A value that was sent in place of `before`, and that `stored` lacks or has changed.
///
/// Admission often stamps each write with a label or an annotation. So one that the write did not
/// change may have a new value, as long as it is still there.
pub(super) fn not_stored(before: &Value, sent: &Value, stored: &Value) -> Option<Path> {
    let mut content =
        fields(sent).filter(|(key, _)| !["apiVersion", "metadata"].contains(&key.as_str()));
    let in_map = |map: &str| {
        let is_lost = |(key, value): &(&String, &Value)| match stored.meta(map).get(key) {
            Some(now) => now != *value && before.meta(map)[key] != **value,
            None => true,
        };
        let (key, _) = sent.meta(map).as_object()?.iter().find(is_lost)?;
        Some(Path::of(&["metadata", map, key]))
    };
    let lacks_finalizer = sent.clean_ups().iter().any(|it| !stored.clean_ups().contains(it));
    content
        .find_map(|(key, value)| lost(value, &stored[key], &Path::of(&[key])).into_iter().next())
        .or_else(|| MAPS.into_iter().find_map(in_map))
        .or_else(|| lacks_finalizer.then(|| Path::of(&["metadata", "finalizers"])))
}

/// Refuses if someone has removed a value from `object` since `rewrite` put it there.
pub(crate) fn check_kept(rewrite: &Rewrite, object: &Value) -> Result<(), Error> {
    let Some(path) = removed_since(rewrite, object) else { return Ok(()) };
    Err(Error::refused(format!(
        "{}: {path} was written, and someone has removed it since. Set it again, or bring the old \
         value back with `fleetwright restore --merge-edits`",
        object.full_name()
    )))
}

/// A field that `rewrite` gave a value, and that someone has removed since. That is what a client
/// does which knows only the other shape. The status and the metadata are others' to change.
fn removed_since(rewrite: &Rewrite, now: &Value) -> Option<Path> {
    fn walk(before: &Value, after: &Value, now: Option<&Value>, at: &Path) -> Option<Path> {
        match (after, now) {
            _ if after == before || after.is_null() => None,
            (_, None) => Some(at.clone()),
            (Value::Object(fields), Some(now)) => fields.iter().find_map(|(key, it)| {
                walk(&before[key], it, now.get(key), &at.with(Key(key.clone())))
            }),
            // A list that has grown or shrunk no longer says which item is which.
            (Value::Array(items), Some(Value::Array(now))) if items.len() == now.len() => (0
                ..items.len())
                .find_map(|n| walk(&before[n], &items[n], now.get(n), &at.with(Index(n)))),
            _ => None,
        }
    }
    walk(&rewrite.before, &rewrite.after.body().into(), Some(now), &Path::default())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn text(path: Option<Path>) -> String {
        path.map(|it| it.to_string()).unwrap_or_default()
    }

    #[test]
    fn reading_back_notices_a_lost_or_changed_value_and_not_a_new_default() {
        let sent = json!({"spec": {"rules": [{"a": 1}], "none": null}});
        for (stored, missing) in [
            (json!({"spec": {"rules": [{"a": 1, "b": 2}], "none": "default"}}), ""),
            (json!({"spec": {"rules": [{}]}}), "spec.rules[0].a"),
            (json!({"spec": {"rules": [{"a": 2}]}}), "spec.rules[0].a"),
            (json!({}), "spec.rules"),
        ] {
            assert_eq!(text(not_stored(&sent, &sent, &stored)), missing);
        }
    }

    #[test]
    fn admission_may_change_only_a_label_that_the_write_left_alone() {
        let object =
            |labels, finalizers| json!({"metadata": {"labels": labels, "finalizers": finalizers}});
        let before = object(json!({"stamp": "1"}), json!(["a/b"]));
        let sent = object(json!({"stamp": "1", "moved": "x"}), json!(["a/b"]));
        for (labels, finalizers, missing) in [
            (json!({"stamp": "2", "moved": "x"}), json!(["c/d", "a/b"]), ""),
            (json!({"stamp": "1", "moved": "y"}), json!(["a/b"]), "metadata.labels.moved"),
            (json!({"moved": "x"}), json!(["a/b"]), "metadata.labels.stamp"),
            (json!({"stamp": "1", "moved": "x"}), json!([]), "metadata.finalizers"),
        ] {
            assert_eq!(text(not_stored(&before, &sent, &object(labels, finalizers))), missing);
        }
    }

    #[test]
    fn a_moved_value_may_be_changed_but_not_removed() {
        let rewrite = Rewrite {
            before: json!({"spec": {"old": 1, "size": 1, "users": [{"old": 1}, {}]}}),
            after: json!({"spec": {"new": 1, "size": 1, "users": [{"new": 1}, {}]}, "status": {"a": 1}}),
            ..Rewrite::default()
        };
        for (spec, removed) in [
            (json!({"new": 2, "users": [{"new": 2}, {}]}), ""),
            (json!({"new": 1, "users": [{}]}), ""),
            (json!({"size": 1, "users": [{"new": 1}, {}]}), "spec.new"),
            (json!({"new": 1, "users": [{}, {}]}), "spec.users[0].new"),
        ] {
            assert_eq!(text(removed_since(&rewrite, &json!({"spec": spec}))), removed);
        }
    }
}
