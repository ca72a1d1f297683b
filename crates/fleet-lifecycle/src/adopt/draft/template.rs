//! The Pod template: the workload's own, without what the API server filled in.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{Drafter, items_mut, remove_items};
use crate::adopt::found::{name, text};

impl Drafter<'_> {
    pub(super) fn add_template(&mut self) {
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
        for list in ["initContainers", "containers"] {
            items_mut(&mut pod, list).for_each(|container| self.tidy(container));
        }
        self.spec()["template"] = json!({"metadata": metadata, "spec": pod});
    }

    fn tidy(&mut self, container: &mut Value) {
        let defaults = json!({
            "resources": {},
            "terminationMessagePath": "/dev/termination-log",
            "terminationMessagePolicy": "File",
        });
        drop_defaults(container, &defaults);
        for variable in drop_repeated_variables(container) {
            self.note(format!(
                "Container {} sets {variable} more than once, which a Fleet cannot. The last is \
                 kept; check any variable that refers to it.",
                text(&container["name"])
            ));
        }
    }
}

fn drop_defaults(object: &mut Value, defaults: &Value) {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|key, value| defaults[key] != *value);
    }
}

/// Returns the names of those that were dropped.
fn drop_repeated_variables(container: &mut Value) -> Vec<String> {
    let Some(Value::Array(variables)) = container.get_mut("env") else { return Vec::new() };
    let name = |variable: &Value| text(&variable["name"]).to_owned();
    let mut seen = HashSet::new();
    let (last, repeated): (Vec<_>, Vec<_>) =
        variables.drain(..).rev().partition(|it| seen.insert(name(it)));
    variables.extend(last.into_iter().rev());
    repeated.iter().map(name).collect()
}
