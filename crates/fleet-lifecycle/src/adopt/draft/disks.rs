//! One disk for each claim template.

use fleetwright_api_types::{AccessMode, Disk, Quantity};
use k8s_openapi::serde::Deserialize;
use serde_json::{Value, json};

use super::Drafter;
use crate::{
    adopt::found::{items, keys, name, text},
    render::non_empty,
};

impl<'a> Drafter<'a> {
    pub(super) fn add_disks(&mut self) -> Result<(), String> {
        let mut disks = Vec::new();
        for template in self.found.claim_templates() {
            let (disk, spec) = (name(template), &template["spec"]);
            let mut modes = items(&spec["accessModes"]).iter();
            let mode = modes.find_map(|it| AccessMode::deserialize(it).ok());
            self.note_extras(template);
            disks.push(Disk {
                name: disk.into(),
                mount_path: self.mount_path(disk, &disks),
                containers: self.users(disk),
                size: self.size(template).ok_or(format!("claim template {disk} has no size"))?,
                storage_class_name: spec["storageClassName"].as_str().map(Into::into),
                access_mode: mode.filter(|mode| *mode != AccessMode::default()),
            });
        }
        self.spec()["disks"] = json!(non_empty(disks));
        Ok(())
    }

    /// Containers that mount the disk keep their own mounts, so this is for those added later.
    fn mount_path(&self, disk: &str, earlier: &[Disk]) -> String {
        let containers = self.containers("containers").iter();
        let own = containers.flat_map(|container| mounts_of(container, disk));
        let fits = |path: &&str| {
            path.starts_with('/')
                && !path.contains(':')
                && earlier.iter().all(|other| other.mount_path != *path)
        };
        let own = own.map(|mount| text(&mount["mountPath"])).find(fits);
        own.map_or_else(|| format!("/mnt/{disk}"), Into::into)
    }

    /// The containers that have the disk, unless all do. A Fleet has no disk that none mounts.
    fn users(&mut self, disk: &str) -> Option<Vec<String>> {
        let has_it = |container: &&Value| mounts_of(container, disk).next().is_some();
        let all = self.containers("containers");
        let mut users: Vec<_> =
            all.iter().filter(has_it).map(|it| text(&it["name"]).into()).collect();
        if users.is_empty() && !self.containers("initContainers").iter().any(|it| has_it(&it)) {
            let first = text(&all.first()?["name"]);
            users.push(first.into());
            self.change(format!(
                "No container mounts disk {disk}, so {first} gets it at /mnt/{disk}."
            ));
        }
        (users.len() < all.len()).then_some(users)
    }

    fn containers(&self, list: &str) -> &'a [Value] {
        items(&self.found.spec()["template"]["spec"][list])
    }

    fn note_extras(&mut self, template: &Value) {
        let carried = ["accessModes", "resources", "storageClassName", "volumeMode"];
        let spec = keys(&template["spec"]).filter(|key| !carried.contains(key));
        let metadata =
            keys(&template["metadata"]).filter(|key| ["annotations", "labels"].contains(key));
        let extras: Vec<_> = metadata.chain(spec).collect();
        if !extras.is_empty() {
            self.note(format!(
                "Claim template {} keeps its {}, which a Fleet cannot hold. They are lost if you \
                 delete the StatefulSet, or apply this Fleet elsewhere.",
                name(template),
                extras.join(", ")
            ));
        }
    }

    /// Claims may have been grown by hand, and none can shrink.
    fn size(&mut self, template: &Value) -> Option<Quantity> {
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
        if request(template).is_some_and(|size| size != largest) {
            self.change(format!("New claims of disk {} get {largest} too.", name(template)));
        }
        Some(largest)
    }
}

fn mounts_of<'a>(container: &'a Value, disk: &str) -> impl Iterator<Item = &'a Value> {
    items(&container["volumeMounts"]).iter().filter(move |mount| mount["name"] == disk)
}
