//! Comparing two CRDs, without objects.

mod constraints;
mod fields;
mod renames;
mod versions;

pub(crate) use versions::shrinking;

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
    detail: String,
    message: String,
}

impl Difference {
    fn new(rule: Rule, severity: Severity, message: impl Into<String>) -> Self {
        Self { rule, severity, path: String::new(), detail: String::new(), message: message.into() }
    }

    fn detailed(self, detail: impl ToString) -> Self {
        Self { detail: detail.to_string(), ..self }
    }

    /// Whether the second schema prunes values that the first one keeps.
    fn prunes(&self) -> bool {
        use Rule::{
            EmbeddedResourceChanged, FieldAdded, FieldRemoved, NullableRemoved, UnknownFieldsPruned,
        };
        self.severity == Breaking
            && matches!(
                self.rule,
                FieldRemoved
                    | FieldAdded
                    | UnknownFieldsPruned
                    | NullableRemoved
                    | EmbeddedResourceChanged
            )
    }

    fn about(self, crd: &Crd, version: &Version) -> Finding {
        let finding = Finding::new(crd.name(), self.rule, self.severity, self.message);
        finding.in_version(version.name()).at(self.path).detailed(self.detail)
    }
}

pub(crate) fn findings(change: &Change) -> Vec<Finding> {
    let (old, new) = (change.old(), change.new_crd());
    let mut findings = identity(old, new);
    findings.extend(storage(old, new));
    for version in old.versions() {
        findings.extend(of_version(change, version));
    }
    findings.extend(versions::findings(change));
    let added = new.versions().iter().filter(|it| it.is_served() && !old.serves(it.name()));
    findings.extend(added.map(|version| {
        Finding::new(old.name(), Rule::VersionAdded, Notice, format!("{} is new.", version.name()))
    }));
    findings
}

fn identity(old: &Crd, new: &Crd) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut add = |rule, severity, detail: &str, message: String| {
        findings.push(Finding::new(old.name(), rule, severity, message).detailed(detail));
    };
    if (old.name(), old.kind()) != (new.name(), new.kind()) {
        let message = format!(
            "{} becomes {} in {}. Kubernetes moves no object to another Kind or group.",
            old.kind(),
            new.kind(),
            new.name()
        );
        add(Rule::CrdRenamed, Breaking, &format!("{}.{}", new.kind(), new.group()), message);
    }
    if old.is_namespaced() != new.is_namespaced() {
        let scope = if new.is_namespaced() { "Namespaced" } else { "Cluster" };
        let message = format!(
            "The scope becomes {scope}. The API server refuses that, and deleting the CRD to \
             change it deletes its objects."
        );
        add(Rule::ScopeChanged, Breaking, scope, message);
    }
    if old.converts_by_webhook() != new.converts_by_webhook() {
        let unconverted = !new.converts_by_webhook() && new.versions().len() > 1;
        let verb = if new.converts_by_webhook() { "now" } else { "no longer" };
        let message = format!("A webhook {verb} converts between versions.");
        add(Rule::ConversionChanged, if unconverted { Breaking } else { Notice }, "", message);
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
    differences.extend(selectable_fields(old, target));
    differences.extend(fields::compare(old.schema(), target.schema()));
    if change.old().preserves_unknown_fields() && !change.new_crd().preserves_unknown_fields() {
        fold_pruning(&mut differences);
    }
    let suffix = match (target.name() != name, change.new_crd().converts_by_webhook()) {
        (true, true) => format!(" Compared with {}; the webhook may convert it.", target.name()),
        (true, false) => format!(" Compared with {}.", target.name()),
        (false, _) => String::new(),
    };
    for difference in &mut differences {
        difference.message += if difference.path.is_empty() { "" } else { &suffix };
        difference.severity = if was_in_use { difference.severity } else { Notice };
    }
    differences.extend(versions::in_unserved_storage(change, old));
    differences.into_iter().map(|it| it.about(change.old(), old)).collect()
}

/// Every object in the schema would have a finding, and all have one cause.
fn fold_pruning(differences: &mut Vec<Difference>) {
    let count = differences.len();
    differences.retain(|it| it.rule != Rule::UnknownFieldsPruned);
    if differences.len() < count {
        let message = "spec.preserveUnknownFields is no longer true, so every value that the \
                       schema does not declare is pruned.";
        let difference = Difference::new(Rule::UnknownFieldsPruned, Breaking, message);
        differences.push(difference.detailed("spec.preserveUnknownFields"));
    }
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
    Some(Difference::new(rule, Breaking, message))
}

fn subresources<'a>(old: &'a Version, new: &'a Version) -> impl Iterator<Item = Difference> + 'a {
    let mut scale_paths = old.scale().as_object().into_iter().flatten();
    let scale_moves = scale_paths.any(|(key, path)| new.scale()[key] != *path);
    ["status", "scale"].into_iter().filter_map(move |name| {
        let (severity, fate, detail) = match (old.has_subresource(name), new.has_subresource(name))
        {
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
        let difference = Difference::new(Rule::SubresourceChanged, severity, message);
        Some(difference.detailed(format_args!("{name}: {detail}")))
    })
}

fn selectable_fields<'a>(
    old: &'a Version,
    new: &'a Version,
) -> impl Iterator<Item = Difference> + 'a {
    let gone = old.selectable_fields().filter(|path| new.selectable_fields().all(|it| it != *path));
    gone.map(|path| {
        let message = "A list or watch that selects by it is refused.";
        let difference = Difference::new(Rule::SelectableFieldRemoved, Breaking, message);
        Difference { path: path.trim_start_matches('.').into(), ..difference }
    })
}
