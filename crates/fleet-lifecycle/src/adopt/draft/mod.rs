//! Writes the Fleet that takes over a workload, and the notes that go with it.
//!
//! The Fleet holds the workload's variables as they are. The notes never hold one's value.

mod bucket;
mod celld;
mod disks;
mod notes;
mod ports;
mod repeats;
mod template;

use std::fmt::Display;

use fleetwright_api_types::{Fleet, RolloutStrategy};
use kube::Resource;
use serde_json::{Value, json};

use super::{Adoption, Celld, Found, Subject, found::text, judge};
use crate::render::without_nulls;

/// What only the user can say.
#[derive(Clone, Debug, Default)]
pub struct DraftOptions {
    /// `spec.replicated`.
    pub replicated: bool,
    /// `spec.bucket.url`.
    pub bucket: Option<String>,
    /// The workload's Helm release is being detached, so that is no longer to do.
    pub detach_from_helm: bool,
}

/// A Fleet with `adopt: true`, and what to know before applying it.
#[derive(Clone, Debug, Default)]
pub struct Draft {
    /// The whole object.
    pub fleet: Value,
    /// What to do first, in order.
    pub first: Vec<String>,
    /// What applying it changes.
    pub changes: Vec<String>,
    /// What was assumed, or left out.
    pub notes: Vec<String>,
}

/// Drafts the Fleet, or says why no Fleet can take this workload over.
pub fn draft(found: &Found, celld: &Celld, options: &DraftOptions) -> Result<Draft, String> {
    let mut drafter = Drafter { found, options, draft: Draft::default() };
    drafter.begin();
    drafter.add_template().map_err(|cause| unfit(found, &cause))?;
    drafter.add_disks().map_err(|cause| unfit(found, &cause))?;
    drafter.add_ports();
    drafter.add_bucket();
    drafter.add_rollout();
    drafter.leave_celld(celld);
    drafter.explain();
    drafter.finish()
}

struct Drafter<'a> {
    found: &'a Found,
    options: &'a DraftOptions,
    draft: Draft,
}

impl Drafter<'_> {
    fn begin(&mut self) {
        let (found, spec) = (self.found, self.found.spec());
        let has_disks = !found.claim_templates().is_empty();
        self.draft.fleet = json!({
            "apiVersion": Fleet::api_version(&()),
            "kind": Fleet::kind(&()),
            "metadata": {"name": found.name(), "namespace": self.namespace()},
            "spec": {
                "adopt": true,
                "profile": if has_disks { "Persistent" } else { "Bucket" },
                "layout": (found.is_stateful_set() && !has_disks).then_some("Ordered"),
                "replicated": has_disks.then_some(self.options.replicated),
                "replicas": found.replicas(),
                "selector": spec["selector"],
                "peerServiceName": self.peer_service_name(),
            },
        });
        if has_disks && !self.options.replicated {
            self.note(
                "`replicated` is false, so no disk is replaced unless you ask. Pass --replicated \
                 if every acknowledged write is on more than one member, and a member rebuilds \
                 itself on an empty disk.",
            );
        }
    }

    fn add_rollout(&mut self) {
        let spec = self.found.spec();
        for (from, to, default) in [
            ("minReadySeconds", "minReady", 0),
            ("progressDeadlineSeconds", "progressDeadline", 600),
        ] {
            if let Some(seconds) = spec[from].as_i64().filter(|seconds| *seconds != default) {
                self.spec()["rollout"][to] = json!(format!("{seconds}s"));
            }
        }
        if spec["strategy"]["type"] == "Recreate" {
            self.spec()["rollout"]["strategy"] = json!(RolloutStrategy::FullStop);
        }
        if spec["paused"] == true {
            self.pause("Deployment");
        }
    }

    fn pause(&mut self, kind: &str) {
        self.spec()["maintenance"]["paused"] = json!(true);
        self.note(format!(
            "The {kind} is paused, so the Fleet is too. Nothing is taken over until you remove \
             spec.maintenance.paused."
        ));
    }

    /// Asks the operator's own rules about the result.
    fn finish(mut self) -> Result<Draft, String> {
        self.draft.fleet = without_nulls(self.draft.fleet);
        let unfit = |cause: &dyn Display| unfit(self.found, cause);
        let name = self.found.name();
        if name.len() > 52 || name.contains('.') || name.starts_with(|c: char| c.is_ascii_digit()) {
            return Err(unfit(
                &"a Fleet's name starts with a letter, has no dot and at most 52 characters",
            ));
        }
        let fleet: Fleet =
            serde_json::from_value(self.draft.fleet.clone()).map_err(|it| unfit(&it))?;
        fleet.spec.validate().map_err(|invalid| unfit(&invalid))?;
        if let Adoption::Refused(refusals) = judge(&fleet, self.found, "") {
            let final_word = refusals.iter().any(|refusal| refusal.about == Subject::Workload);
            let messages: Vec<_> = refusals.into_iter().map(|refusal| refusal.message).collect();
            if final_word {
                return Err(messages.join(" "));
            }
            self.draft.first.extend(messages);
        }
        Ok(self.draft)
    }

    fn peer_service_name(&self) -> String {
        match text(&self.found.spec()["serviceName"]) {
            "" => format!("{}-peers", self.found.name()),
            name => name.into(),
        }
    }

    fn namespace(&self) -> &str {
        text(&self.found.workload["metadata"]["namespace"])
    }

    fn spec(&mut self) -> &mut Value {
        &mut self.draft.fleet["spec"]
    }

    fn pod(&mut self) -> &mut Value {
        &mut self.spec()["template"]["spec"]
    }

    fn change(&mut self, text: impl Into<String>) {
        self.draft.changes.push(text.into());
    }

    fn note(&mut self, text: impl Into<String>) {
        self.draft.notes.push(text.into());
    }
}

fn unfit(found: &Found, cause: &dyn Display) -> String {
    format!("No Fleet can describe {} {}: {cause}.", found.kind(), found.name())
}

/// Removes the items of a list that are `unwanted`, and the list with the last. Whether any were.
fn remove_items(parent: &mut Value, list: &str, unwanted: impl Fn(&Value) -> bool) -> bool {
    let Some(Value::Array(items)) = parent.get_mut(list) else { return false };
    let before = items.len();
    items.retain(|item| !unwanted(item));
    let removed = items.len() < before;
    if items.is_empty() {
        parent[list] = Value::Null;
    }
    removed
}

fn items_mut<'a>(parent: &'a mut Value, list: &str) -> impl Iterator<Item = &'a mut Value> {
    parent.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten()
}
