//! `--migration`: what remains of the findings once field rules have run.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use fleetwright_migration::FieldRules;
use fleetwright_schema_check::{Change, Crd, Finding, Rule, Severity};
use serde_json::Value;

use super::input::Bundle;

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

/// Each Migration must be for one of the CRDs, and no two for the same one.
pub(super) fn check(all: &[FieldRules], old: &Bundle, new: &Bundle) -> Result<()> {
    for (index, rules) in all.iter().enumerate() {
        let is_for = |crd: &&Crd| rules.applies_to(crd.group(), crd.kind());
        let crd = old.crds().chain(new.crds()).find(is_for).with_context(|| {
            format!("--migration has rules for {rules}, which is none of the CRDs; check spec.from")
        })?;
        let is_first = rules_for(&all[..index], crd).is_none();
        ensure!(is_first, "--migration has two Migrations for {rules}; join their rules");
    }
    Ok(())
}

fn rules_for<'a>(all: &'a [FieldRules], crd: &Crd) -> Option<&'a FieldRules> {
    all.iter().find(|rules| rules.applies_to(crd.group(), crd.kind()))
}

/// A change to a field that a rule moves or drops is only worth a notice.
pub(super) fn schema_findings(change: &Change, all: &[FieldRules]) -> Vec<Finding> {
    let mut findings = change.schema_findings();
    let Some(rules) = rules_for(all, change.old()) else { return findings };
    let is_handled = |it: &Finding| it.path.as_ref().is_some_and(|it| rules.accounts_for(it));
    for finding in findings.iter_mut().filter(|it| it.severity > Severity::Notice && is_handled(it))
    {
        finding.severity = Severity::Notice;
        finding.message = match finding.rule {
            Rule::FieldRemoved => "It leaves the schema, and a field rule handles it.".into(),
            _ => format!("{} A field rule handles it.", finding.message),
        };
    }
    findings
}

pub(super) fn object_findings(change: &Change, all: &[FieldRules], object: &Value) -> Vec<Finding> {
    let Some(rules) = rules_for(all, change.old()) else { return change.object_findings(object) };
    let Some(version) = change.old().version_named_by(object) else { return Vec::new() };
    let place = |it: Finding| it.in_crd(change.old().name()).in_version(version).of(object);
    let mut after = object.clone();
    let applied = match rules.apply(&mut after) {
        Ok(applied) => applied,
        Err(error) => {
            let message = format!("The field rules cannot be applied: {error}.");
            return vec![place(Rule::Unknown.breaking(message))];
        }
    };
    rules.sweep(&mut after, change.target_of(version));
    let loss = || Rule::ValueOverwritten.loss("A `move` rule would overwrite this value.");
    let overwritten = applied.overwritten.iter().map(|path| place(loss().at(path)));
    overwritten.chain(change.rewritten_findings(object, &after)).collect()
}
