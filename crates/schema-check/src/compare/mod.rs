//! Comparing two CRDs, without objects.

mod constraints;
mod fields;
mod renames;

use crate::{
    Change, Crd, Finding, Rule,
    Severity::{self, Breaking, Notice},
    Version,
};

/// A finding that has yet to be given its CRD and version.
struct Difference {
    rule: Rule,
    severity: Severity,
    path: String,
    message: String,
}

pub(crate) fn findings(change: &Change) -> Vec<Finding> {
    let (old, new) = (change.old(), change.new_crd());
    let mut findings = identity(old, new);
    findings.extend(storage(old, new));
    for version in old.versions() {
        findings.extend(of_version(change, version));
    }
    let added = new.versions().iter().filter(|it| it.is_served() && !old.serves(it.name()));
    findings.extend(added.map(|version| {
        Finding::new(old.name(), Rule::VersionAdded, Notice, format!("{} is new.", version.name()))
    }));
    findings
}

fn identity(old: &Crd, new: &Crd) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut add = |rule, severity, message: String| {
        findings.push(Finding::new(old.name(), rule, severity, message));
    };
    if (old.name(), old.kind()) != (new.name(), new.kind()) {
        let message = format!(
            "{} becomes {} in {}. Kubernetes moves no object to another Kind or group.",
            old.kind(),
            new.kind(),
            new.name()
        );
        add(Rule::CrdRenamed, Breaking, message);
    }
    if old.is_namespaced() != new.is_namespaced() {
        let scope = if new.is_namespaced() { "Namespaced" } else { "Cluster" };
        let message = format!(
            "The scope becomes {scope}. The API server refuses that, and deleting the CRD to \
             change it deletes its objects."
        );
        add(Rule::ScopeChanged, Breaking, message);
    }
    if old.converts_by_webhook() != new.converts_by_webhook() {
        let unconverted = !new.converts_by_webhook() && new.versions().len() > 1;
        let verb = if new.converts_by_webhook() { "now" } else { "no longer" };
        let message = format!("A webhook {verb} converts between versions.");
        add(Rule::ConversionChanged, if unconverted { Breaking } else { Notice }, message);
    }
    findings
}

fn storage(old: &Crd, new: &Crd) -> Vec<Finding> {
    if old.name() != new.name() {
        return Vec::new();
    }
    let still_stored = old.stored_versions().iter().filter(|name| new.version(name).is_none());
    let refusal = |name: &String| {
        let message = format!(
            "{name} is in status.storedVersions, so the API server refuses a CRD without it. \
             `fleetwright upgrade` moves the objects first."
        );
        Finding::new(old.name(), Rule::StoredVersionRemoved, Breaking, message).in_version(name)
    };
    let mut findings: Vec<_> = still_stored.map(refusal).collect();
    let (from, to) = (old.storage_version().name(), new.storage_version().name());
    if from != to {
        let message = format!("Objects will be stored as {to}, each from its next write.");
        let finding = Finding::new(old.name(), Rule::StorageVersionChanged, Notice, message);
        findings.push(finding.in_version(from));
    }
    findings
}

fn of_version(change: &Change, old: &Version) -> Vec<Finding> {
    let (name, target) = (old.name(), change.target_of(old.name()));
    let was_in_use = old.is_served() || change.old().stored_versions().iter().any(|it| it == name);
    if !was_in_use && change.new_crd().version(name).is_some() {
        return Vec::new();
    }
    let mut differences = Vec::from_iter(retirement(change, old));
    differences.extend(subresources(old, target));
    differences.extend(fields::compare(old.schema(), target.schema()));
    differences.extend(not_stored(change, old));
    let suffix = match (target.name() != name, change.new_crd().converts_by_webhook()) {
        (true, true) => format!(" Compared with {}; the webhook may convert it.", target.name()),
        (true, false) => format!(" Compared with {}.", target.name()),
        (false, _) => String::new(),
    };
    let finish = |Difference { rule, severity, path, mut message }| {
        message += if path.is_empty() { "" } else { &suffix };
        let severity = if was_in_use { severity } else { Notice };
        Finding::new(change.old().name(), rule, severity, message).in_version(name).at(path)
    };
    differences.into_iter().map(finish).collect()
}

fn retirement(change: &Change, old: &Version) -> Option<Difference> {
    let (rule, fate) = match change.new_crd().version(old.name()) {
        None => (Rule::VersionRemoved, "removed"),
        Some(_) if change.retires(old.name()) => (Rule::VersionUnserved, "no longer served"),
        Some(_) => return None,
    };
    let advice = change.new_crd().readable_version().filter(|_| old.is_served());
    let advice = advice.map(|it| format!(" Move its manifests and clients to {}.", it.name()));
    let message = format!("{} is {fate}.{}", old.name(), advice.unwrap_or_default());
    Some(Difference { rule, severity: Breaking, path: String::new(), message })
}

fn subresources<'a>(old: &'a Version, new: &'a Version) -> impl Iterator<Item = Difference> + 'a {
    ["status", "scale"].into_iter().filter_map(|name| {
        let (severity, fate) = match (old.has_subresource(name), new.has_subresource(name)) {
            (true, false) => (Breaking, "is removed"),
            (false, true) if name == "status" && old.schema().field(name).is_some() => {
                (Breaking, "is new, so ordinary writes no longer change the status")
            }
            (false, true) => (Notice, "is new"),
            _ => return None,
        };
        let message = format!("The {name} subresource {fate}.");
        Some(Difference { rule: Rule::SubresourceChanged, severity, path: String::new(), message })
    })
}

/// Without a webhook, a field of a served version lasts only if the storage version has it too.
fn not_stored(change: &Change, old: &Version) -> Vec<Difference> {
    let (target, storage) = (change.target_of(old.name()), change.new_crd().storage_version());
    if target.name() == storage.name() || change.new_crd().converts_by_webhook() {
        return Vec::new();
    }
    let mut known = fields::pruned(old.schema(), target.schema());
    if !change.old().converts_by_webhook() {
        known.extend(fields::pruned(old.schema(), change.old().storage_version().schema()));
    }
    let message = format!("The storage version {} lacks it, so it is pruned.", storage.name());
    let lost = fields::pruned(old.schema(), storage.schema());
    let difference = |path: &String| Difference {
        rule: Rule::FieldNotStored,
        severity: Breaking,
        path: path.clone(),
        message: message.clone(),
    };
    lost.difference(&known).map(difference).collect()
}
