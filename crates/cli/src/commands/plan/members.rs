//! Which members a Pod template would restart, and in what order.

use std::{cmp::Reverse, collections::HashMap};

use fleetwright_api_types::json::{controller, is_true, name, text};
use fleetwright_api_types::keys::POD_NAME_LABEL;
use fleetwright_client::GuardedClient;
use fleetwright_fleet_lifecycle::adopt::Found;
use fleetwright_ownership::{Error, ObjectKey};
use k8s_openapi::api::{
    apps::v1::{ControllerRevision, ReplicaSet},
    core::v1::Pod,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::Selector;
use serde::Deserialize;
use serde_json::{Value, json};

/// The members of `workload` that do not run `template`, and are not above `replicas`.
pub(super) async fn restarted(
    client: &GuardedClient,
    workload: &Value,
    template: &Value,
    replicas: i32,
) -> Result<Vec<String>, Error> {
    let namespace = text(&workload["metadata"]["namespace"]);
    let selector = LabelSelector::deserialize(&workload["spec"]["selector"]).unwrap_or_default();
    let selector = Selector::try_from(selector).unwrap_or_default();
    let pods = client.list(&ObjectKey::of::<Pod>(namespace, ""), &selector.to_string()).await?;
    let found = Found { workload: workload.clone(), pods, ..Found::default() };
    let mut is_current = HashMap::new();
    let mut outdated = Vec::new();
    for pod in found.members().filter(|pod| replicas > ordinal(pod).unwrap_or(0)) {
        let source = source_of(pod, namespace);
        if !is_current.contains_key(&source.name) {
            is_current
                .insert(source.name.clone(), holds(client, &source, workload, template).await?);
        }
        outdated.extend((!is_current[&source.name]).then_some(pod));
    }
    // As the operator goes: members that are down first, then from the top.
    outdated.sort_by_key(|pod| (is_true(&pod["status"], "Ready"), Reverse(ordinal(pod))));
    Ok(outdated.into_iter().map(|pod| name(pod).into()).collect())
}

/// The object that holds the template that a Pod was made from.
fn source_of(pod: &Value, namespace: &str) -> ObjectKey {
    match pod["metadata"]["labels"]["controller-revision-hash"].as_str() {
        Some(revision) => ObjectKey::of::<ControllerRevision>(namespace, revision),
        None => {
            let owner = controller(pod).map_or("", |owner| text(&owner["name"]));
            ObjectKey::of::<ReplicaSet>(namespace, owner)
        }
    }
}

/// A manifest that goes back to an earlier template leaves the members that still run it.
async fn holds(
    client: &GuardedClient,
    source: &ObjectKey,
    workload: &Value,
    template: &Value,
) -> Result<bool, Error> {
    let status = &workload["status"];
    // A revision keeps the defaults of the Kubernetes that stored it, so ask the workload if we can.
    if status["updateRevision"] == *source.name
        && status["observedGeneration"] == workload["metadata"]["generation"]
    {
        return Ok(workload["spec"]["template"] == *template);
    }
    let stored: Value = client.get(source).await?.unwrap_or_default();
    let stored = &stored.get("data").unwrap_or(&stored)["spec"]["template"];
    Ok(essence(stored) == essence(template))
}

fn essence(template: &Value) -> Value {
    let metadata = &template["metadata"];
    let mut labels = metadata["labels"].as_object().cloned().unwrap_or_default();
    labels.remove("pod-template-hash");
    json!([labels, metadata["annotations"], template["spec"]])
}

fn ordinal(pod: &Value) -> Option<i32> {
    let name = pod["metadata"]["labels"][POD_NAME_LABEL].as_str()?;
    name.rsplit('-').next()?.parse().ok()
}
