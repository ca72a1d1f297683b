//! The rules by which ownership is broken. Where the evidence was not seen, nothing is found.

use std::collections::{HashMap, HashSet};

use fleetwright_api_types::{flux, keys::FLEET_LABEL};
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::OwnerReference, jiff::Timestamp};
use serde::Serialize;

use super::{
    CLAIM, FLEET, Graph, Identity, NAMESPACE, Node, OwnerState, POD,
    helm::{self, Uninstall},
};

/// The kinds of damage. `docs/ownership.md` describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    OwnerGone,
    OwnerInOtherNamespace,
    OwnerVersionGone,
    StuckDeleting,
    FluxFinalizerMissing,
    ReleaseOrphaned,
    ClaimUnused,
}

/// One piece of damage.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub rule: Rule,
    #[serde(flatten)]
    pub object: Identity,
    pub message: String,
    pub next_step: String,
}

impl Node<'_> {
    fn finding(&self, rule: Rule, message: String, next_step: String) -> Finding {
        Finding { rule, object: self.identity(), message, next_step }
    }
}

impl Graph<'_> {
    /// An object is stuck if it was due to go before `stuck_before`.
    pub fn audit(&self, stuck_before: Timestamp) -> Vec<Finding> {
        let mut findings = Vec::new();
        let within = |it: &&Node| {
            let home =
                if it.is(NAMESPACE) { Some(&it.meta.name) } else { it.meta.namespace.as_ref() };
            self.namespace.is_none() || home == self.namespace.as_ref()
        };
        for node in self.nodes.iter().filter(within) {
            if node.is_terminating() {
                findings.extend(stuck(node, stuck_before));
                continue;
            }
            let owners = node.meta.owner_references.iter();
            findings.extend(owners.filter_map(|owner| self.broken_reference(node, owner)));
            findings.extend(unguarded_release(node));
        }
        findings.extend(self.orphans().iter().filter_map(|it| self.orphaned_release(it)));
        findings.extend(self.unused_claims());
        findings.sort();
        findings
    }

    fn broken_reference(&self, node: &Node, to: &OwnerReference) -> Option<Finding> {
        let (owner, version) = (format!("{} {}", to.kind, to.name), &to.api_version);
        let (edit, delete) = (node.kubectl("edit"), node.kubectl("delete"));
        let keep_or_delete =
            format!("To keep it, remove that reference with {edit}. If not, {delete}.");
        let (rule, message, next_step) = match self.owner_state(node, to) {
            OwnerState::Live(_) | OwnerState::Unknown => return None,
            OwnerState::Gone => {
                let here = if self.namespace.is_some() { " from this namespace" } else { "" };
                let message = format!(
                    "Its owner {owner} is gone{here}. The garbage collector can delete it at any \
                     time, unless another owner holds it."
                );
                (Rule::OwnerGone, message, keep_or_delete)
            }
            OwnerState::KindGone => {
                let message = format!(
                    "Its owner {owner} is gone with its kind in {version}, so it is never collected."
                );
                (Rule::OwnerGone, message, keep_or_delete)
            }
            OwnerState::Elsewhere(found) => {
                let home = found.map(|it| format!("namespace {}", self.nodes[it].namespace()));
                let home = home.unwrap_or("a namespace".into());
                let effect = match node.meta.namespace {
                    Some(_) => "The garbage collector takes that owner for gone",
                    None => "A cluster-scoped object with such an owner is never collected",
                };
                let message = format!("Its owner {owner} is in {home}. {effect}.");
                let step = format!("Remove that reference with {edit}, and mend what wrote it.");
                (Rule::OwnerInOtherNamespace, message, step)
            }
            OwnerState::VersionGone(kind, found) => {
                let message = format!(
                    "It names its owner {owner} by {version}, which is not served, so it is never \
                     collected."
                );
                let served = &kind.resource.api_version;
                let next_step = match found {
                    Some(_) => format!("Change that reference to {served} with {edit}."),
                    None => format!("That owner was not found in {served}. {keep_or_delete}"),
                };
                (Rule::OwnerVersionGone, message, next_step)
            }
        };
        Some(node.finding(rule, message, next_step))
    }

    fn orphaned_release(&self, install: &helm::Install) -> Option<Finding> {
        let helm::Install { origin: (home, source), name, namespace, .. } = install;
        // An uninstall leaves the objects that are to be kept, too.
        let outcomes = self.uninstall(install);
        let is_kept = |index: usize| match outcomes[&index] {
            Uninstall::Keeps => true,
            Uninstall::Deletes => false,
            Uninstall::Unknown(_) if !install.storage.is_empty() => false,
            // No manifest lists it any more, so only the object can say why it is still there.
            Uninstall::Unknown(_) | Uninstall::Ignores => self.nodes[index].is_kept(),
        };
        let is_left = |&&index: &&usize| !is_kept(index) && !self.nodes[index].is_terminating();
        let left = self.nodes[*install.objects.iter().find(is_left)?].identity();
        let storage = install.storage.first().map(|&it| self.nodes[it].namespace());
        let is_home = |(_, it): (usize, &Node)| it.meta.name == *home;
        let could_be_here = self.catalog.preferred(flux::GROUP, flux::KIND).is_some()
            && (!self.saw(NAMESPACE) || self.all(NAMESPACE).any(is_home));
        let doubt = match (could_be_here, storage) {
            (false, _) => "First make sure that no Flux in another cluster manages it. ",
            (_, None) => "Its storage was not seen; `helm list -A` finds its namespace. ",
            _ => "",
        };
        let within = storage.unwrap_or(namespace);
        Some(Finding {
            rule: Rule::ReleaseOrphaned,
            object: Identity {
                namespace: Some(within.into()),
                kind: "Helm release".into(),
                name: (*name).into(),
                api_version: String::new(),
                uid: String::new(),
            },
            message: format!(
                "Flux installed it for HelmRelease {home}/{source}, which is gone. {left} is \
                 still there."
            ),
            next_step: format!(
                "{doubt}To keep it, create that HelmRelease again. If not, \
                 `helm uninstall {name} -n {within}`."
            ),
        })
    }

    fn unused_claims(&self) -> Vec<Finding> {
        if !self.saw(FLEET) || !self.saw(POD) {
            return Vec::new();
        }
        let id = |it: &Node| (it.namespace().to_owned(), it.meta.name.clone());
        let fleets: HashMap<_, _> = self.all(FLEET).map(|(_, it)| (id(it), it)).collect();
        let pods: HashSet<_> = self.all(POD).map(|(_, it)| id(it)).collect();
        let unused = |(_, claim): (usize, &Node)| {
            let fleet = claim.label(FLEET_LABEL).filter(|_| !claim.is_terminating())?;
            let ordinal: Option<i64> = claim.meta.name.rsplit('-').next()?.parse().ok();
            let here = |name: String| (claim.namespace().to_owned(), name);
            if ordinal.is_some_and(|it| pods.contains(&here(format!("{fleet}-{it}")))) {
                return None;
            }
            let (message, to_keep) = match fleets.get(&here(fleet.into())) {
                None => (format!("Its Fleet {fleet} is gone."), "A Fleet of that name"),
                Some(found) => {
                    let replicas =
                        found.spec["replicas"].as_i64().filter(|it| ordinal >= Some(*it))?;
                    (format!("Fleet {fleet} was scaled in to {replicas}."), "Scaling out")
                }
            };
            let delete = claim.kubectl("delete");
            let next_step =
                format!("{to_keep} uses it again. If its data is not needed, {delete}.");
            Some(claim.finding(Rule::ClaimUnused, message, next_step))
        };
        self.all(CLAIM).filter_map(unused).collect()
    }
}

