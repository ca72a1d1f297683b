//! Whether an object stays valid, and whether it can still be updated if not.

use std::collections::HashSet;

use serde_json::Value;

use super::upgrade::Upgrade;
use crate::{
    Finding, Rule,
    Severity::{Breaking, Notice},
    Violation,
};

/// `next` is the object as the new CRD would prune it.
pub(super) fn findings(upgrade: &Upgrade, mut next: Value) -> Vec<Finding> {
    if !upgrade.rewritten {
        // The write that stored it stored the old defaults.
        upgrade.source.apply_defaults(&mut next);
        upgrade.prune(&mut next);
    }
    upgrade.target.apply_defaults(&mut next);
    let violations = upgrade.target.validate(&next);
    if violations.is_empty() {
        return Vec::new();
    }
    let mut now = upgrade.stored.clone();
    upgrade.source.apply_defaults(&mut now);
    let known: HashSet<_> = upgrade.source.validate(&now).into_iter().collect();
    let is_old = |it: &Violation| known.contains(it) && it.path.find(&now) == it.path.find(&next);
    let refusals = upgrade.target.validate_update(&next, &next);
    let (updates, is_stuck) = (updates(&refusals), refusals.iter().any(|it| !it.unknown));
    let finding = |violation: &Violation| {
        let subject = if violation.path.steps().is_empty() { "The object" } else { "It" };
        let reason = &violation.reason;
        let (rule, severity, sequel) = match (violation.unknown, is_old(violation)) {
            // The server has already put this very value to this very check.
            (true, true) => return None,
            (true, false) => (Rule::Unknown, Breaking, "Only the API server can check that."),
            (false, true) => (Rule::ObjectInvalid, Notice, "It is invalid already."),
            (false, false) => (Rule::ObjectInvalid, Breaking, updates),
        };
        let message = format!("{subject} {reason}. {sequel}");
        let detail = format!("{reason}{}", if is_stuck { "; no update passes" } else { "" });
        Some(upgrade.locate(
            rule.finding(severity, message).detailed(detail),
            &violation.path,
            &next,
        ))
    };
    violations.iter().filter_map(finding).collect()
}

/// `refusals` are those of an update that changes only a label.
fn updates(refusals: &[Violation]) -> &'static str {
    if refusals.is_empty() {
        "Ratcheting lets updates through that leave this part unchanged."
    } else if refusals.iter().all(|refusal| refusal.unknown) {
        "Whether ratcheting lets updates through is unknown."
    } else {
        "Ratcheting does not help: every update is refused until the object is mended."
    }
}
