//! One disk for each claim template.

use fleetwright_api_types::{AccessMode, Quantity};
use serde_json::{Value, json};

use super::Drafter;
use crate::adopt::found::{items, name, text};

impl Drafter<'_> {
    pub(super) fn add_disks(&mut self) {
        let mut disks: Vec<Value> = Vec::new();
        for template in self.found.claim_templates() {
            let (disk, spec) = (name(template), &template["spec"]);
            let is_known =
                |mode: &&Value| serde_json::from_value::<AccessMode>((*mode).clone()).is_ok();
            let mode = items(&spec["accessModes"]).iter().find(is_known);
            disks.push(json!({
                "name": disk,
                "mountPath": self.mount_path(disk, &disks),
                "size": self.size(template),
                "storageClassName": spec["storageClassName"],
                "accessMode": mode.filter(|mode| **mode != json!(AccessMode::default())),
            }));
        }
        if !disks.is_empty() {
            self.spec()["disks"] = disks.into();
        }
    }

    /// Containers that mount the disk keep their own mounts. The path is for the others.
    fn mount_path(&mut self, disk: &str, earlier: &[Value]) -> String {
        let containers = items(&self.found.spec()["template"]["spec"]["containers"]);
        fn mounts(container: &Value) -> std::slice::Iter<'_, Value> {
            items(&container["volumeMounts"]).iter()
        }
        let lacking: Vec<_> =
            containers.iter().filter(|it| mounts(it).all(|mount| mount["name"] != disk)).collect();
        let is_free = |path: &&str| {
            let mut taken = lacking.iter().flat_map(|container| mounts(container)).chain(earlier);
            path.starts_with('/') && taken.all(|other| other["mountPath"] != *path)
        };
        let own = containers.iter().flat_map(mounts).filter(|mount| mount["name"] == disk);
        let own = own.map(|mount| text(&mount["mountPath"])).find(is_free);
        let path = own.map_or_else(|| format!("/mnt/{disk}"), Into::into);
        for container in lacking {
            let container = text(&container["name"]);
            self.change(format!("Container {container} gets disk {disk} too, at {path}."));
        }
        path
    }

    /// Claims may have been grown by hand, and none can shrink.
    fn size(&mut self, template: &Value) -> Option<String> {
        let request = |claim: &Value| {
            text(&claim["spec"]["resources"]["requests"]["storage"]).parse::<Quantity>().ok()
        };
        let sizes: Vec<_> = self.found.claims_of(name(template)).filter_map(request).collect();
        let largest = sizes.iter().max().cloned().or_else(|| request(template))?;
        if sizes.iter().any(|size| *size < largest) {
            self.change(format!(
                "Every claim of disk {} grows to {largest}, as the largest has.",
                name(template)
            ));
        }
        Some(largest.to_string())
    }
}
