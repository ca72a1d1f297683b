//! The containers of our own, and the Pod around them.

use fleetwright_api_types::{Repository, json::items};
use fleetwright_fleet_lifecycle::render::{edit_list, literal};
use k8s_openapi::api::core::v1::PodSpec;
use serde_json::{Value, json};

use super::{Backups, member_template};

pub(super) const SCRATCH: &str = "fleetwright-scratch";
const WORK: &str = "fleetwright-work";
const TOKEN: &str = "fleetwright-token";
const BACKUP_DIR: &str = "/fleetwright/backup";
const WORK_DIR: &str = "/fleetwright/work";
/// On the container `upload`: the image that the backup is verified with.
pub(crate) const IMAGE_VARIABLE: &str = "FLEETWRIGHT_IMAGE";
/// restic's user, where that of the hooks is known only to their image.
const NOBODY: u32 = 65532;

/// A container of ours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    Dump,
    Upload,
    Download,
    Load,
    Verify,
    Prune,
    Find,
    Check,
}

impl Step {
    const NAMES: [(Self, &str); 8] = [
        (Self::Dump, "dump"),
        (Self::Upload, "upload"),
        (Self::Download, "download"),
        (Self::Load, "load"),
        (Self::Verify, "verify"),
        (Self::Prune, "prune"),
        (Self::Find, "find"),
        (Self::Check, "check"),
    ];

    pub(crate) fn name(self) -> &'static str {
        Self::NAMES.iter().find(|(step, _)| *step == self).map_or("", |(_, name)| name)
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::NAMES.iter().find(|(_, own)| *own == name).map(|(step, _)| *step)
    }
}

impl Backups<'_> {
    /// The Pod of a hook, with no container yet, on the nodes that members may run on. Only a hook's
    /// container can get a token.
    pub(super) fn pod(&self) -> Value {
        let (mut pod, member) = (self.hook_pod(0), member_template(self.fleet)["spec"].take());
        pod["automountServiceAccountToken"] = json!(false);
        pod["containers"] = Value::Null;
        pod["runtimeClassName"] = member["runtimeClassName"].clone();
        if let Some(nodes) = member["affinity"].get("nodeAffinity") {
            pod["affinity"] = json!({"nodeAffinity": nodes});
        }
        let has_account = pod["serviceAccountName"].is_string();
        edit_list(&mut pod, "volumes", |volumes| {
            volumes.iter_mut().for_each(set_apart);
            volumes.push(json!({"name": WORK, "emptyDir": {}}));
            volumes.extend(has_account.then(token_volume));
        });
        pod
    }

    /// A disk that goes with the Pod.
    pub(super) fn scratch(&self, repository: Repository) -> Value {
        let (disks, asked) = (&self.fleet.spec.disks, repository.scratch);
        let usual = disks.iter().fold(0, |sum: u64, it| sum.saturating_add(it.size.bytes()));
        let size = asked.and_then(|it| it.size.as_ref()).map(ToString::to_string);
        let size = size.unwrap_or_else(|| format!("{}Mi", usual.div_ceil(1 << 20) * 2));
        let class = asked.and_then(|it| it.storage_class_name.as_ref()).filter(|it| !it.is_empty());
        let spec = json!({
            "accessModes": ["ReadWriteOnce"],
            "storageClassName": class.or(disks.first().and_then(|it| it.storage_class_name.as_ref())),
            "resources": {"requests": {"storage": size}},
        });
        json!({"name": SCRATCH, "ephemeral": {"volumeClaimTemplate": {"spec": spec}}})
    }

    /// A container in the hooks' image, for a service of so many `members`.
    pub(super) fn hook_step(&self, step: Step, script: &str, args: &[&str], members: i32) -> Value {
        let mut container = self.hook_pod(members)["containers"][0].take();
        edit_list(&mut container, "volumeMounts", |mounts| mounts.iter_mut().for_each(set_apart));
        self.run(&mut container, step, script, args);
        container
    }

    /// The same, with the token that `hooks.serviceAccountName` asks for.
    pub(super) fn with_token(&self, mut container: Value) -> Value {
        if self.hooks.service_account_name.as_ref().is_some_and(|name| !name.is_empty()) {
            let path = "/var/run/secrets/kubernetes.io/serviceaccount";
            mount(&mut container, json!({"name": TOKEN, "mountPath": path, "readOnly": true}));
        }
        container
    }

    /// A container in restic's image. It gets those of the hooks' volumes that outlast the Pod,
    /// which may hold a certificate or the repository itself.
    pub(super) fn restic_step(
        &self,
        step: Step,
        script: &str,
        args: &[&str],
        repository: Repository,
    ) -> Value {
        let lasts = |mount: &&Value| {
            let volume = self.hooks.volumes.iter().find(|it| it["name"] == mount["name"]);
            volume.is_some_and(|it| it["emptyDir"].is_null() && it["ephemeral"].is_null())
        };
        let mut mounts = Vec::from_iter(self.hooks.volume_mounts.iter().filter(lasts).cloned());
        mounts.iter_mut().for_each(set_apart);
        let mut container = json!({
            "image": self.restic_image,
            "envFrom": [{"secretRef": {"name": repository.credentials_secret}}],
            "resources": repository.resources,
            "securityContext": self.first_container()["securityContext"],
            "volumeMounts": mounts,
        });
        if self.restic_is_another_user() {
            container["securityContext"]["runAsUser"] = json!(NOBODY);
        }
        set_variables(&mut container, &[("RESTIC_REPOSITORY", repository.location)]);
        let script = [include_str!("scripts/restic.sh"), script].concat();
        self.run(&mut container, step, &script, args);
        container
    }

    /// A hook's lines, after the prelude.
    pub(super) fn script(&self, own: &Option<String>) -> String {
        let Some(own) = own.as_ref().filter(|it| !it.is_empty()) else { return String::new() };
        Vec::from_iter(self.hooks.prelude.iter().chain([own]).map(String::as_str)).join("\n")
    }

    /// Runs the `load` hook on `disks`, which are mounts that lack only their paths.
    pub(super) fn load_step(&self, disks: impl Fn(&str) -> Value, members: i32) -> Value {
        let (all, hook) = (&self.fleet.spec.disks, self.script(&self.hooks.load));
        let paths = all.iter().map(|disk| &*disk.mount_path);
        let args = Vec::from_iter([&*hook].into_iter().chain(paths));
        let script = include_str!("scripts/load.sh");
        let mut container = with_dump(self.hook_step(Step::Load, script, &args, members));
        for disk in all {
            let mut own = disks(&disk.name);
            own["mountPath"] = json!(disk.mount_path);
            mount(&mut container, own);
        }
        container
    }

    fn run(&self, container: &mut Value, step: Step, script: &str, args: &[&str]) {
        let script = [include_str!("scripts/common.sh"), script].concat();
        let command = ["sh", "-c", &script, step.name()].into_iter().chain(args.iter().copied());
        container["name"] = json!(step.name());
        container["command"] = command.map(literal).collect();
        let share = if self.restic_is_another_user() { "yes" } else { "" };
        let variables = [
            ("FLEETWRIGHT_REPORT", "/dev/termination-log"),
            ("FLEETWRIGHT_WORK", WORK_DIR),
            ("FLEETWRIGHT_SHARE", share),
        ];
        set_variables(container, &variables);
        mount(container, json!({"name": WORK, "mountPath": WORK_DIR}));
    }

    fn hook_pod(&self, members: i32) -> Value {
        let pod = PodSpec { restart_policy: Some("Never".into()), ..Default::default() };
        self.renderer.hook_pod_spec(&self.hooks, members, Vec::new(), pod)
    }

    fn first_container(&self) -> &Value {
        &self.fleet.spec.template.0["spec"]["containers"][0]
    }

    /// restic's image runs as root. Unless the template names a user, that may be forbidden, or
    /// root may lack the right to read the files of the user that the hooks' image names.
    fn restic_is_another_user(&self) -> bool {
        let own = &self.first_container()["securityContext"];
        let both = [own, &self.fleet.spec.template.0["spec"]["securityContext"]];
        both.iter().all(|it| it["runAsUser"].is_null())
            && (both.iter().any(|it| it["runAsNonRoot"] == true)
                || !items(&own["capabilities"]["drop"]).is_empty())
    }
}

