//! The objects that a Fleet owns.
//!
//! Any change to the rendered Pod template restarts every fleet when the operator is upgraded.
//! A golden test pins it. What we add is typed, and the user's template is not, so that it keeps
//! the fields of a Kubernetes that is newer than we are.

mod config_maps;
mod hooks;
mod network;
mod peers;
mod placement;
mod pod;
mod workload;

use std::collections::BTreeMap;

pub use config_maps::config_map_digest;
use fleetwright_api_types::{Fleet, Hook, keys::FLEET_LABEL};
use fleetwright_ownership::{Footprint, Manifest, ObjectKey, Owner, Standing};
pub use hooks::Script;
use k8s_openapi::{
    api::{
        core::v1::{EnvVar, Service},
        networking::v1::NetworkPolicy,
        policy::v1::{PodDisruptionBudget, PodDisruptionBudgetSpec},
    },
    apimachinery::pkg::{apis::meta::v1::LabelSelector, util::intstr::IntOrString::Int},
    serde::Serialize,
};
use kube::{Resource, ResourceExt, api::ObjectMeta};
pub use peers::{config_map_name, needs_config_map};
pub use pod::RestartMarks;
use serde_json::{Value, json};
pub use workload::update_strategy;

/// Renders the objects of one Fleet, whose spec has passed `validate`.
pub struct Renderer<'a> {
    fleet: &'a Fleet,
    name: &'a str,
    namespace: &'a str,
    owner: Owner,
}

/// An object beside the workload.
#[derive(Clone, Debug, PartialEq)]
pub enum Companion {
    /// It should exist.
    Wanted(Box<Manifest>),
    /// It should not exist, if it is ours.
    Unwanted(Box<ObjectKey>),
}

impl Companion {
    /// The object.
    pub fn target(&self) -> &ObjectKey {
        match self {
            Self::Wanted(manifest) => manifest.target(),
            Self::Unwanted(target) => target,
        }
    }
}

impl<'a> Renderer<'a> {
    /// A renderer for `fleet`.
    pub fn new(fleet: &'a Fleet) -> Self {
        let name = fleet.metadata.name.as_deref().unwrap_or_default();
        let namespace = fleet.metadata.namespace.as_deref().unwrap_or_default();
        let target = ObjectKey::of::<Fleet>(namespace, name);
        let owner = Owner { target, uid: fleet.uid().unwrap_or_default() };
        Self { fleet, name, namespace, owner }
    }

    /// The Services, budget and NetworkPolicy, which must be in place before the workload.
    /// A gate admits the operator's Pods in `operator_namespace`.
    pub fn companions(&self, operator_namespace: &str) -> Vec<Companion> {
        let mut all = vec![
            self.companion::<NetworkPolicy>(self.name, self.network_policy(operator_namespace)),
            self.companion::<Service>(&self.fleet.peer_service_name(), Some(self.peer_service())),
        ];
        if !self.has_one_service() {
            all.push(self.companion::<Service>(self.name, self.client_service()));
        }
        let services = self.fleet.spec.services.iter().map(|it| self.further_service(it));
        all.extend(services.chain([self.budget(true)]).map(|it| Companion::Wanted(it.into())));
        all
    }

    /// The disruption budget. One that is open lets one member be down, and a closed one none.
    pub fn budget(&self, is_open: bool) -> Manifest {
        let budget = PodDisruptionBudgetSpec {
            selector: Some(self.member_selector()),
            max_unavailable: Some(Int(is_open.into())),
            min_available: None,
            unhealthy_pod_eviction_policy: Some("AlwaysAllow".into()),
        };
        self.manifest(
            ObjectKey::of::<PodDisruptionBudget>(self.namespace, self.name),
            json!(budget),
        )
    }

    /// Whether `live` is the budget, as the operator closes it for a gate or a `status` hook. That
    /// is no drift.
    pub fn is_closed_budget(&self, target: &ObjectKey, live: Option<&Footprint>) -> bool {
        let spec = &self.fleet.spec;
        (spec.gate.is_some() || spec.has_hook(Hook::Status))
            && target.resource.kind == "PodDisruptionBudget"
            && self.budget(false).standing(live) == Standing::Settled
    }

