//! Values that rest on a default that changes.
//!
//! A default is stored by each write, and also added on each read. So a value that equals it may
//! not be stored at all. Only `managedFields` can show that it is.

use serde_json::Value;

use super::Passage;
use crate::{
    Finding, Path, Rule,
    Severity::{self, Breaking, Notice},
    Step,
    path::Trail,
    schema::{Schema, same},
};

/// `kept` is the object as the new CRD would prune it.
pub(super) fn findings(passage: &Passage, kept: &Value) -> Vec<Finding> {
    let mut walk = Walk { passage, findings: Vec::new() };
    walk.value(passage.source.schema(), passage.target.schema(), Some(kept), &Trail::Root);
    walk.findings
}

struct Walk<'a> {
    passage: &'a Passage<'a>,
    findings: Vec<Finding>,
}

impl Walk<'_> {
    fn value(&mut self, old: &Schema, new: &Schema, value: Option<&Value>, at: &Trail) {
        if let Some((severity, message)) = self.judge(old, new, value, at) {
            let Passage { stored, .. } = self.passage;
            let finding =
                self.passage.finding(Rule::DefaultRelied, severity, &at.path(), stored, message);
            let default = new.default.as_ref().map(|it| format!("default: {it}"));
            return self.findings.push(finding.detailed(default.unwrap_or_default()));
        }
        match value.or(new.default.as_ref()) {
            Some(Value::Object(fields)) => {
                let absent = new.properties.keys().filter(|name| !fields.contains_key(*name));
                for name in fields.keys().chain(absent) {
                    if let (Some(old), Some(new)) = (old.field(name), new.field(name)) {
                        self.value(old, new, fields.get(name), &at.field(name));
                    }
                }
            }
            Some(Value::Array(items)) => {
                let (Some(old), Some(new)) = (&old.items, &new.items) else { return };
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
        value: Option<&Value>,
        at: &Trail,
    ) -> Option<(Severity, String)> {
        let outcome = || new.default.as_ref().map_or("unset".into(), Value::to_string);
        match (&old.default, &new.default, value) {
            (_, Some(_), Some(Value::Null)) if old.nullable && !new.nullable => {
                Some((Breaking, format!("This null would become {}.", outcome())))
            }
            (Some(from), Some(to), _) if same(from, to) => None,
            (None, Some(_), None) => {
                Some((Notice, format!("It is unset, and would be {}.", outcome())))
            }
            // A rule removed it on purpose.
            (_, None, None) if self.passage.rewritten => None,
            (Some(_), _, None) => {
                Some((Breaking, format!("It is left to the default, and would be {}.", outcome())))
            }
            (Some(from), _, Some(value)) if same(from, value) => {
                Some(match self.passage.rewritten || is_managed(&self.passage.stored, &at.path()) {
                    true => (Notice, "It has the old default, which is stored and stays.".into()),
                    false => (
                        Breaking,
                        format!(
                            "It has the old default. Unless that was stored, it would be {}.",
                            outcome()
                        ),
                    ),
                })
            }
            _ => None,
        }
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
