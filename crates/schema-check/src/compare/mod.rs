//! Comparing two CRDs, without objects.

mod constraints;
mod fields;
mod renames;
mod versions;

pub(crate) use versions::shrinking;

use crate::{
    Change, Crd, Finding, Rule,
    Severity::{Breaking, Notice},
    Version,
};

impl Change {
    pub fn schema_findings(&self) -> Vec<Finding> {
        let (old, new) = (self.old(), self.new_crd());
        let mut findings = identity(old, new);
        findings.extend(storage(old, new));
        for version in old.versions() {
            let found = of_version(self, version).into_iter();
            findings.extend(found.map(|it| it.in_version(version.name())));
        }
        for version in new.versions() {
            let found = versions::newly_from_storage(self, version).into_iter();
            findings.extend(found.map(|it| it.in_version(version.name())));
        }
        let added = new.versions().iter().filter(|it| it.is_served() && !old.serves(it.name()));
        findings
            .extend(added.map(|it| Rule::VersionAdded.notice(format!("{} is new.", it.name()))));
        findings.into_iter().map(|it| it.in_crd(old.name())).collect()
    }
}

fn identity(old: &Crd, new: &Crd) -> Vec<Finding> {
    let mut findings = Vec::new();
    if (old.name(), old.kind()) != (new.name(), new.kind()) {
        let (from, to, name) = (old.kind(), new.kind(), new.name());
        let message = format!(
            "{from} becomes {to} in {name}. Kubernetes moves no object to another Kind or group."
        );
        findings.push(Rule::CrdRenamed.breaking(message).detailed(format!("{to}.{}", new.group())));
    }
    if old.is_namespaced() != new.is_namespaced() {
        let scope = if new.is_namespaced() { "Namespaced" } else { "Cluster" };
        let message = format!(
            "The scope becomes {scope}. The API server refuses that, and deleting the CRD to \
             change it deletes its objects."
        );
        findings.push(Rule::ScopeChanged.breaking(message).detailed(scope));
    }
    if old.converts_by_webhook() != new.converts_by_webhook() {
        let unconverted = !new.converts_by_webhook() && new.versions().len() > 1;
        let severity = if unconverted { Breaking } else { Notice };
        let verb = if new.converts_by_webhook() { "now" } else { "no longer" };
        let message = format!("A webhook {verb} converts between versions.");
        findings.push(Rule::ConversionChanged.finding(severity, message));
    }
    findings
}

fn storage(old: &Crd, new: &Crd) -> Vec<Finding> {
    let mut findings = Vec::new();
    if old.name() != new.name() {
        return findings;
    }
    for name in old.stored_versions().iter().filter(|name| new.version(name).is_none()) {
        let message = format!(
            "{name} is in status.storedVersions, so the API server refuses a CRD without it. \
             `fleetwright upgrade` moves the objects first."
        );
        findings.push(Rule::StoredVersionRemoved.breaking(message).in_version(name));
    }
    let (from, to) = (old.storage_version().name(), new.storage_version().name());
    if from != to {
        let message = format!("Objects will be stored as {to}, each from its next write.");
        findings.push(Rule::StorageVersionChanged.notice(message).in_version(from));
    }
    findings
}

fn of_version(change: &Change, old: &Version) -> Vec<Finding> {
    let (name, target) = (old.name(), change.target_of(old.name()));
    let was_in_use = old.is_served() || change.old().stores(name);
    if !was_in_use && change.new_crd().version(name).is_some() {
        return Vec::new();
    }
    let mut findings = Vec::from_iter(retirement(change, old));
    findings.extend(["status", "scale"].iter().filter_map(|name| subresource(name, old, target)));
    for path in old.selectable_fields().filter(|it| target.selectable_fields().all(|to| to != *it))
    {
        let message = "A list or watch that selects by it is refused.";
        findings
            .push(Rule::SelectableFieldRemoved.breaking(message).at(path.trim_start_matches('.')));
    }
    findings.extend(fields::compare(old.schema(), target.schema()));
    if change.old().preserves_unknown_fields() && !change.new_crd().preserves_unknown_fields() {
        fold_pruning(&mut findings);
    }
    let suffix = match (target.name() != name, change.new_crd().converts_by_webhook()) {
        (true, true) => format!(" Compared with {}; the webhook may convert it.", target.name()),
        (true, false) => format!(" Compared with {}.", target.name()),
        (false, _) => String::new(),
    };
    for finding in &mut findings {
        finding.message += if finding.path.is_some() { &suffix } else { "" };
        finding.severity = if was_in_use { finding.severity } else { Notice };
    }
    findings.extend(versions::in_unserved_storage(change, old));
    findings
}

/// Every object in the schema would have a finding, and all have one cause.
fn fold_pruning(findings: &mut Vec<Finding>) {
    if findings.extract_if(.., |it| it.rule == Rule::UnknownFieldsPruned).count() > 0 {
        let message = "spec.preserveUnknownFields is no longer true, so every value that the \
                       schema does not declare is pruned.";
        let finding = Rule::UnknownFieldsPruned.breaking(message);
        findings.push(finding.detailed("spec.preserveUnknownFields"));
    }
}

fn retirement(change: &Change, old: &Version) -> Option<Finding> {
    let (rule, fate) = match change.new_crd().version(old.name()) {
        None => (Rule::VersionRemoved, "removed"),
        Some(_) if change.retires(old.name()) => (Rule::VersionUnserved, "no longer served"),
        Some(_) => return None,
    };
    let advice = change.new_crd().readable_version().filter(|_| old.is_served());
    let advice = advice.map(|it| format!(" Move its manifests and clients to {}.", it.name()));
    Some(rule.breaking(format!("{} is {fate}.{}", old.name(), advice.unwrap_or_default())))
}

fn subresource(name: &str, old: &Version, new: &Version) -> Option<Finding> {
    let mut scale_paths = old.scale().as_object().into_iter().flatten();
    let scale_moves = scale_paths.any(|(key, path)| new.scale()[key] != *path);
    let (severity, fate, detail) = match (old.has_subresource(name), new.has_subresource(name)) {
        (true, false) => (Breaking, "is removed", "removed".into()),
        (false, true) if name == "status" && old.schema().keeps(name) => {
            (Breaking, "is new, so ordinary writes no longer change the status", "added".into())
        }
        (false, true) => (Notice, "is new", "added".into()),
        (true, true) if name == "scale" && scale_moves => {
            (Breaking, "reads and writes other fields", new.scale().to_string())
        }
        _ => return None,
    };
    let message = format!("The {name} subresource {fate}.");
    Some(Rule::SubresourceChanged.finding(severity, message).detailed(format!("{name}: {detail}")))
}
