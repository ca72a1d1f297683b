//! What objects lose between the versions of one CRD.
//!
//! Without a webhook, the API server converts by changing `apiVersion`, and prunes by the schema of
//! each version that the object passes. So a value lasts only if every served version has room for it.

use std::collections::BTreeSet;

use super::{Difference, fields};
use crate::{
    Change, Crd, Finding, Rule,
    Severity::{Breaking, Notice},
    Version,
};

/// The differences between a served version and the storage version that the old CRD did not have.
pub(super) fn findings(change: &Change) -> Vec<Finding> {
    let (old, new) = (change.old(), change.new_crd());
    let mut findings = Vec::new();
    for version in new.versions() {
        let mut differences = from_storage(new, version);
        let Some(before) = old.version(version.name()).filter(|_| !differences.is_empty()) else {
            findings.extend(differences.into_iter().map(|it| it.about(old, version)));
            continue;
        };
        let known = from_storage(old, before);
        let known: BTreeSet<_> = known.iter().map(|it| (it.rule, &it.path, &it.detail)).collect();
        // A field that leaves this version has its own finding.
        let removed = fields::pruned(before.schema(), version.schema());
        differences.retain(|it| !(before.is_served() && removed.contains(&it.path)));
        differences.retain(|it| !known.contains(&(it.rule, &it.path, &it.detail)));
        findings.extend(differences.into_iter().map(|it| it.about(old, version)));
    }
    findings
}

fn from_storage(crd: &Crd, version: &Version) -> Vec<Difference> {
    let storage = crd.storage_version();
    if !version.is_served() || version.name() == storage.name() || crd.converts_by_webhook() {
        return Vec::new();
    }
    let (served, stored) = (version.name(), storage.name());
    let mut differences = Vec::new();
    for difference in fields::compare(storage.schema(), version.schema()) {
        let lost = || {
            let message = format!(
                "{served} has no room for what {stored} stores here, and no webhook converts, so \
                 the first write through {served} prunes it."
            );
            (Rule::FieldNotServed, message)
        };
        let (rule, message) = match difference.rule {
            _ if difference.prunes() => lost(),
            // Of two types, at least one has values that the other lacks.
            Rule::TypeChanged => mismatch(&difference, served, stored),
            Rule::ListTypeChanged | Rule::MapTypeChanged => mismatch(&difference, served, stored),
            Rule::DefaultAdded | Rule::DefaultChanged => mismatch(&difference, served, stored),
            _ => continue,
        };
        differences.push(Difference { rule, severity: Breaking, message, ..difference });
    }
    let unstored = fields::compare(version.schema(), storage.schema()).into_iter();
    differences.extend(unstored.filter(Difference::prunes).map(|difference| Difference {
        rule: Rule::FieldNotStored,
        message: format!("The storage version {stored} lacks it, so it is pruned."),
        ..difference
    }));
    if storage.has_status_subresource() && !version.has_status_subresource() {
        let message = format!(
            "{served} has no status subresource and {stored} has one, so an ordinary write through \
             {served} replaces the status."
        );
        differences.push(Difference::new(Rule::VersionsDiffer, Breaking, message));
    }
    differences
}

fn mismatch(difference: &Difference, served: &str, stored: &str) -> (Rule, String) {
    let message = format!(
        "{served} differs from the storage version {stored}, and no webhook converts. Going from \
         {stored} to {served}: {}",
        difference.message
    );
    (Rule::VersionsDiffer, message)
}

/// An object is pruned by the schema of the version that it is stored in, even if that version is
/// no longer served.
pub(super) fn in_unserved_storage(change: &Change, old: &Version) -> Vec<Difference> {
    let is_stored = change.old().stored_versions().iter().any(|it| it == old.name());
    let new = change.new_crd().version(old.name()).filter(|it| is_stored && !it.is_served());
    let Some(new) = new.filter(|it| it.name() != change.target_of(old.name()).name()) else {
        return Vec::new();
    };
    let message = format!(
        "Objects may still be stored as {0}, and the new schema of {0} prunes it from them. Keep \
         that schema until `fleetwright upgrade` has moved them.",
        old.name()
    );
    let reported = fields::pruned(old.schema(), change.target_of(old.name()).schema());
    let pruned = fields::compare(old.schema(), new.schema()).into_iter();
    let pruned = pruned.filter(|it| it.prunes() && !reported.contains(&it.path));
    pruned
        .map(|it| Difference { rule: Rule::FieldNotStored, message: message.clone(), ..it })
        .collect()
}

/// The versions in which objects may be stored, and whose new schema prunes more than their old.
pub(crate) fn shrinking(old: &Crd, new: &Crd) -> Vec<String> {
    let shrinks = |name: &&String| {
        let schemas = old.version(name).zip(new.version(name));
        schemas.is_some_and(|(old, new)| {
            let mut differences = fields::compare(old.schema(), new.schema()).into_iter();
            differences
                .any(|it| it.prunes() || (it.rule == Rule::TypeChanged && it.severity > Notice))
        })
    };
    old.stored_versions().iter().filter(shrinks).cloned().collect()
}
