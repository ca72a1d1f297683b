//! Compares what the API server stored with what was sent to it. No I/O.

use fleetwright_api_types::text::some_of;
use serde_json::Value;

use super::problem::{Fault, Reason};
use crate::{
    lost::lost,
    object::{MAPS, Object},
    rules::path::{Path, Segment},
};

/// Fails unless the target holds every value in `sent`. Admission may add more.
pub(super) fn check_target(sent: &Value, stored: &Value) -> Result<(), Fault> {
    let lost = lost(sent, stored, &Path::default());
    if lost.is_empty() {
        return Ok(());
    }
    let why = format!(
        "admission removes or changes {} on its target. Correct the mutating webhook or policy, \
         or add a field rule to `set` or `drop` each",
        some_of(lost)
    );
    Err(Fault::new(Reason::ValueLost, why))
}

/// Fails unless the edit from `before` to `wanted` was stored, at the cost of no other field.
pub(super) fn check_edit(before: &Value, wanted: &Value, stored: &Value) -> Result<(), Fault> {
    let mut content = wanted.clone();
    content["metadata"].take();
    let mut lost = lost(&content, stored, &Path::default());
    let path = |keys: &[&str]| Path(keys.iter().map(|it| Segment::Key((*it).into())).collect());
    for map in MAPS {
        let mut keys = [before, wanted].map(|it| it.keys_of(map)).concat();
        keys.sort();
        keys.dedup();
        keys.retain(|key| {
            let [before, wanted, stored] = [before, wanted, stored].map(|it| &it.meta(map)[key]);
            wanted != before && wanted != stored
        });
        lost.extend(keys.iter().map(|key| path(&["metadata", map, key])));
    }
    let [had, wants, has] = [before, wanted, stored].map(Object::clean_ups);
    let is_undone =
        |it: &&str| had.contains(it) != wants.contains(it) && had.contains(it) == has.contains(it);
    if had.iter().chain(&wants).any(is_undone) {
        lost.push(path(&["metadata", "finalizers"]));
    }
    if lost.is_empty() {
        return Ok(());
    }
    let why = format!(
        "admission changes {} when the {} is written. Correct the mutating webhook or policy",
        some_of(lost),
        wanted["kind"].as_str().unwrap_or_default(),
    );
    Err(Fault::new(Reason::ValueLost, why))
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
