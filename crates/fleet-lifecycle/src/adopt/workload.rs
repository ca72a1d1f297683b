//! The workload itself: what must already agree with the Fleet, and how it changes hands.

use fleetwright_api_types::{Disk, keys::FLEET_LABEL};
use fleetwright_fleet_state::UpdateStrategy;
use fleetwright_ownership::{Manifest, ObjectKey, Reach};
use serde_json::{Value, json};

use super::{
    Found, TakeOver, Write,
    found::{items, keys, name, selects, text},
};
use crate::render::{RestartMarks, update_strategy};

const RETENTION: &str = "persistentVolumeClaimRetentionPolicy";

impl TakeOver<'_> {
    pub(super) fn workload_refusals(&self) -> Vec<String> {
        let (found, target) = (self.found, self.workload_target());
        let mismatch = self.mismatch().map(|what| {
            format!(
                "{target} {what}, and neither can change. Delete the Fleet, which owns nothing \
                 yet, and apply the one that `fleetwright adopt {}/{}` prints.",
                found.kind().to_lowercase(),
                found.name()
            )
        });
        let start = found.spec()["ordinals"]["start"].as_i64().filter(|start| *start != 0);
        let start = start.map(|start| {
            format!("{target} numbers its members from {start}, and a fleet counts from 0.")
        });
        let block = found.claim_templates().iter().find(|it| it["spec"]["volumeMode"] == "Block");
        let block = block.map(|template| {
            format!(
                "Disk {} of {target} is a raw block device; a fleet's are mounted.",
                name(template)
            )
        });
        let owner = self.live_controller(found.kind(), &found.workload);
        [owner, start, block, mismatch, self.blocked_recreation()].into_iter().flatten().collect()
    }

    /// Completes "the workload ...".
    fn mismatch(&self) -> Option<String> {
        let (live, wanted) = (self.found.spec(), self.manifest().body()["spec"].take());
        let differs = |field: &str| {
            format!("has the {field} {}, the Fleet asks for {}", live[field], wanted[field])
        };
        if live["selector"] != wanted["selector"] {
            return Some(differs("selector"));
        }
        if !selects(&live["selector"], &wanted["template"]["metadata"]["labels"]) {
            return Some("has a selector that the Fleet's template does not match".into());
        }
        if !text(&live["serviceName"]).is_empty() && live["serviceName"] != wanted["serviceName"] {
            return Some(differs("serviceName"));
        }
        self.disk_mismatch()
    }

    fn disk_mismatch(&self) -> Option<String> {
        let (templates, disks) = (self.found.claim_templates(), &self.fleet.spec.disks);
        let template_of = |disk: &Disk| templates.iter().find(|it| name(it) == disk.name);
        if let Some(extra) = templates.iter().find(|it| disks.iter().all(|d| d.name != name(it))) {
            return Some(format!("has the claim template {}, the Fleet no such disk", name(extra)));
        }
        disks.iter().find_map(|disk| {
            let Some(spec) = template_of(disk).map(|template| &template["spec"]) else {
                return Some(format!("has no claim template for the Fleet's disk {}", disk.name));
            };
            let (class, mode) = (json!(disk.storage_class_name), json!(disk.access_mode()));
            let differs = |what, live, wanted| {
                format!("has the {what} {live} for disk {}, the Fleet {wanted}", disk.name)
            };
            if spec["storageClassName"] != class {
                return Some(differs("storageClassName", &spec["storageClassName"], &class));
            }
            let has_mode = items(&spec["accessModes"]).contains(&mode);
            (!has_mode).then(|| differs("accessModes", &spec["accessModes"], &mode))
        })
    }

    /// A finalizer would keep the deleted StatefulSet in place, making no Pods.
    fn blocked_recreation(&self) -> Option<String> {
        let finalizer = items(&self.found.workload["metadata"]["finalizers"]).first()?;
        Some(format!(
            "{} must be re-created around its running Pods, because {}, but it has the finalizer \
             {}. Stop the controller that set it, and remove it.",
            self.workload_target(),
            self.found.why_recreate()?,
            text(finalizer)
        ))
    }

    /// Stops the workload from deleting claims and from rolling by itself. `None` once its
    /// controller has seen that.
    pub(super) fn hold_workload(&self) -> Option<Vec<Write>> {
        let live = &self.found.workload;
        let observed = live["status"]["observedGeneration"] == live["metadata"]["generation"];
        if !observed || live["metadata"]["deletionTimestamp"].is_string() {
            return Some(Vec::new());
        }
        let (target, patch) = (self.workload_target(), json!({"spec": self.holding_patch()?}));
        Some(vec![Write::Patch { target, live: live.clone(), patch }])
    }

    fn holding_patch(&self) -> Option<Value> {
        let (live, mut wanted) = (self.found.spec(), self.manifest().body()["spec"].take());
        if !self.found.is_stateful_set() {
            let (old, new) = (&live["strategy"], &wanted["strategy"]);
            let strategy = json!({"type": new["type"], "rollingUpdate": new["rollingUpdate"]});
            return (old != new).then(|| json!({"strategy": strategy}));
        }
        if keys(&live[RETENTION]).any(|when| live[RETENTION][when] == "Delete") {
            return Some(json!({RETENTION: wanted[RETENTION].take()}));
        }
        // A new update strategy would hide the reason for a re-creation, which sets its own.
        let hold = update_strategy(UpdateStrategy::HOLD);
        let held = live["updateStrategy"]["rollingUpdate"]["partition"]
            == hold["rollingUpdate"]["partition"];
        (!held && self.found.why_recreate().is_none()).then(|| json!({"updateStrategy": hold}))
    }

    pub(super) fn workload_write(&self) -> Write {
        let handover = self.handover(self.workload_target(), &self.found.workload, &Reach::Spec);
        if self.found.why_recreate().is_none() {
            return Write::TakeOver(handover);
        }
        let mut changed = handover.into_object();
        let spec = &mut changed["spec"];
        spec["podManagementPolicy"] = json!("Parallel");
        spec["serviceName"] = json!(self.fleet.peer_service_name());
        spec["updateStrategy"] = update_strategy(UpdateStrategy::HOLD);
        let templates = spec.get_mut("volumeClaimTemplates").and_then(Value::as_array_mut);
        for template in templates.into_iter().flatten() {
            template["metadata"]["labels"][FLEET_LABEL] = json!(self.name());
        }
        Write::Recreate(changed)
    }

    pub(super) fn workload_target(&self) -> ObjectKey {
        self.manifest().target().clone()
    }

    fn manifest(&self) -> Manifest {
        self.renderer.workload(&RestartMarks::default())
    }
}

impl Found {
    /// Why the StatefulSet cannot be changed in place, if so. Completes "because".
    pub(super) fn why_recreate(&self) -> Option<&'static str> {
        let (spec, status) = (self.spec(), &self.workload["status"]);
        let claims_are_bare = spec["selector"]["matchLabels"].is_null();
        if !self.is_stateful_set() {
            None
        } else if spec["podManagementPolicy"] != "Parallel" {
            Some("ordered start becomes parallel")
        } else if spec["updateStrategy"]["type"] == "OnDelete"
            && status["currentRevision"] != status["updateRevision"]
        {
            Some("a restarted member would otherwise come back on a revision from long ago")
        } else if text(&spec["serviceName"]).is_empty() {
            Some("it needs a serviceName")
        } else if claims_are_bare && !self.claim_templates().is_empty() {
            Some("its new claims need a label")
        } else {
            None
        }
    }
}
