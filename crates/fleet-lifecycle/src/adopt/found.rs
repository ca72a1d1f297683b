//! A workload and what stands around it, as the API server sent them.

use std::collections::{BTreeMap, BTreeSet};

pub(super) use fleetwright_api_types::json::{controller, items, keys, labels, name, owners, text};
use fleetwright_api_types::text::is_plain_name;
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::LabelSelector, serde::Deserialize};
use kube::core::{Selector, SelectorExt};
use serde_json::Value;

/// A workload, and all objects in its namespace of the kinds that a take-over touches.
#[derive(Clone, Debug, Default)]
pub struct Found {
    /// The StatefulSet or Deployment.
    pub workload: Value,
    pub pods: Vec<Value>,
    pub claims: Vec<Value>,
    pub services: Vec<Value>,
    pub budgets: Vec<Value>,
    pub policies: Vec<Value>,
    /// Those of [`Self::owner_kinds`] that the cluster no longer serves.
    pub gone_kinds: BTreeSet<(String, String)>,
}

/// celld-operator's own objects about a workload, as far as they still exist.
#[derive(Clone, Debug, Default)]
pub struct Celld {
    /// The CelldFleet, or null.
    pub fleet: Value,
    /// Every CelldStorageReservation.
    pub reservations: Vec<Value>,
}

impl Found {
    /// The namespace and name of the Helm release that installed the workload. Whoever may annotate
    /// the workload can write these, so only names that are safe in a selector or a command count.
    pub fn helm_release(&self) -> Option<(&str, &str)> {
        let metadata = &self.workload["metadata"];
        let noted = |key: &str| metadata["annotations"][key].as_str();
        let home = noted("meta.helm.sh/release-namespace").unwrap_or(text(&metadata["namespace"]));
        let release = noted("meta.helm.sh/release-name")?;
        (is_plain_name(home) && is_plain_name(release)).then_some((home, release))
    }

    /// The group and kind of every owner that could stand in the way.
    pub fn owner_kinds(&self) -> BTreeSet<(String, String)> {
        let around = [&self.claims, &self.services, &self.budgets, &self.policies];
        let all = around.into_iter().flatten().chain([&self.workload]);
        all.flat_map(owners).map(kind_of).collect()
    }

    /// An owner of a served kind counts as live: had it gone, its dependents would have too.
    pub(super) fn is_gone(&self, owner: &Value) -> bool {
        self.gone_kinds.contains(&kind_of(owner))
    }

    pub(super) fn name(&self) -> &str {
        name(&self.workload)
    }

    pub(super) fn kind(&self) -> &str {
        text(&self.workload["kind"])
    }

    pub(super) fn is_stateful_set(&self) -> bool {
        self.kind() == "StatefulSet"
    }

    pub(super) fn spec(&self) -> &Value {
        &self.workload["spec"]
    }

    pub(super) fn replicas(&self) -> i64 {
        self.spec()["replicas"].as_i64().unwrap_or(1)
    }

    pub(super) fn template_labels(&self) -> &Value {
        labels(&self.spec()["template"])
    }

    pub(super) fn claim_templates(&self) -> &[Value] {
        items(&self.spec()["volumeClaimTemplates"])
    }

    pub(super) fn service(&self, wanted: &str) -> Option<&Value> {
        self.services.iter().find(|service| name(service) == wanted)
    }

    /// The workload's own Pods.
    pub fn members(&self) -> impl Iterator<Item = &Value> {
        self.pods.iter().filter(|pod| self.is_member(pod))
    }

    /// A running Pod that `selector` matches and that is not a member.
    pub(super) fn stranger(&self, selector: &Value) -> Option<&str> {
        let finished =
            |pod: &Value| matches!(text(&pod["status"]["phase"]), "Failed" | "Succeeded");
        let mut others = self.pods.iter().filter(|pod| !self.is_member(pod) && !finished(pod));
        others.find(|pod| selects(selector, labels(pod))).map(name)
    }

    /// The claims of one claim template: each member's, and those that scaling in left behind.
    pub(super) fn claims_of(&self, disk: &str) -> impl Iterator<Item = &Value> {
        let prefix = format!("{disk}-{}", self.name());
        self.claims.iter().filter(move |claim| {
            ordinal_in(name(claim), &prefix).is_some_and(|ordinal| {
                ordinal < self.replicas() || selects(&self.spec()["selector"], labels(claim))
            })
        })
    }

    fn is_member(&self, pod: &Value) -> bool {
        let owner = controller(pod);
        let made_here = match self.is_stateful_set() {
            true => {
                ordinal_in(name(pod), self.name()).is_some()
                    && owner.is_none_or(|owner| owner["name"] == self.name())
            }
            false => owner.filter(|owner| owner["kind"] == "ReplicaSet").is_some_and(|owner| {
                text(&owner["name"]).rsplit_once('-').is_some_and(|(it, _)| it == self.name())
            }),
        };
        made_here && selects(&self.spec()["selector"], labels(pod))
    }
}

/// Whether a label selector matches. An absent one matches nothing, and an empty one everything.
pub(super) fn selects(selector: &Value, labels: &Value) -> bool {
    let selector = LabelSelector::deserialize(selector).ok();
    let selector = selector.and_then(|selector| Selector::try_from(selector).ok());
    let labels = BTreeMap::deserialize(labels).unwrap_or_default();
    selector.is_some_and(|selector| selector.matches(&labels))
}

fn ordinal_in(name: &str, prefix: &str) -> Option<i64> {
    name.strip_prefix(prefix)?.strip_prefix('-')?.parse::<u32>().ok().map(i64::from)
}

fn kind_of(owner: &Value) -> (String, String) {
    let group = text(&owner["apiVersion"]).rsplit_once('/').map_or("", |(group, _)| group);
    (group.into(), text(&owner["kind"]).into())
}

pub(super) fn is_tcp(port: &Value) -> bool {
    matches!(text(&port["protocol"]), "TCP" | "")
}
