//! The copy of the service that a backup is verified with: the template's containers, as a new fleet
//! of one member that has nothing of the real one's.

use fleetwright_api_types::json::{items, keys, text};
use fleetwright_api_types::keys::POD_NAME_LABEL;
use fleetwright_fleet_lifecycle::render::{edit_list, literal};
use serde_json::{Value, json};

use super::{
    Backups, Step, member_template,
    steps::{SCRATCH, mount, set_variables},
};

/// No DNS server answers for it.
const DOMAIN: &str = "verify.invalid";
const RESOLVER: &str = "fleetwright-resolver";
/// Annotation on the Pod: the copy's /etc/resolv.conf, which names a server that is not there.
pub(super) const RESOLV_CONF: (&str, &str) =
    ("fleetwright.dev/resolv-conf", "nameserver 127.0.0.1\noptions timeout:1 attempts:1\n");
/// The kinds of volume through which no member can be reached or changed.
const HARMLESS: [&str; 6] =
    ["configMap", "secret", "downwardAPI", "projected", "emptyDir", "image"];

pub(super) struct ServiceCopy {
    /// To go among the init containers. The service's own are sidecars, which end with the Pod.
    pub(super) containers: Vec<Value>,
    pub(super) volumes: Vec<Value>,
}

impl Backups<'_> {
    pub(super) fn service_copy(&self) -> ServiceCopy {
        let mut fleet = self.fleet.clone();
        fleet.spec.bucket = None;
        let template = member_template(&fleet);
        let adapt = |container: &Value| self.copy_container(container, &template["metadata"]);
        let sidecar = |mut container: Value| {
            container["restartPolicy"] = json!("Always");
            container
        };
        let [first, then, volumes] =
            ["initContainers", "containers", "volumes"].map(|it| items(&template["spec"][it]));
        let annotation = format!("metadata.annotations['{}']", RESOLV_CONF.0);
        let file = json!({"path": "resolv.conf", "fieldRef": {"apiVersion": "v1", "fieldPath": annotation}});
        let resolver = json!({"name": RESOLVER, "downwardAPI": {"items": [file]}});
        ServiceCopy {
            containers: first
                .iter()
                .map(adapt)
                .chain(then.iter().map(adapt).map(sidecar))
                .collect(),
            volumes: volumes.iter().map(copy_volume).chain([resolver]).collect(),
        }
    }

    pub(super) fn copy_host(&self) -> String {
        format!("{}-0.{DOMAIN}", self.name)
    }

    /// Has a container see the copy as the whole fleet, and resolve no other name.
    pub(super) fn confine(&self, mut container: Value) -> Value {
        let peers = self.fleet.spec.peers.clone().unwrap_or_default().list(self.name, DOMAIN, 1);
        let variables = [
            ("FLEET_MEMBER", &*format!("{}-0", self.name)),
            ("FLEET_PEER_DOMAIN", DOMAIN),
            ("FLEET_HOST", &self.copy_host()),
            ("FLEET_PEERS", &peers),
            ("FLEET_STATE", "new"),
            ("FLEET_REASON", "Verify"),
        ];
        set_variables(&mut container, &variables);
        let path = "/etc/resolv.conf";
        mount(
            &mut container,
            json!({"name": RESOLVER, "mountPath": path, "subPath": "resolv.conf"}),
        );
        container
    }

    fn copy_container(&self, own: &Value, metadata: &Value) -> Value {
        let mut container = own.clone();
        if let Some(fields) = container.as_object_mut() {
            // A probe that does not pass would keep `verify` from starting, and so from giving up.
            let probes = ["startupProbe", "readinessProbe", "livenessProbe"];
            let unwanted = ["ports", "volumeDevices", "resizePolicy", "restartPolicyRules"];
            probes.iter().chain(&unwanted).for_each(|it| _ = fields.remove(*it));
        }
        for (parent, field) in [("lifecycle", "preStop"), ("resources", "claims")] {
            container.get_mut(parent).and_then(|it| it.as_object_mut()?.remove(field));
        }
        if Step::named(text(&own["name"])).is_some() {
            container["name"] = json!(format!("{}-of-the-template", text(&own["name"])));
        }
        edit_list(&mut container, "env", |all| {
            all.iter_mut().for_each(|variable| self.as_first_member(variable, metadata));
        });
        edit_list(&mut container, "volumeMounts", |all| {
            all.iter_mut().for_each(|mount| self.move_to_scratch(mount));
        });
        self.confine(container)
    }

    /// A variable that reads the Pod's metadata gets what the first member's would say.
    fn as_first_member(&self, variable: &mut Value, metadata: &Value) {
        let (path, member) =
            (text(&variable["valueFrom"]["fieldRef"]["fieldPath"]), format!("{}-0", self.name));
        let entry = path.strip_prefix("metadata.").and_then(|it| it.strip_suffix("']"));
        let value = match entry.and_then(|it| it.split_once("['")) {
            None if path == "metadata.name" => &member,
            None => return,
            Some((_, POD_NAME_LABEL)) => &member,
            Some((_, "apps.kubernetes.io/pod-index")) => "0",
            Some((map, key)) => text(&metadata[map][key]),
        };
        *variable = json!({"name": variable["name"], "value": literal(value)});
    }

    fn move_to_scratch(&self, mount: &mut Value) {
        let Some(disk) = self.fleet.spec.disks.iter().find(|it| mount["name"] == it.name) else {
            return;
        };
        let key = if text(&mount["subPathExpr"]).is_empty() { "subPath" } else { "subPathExpr" };
        let path = format!("{}/{}", folder_of(&disk.name), text(&mount[key]));
        (mount["name"], mount[key]) = (json!(SCRATCH), json!(path.trim_end_matches('/')));
    }
}

/// Where on the scratch disk the copy of a member's disk is.
pub(super) fn folder_of(disk: &str) -> String {
    format!("disk-{disk}")
}

/// One that may be shared with the members is replaced by an empty folder.
fn copy_volume(own: &Value) -> Value {
    let is_harmless =
        keys(own).any(|kind| HARMLESS.contains(&kind)) || own["csi"]["readOnly"] == true;
    if !is_harmless {
        return json!({"name": own["name"], "emptyDir": {}});
    }
    let mut volume = own.clone();
    if let Some(sources) = volume.pointer_mut("/projected/sources").and_then(Value::as_array_mut) {
        sources.retain(|it| it["serviceAccountToken"].is_null() && it["podCertificate"].is_null());
    }
    volume
}
