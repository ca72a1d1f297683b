//! What a change does to one object.

mod defaults;
mod upgrade;
mod validity;

use serde_json::Value;

use self::upgrade::Upgrade;
use crate::{Change, Finding, Rule, Version, compare};

impl Change {
    /// What happens to an object of the old CRD. Any other object has no findings.
    pub fn object_findings(&self, object: &Value) -> Vec<Finding> {
        self.rewritten_findings(object, object)
    }

    /// What still happens to an object if it is first rewritten from `before` to `after`.
    pub fn rewritten_findings(&self, before: &Value, after: &Value) -> Vec<Finding> {
        let (old, new) = (self.old(), self.new_crd());
        let Some(version) = old.version_named_by(before) else { return Vec::new() };
        let mut findings = Vec::new();
        if old.name() == new.name()
            && (old.is_namespaced(), old.kind()) != (new.is_namespaced(), new.kind())
        {
            let message = "It is deleted if the CRD is re-created with another scope or Kind.";
            findings.push(Rule::ObjectDeleted.loss(message));
        }
        match old.version(version) {
            Some(source) => findings.extend(follow(self, source, before, after)),
            None => {
                findings.push(Rule::Unknown.breaking("The old CRD does not have this version."))
            }
        }
        let place = |it: Finding| it.in_crd(old.name()).in_version(version).of(before);
        findings.into_iter().map(place).collect()
    }

    /// The owner references of an object, of any Kind, that name a version that goes away.
    pub fn owner_findings(&self, object: &Value) -> Vec<Finding> {
        let owners = object["metadata"]["ownerReferences"].as_array().into_iter().flatten();
        let finding = |(index, owner)| {
            let version = self.old().version_named_by(owner).filter(|it| self.retires(it))?;
            let finding = Rule::OwnerVersionGone.breaking(format!(
                "This {} names its owner by {version}, so it would never be garbage-collected. \
                 Change the reference to {}.",
                object["kind"].as_str().unwrap_or("object"),
                self.target_of(version).name()
            ));
            let path = format!("metadata.ownerReferences[{index}]");
            Some(finding.in_crd(self.old().name()).in_version(version).at(path).of(object))
        };
        owners.enumerate().filter_map(finding).collect()
    }
}

fn follow(change: &Change, source: &Version, before: &Value, after: &Value) -> Vec<Finding> {
    let target = change.target_of(source.name());
    let unknown = hidden_by_webhook(change, source).map(|why| Rule::Unknown.breaking(why));
    let mut findings = Vec::from_iter(unknown);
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
    let upgrade = Upgrade { change, source, target, stored, rewritten };
    for path in upgrade.prune(&mut next) {
        let what = if path.find(after).is_some_and(Value::is_null) { "null" } else { "value" };
        let finding = Rule::ValuePruned.loss(format!("This {what} would be pruned."));
        findings.push(upgrade.locate(finding, &path, after));
    }
    findings.extend(upgrade.losses_in_other_versions(&next));
    findings.extend(defaults::findings(&upgrade, &next));
    findings.extend(validity::findings(&upgrade, next));
    findings
}

/// Why only a conversion webhook can tell what becomes of an object in this version, if that is so.
fn hidden_by_webhook(change: &Change, source: &Version) -> Option<String> {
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
    if by_new {
        Some(format!("A webhook converts it to {stored_as}, and only that knows the result."))
    } else if by_old {
        Some("Its stored form depends on the old conversion webhook.".into())
    } else if old.converts_by_webhook() || new.converts_by_webhook() {
        let shrinking = change.shrinking.get_or_init(|| compare::shrinking(old, new));
        let version = shrinking.iter().find(|it| *it != name)?;
        Some(format!(
            "It may be stored as {version}, which loses fields, and only the webhook knows that form."
        ))
    } else {
        None
    }
}
