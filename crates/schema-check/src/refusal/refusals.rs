//! Collecting refusals, and reading a CRD's manifest as the API server does.

use serde_json::Value;

use crate::{Finding, Rule, path::join};

/// Collects what the API server objects to. Each reason is a sentence without its full stop.
pub(super) struct Refusals<'a> {
    /// The field that the objects would have at the place that is being checked.
    pub(super) path: String,
    findings: &'a mut Vec<Finding>,
}

impl<'a> Refusals<'a> {
    pub(super) fn at_root(findings: &'a mut Vec<Finding>) -> Self {
        Self { path: String::new(), findings }
    }

    pub(super) fn field(&mut self, name: &str) -> Refusals<'_> {
        Refusals { path: join(&self.path, name), findings: self.findings }
    }

    /// `suffix` is a path below this one, such as `[]` for a list's items.
    pub(super) fn below(&mut self, suffix: &str) -> Refusals<'_> {
        Refusals { path: format!("{}{suffix}", self.path), findings: self.findings }
    }

    pub(super) fn demand(&mut self, holds: bool, reason: impl ToString) {
        if !holds {
            self.add(&reason.to_string());
        }
    }

    pub(super) fn add(&mut self, reason: &str) {
        self.push(Rule::CrdRefused, "The API server would refuse the CRD", reason);
    }

    pub(super) fn add_unknown(&mut self, reason: &str) {
        self.push(Rule::Unknown, "Only the API server can tell whether it takes the CRD", reason);
    }

    fn push(&mut self, rule: Rule, opening: &str, reason: &str) {
        let finding = rule.breaking(format!("{opening}: {reason}.")).at(&self.path);
        self.findings.push(finding.detailed(reason.split("; ").next().unwrap_or_default()));
    }
}

pub(super) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The API server takes an empty value for an absent one.
pub(super) fn is_set(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(value) => *value,
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Number(_) | Value::Object(_) => true,
    }
}
