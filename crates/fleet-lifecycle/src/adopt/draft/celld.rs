//! What is particular to a workload that celld-operator made.

use fleetwright_api_types::keys::SUPERSEDED_OPERATION;
use serde_json::{Value, json};

use super::{Drafter, items_mut, remove_items};
use crate::adopt::{
    Celld, Found,
    found::{items, keys, text},
};

const SELECTOR: &str = "celld.eric.dev/fleet-uid";
const OPERATION: &str = "celld.eric.dev/current-operation";
const ZONE_GATE: &str = "celld.eric.dev/bucket-zone";
const LAUNCHER: &str = "/launcher/celld-launcher";

/// The fields of a CelldFleet that live on in the Fleet, most of them in its template.
const CARRIED: [&str; 13] = [
    "bucketWorkload",
    "capacity",
    "env",
    "execution",
    "lifecycle",
    "maintenance",
    "placement",
    "profile",
    "replicas",
    "runtimeImage",
    "serviceAccountName",
    "storage",
    "telemetry",
];

impl Found {
    /// Whether celld-operator made the workload.
    pub fn is_cellds(&self) -> bool {
        self.spec()["selector"]["matchLabels"][SELECTOR].is_string()
    }
}

impl Drafter<'_> {
    pub(super) fn leave_celld(&mut self, celld: &Celld) {
        if !self.found.is_cellds() {
            return;
        }
        let (namespace, name) = (self.namespace(), self.found.name());
        let stop = format!(
            "Stop celld-operator for good: scale its Deployment to 0. While it runs, deleting the \
             CelldFleet deletes the claims. Afterwards, remove the CelldFleet with \
             `kubectl -n {namespace} patch celldfleet {name} --type=merge -p \
             '{{\"metadata\":{{\"finalizers\":null}}}}'` and \
             `kubectl -n {namespace} delete celldfleet {name}`."
        );
        self.draft.first.push(stop);
        // A service mesh must pass celld's peer traffic through, whatever the Service says now.
        let peers = items_mut(self.spec(), "ports").filter(|port| port["peer"] == true);
        peers.for_each(|port| port["appProtocol"] = Value::Null);
        self.carry_over(&celld.fleet["spec"]);
        self.remove_launcher();
        self.remove_gates();
        self.supersede(&celld.reservations);
        self.note(
            "To restart a member only while no other is restoring cells, add `gate: {port: 8081, \
             path: /state, field: restoring, equals: 0}`, and admit the operator to that port.",
        );
    }

    fn carry_over(&mut self, spec: &Value) {
        let policy_scales = matches!(text(&spec["capacity"]["mode"]), "ScaleOut" | "Automatic");
        // An operation may have stopped halfway, with members scaled away.
        if spec["replicas"].is_u64() && (!policy_scales || self.found.replicas() == 0) {
            self.spec()["replicas"] = spec["replicas"].clone();
        }
        // Otherwise the placement is in the template already.
        let gates = items(&self.found.spec()["template"]["spec"]["schedulingGates"]);
        if gates.iter().any(|gate| gate["name"] == ZONE_GATE) && spec["placement"].is_object() {
            let mode = spec["placement"]["mode"].as_str().unwrap_or("Strict");
            self.spec()["placement"] = json!({"zones": spec["placement"]["zones"], "mode": mode});
        }
        if spec["maintenance"]["paused"] == true {
            self.pause("CelldFleet");
        }
        if spec["capacity"].is_object() {
            self.note(capacity_note(&spec["capacity"], self.namespace(), self.found.name()));
        }
        self.list_losses(spec);
    }

    fn list_losses(&mut self, spec: &Value) {
        let top = keys(spec).filter(|key| !CARRIED.contains(key)).map(|key| format!("spec.{key}"));
        let maintenance = keys(&spec["maintenance"]).filter(|key| *key != "paused");
        let lost: Vec<_> =
            top.chain(maintenance.map(|key| format!("spec.maintenance.{key}"))).collect();
        if !lost.is_empty() {
            self.note(format!(
                "These fields of the CelldFleet have no counterpart, and nothing acts on them any \
                 more: {}. Variables and objects that they led to stay as they are.",
                lost.join(", ")
            ));
        }
    }

    fn remove_launcher(&mut self) {
        let is_its = |it: &Value| matches!(text(&it["name"]), "launcher" | "launcher-key");
        let pod = self.pod();
        if !remove_items(pod, "initContainers", |it| it["name"] == "install-launcher") {
            return;
        }
        remove_items(pod, "volumes", is_its);
        for container in items_mut(pod, "containers") {
            remove_items(container, "command", |word| word == LAUNCHER);
            remove_items(container, "volumeMounts", is_its);
            remove_items(container, "ports", |port| port["containerPort"] == 8083);
            remove_items(container, "env", |it| text(&it["name"]).starts_with("LAUNCHER_"));
        }
        self.change(
            "The launcher goes, and celld runs directly. Files that it left on disks are ignored.",
        );
    }

    fn remove_gates(&mut self) {
        let is_its = |gate: &Value| text(&gate["name"]).starts_with("celld.eric.dev/");
        if remove_items(self.pod(), "schedulingGates", is_its) {
            self.change(
                "celld-operator's scheduling gates go, and Pods that wait at one are replaced.",
            );
        }
    }

    /// The operator may not read celld's kinds, so an annotation on the Fleet tells it.
    fn supersede(&mut self, reservations: &[Value]) {
        let is_its = |it: &&Value| {
            it["spec"]["fleetName"] == self.found.name()
                && it["spec"]["fleetNamespace"] == self.namespace()
        };
        let Some(operation) = reservations.iter().filter(is_its).find_map(unfinished) else {
            return;
        };
        self.change(format!("The unfinished operation ({operation}) is dropped."));
        self.draft.fleet["metadata"]["annotations"][SUPERSEDED_OPERATION] = json!(operation);
    }
}

