//! Takes over a running workload in place.
//!
//! [`draft`] writes the Fleet for a workload, and [`judge`] says what the operator does with one.
//!
//! Invariants:
//! - Everything is judged before anything is written, so a refusal leaves all untouched.
//! - The workload changes hands last. Until then the same judgement leads to the remaining writes.
//! - No write here stops a Pod or changes a Pod template. The ordinary rollout does that.

mod budget;
mod claims;
mod draft;
mod found;
mod port_names;
mod service;
mod workload;

pub use draft::{Draft, DraftOptions, draft};
use fleetwright_api_types::{Fleet, keys::FLEET_LABEL};
use fleetwright_ownership::{Handover, Manifest, ObjectKey, Reach};
pub use found::{Celld, Found};
use found::{items, name, text};
use k8s_openapi::api::core::v1::Pod;
use serde_json::{Value, json};

use crate::render::{Companion, Renderer};

/// Annotations by which an earlier manager would claim, prune or revert an object.
const STALE_ANNOTATIONS: [&str; 3] =
    ["kubectl.kubernetes.io/last-applied-configuration", "meta.helm.sh/", "celld.eric.dev/"];

/// What to do about a workload that a Fleet with `adopt: true` does not yet own.
#[derive(Clone, Debug, PartialEq)]
pub enum Adoption {
    /// Write nothing.
    Refused(Vec<Refusal>),
    /// Make these writes, if any, and judge again once the workload's controller has caught up.
    Prepare(Vec<Write>),
    /// Make these writes in order. After the last, the workload is the Fleet's.
    Take(Vec<Write>),
}

/// Why a workload is not taken over.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// What stands in the way.
    pub about: Subject,
    /// The cause and the next step.
    pub message: String,
}

/// The kind of object that stands in the way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    /// The workload itself.
    Workload,
    /// A member's claim.
    Claim,
    /// A Service, budget or NetworkPolicy.
    Companion,
}

/// One write. `live` is the object as it was judged.
#[derive(Clone, Debug, PartialEq)]
pub enum Write {
    /// A merge patch, if the object is unchanged.
    Patch { target: ObjectKey, live: Value, patch: Value },
    /// Gives the fleet's label to the object with this UID.
    Label { target: ObjectKey, uid: String },
    /// Has the API server list the object's fields, so that they can change hands.
    TrackFields { target: ObjectKey, live: Value },
    /// Deletes a budget, if it is unchanged.
    Delete { target: ObjectKey, live: Value },
    /// Makes an object ours.
    TakeOver(Handover),
    /// Applies a companion that is absent or ours by now.
    Apply(Box<Manifest>),
    /// Re-creates the workload as this object, with its Pods left running.
    Recreate(Value),
}

/// Judges a take-over. A gate admits the operator's Pods in `operator_namespace`.
pub fn judge(fleet: &Fleet, found: &Found, operator_namespace: &str) -> Adoption {
    let renderer = Renderer::new(fleet);
    let wanted = renderer.companions(operator_namespace).into_iter().filter_map(|it| match it {
        Companion::Wanted(manifest) => Some(*manifest),
        Companion::Unwanted(_) => None,
    });
    let take_over = TakeOver { fleet, found, companions: wanted.collect(), renderer };
    let refusals = take_over.refusals();
    if !refusals.is_empty() {
        return Adoption::Refused(refusals);
    }
    take_over.preparation().map_or_else(|| Adoption::Take(take_over.writes()), Adoption::Prepare)
}

struct TakeOver<'a> {
    fleet: &'a Fleet,
    found: &'a Found,
    renderer: Renderer<'a>,
    companions: Vec<Manifest>,
}