    /// The Fleet, as the owner of all that is rendered.
    pub fn owner(&self) -> &Owner {
        &self.owner
    }

    /// Many a StatefulSet has given its own name to its headless Service.
    fn has_one_service(&self) -> bool {
        self.fleet.peer_service_name() == self.name
    }

    /// Selects the members, and no Job's Pod: a budget that covers one allows no eviction.
    pub(crate) fn member_selector(&self) -> LabelSelector {
        self.fleet.spec.member_selector().unwrap_or_else(|| self.selector())
    }

    /// The workload's label selector.
    fn selector(&self) -> LabelSelector {
        self.fleet.spec.selector().cloned().unwrap_or_else(|| matching(self.fleet_label()))
    }

    /// The labels that every member has had, from before an adoption too.
    fn member_labels(&self) -> BTreeMap<String, String> {
        let labels = self.selector().match_labels.filter(|labels| !labels.is_empty());
        labels.unwrap_or_else(|| self.fleet_label())
    }

    fn fleet_label(&self) -> BTreeMap<String, String> {
        [(FLEET_LABEL.into(), self.name.into())].into()
    }

    fn companion<K: Resource<DynamicType = ()>>(
        &self,
        name: &str,
        spec: Option<impl Serialize>,
    ) -> Companion {
        let key = ObjectKey::of::<K>(self.namespace, name);
        match spec {
            Some(spec) => Companion::Wanted(self.manifest(key, json!(spec)).into()),
            None => Companion::Unwanted(key.into()),
        }
    }

    fn manifest(&self, key: ObjectKey, spec: Value) -> Manifest {
        self.object(key, ObjectMeta::default(), Value::from_iter([("spec", spec)]))
    }

    /// An object of the fleet's, with its label.
    pub fn object(&self, key: ObjectKey, mut metadata: ObjectMeta, mut body: Value) -> Manifest {
        metadata.labels.get_or_insert_default().extend(self.fleet_label());
        body["metadata"] = json!(metadata);
        Manifest::new(key, &self.owner, without_nulls(body))
    }
}

/// Kubernetes expands `$(NAME)` in a variable or a command, and reads `$$` as one `$`.
pub fn literal(text: &str) -> String {
    text.replace('$', "$$")
}

/// A variable that a container gets just as it is written.
pub fn variable(name: &str, value: &str) -> EnvVar {
    EnvVar { name: name.into(), value: Some(literal(value)), value_from: None }
}

fn matching(labels: BTreeMap<String, String>) -> LabelSelector {
    LabelSelector { match_labels: Some(labels), match_expressions: None }
}

/// An empty list is left out of an object.
pub(crate) fn non_empty<T>(items: impl IntoIterator<Item = T>) -> Option<Vec<T>> {
    Some(Vec::from_iter(items)).filter(|items| !items.is_empty())
}

/// Takes out the fields that are not set.
pub fn without_nulls(mut value: Value) -> Value {
    let clean = |inner: &mut Value| *inner = without_nulls(inner.take());
    match &mut value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(clean);
        }
        Value::Array(items) => items.iter_mut().for_each(clean),
        _ => {}
    }
    value
}

/// The object at `key`, made if `parent` has none. `parent` too is made an object if it is not.
fn object<'a>(parent: &'a mut Value, key: &str) -> &'a mut Value {
    let child = field(parent, key);
    if !child.is_object() {
        *child = json!({});
    }
    child
}

/// Takes the list at `key`, lets `edit` change it, and puts it back unless it is empty.
pub fn edit_list(parent: &mut Value, key: &str, edit: impl FnOnce(&mut Vec<Value>)) {
    let slot = field(parent, key);
    let mut items = if let Value::Array(items) = slot.take() { items } else { Vec::new() };
    edit(&mut items);
    if !items.is_empty() {
        *slot = items.into();
    }
}

fn field<'a>(parent: &'a mut Value, key: &str) -> &'a mut Value {
    if !parent.is_object() {
        *parent = json!({});
    }
    &mut parent[key]
}

#[cfg(test)]
mod tests;
