//! Why the API server would refuse a CRD, found without asking it.
//!
//! The rules are those of Kubernetes 1.34. The end-to-end test `check::refusals` holds this module
//! to a real server.

mod cel;
mod defaults;
mod definition;
mod structure;

use std::collections::HashSet;

use serde_json::Value;

use crate::{Crd, Finding, Rule, Severity};

/// Something that the API server objects to, in one version's schema or in the CRD as a whole.
struct Refusal {
    /// The field that the objects would have there.
    path: String,
    /// A sentence without its full stop.
    reason: String,
    /// Only the API server can tell.
    unknown: bool,
}

impl Refusal {
    fn new(path: &str, reason: impl Into<String>) -> Self {
        Self { path: path.into(), reason: reason.into(), unknown: false }
    }

    fn about(self, crd: &Crd) -> Finding {
        let (rule, opening) = match self.unknown {
            true => (Rule::Unknown, "Only the API server can tell whether it takes the CRD"),
            false => (Rule::CrdRefused, "The API server would refuse the CRD"),
        };
        let message = format!("{opening}: {}.", self.reason);
        let finding = Finding::new(crd.name(), rule, Severity::Breaking, message);
        finding.at(self.path).detailed(self.reason.split("; ").next().unwrap_or_default())
    }
}

impl Crd {
    /// Why the API server would refuse this CRD, as a new one or in place of `old`.
    ///
    /// A change of scope or Kind and the removal of a stored version are left out, because
    /// [`Change::schema_findings`](crate::Change::schema_findings) has them.
    pub fn refusals(&self, old: Option<&Crd>) -> Vec<Finding> {
        let mut findings = all(self);
        let old = old.filter(|old| old.name() == self.name());
        if self.preserves_unknown_fields() && !old.is_some_and(Crd::preserves_unknown_fields) {
            let reason = "spec.preserveUnknownFields cannot become true; set \
                          `x-kubernetes-preserve-unknown-fields` in the schema instead";
            findings.push(Refusal::new("", reason).about(self));
        }
        if let Some(old) = old.filter(|_| !findings.is_empty()) {
            // The server lets a CRD keep most faults that it was once stored with.
            let mut known = all(old);
            known.retain(|it| old.is_installed() || it.rule == Rule::Unknown);
            findings.retain(|it| !known.contains(it));
        }
        findings
    }
}

fn all(crd: &Crd) -> Vec<Finding> {
    let reasons = definition::reasons(crd).into_iter();
    let mut findings: Vec<_> = reasons.map(|it| Refusal::new("", it).about(crd)).collect();
    let (mut programs, mut patterns) = (cel::Programs::default(), HashSet::new());
    for (version, source) in crd.versions().iter().zip(items(&crd.manifest()["spec"]["versions"])) {
        let reasons = definition::version_reasons(version, source).into_iter();
        let mut refusals: Vec<_> = reasons.map(|it| Refusal::new("", it)).collect();
        let schema = &source["schema"]["openAPIV3Schema"];
        // Such a CRD is older than the demand for a structural schema.
        if !crd.preserves_unknown_fields() && !schema.is_null() {
            let faults = structure::refusals(schema, &mut patterns);
            if faults.is_empty() {
                refusals.extend(defaults::refusals(version.schema()));
                refusals.extend(cel::refusals(version.schema(), &mut programs));
            }
            refusals.extend(faults);
        }
        findings.extend(refusals.into_iter().map(|it| it.about(crd).in_version(version.name())));
    }
    findings
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The API server takes an empty value for an absent one.
fn is_set(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(value) => *value,
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Number(_) | Value::Object(_) => true,
    }
}
