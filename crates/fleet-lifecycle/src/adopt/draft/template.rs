//! The Pod template: the workload's own, without what the API server filled in.

use serde_json::{Value, json};

use super::{Drafter, items_mut, remove_items};
use crate::adopt::found::name;

impl Drafter<'_> {
    pub(super) fn add_template(&mut self) -> Result<(), String> {
        let found = self.found;
        let live = &found.spec()["template"];
        let metadata = &live["metadata"];
        let metadata =
            json!({"labels": metadata["labels"], "annotations": metadata["annotations"]});
        let mut pod = live["spec"].clone();
        let defaults = json!({
            "dnsPolicy": "ClusterFirst",
            "restartPolicy": "Always",
            "schedulerName": "default-scheduler",
            "securityContext": {},
            "serviceAccount": pod["serviceAccountName"],
        });
        drop_defaults(&mut pod, &defaults);
        // A StatefulSet ignores a volume that has the name of a claim template.
        let is_disk =
            |volume: &Value| found.claim_templates().iter().any(|it| volume["name"] == name(it));
        remove_items(&mut pod, "volumes", is_disk);
        let defaults = json!({
            "resources": {},
            "terminationMessagePath": "/dev/termination-log",
            "terminationMessagePolicy": "File",
        });
        for list in ["initContainers", "containers"] {
            items_mut(&mut pod, list).for_each(|container| drop_defaults(container, &defaults));
        }
        self.remove_repeats(&mut pod)?;
        self.spec()["template"] = json!({"metadata": metadata, "spec": pod});
        Ok(())
    }
}

fn drop_defaults(object: &mut Value, defaults: &Value) {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|key, value| defaults[key] != *value);
    }
}
