//! What objects lose between the versions of one CRD.
//!
//! Without a webhook, the API server converts by changing `apiVersion`, and prunes by the schema of
//! each version that the object passes. So a value lasts only if every served version has room for it.

use std::collections::BTreeSet;

use super::fields;
use crate::{
    Change, Crd, Finding, Rule,
    Severity::{Breaking, Notice},
    Version,
};

/// How a new version differs from the storage version, if the old CRD did not differ so too.
pub(super) fn newly_from_storage(change: &Change, version: &Version) -> Vec<Finding> {
    let mut findings = from_storage(change.new_crd(), version);
    if let Some(before) = change.old().version(version.name()).filter(|_| !findings.is_empty()) {
        let known = from_storage(change.old(), before);
        let known: BTreeSet<_> = known.iter().map(|it| (it.rule, &it.path, &it.detail)).collect();
        // A field that leaves this version has its own finding.
        let removed = pruned_paths(before, version);
        findings.retain(|it| !(before.is_served() && removed.contains(&it.path)));
        findings.retain(|it| !known.contains(&(it.rule, &it.path, &it.detail)));
    }
    findings
}

fn from_storage(crd: &Crd, version: &Version) -> Vec<Finding> {
    let storage = crd.storage_version();
    if !version.is_served() || version.name() == storage.name() || crd.converts_by_webhook() {
        return Vec::new();
    }
    let (served, stored) = (version.name(), storage.name());
    let mut findings = Vec::new();
    for finding in fields::compare(storage.schema(), version.schema()) {
        let (rule, message) = if prunes(&finding) {
            let message = format!(
                "{served} has no room for what {stored} stores here, and no webhook converts, so \
                 the first write through {served} prunes it."
            );
            (Rule::FieldNotServed, message)
        } else if needs_conversion(&finding) {
            let message = format!(
                "{served} differs from the storage version {stored}, and no webhook converts. \
                 Going from {stored} to {served}: {}",
                finding.message
            );
            (Rule::VersionsDiffer, message)
        } else {
            continue;
        };
        findings.push(Finding { rule, severity: Breaking, message, ..finding });
    }
    let message = format!("The storage version {stored} lacks it, so it is pruned.");
    findings.extend(pruned(version, storage).map(|it| not_stored(it, &message)));
    if storage.has_subresource("status") && !version.has_subresource("status") {
        findings.push(Rule::VersionsDiffer.breaking(format!(
            "{served} has no status subresource and {stored} has one, so an ordinary write through \
             {served} replaces the status."
        )));
    }
    findings
}

/// An object is pruned by the schema of the version that it is stored in, even if that version is
/// no longer served.
pub(super) fn in_unserved_storage(change: &Change, old: &Version) -> Vec<Finding> {
    let (name, target) = (old.name(), change.target_of(old.name()));
    let is_left_stored = change.old().stores(name) && name != target.name();
    let Some(new) = change.new_crd().version(name).filter(|_| is_left_stored) else {
        return Vec::new();
    };
    let message = format!(
        "Objects may still be stored as {name}, and the new schema of {name} prunes it from them. \
         Keep that schema until `fleetwright upgrade` has moved them."
    );
    let reported = pruned_paths(old, target);
    let unreported = pruned(old, new).filter(|it| !reported.contains(&it.path));
    unreported.map(|it| not_stored(it, &message)).collect()
}

/// The versions in which objects may be stored, and whose new schema prunes more than their old.
pub(crate) fn shrinking(old: &Crd, new: &Crd) -> Vec<String> {
    let loses = |it: &Finding| prunes(it) || (it.rule == Rule::TypeChanged && it.severity > Notice);
    let shrinks = |name: &&String| {
        let both = old.version(name).zip(new.version(name));
        both.is_some_and(|(old, new)| fields::compare(old.schema(), new.schema()).iter().any(loses))
    };
    old.stored_versions().iter().filter(shrinks).cloned().collect()
}

fn not_stored(finding: Finding, message: &str) -> Finding {
    Finding { rule: Rule::FieldNotStored, message: message.into(), ..finding }
}

/// Where `to` prunes values that `from` keeps.
fn pruned(from: &Version, to: &Version) -> impl Iterator<Item = Finding> {
    fields::compare(from.schema(), to.schema()).into_iter().filter(prunes)
}

fn pruned_paths(from: &Version, to: &Version) -> BTreeSet<Option<String>> {
    pruned(from, to).map(|it| it.path).collect()
}

fn prunes(finding: &Finding) -> bool {
    use Rule::*;
    let rules =
        [FieldRemoved, FieldAdded, UnknownFieldsPruned, NullableRemoved, EmbeddedResourceChanged];
    finding.severity == Breaking && rules.contains(&finding.rule)
}

/// Any change of type counts: of two types, at least one has values that the other lacks.
fn needs_conversion(finding: &Finding) -> bool {
    use Rule::*;
    let rules = [TypeChanged, ListTypeChanged, MapTypeChanged, DefaultAdded, DefaultChanged];
    rules.contains(&finding.rule)
}
