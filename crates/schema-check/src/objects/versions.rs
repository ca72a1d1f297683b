//! Values that an object loses in a version other than the one that it was given in.

use serde_json::Value;

use super::Passage;
use crate::{Finding, Path, Rule, Severity::Loss, Version};

/// `kept` is the object as its own version and the storage version would prune it.
pub(super) fn findings(passage: &Passage, kept: &Value) -> Vec<Finding> {
    let (old, new) = (passage.change.old(), passage.change.new_crd());
    if old.converts_by_webhook() || new.converts_by_webhook() {
        return Vec::new();
    }
    let passed = [passage.target.name(), new.storage_version().name()];
    let mut findings = Vec::new();
    for version in new.versions().iter().filter(|it| !passed.contains(&it.name())) {
        let name = version.name();
        let is_stored = old.stored_versions().iter().any(|it| it == name);
        let message = if version.is_served() {
            format!("The first write through {name} would prune this value.")
        } else if is_stored && !passage.rewritten {
            format!("This value would be pruned if the object is still stored as {name}.")
        } else {
            continue;
        };
        let before = old.version(name).filter(|it| it.is_served() || !version.is_served());
        findings.extend(newly_pruned(before, version, passage, kept).iter().map(|path| {
            passage.finding(Rule::ValuePruned, Loss, path, kept, &message).detailed(name)
        }));
    }
    findings
}

fn newly_pruned(
    old: Option<&Version>,
    new: &Version,
    passage: &Passage,
    kept: &Value,
) -> Vec<Path> {
    let mut pruned = new.pruned(kept);
    if let Some(old) = old.filter(|_| !pruned.is_empty()) {
        let known = old.pruned(&passage.stored);
        pruned.retain(|path| !known.iter().any(|ancestor| path.is_within(ancestor)));
    }
    pruned
}
