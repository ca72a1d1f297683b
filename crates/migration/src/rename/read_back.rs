//! Compares what the API server stored with what was sent to it. No I/O.

use std::collections::BTreeSet;

use serde_json::Value;

use super::problem::{Fault, Reason};
use crate::{
    lost::lost,
    object::{MAPS, Object},
    rules::path::Path,
};

/// Fails unless the target holds every value in `sent`. Admission may add more.
pub(super) fn check_target(sent: &Value, stored: &Value) -> Result<(), Fault> {
    Fault::unless_empty(Reason::ValueLost, &lost(sent, stored, &Path::default()), |lost| {
        format!(
            "admission removes or changes {lost} on its target. Correct the mutating webhook or \
             policy, or add a field rule to `set` or `drop` each"
        )
    })
}

/// Fails unless the edit from `before` to `wanted` was stored, at the cost of no other field.
pub(super) fn check_edit(before: &Value, wanted: &Value, stored: &Value) -> Result<(), Fault> {
    let mut content = wanted.clone();
    content["metadata"].take();
    let mut lost = lost(&content, stored, &Path::default());
    for map in MAPS {
        let mut keys = BTreeSet::from_iter([before, wanted].map(|it| it.keys_of(map)).concat());
        keys.retain(|key| {
            let [before, wanted, stored] = [before, wanted, stored].map(|it| &it.meta(map)[key]);
            wanted != before && wanted != stored
        });
        lost.extend(keys.iter().map(|key| Path::of(&["metadata", map, key])));
    }
    let [had, wants, has] = [before, wanted, stored].map(Object::clean_ups);
    let is_undone =
        |it: &&str| had.contains(it) != wants.contains(it) && had.contains(it) == has.contains(it);
    if had.iter().chain(&wants).any(is_undone) {
        lost.push(Path::of(&["metadata", "finalizers"]));
    }
    let kind = wanted.kind();
    Fault::unless_empty(Reason::ValueLost, &lost, |lost| {
        format!(
            "admission changes {lost} when the {kind} is written. Correct the mutating \
             webhook or policy"
        )
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_edit_must_be_stored_and_admission_may_stamp_the_object() {
        let object = |mark: Option<&str>, stamp: &str, finalizers: &[&str], size: u8| {
            let annotations = json!({"mark": mark, "stamp": stamp});
            json!({"metadata": {"annotations": annotations, "finalizers": finalizers}, "spec": {"size": size}})
        };
        let (before, wanted) = (object(None, "1", &["a"], 3), object(Some("x"), "1", &[], 3));
        for (stored, path) in [
            (object(Some("x"), "2", &["b"], 3), None),
            (object(None, "1", &[], 3), Some("metadata.annotations.mark")),
            (object(Some("x"), "1", &["a"], 3), Some("metadata.finalizers")),
            (object(Some("x"), "1", &[], 1), Some("spec.size")),
        ] {
            let fault = check_edit(&before, &wanted, &stored).err();
            assert_eq!(fault.as_ref().and_then(|it| it.message.split(' ').nth(2)), path);
        }
    }
}
