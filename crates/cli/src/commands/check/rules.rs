//! `--migration`: what remains of the findings once field rules have run.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use fleetwright_migration::FieldRules;
use fleetwright_schema_check::{Change, Finding, Rule, Severity};
use serde_json::Value;

pub(crate) fn read_rules(paths: &[PathBuf]) -> Result<Vec<FieldRules>> {
    let documents = fleetwright_manifests::read_all(paths)?;
    let mut rules = Vec::new();
    for document in documents.iter().filter(|document| document.kind() == "Migration") {
        let parsed = FieldRules::from_manifest(&document.value);
        rules.push(parsed.with_context(|| document.origin.to_string())?);
    }
    ensure!(paths.is_empty() || !rules.is_empty(), "--migration has no `kind: Migration` in it");
    Ok(rules)
}

/// A change to a field that a rule moves or drops is only worth a notice.
pub(super) fn schema_findings(change: &Change, rules: &FieldRules) -> Vec<Finding> {
    let mut findings = change.schema_findings();
    let is_handled = |it: &&mut Finding| it.path.as_ref().is_some_and(|it| rules.accounts_for(it));
    for finding in
        findings.iter_mut().filter(is_handled).filter(|it| it.severity > Severity::Notice)
    {
        finding.severity = Severity::Notice;
        finding.message = match finding.rule {
            Rule::FieldRemoved => "It leaves the schema, and a field rule handles it.".into(),
            _ => format!("{} A field rule handles it.", finding.message),
        };
    }
    findings
}

pub(super) fn object_findings(change: &Change, rules: &FieldRules, object: &Value) -> Vec<Finding> {
    let Some(version) = change.old().version_named_by(object) else { return Vec::new() };
    let finding = |rule, severity, message: String| {
        Finding::new(change.old().name(), rule, severity, message).in_version(version).of(object)
    };
    let mut after = object.clone();
    let applied = match rules.apply(&mut after) {
        Ok(applied) => applied,
        Err(error) => {
            let message = format!("The field rules cannot be applied: {error}.");
            return vec![finding(Rule::Unknown, Severity::Breaking, message)];
        }
    };
    rules.sweep(&mut after, change.target_of(version));
    let overwritten = applied.overwritten.iter().map(|path| {
        let message = "A `move` rule would overwrite this value.".into();
        finding(Rule::ValueOverwritten, Severity::Loss, message).at(path)
    });
    overwritten.chain(change.rewritten_findings(object, &after)).collect()
}