fn stuck(node: &Node, stuck_before: Timestamp) -> Option<Finding> {
    let since = node.meta.deletion_timestamp.as_ref().filter(|it| it.0 <= stuck_before)?.0;
    let holders = match &node.meta.finalizers[..] {
        [] if node.is(NAMESPACE) => "the finalizer kubernetes".into(),
        [] => "no finalizer".into(),
        [one] => format!("the finalizer {one}"),
        all => format!("the finalizers {}", all.join(", ")),
    };
    let (describe, edit) = (node.kubectl("describe"), node.kubectl("edit"));
    let next_step = match node.meta.finalizers.first().map(String::as_str) {
        None if node.is(NAMESPACE) => format!("{describe} names what is left in it."),
        None if node.is(POD) => {
            format!("Its kubelet has not stopped it. {describe} names the node.")
        }
        None => format!("See {describe}."),
        Some("foregroundDeletion") => {
            "It waits for its dependents, which `fleetwright tree` lists.".into()
        }
        Some("kubernetes.io/pvc-protection" | "kubernetes.io/pv-protection") => {
            format!("It is still in use. {describe} says by what.")
        }
        Some(flux::FINALIZER) => format!(
            "See {describe}, and whether Flux runs. Removing the finalizer skips Flux's clean-up."
        ),
        Some(other) => format!(
            "Check the controller behind {other}. Only if that is gone for good, remove the \
             finalizer with {edit}, which skips its clean-up."
        ),
    };
    let message = format!("It has been deleting since {since}, held by {holders}.");
    Some(node.finding(Rule::StuckDeleting, message, next_step))
}

fn unguarded_release(node: &Node) -> Option<Finding> {
    (node.is(helm::RELEASE) && !node.has_flux_finalizer()).then(|| {
        let message =
            format!("It lacks {}, so deleting it would skip `helm uninstall`.", flux::FINALIZER);
        let next_step = format!(
            "`flux reconcile helmrelease {} -n {}` has Flux add it. If a writer dropped it, see \
             the chart value finalizerGuards.",
            node.meta.name,
            node.namespace()
        );
        node.finding(Rule::FluxFinalizerMissing, message, next_step)
    })
}