/// The annotation also holds a capacity policy's history, which is no operation.
fn unfinished(reservation: &Value) -> Option<String> {
    let state = reservation["metadata"]["annotations"][OPERATION].as_str()?;
    let Ok(state) = serde_json::from_str::<Value>(state) else { return Some("unreadable".into()) };
    let field = |of: &Value, name: &str| {
        keys(of).find(|key| key.eq_ignore_ascii_case(name)).map(|key| of[key].clone())
    };
    let operation = field(&state, "Operation").unwrap_or(state);
    let words = ["Kind", "ID", "Phase"].map(|name| field(&operation, name).unwrap_or_default());
    let words: Vec<_> = words.iter().filter_map(Value::as_str).collect();
    (!words.is_empty()).then(|| words.join(" ").chars().take(200).collect())
}

fn capacity_note(policy: &Value, namespace: &str, name: &str) -> String {
    let mode = policy["mode"].as_str().unwrap_or("Shadow");
    if mode == "External" {
        return "spec.capacity is External: point that HorizontalPodAutoscaler at the Fleet, and \
                remove spec.replicas from the Fleet's manifest."
            .into();
    }
    let number = |field: &str, default| policy[field].as_u64().unwrap_or(default);
    let metric = |name, average: String| {
        let target = json!({"type": "AverageValue", "averageValue": average});
        json!({"type": "Resource", "resource": {"name": name, "target": target}})
    };
    let rules = |steady, step, cooldown: u64| {
        let step = json!({"type": "Pods", "value": step, "periodSeconds": cooldown.min(1800)});
        json!({"stabilizationWindowSeconds": u64::min(steady, 3600), "policies": [step]})
    };
    let up = rules(
        number("scaleOutStabilizationSeconds", 30),
        number("scaleOutStep", 1),
        number("scaleOutCooldownSeconds", 300),
    );
    let down = match mode {
        "ScaleOut" => json!({"selectPolicy": "Disabled"}),
        _ => rules(
            number("scaleInStabilizationSeconds", 600),
            1,
            number("scaleInCooldownSeconds", 900),
        ),
    };
    let autoscaler = json!({
        "apiVersion": "autoscaling/v2",
        "kind": "HorizontalPodAutoscaler",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {
            "scaleTargetRef": {"apiVersion": "fleetwright.dev/v1alpha1", "kind": "Fleet", "name": name},
            "minReplicas": number("minReplicas", 3),
            "maxReplicas": number("maxReplicas", 10),
            "metrics": [
                metric("cpu", format!("{}m", number("cpuHighMillicores", 200))),
                metric("memory", format!("{}Mi", number("memoryHighMiB", 768))),
            ],
            "behavior": {"scaleUp": up, "scaleDown": down},
        },
    });
    format!(
        "spec.capacity (mode {mode}) maps to an HPA on the Fleet, without the low thresholds and \
         sampling rules. To scale by it, remove spec.replicas from the Fleet's manifest and run \
         `echo '{autoscaler}' | kubectl apply -f -`."
    )
}
