//! What a change does to one object.

mod defaults;
mod validity;
mod versions;

use serde_json::Value;

use crate::{
    Change, Finding, Path, Rule,
    Severity::{self, Breaking, Loss},
    Version,
};

/// One object on its way from an old version to a new one.
struct Passage<'a> {
    change: &'a Change,
    source: &'a Version,
    target: &'a Version,
    /// As it is stored now, but with only the defaults that it was given with.
    stored: Value,
    rewritten: bool,
}

pub(crate) fn findings(change: &Change, before: &Value, after: &Value) -> Vec<Finding> {
    let (old, new) = (change.old(), change.new_crd());
    let Some(version) = old.version_named_by(before) else { return Vec::new() };
    let mut findings = Vec::new();
    if old.name() == new.name()
        && (old.is_namespaced(), old.kind()) != (new.is_namespaced(), new.kind())
    {
        let message = "It is deleted if the CRD is re-created with another scope or Kind.";
        findings.push(Finding::new(old.name(), Rule::ObjectDeleted, Loss, message));
    }
    match old.version(version) {
        Some(source) => findings.extend(follow(change, source, before, after)),
        None => findings.push(Finding::unknown(old, "The old CRD does not have this version.")),
    }
    findings.into_iter().map(|finding| finding.in_version(version).of(before)).collect()
}

fn follow(change: &Change, source: &Version, before: &Value, after: &Value) -> Vec<Finding> {
    let target = change.target_of(source.name());
    let mut findings = Vec::from_iter(webhook_doubt(change, source));
    if !findings.is_empty() && target.name() != source.name() {
        return findings;
    }
    let rewritten = !std::ptr::eq(before, after) && before != after;
    let (mut stored, mut next) = (before.clone(), after.clone());
    // A manifest can have fields that never reached the cluster. They are not lost now.
    for path in source.prune(&mut stored) {
        if path.find(after) == path.find(before) {
            path.remove(&mut next);
        }
    }
    let passage = Passage { change, source, target, stored, rewritten };
    let pruned = passage.prune(&mut next);
    findings.extend(pruned.iter().map(|path| passage.loss(path, after)));
    findings.extend(versions::findings(&passage, &next));
    findings.extend(defaults::findings(&passage, &next));
    findings.extend(validity::findings(&passage, next));
    findings
}

fn webhook_doubt(change: &Change, source: &Version) -> Option<Finding> {
    let (old, new, name) = (change.old(), change.new_crd(), source.name());
    let (was_stored_as, stored_as) = (old.storage_version().name(), new.storage_version().name());
    let moves = change.target_of(name).name() != name;
    let by_new = new.converts_by_webhook()
        && name != stored_as
        && (moves || was_stored_as != stored_as || !old.converts_by_webhook());
    let unconverted = |version: &String| version != stored_as || version != name;
    let by_old = old.converts_by_webhook()
        && ((moves && name != was_stored_as)
            || (!new.converts_by_webhook() && old.stored_versions().iter().any(unconverted)));
    let shrinking = || change.shrinking_versions().iter().find(|it| *it != name);
    let message = if by_new {
        format!("A webhook converts it to {stored_as}, and only that knows the result.")
    } else if by_old {
        "Its stored form depends on the old conversion webhook.".into()
    } else if old.converts_by_webhook() || new.converts_by_webhook() {
        let version = shrinking()?;
        format!(
            "It may be stored as {version}, which loses fields, and only the webhook knows that form."
        )
    } else {
        return None;
    };
    Some(Finding::unknown(old, message))
}

impl Passage<'_> {
    /// A value must fit the version that it is read in, and the one that it is stored in.
    fn prune(&self, object: &mut Value) -> Vec<Path> {
        let mut pruned = self.target.prune(object);
        let new = self.change.new_crd();
        if self.target.name() != new.storage_version().name() && !new.converts_by_webhook() {
            let more = new.storage_version().prune(object);
            pruned.retain(|path| !more.iter().any(|ancestor| path.is_within(ancestor)));
            pruned.extend(more);
        }
        pruned
    }

    fn loss(&self, path: &Path, object: &Value) -> Finding {
        let message = match path.find(object) {
            Some(Value::Null) => "This null would be pruned.",
            _ => "This value would be pruned.",
        };
        self.finding(Rule::ValuePruned, Loss, path, object, message)
    }

    fn finding(
        &self,
        rule: Rule,
        severity: Severity,
        path: &Path,
        object: &Value,
        message: impl Into<String>,
    ) -> Finding {
        let shown = self.change.shows_values && !path.steps().is_empty();
        let value = path.find(object).filter(|_| shown).cloned();
        Finding {
            value,
            ..Finding::new(self.change.old().name(), rule, severity, message).at(path)
        }
    }
}

pub(crate) fn owner_findings(change: &Change, object: &Value) -> Vec<Finding> {
    let owners = object["metadata"]["ownerReferences"].as_array().into_iter().flatten();
    let finding = |(index, owner)| {
        let version = change.old().version_named_by(owner).filter(|it| change.retires(it))?;
        let message = format!(
            "This {} names its owner by {version}, so it would never be garbage-collected. \
             Change the reference to {}.",
            object["kind"].as_str().unwrap_or("object"),
            change.target_of(version).name()
        );
        let finding = Finding::new(change.old().name(), Rule::OwnerVersionGone, Breaking, message);
        Some(
            finding
                .in_version(version)
                .at(format_args!("metadata.ownerReferences[{index}]"))
                .of(object),
        )
    };
    owners.enumerate().filter_map(finding).collect()
}
