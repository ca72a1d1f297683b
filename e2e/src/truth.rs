//! A fleet's true state, read past the proxy, in the terms of the invariant checker.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use fleetwright_api_types::keys::{FLEET_LABEL, MEMBERSHIP, PAUSED, ROLE_LABEL};
use fleetwright_invariants::{Member, Request, World};
use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{PersistentVolume, PersistentVolumeClaim, Pod};
use kube::api::ListParams;
use kube::{Api, Client, ResourceExt};
use serde_json::{Value, json};

use tokio::net::TcpStream;

use crate::PodExt;
use crate::fleet::fleets;
use crate::history::{Change, Object};

pub(crate) struct Truth {
    name: String,
    fleet: Value,
    pub(crate) workload_replicas: Option<usize>,
    pods: Vec<Pod>,
    claims: Vec<PersistentVolumeClaim>,
    /// The claim at stake, if its volume is one of the operator's and would go with it.
    unkept: Option<String>,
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
            unkept: None,
        })
    }

    /// An operator that keeps volumes has labelled them, unless it cannot keep any.
    pub(crate) async fn read_volume_of(&mut self, client: &Client, claim: &str) -> Result<()> {
        let found = self.claims.iter().find(|it| it.name_any() == claim);
        let Some(name) = found.and_then(|it| it.spec.as_ref()?.volume_name.as_ref()) else {
            return Ok(());
        };
        let volume = Api::<PersistentVolume>::all(client.clone()).get_opt(name).await?;
        let policy = volume
            .filter(|it| it.labels().contains_key(FLEET_LABEL))
            .and_then(|it| it.spec?.persistent_volume_reclaim_policy);
        self.unkept = policy.filter(|it| it != "Retain").map(|_| claim.into());
        Ok(())
    }

    /// Whether a Pod's process can be heard, or its Fleet allows no force delete.
    pub(crate) async fn may_run(&self, pod: &str) -> bool {
        let spec = &self.fleet["spec"];
        let tolerant = spec["profile"] == "Bucket"
            || (spec["replicated"] == true && spec["replicas"].as_u64() > Some(1));
        match spec["healing"]["forceDelete"].as_str() {
            Some("Always") => return false,
            Some("Never") => return true,
            None if !tolerant => return true,
            _ => {}
        }
        let found = self.pods.iter().find(|it| it.name_any() == pod);
        let Some(ip) = found.and_then(|it| it.status.as_ref()?.pod_ip.as_deref()) else {
            return false;
        };
        let ports =
            spec["ports"].as_array().into_iter().flatten().filter_map(|it| it["port"].as_u64());
        let connect = |port| {
            tokio::time::timeout(Duration::from_millis(300), TcpStream::connect((ip, port as u16)))
        };
        futures::future::join_all(ports.map(connect)).await.iter().any(|it| matches!(it, Ok(Ok(_))))
    }

    pub(crate) fn is_paused(&self) -> bool {
        self.fleet["spec"]["maintenance"]["paused"] == true
            || self.fleet["metadata"]["annotations"][PAUSED] == "true"
    }

    pub(crate) fn world(&self, condemned: &HashSet<String>, changes: &[Change]) -> World {
        let spec = &self.fleet["spec"];
        let desired = spec["replicas"].as_u64().unwrap_or_default() as usize;
        let ordinals = 0..self.workload_replicas.unwrap_or(desired);
        let has_disk = |ordinal: &usize| {
            let suffix = format!("-{}-{ordinal}", self.name);
            self.claims.iter().any(|it| it.name_any().ends_with(&suffix) && has_volume(it))
        };
        let has_left = |ordinal: &usize| self.has_left(*ordinal);
        World {
            can_hand_over: spec["hooks"]["switchover"].is_string(),
            left_disks: (ordinals.end..desired).filter(has_left).collect(),
            replicated: spec["replicated"] == true,
            paused: self.is_paused(),
            observe_only: spec["healing"]["mode"] == "Observe",
            members: ordinals
                .clone()
                .map(|ordinal| self.member(ordinal, condemned, changes))
                .collect(),
            ready_says_nothing: spec["gate"].is_null()
                && !spec["template"].to_string().contains("readinessProbe"),
            kept_disks: (ordinals.end..desired).filter(has_disk).collect(),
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
        let labelled = self.pods.iter().find(|pod| pod.name_any() == name);
        let hook = &self.fleet["status"]["hook"];
        let left_for_a_new_disk = hook["ordinal"] == ordinal
            && hook["name"] == "promote"
            && claims().any(|claim| claim.uid().is_some_and(|uid| hook["claimUid"] == uid));
        Member {
            ready,
            leads: labelled
                .and_then(|pod| pod.labels().get(ROLE_LABEL))
                .is_some_and(|it| it == "leader"),
            has_left: self.has_left(ordinal),
            disk_lost: claims().any(is_lost),
            sound_disk_too: claims().any(|it| has_volume(it) && !is_lost(it)),
            volume_unkept: self.unkept.as_deref().is_some_and(is_its),
            being_replaced: claims().any(|it| is_going(it) || self.is_left_over(it, condemned))
                || unproven
                || left_for_a_new_disk,
            requested: self.requested(ordinal),
            ..Member::default()
        }
    }

    pub(crate) fn has_left(&self, ordinal: usize) -> bool {
        let suffix = format!("-{}-{ordinal}", self.name);
        let mut its = self.claims.iter().filter(|claim| claim.name_any().ends_with(&suffix));
        its.any(|claim| claim.annotations().get(MEMBERSHIP).is_some_and(|it| it == "left"))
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

fn has_volume(claim: &PersistentVolumeClaim) -> bool {
    claim.spec.as_ref().is_some_and(|spec| spec.volume_name.is_some())
}

fn is_lost(claim: &PersistentVolumeClaim) -> bool {
    claim.status.as_ref().and_then(|status| status.phase.as_deref()) == Some("Lost")
}

fn was_ready_after(changes: &[Change], member: &str, version: u64) -> bool {
    changes.iter().filter(|change| change.version > version).any(|change| {
        matches!(&change.object, Object::Pod(pod) if pod.name_any() == member && pod.is_available())
    })
}
