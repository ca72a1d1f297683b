//! Values that rest on a default that changes.
//!
//! A default is stored by each write, and also added on each read. So a value that equals it may
//! not be stored at all. Only `managedFields` can show that it is.

use serde_json::Value;

use super::upgrade::Upgrade;
use crate::{
    Finding, Path,
    Rule::DefaultReliedOn,
    Severity::{Breaking, Notice},
    Step,
    path::PathRef,
    schema::{Schema, same},
};

/// `kept` is the object as the new CRD would prune it.
pub(super) fn findings(upgrade: &Upgrade, kept: &Value) -> Vec<Finding> {
    let mut walk = Walk { upgrade, findings: Vec::new() };
    walk.value(upgrade.source.schema(), upgrade.target.schema(), Some(kept), &PathRef::Root);
    walk.findings
}

struct Walk<'a> {
    upgrade: &'a Upgrade<'a>,
    findings: Vec<Finding>,
}

impl Walk<'_> {
    fn value(&mut self, old: &Schema, new: &Schema, value: Option<&Value>, at: &PathRef) {
        if let Some(finding) = self.judge(old, new, value, at) {
            let detail = new.default.as_ref().map(|it| format!("default: {it}"));
            let finding = Finding { detail, ..finding };
            return self.findings.push(self.upgrade.locate(
                finding,
                &at.path(),
                &self.upgrade.stored,
            ));
        }
        match (value.or(new.default.as_ref()), &old.items, &new.items) {
            (Some(Value::Object(fields)), ..) => {
                let absent = new.properties.keys().filter(|name| !fields.contains_key(*name));
                for name in fields.keys().chain(absent) {
                    if let (Some(old), Some(new)) = (old.field(name), new.field(name)) {
                        self.value(old, new, fields.get(name), &at.field(name));
                    }
                }
            }
            (Some(Value::Array(items)), Some(old), Some(new)) => {
                for (index, item) in items.iter().enumerate() {
                    self.value(old, new, Some(item), &at.index(index));
                }
            }
            _ => {}
        }
    }

    fn judge(
        &self,
        old: &Schema,
        new: &Schema,
        it: Option<&Value>,
        at: &PathRef,
    ) -> Option<Finding> {
        let Upgrade { stored, rewritten, .. } = self.upgrade;
        let (severity, opening) = match (&old.default, &new.default, it) {
            (_, Some(_), Some(Value::Null)) if old.nullable && !new.nullable => {
                (Breaking, "This null would become")
            }
            (Some(from), Some(to), _) if same(from, to) => return None,
            (None, Some(_), None) => (Notice, "It is unset, and would be"),
            // A rule removed it on purpose.
            (_, None, None) if *rewritten => return None,
            (Some(_), _, None) => (Breaking, "It is left to the default, and would be"),
            (Some(from), _, Some(value)) if same(from, value) => {
                if *rewritten || is_managed(stored, &at.path()) {
                    let message = "It has the old default, which is stored and stays.";
                    return Some(DefaultReliedOn.notice(message));
                }
                (Breaking, "It has the old default. Unless that was stored, it would be")
            }
            _ => return None,
        };
        let outcome = new.default.as_ref().map_or("unset".into(), Value::to_string);
        Some(DefaultReliedOn.finding(severity, format!("{opening} {outcome}.")))
    }
}

/// Whether some writer is on record for exactly this field.
fn is_managed(object: &Value, path: &Path) -> bool {
    let managers = object["metadata"]["managedFields"].as_array().into_iter().flatten();
    managers.into_iter().any(|manager| {
        let start = (&manager["fieldsV1"], object);
        let end = path.steps().iter().try_fold(start, |(owned, value), step| match step {
            Step::Field(name) => Some((owned.get(format!("f:{name}"))?, value.get(name)?)),
            Step::Index(index) => {
                let item = value.get(index)?;
                Some((owned.as_object()?.iter().find(|(key, _)| selects(key, item))?.1, item))
            }
        });
        end.is_some()
    })
}

/// `key` is like `k:{"name":"a"}`.
fn selects(key: &str, item: &Value) -> bool {
    let keys = key.strip_prefix("k:").and_then(|json| serde_json::from_str::<Value>(json).ok());
    let keys = keys.as_ref().and_then(Value::as_object);
    keys.is_some_and(|keys| keys.iter().all(|(name, value)| item[name] == *value))
}