/// Gives a container FLEET_BACKUP_DIR.
pub(super) fn with_dump(mut container: Value) -> Value {
    set_variables(&mut container, &[("FLEET_BACKUP_DIR", BACKUP_DIR)]);
    mount(&mut container, json!({"name": SCRATCH, "mountPath": BACKUP_DIR, "subPath": "backup"}));
    container
}

/// They go first, so that the container's own can refer to them, and replace any of their names.
pub(super) fn set_variables(container: &mut Value, variables: &[(&str, &str)]) {
    edit_list(container, "env", |all| {
        all.retain(|own| variables.iter().all(|(name, _)| own["name"] != *name));
        let ours =
            variables.iter().map(|(name, text)| json!({"name": name, "value": literal(text)}));
        all.splice(..0, ours);
    });
}

/// It takes the place of any other at its path.
pub(super) fn mount(container: &mut Value, new: Value) {
    edit_list(container, "volumeMounts", |all| {
        all.retain(|own| own["mountPath"] != new["mountPath"]);
        all.push(new);
    });
}

/// Renames a volume of the hooks, or a mount of one, since the template may have one of its name.
fn set_apart(named: &mut Value) {
    if let Some(name) = named["name"].as_str() {
        named["name"] = json!(format!("hook-{name:.49}-{:.8}", super::digest(&json!(name))));
    }
}

/// What Kubernetes would mount into every container.
fn token_volume() -> Value {
    let namespace = json!({"apiVersion": "v1", "fieldPath": "metadata.namespace"});
    let sources = json!([
        {"serviceAccountToken": {"path": "token"}},
        {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
        {"downwardAPI": {"items": [{"path": "namespace", "fieldRef": namespace}]}},
    ]);
    json!({"name": TOKEN, "projected": {"sources": sources}})
}
