//! One object on its way from an old version to a new one, and the values that it loses.

use serde_json::Value;

use crate::{Change, Finding, Path, Rule, Version};

pub(super) struct Upgrade<'a> {
    pub(super) change: &'a Change,
    pub(super) source: &'a Version,
    pub(super) target: &'a Version,
    /// As it is stored now, but with only the defaults that it was given with.
    pub(super) stored: Value,
    pub(super) rewritten: bool,
}

impl Upgrade<'_> {
    /// A value must fit the version that it is read in, and the one that it is stored in.
    pub(super) fn prune(&self, object: &mut Value) -> Vec<Path> {
        let mut pruned = self.target.prune(object);
        let new = self.change.new_crd();
        if self.target.name() != new.storage_version().name() && !new.converts_by_webhook() {
            let more = new.storage_version().prune(object);
            pruned.retain(|path| !path.is_within_any(&more));
            pruned.extend(more);
        }
        pruned
    }

    /// What the remaining versions would take from `kept`, which [`Self::prune`] has left.
    pub(super) fn losses_in_other_versions(&self, kept: &Value) -> Vec<Finding> {
        let (old, new) = (self.change.old(), self.change.new_crd());
        if old.converts_by_webhook() || new.converts_by_webhook() {
            return Vec::new();
        }
        let passed = [self.target.name(), new.storage_version().name()];
        let mut findings = Vec::new();
        for version in new.versions().iter().filter(|it| !passed.contains(&it.name())) {
            let name = version.name();
            let message = if version.is_served() {
                format!("The first write through {name} would prune this value.")
            } else if old.stores(name) && !self.rewritten {
                format!("This value would be pruned if the object is still stored as {name}.")
            } else {
                continue;
            };
            let mut pruned = version.pruned(kept);
            let before = old.version(name).filter(|it| it.is_served() || !version.is_served());
            if let Some(before) = before.filter(|_| !pruned.is_empty()) {
                let known = before.pruned(&self.stored);
                pruned.retain(|path| !path.is_within_any(&known));
            }
            let loss = || Rule::ValuePruned.loss(&message).detailed(name);
            findings.extend(pruned.iter().map(|path| self.locate(loss(), path, kept)));
        }
        findings
    }

    /// Gives a finding its path, and the object's value there if values were asked for.
    pub(super) fn locate(&self, finding: Finding, path: &Path, object: &Value) -> Finding {
        let shown = self.change.shows_values && !path.steps().is_empty();
        Finding { value: path.find(object).filter(|_| shown).cloned(), ..finding.at(path) }
    }
}
