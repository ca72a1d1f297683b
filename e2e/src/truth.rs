//! A fleet's true state, read past the proxy, in the terms of the invariant checker.

use std::collections::HashSet;

use anyhow::Result;
use fleetwright_api_types::keys::{FLEET_LABEL, PAUSED};
use fleetwright_invariants::{Member, Request, World};
use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::api::ListParams;
use kube::{Api, Client, ResourceExt};
use serde_json::{Value, json};

use crate::PodExt;
use crate::fleet::fleets;
use crate::history::{Change, Object};

pub(crate) struct Truth {
    name: String,
    fleet: Value,
    pub(crate) workload_replicas: Option<usize>,
    pods: Vec<Pod>,
    claims: Vec<PersistentVolumeClaim>,
}

impl Truth {
    pub(crate) async fn read(client: &Client, namespace: &str, name: &str) -> Result<Self> {
        let ours = ListParams::default().labels(&format!("{FLEET_LABEL}={name}"));
        let fleets = fleets(client, namespace);
        let workloads = Api::<StatefulSet>::namespaced(client.clone(), namespace);
        let pods = Api::<Pod>::namespaced(client.clone(), namespace);
        let claims = Api::<PersistentVolumeClaim>::namespaced(client.clone(), namespace);
        let (fleet, workload, pods, claims) = tokio::try_join!(
            fleets.get_opt(name),
            workloads.get_opt(name),
            pods.list(&ours),
            claims.list(&ours)
        )?;
        Ok(Self {
            name: name.to_owned(),
            fleet: json!(fleet),
            workload_replicas: workload.and_then(|set| set.spec.replicas?.try_into().ok()),
            pods: pods.items,
            claims: claims.items,
        })
    }

    pub(crate) fn world(&self, condemned: &HashSet<String>, changes: &[Change]) -> World {
        let spec = &self.fleet["spec"];
        let desired = spec["replicas"].as_u64().unwrap_or_default() as usize;
        let ordinals = 0..self.workload_replicas.unwrap_or(desired);
        World {
            replicated: spec["replicated"] == true,
            paused: spec["maintenance"]["paused"] == true
                || self.fleet["metadata"]["annotations"][PAUSED] == "true",
            observe_only: spec["healing"]["mode"] == "Observe",
            members: ordinals.map(|ordinal| self.member(ordinal, condemned, changes)).collect(),
            ..World::default()
        }
    }

    fn member(&self, ordinal: usize, condemned: &HashSet<String>, changes: &[Change]) -> Member {
        let name = format!("{}-{ordinal}", self.name);
        let ready = self.pods.iter().any(|pod| pod.name_any() == name && pod.is_available());
        let is_its = |claim: &str| claim.ends_with(&format!("-{name}"));
        let claims = || self.claims.iter().filter(|claim| is_its(&claim.name_any()));
        let is_going = |claim: &PersistentVolumeClaim| {
            claim.metadata.deletion_timestamp.is_some()
                && claim.uid().is_some_and(|uid| condemned.contains(&uid))
        };
        // The record may lag, so a claim that it has not yet seen go counts as gone just now.
        let gone_at = |uid: &String| {
            let last = changes.iter().rfind(|it| it.uid == *uid && is_its(&it.name()))?;
            let exists = claims().any(|claim| claim.metadata.uid.as_ref() == Some(uid));
            (!exists).then_some(if last.gone { last.version } else { u64::MAX })
        };
        let last_gone = condemned.iter().filter_map(gone_at).max();
        let unproven = !ready && last_gone.is_some_and(|at| !was_ready_after(changes, &name, at));
        Member {
            ready,
            disk_lost: claims().any(is_lost),
            being_replaced: claims().any(|it| is_going(it) || self.is_left_over(it, condemned))
                || unproven,
            requested: self.requested(ordinal),
            ..Member::default()
        }
    }

    /// Whether a claim was judged together with one that the operator has since deleted.
    fn is_left_over(&self, claim: &PersistentVolumeClaim, condemned: &HashSet<String>) -> bool {
        self.fleet["status"]["replacements"].as_array().into_iter().flatten().any(|replacement| {
            let disks = replacement["disks"].as_array().into_iter().flatten();
            let mut uids = disks.filter_map(|disk| disk["uid"].as_str());
            uids.clone().any(|uid| condemned.contains(uid))
                && uids.any(|uid| claim.metadata.uid.as_deref() == Some(uid))
        })
    }

    fn requested(&self, ordinal: usize) -> Option<Request> {
        let replacements = self.fleet["status"]["replacements"].as_array()?;
        match replacements.iter().find(|it| it["ordinal"] == ordinal)?["cause"].as_str()? {
            "Requested" => Some(Request::Safe),
            "Forced" => Some(Request::Forced),
            _ => None,
        }
    }
}

fn is_lost(claim: &PersistentVolumeClaim) -> bool {
    claim.status.as_ref().and_then(|status| status.phase.as_deref()) == Some("Lost")
}

fn was_ready_after(changes: &[Change], member: &str, version: u64) -> bool {
    changes.iter().filter(|change| change.version > version).any(|change| {
        matches!(&change.object, Object::Pod(pod) if pod.name_any() == member && pod.is_available())
    })
}
