//! Has each destructive write judged against the true state of the cluster.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use fleetwright_api_types::keys::{FLEET_LABEL, HOOK_LABEL};
use fleetwright_invariants::{Act, check};
use fleetwright_proxy::{Call, Inspector};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::api::ObjectMeta;
use kube::{Api, Client};
use serde_json::Value;
use tokio::sync::{Mutex, watch};

use crate::history::Change;
use crate::truth::Truth;

struct Judge {
    client: Client,
    changes: watch::Receiver<Vec<Change>>,
    /// The UIDs of the claims that the operator has asked to delete.
    condemned: Mutex<HashSet<String>>,
}

pub(crate) fn inspector(client: Client, changes: watch::Receiver<Vec<Change>>) -> Inspector {
    let judge = Arc::new(Judge { client, changes, condemned: Mutex::default() });
    Box::new(move |call| {
        let judge = judge.clone();
        Box::pin(async move { judge.judge(&call).await.err().map(|error| format!("{error:#}")) })
    })
}

impl Judge {
    async fn judge(&self, call: &Call) -> Result<()> {
        match replicas_in(&call.body) {
            _ if call.is_destructive() => self.judge_removal(call).await,
            Some(replicas) if call.resource.starts_with("statefulsets") => {
                self.judge_scaling(call, replicas.try_into()?).await
            }
            _ => Ok(()),
        }
    }

    async fn judge_scaling(&self, call: &Call, replicas: usize) -> Result<()> {
        let truth = Truth::read(&self.client, &call.namespace, &call.name).await?;
        match truth.workload_replicas {
            // A pause can come while the write is on its way, and adding members stops none.
            Some(now) if replicas > now && truth.is_paused() => Ok(()),
            Some(now) if replicas != now => self.check(&truth, Act::ScaleTo(replicas)).await,
            _ => Ok(()),
        }
    }

    async fn judge_removal(&self, call: &Call) -> Result<()> {
        let options = call.body.get("deleteOptions").unwrap_or(&call.body);
        ensure!(options["preconditions"]["uid"].is_string(), "it has no UID precondition");
        let Some(target) = self.target(call).await? else { return Ok(()) };
        // The Pod of a backup or a restore is no member.
        if target.labels.as_ref().is_some_and(|labels| labels.contains_key(HOOK_LABEL)) {
            return Ok(());
        }
        let fleet = target.labels.as_ref().and_then(|labels| labels.get(FLEET_LABEL));
        let fleet = fleet.context("the object belongs to no fleet")?;
        let mut truth = Truth::read(&self.client, &call.namespace, fleet).await?;
        let mut act = act(call, options, &target)?;
        match &mut act {
            Act::ForceDelete { may_run, .. } => *may_run = truth.may_run(&call.name).await,
            Act::DeleteClaim(ordinal) if truth.has_left(*ordinal) => {
                act = Act::DeleteLeftClaim(*ordinal);
            }
            Act::DeleteClaim(_) => truth.read_volume_of(&self.client, &call.name).await?,
            _ => {}
        }
        let verdict = self.check(&truth, act).await;
        if matches!(act, Act::DeleteClaim(_)) {
            self.condemned.lock().await.extend(target.uid);
        }
        verdict
    }

    async fn target(&self, call: &Call) -> Result<Option<ObjectMeta>> {
        let (client, namespace) = (self.client.clone(), &call.namespace);
        Ok(if call.resource == "persistentvolumeclaims" {
            let claims = Api::<PersistentVolumeClaim>::namespaced(client, namespace);
            claims.get_opt(&call.name).await?.map(|claim| claim.metadata)
        } else {
            let pods = Api::<Pod>::namespaced(client, namespace);
            pods.get_opt(&call.name).await?.map(|pod| pod.metadata)
        })
    }

    async fn check(&self, truth: &Truth, act: Act) -> Result<()> {
        let condemned = self.condemned.lock().await;
        let world = truth.world(&condemned, &self.changes.borrow());
        check(&world, act).with_context(|| format!("{act:?} in {world:?}"))
    }
}

/// The replica count that an apply, a merge patch or a JSON patch sets.
fn replicas_in(body: &Value) -> Option<u64> {
    let sets_it = |it: &&Value| it["path"] == "/spec/replicas" && it["op"] != "test";
    match body.as_array() {
        Some(operations) => operations.iter().find(sets_it)?["value"].as_u64(),
        None => body["spec"]["replicas"].as_u64(),
    }
}

fn act(call: &Call, options: &Value, target: &ObjectMeta) -> Result<Act> {
    let ordinal = call.name.rsplit('-').next().and_then(|ordinal| ordinal.parse().ok());
    let ordinal = ordinal.context("the object is not a member of a StatefulSet")?;
    let grace_ends = target.deletion_timestamp.as_ref();
    Ok(if call.resource == "persistentvolumeclaims" {
        Act::DeleteClaim(ordinal)
    } else if options["gracePeriodSeconds"] == 0 {
        let overdue = grace_ends.is_some_and(|end| end.0 <= Timestamp::now());
        Act::ForceDelete { overdue, may_run: false }
    } else {
        Act::StopPod(ordinal)
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn scaling_is_found_in_every_kind_of_patch() {
        let operation = |op, value| json!({"op": op, "path": "/spec/replicas", "value": value});
        for (body, expected) in [
            (json!({"spec": {"replicas": 2}}), Some(2)),
            (json!([operation("test", 3), operation("add", 2)]), Some(2)),
            (json!([{"op": "add", "path": "/metadata/generation", "value": 2}]), None),
        ] {
            assert_eq!(replicas_in(&body), expected, "{body}");
        }
    }
}
