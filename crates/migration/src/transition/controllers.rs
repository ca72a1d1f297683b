//! Finds the controllers of a CRD that are running, by their rights.
//!
//! A controller with nothing to do writes nothing, so no watch shows it before it reacts. But it
//! has a role that names its kinds, where a tool for all kinds has a wildcard.

use std::collections::BTreeSet;

use fleetwright_client::GuardedClient;
use fleetwright_ownership::{Error, ObjectKey};
use fleetwright_schema_check::Crd;
use k8s_openapi::api::{
    core::v1::Pod,
    rbac::v1::{ClusterRole, ClusterRoleBinding, Role, RoleBinding},
};
use kube::api::ListParams;
use serde_json::Value;

use crate::object::{Object, items};

/// Kubernetes adds every CRD's own roles to these, and they are meant for people.
const USER_FACING: [&str; 2] = ["admin", "edit"];

/// What runs a controller's Pods.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Workload {
    pub(super) kind: String,
    pub(super) namespace: String,
    pub(super) name: String,
}

pub(super) async fn running(
    client: &GuardedClient,
    crds: &[&Crd],
) -> Result<BTreeSet<Workload>, Error> {
    let mut roles = BTreeSet::new();
    for all in [ObjectKey::global::<ClusterRole>(""), ObjectKey::global::<Role>("")] {
        let name = |role: Value| {
            let controls = crds.iter().any(|crd| controls(&role, crd.group(), crd.plural()));
            controls.then(|| (role.namespace().map(String::from), role.name().to_owned()))
        };
        roles.extend(client.list_with(&all, name).await?.into_iter().flatten());
    }
    let mut accounts = BTreeSet::new();
    for all in [ObjectKey::global::<ClusterRoleBinding>(""), ObjectKey::global::<RoleBinding>("")] {
        let bound = client.list_with(&all, |binding| accounts_of(&binding, &roles)).await?;
        accounts.extend(bound.into_iter().flatten());
    }
    let mut workloads = BTreeSet::new();
    for (namespace, name) in accounts {
        let selection = ListParams::default().fields(&format!("spec.serviceAccountName={name}"));
        let pods = client.list_selected(&ObjectKey::of::<Pod>(&namespace, ""), &selection).await?;
        workloads.extend(pods.iter().filter_map(workload_of));
    }
    Ok(workloads)
}

/// Whether a role names the group, and may watch the resource and write it or its status.
fn controls(role: &Value, group: &str, plural: &str) -> bool {
    let has =
        |list: &Value, any: &[&str]| items(list).any(|it| any.iter().any(|wanted| it == wanted));
    let allows = |resources: &[&str], verbs: &[&str]| {
        items(&role["rules"]).any(|rule| {
            has(&rule["apiGroups"], &[group])
                && has(&rule["resources"], resources)
                && has(&rule["verbs"], verbs)
        })
    };
    let status = format!("{plural}/status");
    !(role.namespace().is_none() && USER_FACING.contains(&role.name()))
        && allows(&[plural, "*"], &["watch", "*"])
        && allows(&[plural, &status, "*/status", "*"], &["update", "patch", "*"])
}

/// The namespace and name of each ServiceAccount to which a binding gives one of `roles`.
fn accounts_of(
    binding: &Value,
    roles: &BTreeSet<(Option<String>, String)>,
) -> Vec<(String, String)> {
    let text = |value: &Value| value.as_str().map(String::from);
    let own_namespace = binding.namespace().map(String::from);
    let namespace = own_namespace.clone().filter(|_| binding["roleRef"]["kind"] == "Role");
    if !text(&binding["roleRef"]["name"]).is_some_and(|name| roles.contains(&(namespace, name))) {
        return Vec::new();
    }
    let account =
        |it: &Value| Some((text(&it["namespace"]).or(own_namespace.clone())?, text(&it["name"])?));
    items(&binding["subjects"])
        .filter(|it| it["kind"] == "ServiceAccount")
        .filter_map(account)
        .collect()
}

/// `None` for a Pod that has ended, and for a Job's, which may be this very command.
fn workload_of(pod: &Value) -> Option<Workload> {
    let owner = pod.owners().into_iter().find(|it| it.controller == Some(true));
    let (kind, name) = owner.map_or(("Pod".into(), pod.name().into()), |it| (it.kind, it.name));
    if kind == "Job" || matches!(pod["status"]["phase"].as_str(), Some("Succeeded" | "Failed")) {
        return None;
    }
    let hash = pod.meta("labels")["pod-template-hash"].as_str().filter(|_| kind == "ReplicaSet");
    let (kind, name) = match hash.and_then(|hash| name.strip_suffix(&format!("-{hash}"))) {
        Some(deployment) => ("Deployment".into(), deployment.into()),
        None => (kind, name),
    };
    Some(Workload { kind, namespace: pod.namespace()?.into(), name })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_controller_names_its_group_and_both_watches_and_writes() {
        let rule = |group, resource, verb| json!({"apiGroups": [group], "resources": [resource], "verbs": [verb]});
        let watch = || rule("g", "books", "watch");
        for (name, rules, expected) in [
            ("all in one", json!([rule("g", "*", "*")]), true),
            ("status", json!([watch(), rule("g", "books/status", "patch")]), true),
            ("a reader", json!([watch()]), false),
            ("a deployer", json!([rule("g", "books", "patch")]), false),
            ("another kind", json!([watch(), rule("g", "shelves", "update")]), false),
            ("any group", json!([rule("*", "*", "*")]), false),
            ("edit", json!([rule("g", "*", "*")]), false),
        ] {
            let role = json!({"metadata": {"name": name}, "rules": rules});
            assert_eq!(controls(&role, "g", "books"), expected, "{name}");
        }
    }

    #[test]
    fn a_pod_counts_for_what_runs_it() {
        for (kind, phase, expected) in [
            ("ReplicaSet", "Pending", Some("Deployment op")),
            ("StatefulSet", "Running", Some("StatefulSet op-abc")),
            ("ReplicaSet", "Failed", None),
            ("Job", "Running", None),
        ] {
            let owner = json!({"apiVersion": "", "kind": kind, "name": "op-abc", "uid": "", "controller": true});
            let metadata = json!({"namespace": "n", "labels": {"pod-template-hash": "abc"}, "ownerReferences": [owner]});
            let found = workload_of(&json!({"metadata": metadata, "status": {"phase": phase}}));
            assert_eq!(found.map(|it| format!("{} {}", it.kind, it.name)).as_deref(), expected);
        }
    }
}