impl TakeOver<'_> {
    fn refusals(&self) -> Vec<Refusal> {
        let about = |about, messages: Vec<String>| {
            messages.into_iter().map(move |message| Refusal { about, message })
        };
        let workload: Vec<_> = about(Subject::Workload, self.workload_refusals()).collect();
        if !workload.is_empty() {
            // The rest would be judged against the wrong members.
            return workload;
        }
        let mut companions = self.budget_refusals();
        companions.extend(self.foreign_companions().flat_map(|it| self.companion_refusal(it)));
        companions.extend(self.port_name_refusals());
        let claims = about(Subject::Claim, self.claim_refusals());
        claims.chain(about(Subject::Companion, companions)).collect()
    }

    fn companion_refusal(&self, (manifest, live): (&Manifest, &Value)) -> Option<String> {
        let target = manifest.target();
        self.live_controller(&target.resource.kind, live).or_else(|| match &*target.resource.kind {
            "Service" => self.service_refusal(manifest, live),
            "NetworkPolicy" => Some(format!(
                "{target} exists, and taking it over could open what it closes. Remove \
                 spec.isolation to keep it as it is, or delete it."
            )),
            _ => None,
        })
    }

    fn preparation(&self) -> Option<Vec<Write>> {
        let budget = self.foreign_companions().filter(|(it, _)| !is_service(it));
        let budget = budget.map(|(manifest, live)| (manifest.target().clone(), live));
        let untracked = budget.chain([(self.workload_target(), &self.found.workload)]);
        let untracked = untracked.filter(|(_, live)| live["metadata"]["managedFields"].is_null());
        let track: Vec<_> = untracked
            .map(|(target, live)| Write::TrackFields { target, live: live.clone() })
            .collect();
        if track.is_empty() { self.hold_workload() } else { Some(track) }
    }

    /// Pods come before Services, which may select them by our label, and a surplus budget goes
    /// before ours comes, since no Pod under two can be evicted.
    fn writes(&self) -> Vec<Write> {
        let unlabelled = self.found.members().filter(|pod| !self.is_labelled(pod));
        let label = |pod| Write::Label {
            target: self.target::<Pod>(pod),
            uid: text(&pod["metadata"]["uid"]).into(),
        };
        let mut writes: Vec<_> = unlabelled.map(label).collect();
        writes.extend(self.claim_writes());
        writes.extend(self.budget_deletions());
        writes.extend(self.foreign_companions().map(|(manifest, live)| {
            let reach = match is_service(manifest) {
                true => Reach::Items("ports", items(&manifest.body()["spec"]["ports"]).into()),
                false => Reach::Spec,
            };
            Write::TakeOver(self.handover(manifest.target().clone(), live, &reach))
        }));
        writes.extend(self.companions.iter().map(|it| Write::Apply(it.clone().into())));
        writes.push(self.workload_write());
        writes
    }

    fn foreign_companions(&self) -> impl Iterator<Item = (&Manifest, &Value)> {
        let live = self.companions.iter().filter_map(|manifest| {
            let target = manifest.target();
            let all = match &*target.resource.kind {
                "Service" => &self.found.services,
                "NetworkPolicy" => &self.found.policies,
                _ => &self.found.budgets,
            };
            Some((manifest, all.iter().find(|live| name(live) == target.name)?))
        });
        live.filter(|(_, live)| !found::controller(live).is_some_and(|it| self.is_fleet(it)))
    }

    fn handover(&self, target: ObjectKey, live: &Value, reach: &Reach) -> Handover {
        Handover::new(target, self.renderer.owner(), live, reach)
            .with_label(FLEET_LABEL, self.name())
            .without_owners(|owner| self.found.is_gone(owner))
            .without_annotations(is_stale_annotation)
    }

    /// Why an object cannot be taken from its controller, unless that is gone.
    fn live_controller(&self, kind: &str, live: &Value) -> Option<String> {
        let owner = found::controller(live).filter(|it| !self.is_fleet(it))?;
        let whose = format!("{} {}", text(&owner["kind"]), text(&owner["name"]));
        (!self.found.is_gone(owner)).then(|| {
            format!(
                "{kind} {} belongs to {whose}. Stop its controller, then delete {whose} with \
                 `kubectl delete --cascade=orphan`, or remove the owner reference.",
                name(live)
            )
        })
    }

    fn is_fleet(&self, owner: &Value) -> bool {
        owner["uid"] == *self.renderer.owner().uid
    }

    fn is_labelled(&self, live: &Value) -> bool {
        found::labels(live)[FLEET_LABEL] == self.name()
    }

    fn name(&self) -> &str {
        &self.renderer.owner().target.name
    }

    fn namespace(&self) -> &str {
        self.fleet.metadata.namespace.as_deref().unwrap_or_default()
    }

    fn target<K: kube::Resource<DynamicType = ()>>(&self, live: &Value) -> ObjectKey {
        ObjectKey::of::<K>(self.namespace(), name(live))
    }
}

/// The merge patch that gives an object to the fleet `name`.
pub fn label_patch(name: &str) -> Value {
    json!({"metadata": {"labels": {FLEET_LABEL: name}}})
}

fn is_service(manifest: &Manifest) -> bool {
    manifest.target().resource.kind == "Service"
}

fn is_stale_annotation(key: &str) -> bool {
    STALE_ANNOTATIONS.iter().any(|stale| key.starts_with(stale))
}

#[cfg(test)]
mod tests;
