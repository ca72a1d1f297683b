//! What to do first and what will change, for any workload.

use serde_json::{Value, json};

use super::Drafter;
use crate::adopt::found::{items, keys, labels, name, text};

impl Drafter<'_> {
    pub(super) fn explain(&mut self) {
        self.stop_old_managers();
        let mut changes = vec![self.restart()];
        changes.extend(self.workload_changes());
        changes.extend(self.companion_changes());
        self.draft.changes.splice(..0, changes);
        if self.found.policies.iter().any(|policy| name(policy) == self.found.name()) {
            self.note(format!("NetworkPolicy {} stays as it is.", self.found.name()));
        }
    }

    fn stop_old_managers(&mut self) {
        let workload = &self.found.workload;
        let annotations = &workload["metadata"]["annotations"];
        let mut marks = keys(labels(workload)).chain(keys(annotations));
        if marks.any(|key| key.contains("fluxcd.io/") || key.starts_with("argocd.argoproj.io/")) {
            self.draft.first.push(
                "Suspend the Flux or Argo CD object that delivers this workload, and turn its \
                 pruning off, before anything leaves Git."
                    .into(),
            );
        }
        if let Some((_, release)) =
            self.found.helm_release().filter(|_| !self.options.detach_from_helm)
        {
            // `helm.sh/resource-policy: keep` on a live object does not stop an uninstall.
            self.draft.first.push(format!(
                "Do not uninstall the Helm release {release}: that deletes the workload and the \
                 ConfigMaps, Secrets, accounts and Services that it uses. Run this command again \
                 with --detach-from-helm, which makes Helm forget the release and leaves them all \
                 in place."
            ));
        }
        if !self.found.is_cellds() {
            self.draft.first.push(format!(
                "Stop any controller or pipeline that writes {} {}, and point any autoscaler at \
                 the Fleet.",
                self.found.kind(),
                self.found.name()
            ));
        }
    }

    fn restart(&self) -> String {
        let disks =
            if self.found.claim_templates().is_empty() { "" } else { ", on its own claims" };
        let (how, downtime) = match self.found.replicas() {
            _ if self.found.spec()["strategy"]["type"] == "Recreate" => (
                "all at once",
                " Recreate becomes FullStop, so the service is down meanwhile, as in any rollout.",
            ),
            1 => ("one at a time", " The only member is down meanwhile."),
            _ => ("one at a time", ""),
        };
        format!(
            "Each member restarts once, {how}{disks}. It gains the fleet's label, the FLEET_ \
             variables and a preference for spreading over hosts and zones.{downtime}"
        )
    }

    fn workload_changes(&self) -> Vec<String> {
        let (spec, status) = (self.found.spec(), &self.found.workload["status"]);
        let retention = &spec["persistentVolumeClaimRetentionPolicy"];
        let on_delete = spec["updateStrategy"]["type"] == "OnDelete";
        let facts = [
            (on_delete, "OnDelete becomes RollingUpdate, paced by the operator."),
            (
                status["currentRevision"] != status["updateRevision"],
                "Members that still run an earlier template get the newest one.",
            ),
            (
                spec["strategy"]["rollingUpdate"].is_object()
                    && spec["strategy"]["rollingUpdate"]
                        != json!({"maxSurge": 0, "maxUnavailable": 1}),
                "A rollout replaces one member at a time: maxSurge becomes 0, and maxUnavailable 1.",
            ),
            (
                spec["updateStrategy"]["rollingUpdate"]["partition"].as_i64() > Some(0),
                "The partition no longer holds members back. The operator sets it from now on.",
            ),
            (
                spec["revisionHistoryLimit"].as_i64().is_some_and(|limit| limit != 10),
                "revisionHistoryLimit goes back to its default of 10.",
            ),
            (
                keys(retention).any(|when| retention[when] == "Delete"),
                "Claims are no longer deleted with the StatefulSet, or by scaling in.",
            ),
        ];
        let recreation = self.found.why_recreate().map(|why| {
            format!("The StatefulSet is re-created around its running Pods, because {why}.")
        });
        let facts = facts.into_iter().filter(|(holds, _)| *holds).map(|(_, fact)| fact.into());
        recreation.into_iter().chain(facts).collect()
    }

    fn companion_changes(&self) -> Vec<String> {
        let (own, peers) = (self.found.name(), self.peer_service_name());
        let mut changes = vec![format!(
            "PodDisruptionBudget {own} allows one member to be down (maxUnavailable: 1)."
        )];
        let surplus = self.found.surplus_budgets().map(name);
        changes.extend(
            surplus.map(|it| format!("PodDisruptionBudget {it} is deleted in its favour.")),
        );
        changes.push(match self.found.service(&peers) {
            Some(_) => format!(
                "Service {peers} becomes the Fleet's. A peer port without an appProtocol gets tcp."
            ),
            None => format!("The headless Service {peers} is created."),
        });
        let is_client = |port: &Value| port["peer"] != true;
        if items(&self.draft.fleet["spec"]["ports"]).iter().any(is_client) {
            changes.push(format!(
                "Service {own} becomes the Fleet's, and keeps its type and address."
            ));
        }
        changes.push(format!(
            "Deleting the Fleet then deletes the {}, the budget and those Services, but no claim.",
            text(&self.found.workload["kind"])
        ));
        changes
    }
}
