//! The CronJob, whose Pod dumps, uploads, downloads, loads, starts, verifies and prunes.

use fleetwright_api_types::{
    Backup, Keep, RestoreStatus,
    json::text,
    keys::{BACKUP_TARGET, ISOLATED_FROM_LABEL},
};
use fleetwright_fleet_lifecycle::render::edit_list;
use fleetwright_ownership::Manifest;
use serde_json::{Value, json};

use super::{
    BACKUP, Backups, IMAGE_VARIABLE, Step, cron_job_key,
    service::{RESOLV_CONF, folder_of},
    steps::{SCRATCH, mount, set_variables, with_dump},
};

const LABELS: &str = "fleetwright-labels";
const LABELS_DIR: &str = "/fleetwright/labels";

impl Backups<'_> {
    /// The CronJob for a service of so many `members`, if the Fleet has `backup`. With none, it is
    /// suspended. `restore` is what the fleet began from.
    pub fn cron_job(&self, members: i32, restore: Option<&RestoreStatus>) -> Option<Manifest> {
        let backup = self.fleet.spec.backup.as_deref()?;
        let disrupted = json!({"type": "DisruptionTarget", "status": "True"});
        let pod = json!({"labels": self.pod_labels(BACKUP), "annotations": {RESOLV_CONF.0: RESOLV_CONF.1}});
        let job = json!({
            // Only a drain or a preemption is a reason to think that another try would go better.
            "backoffLimit": 0,
            "podFailurePolicy": {"rules": [{"action": "Ignore", "onPodConditions": [disrupted]}]},
            "activeDeadlineSeconds": backup.timeout().signed().as_secs().min(i32::MAX.into()),
            "template": {"metadata": pod, "spec": self.backup_pod(backup, members.max(1), restore)},
        });
        let annotations = json!({BACKUP_TARGET: self.target(&backup.repository)});
        let metadata = json!({"labels": self.job_labels(BACKUP), "annotations": annotations});
        let spec = json!({
            "schedule": backup.schedule,
            "timeZone": backup.time_zone(),
            "suspend": (members == 0).then_some(true),
            "concurrencyPolicy": "Forbid",
            // A finished Pod holds its scratch disk.
            "successfulJobsHistoryLimit": 1,
            "failedJobsHistoryLimit": 1,
            "jobTemplate": {"metadata": metadata, "spec": job},
        });
        let key = cron_job_key(self.namespace, self.name);
        Some(self.renderer.object(key, Default::default(), json!({"spec": spec})))
    }

    fn backup_pod(&self, backup: &Backup, members: i32, restore: Option<&RestoreStatus>) -> Value {
        let (repository, service) = (backup.repository(), self.service_copy());
        let restic = |step, script, args: &[&str]| self.restic_step(step, script, args, repository);
        let (own, image) = (format!("fleet={}", self.uid), self.image());
        let from =
            restore.and_then(|it| Some(format!("from={}@{}", it.source_uid.as_ref()?, it.since.0)));
        let tags = Vec::from_iter([own.clone(), format!("image={image}")].into_iter().chain(from));
        let mut upload = restic(
            Step::Upload,
            include_str!("scripts/upload.sh"),
            &[&self.host(), &tags.join(",")],
        );
        set_variables(&mut upload, &[(IMAGE_VARIABLE, &image)]);
        let mut download = restic(Step::Download, include_str!("scripts/download.sh"), &[]);
        let labels = self.fleet.spec.isolation.is_some().then(|| show_isolation(&mut download));
        let on_scratch = |disk: &str| json!({"name": SCRATCH, "subPath": folder_of(disk)});
        let before = [
            self.dump_step(members),
            with_dump(upload),
            self.with_sockets(with_dump(download)),
            self.confine(self.load_step(on_scratch, 1)),
        ];
        let flags = backup.keep.map(keep_flags).unwrap_or_default();
        let args = Vec::from_iter([&own].into_iter().chain(&flags).map(String::as_str));

        let mut pod = self.pod();
        pod["initContainers"] =
            before.into_iter().chain(service.containers).chain([self.verify_step()]).collect();
        let prune = restic(Step::Prune, include_str!("scripts/prune.sh"), &args);
        pod["containers"] = json!([self.with_sockets(prune)]);
        edit_list(&mut pod, "volumes", |all| {
            all.extend(service.volumes.into_iter().chain([self.scratch(repository)]).chain(labels));
        });
        // restic takes a lock of its own host for stale if that process is gone. So this name must
        // be this Fleet's alone, and two of its backups must never run at once. The schedule and
        // `backup now` do not know of each other, but every node has this label with one value.
        pod["hostname"] = json!(format!("{:.51}-{:.8}-0", self.name, self.uid));
        let alone = json!({
            "labelSelector": {"matchLabels": self.pod_labels(BACKUP)},
            "topologyKey": "kubernetes.io/os",
        });
        pod["affinity"]["podAntiAffinity"] =
            json!({"requiredDuringSchedulingIgnoredDuringExecution": [alone]});
        pod["hostAliases"] = json!([{"ip": "127.0.0.1", "hostnames": [self.copy_host()]}]);
        pod
    }

    fn dump_step(&self, members: i32) -> Value {
        let hooks = &self.hooks;
        let max_lag = hooks.max_lag.unwrap_or(0).min(i64::MAX.unsigned_abs());
        let args = [
            &*self.script(&hooks.dump),
            &self.script(&hooks.status),
            &members.to_string(),
            &max_lag.to_string(),
            &self.hook_seconds(),
        ];
        let mut container =
            self.hook_step(Step::Dump, include_str!("scripts/dump.sh"), &args, members);
        let variables =
            [("FLEET_REASON", "Backup"), ("FLEET_LEADER", ""), ("FLEET_LEADER_HOST", "")];
        set_variables(&mut container, &variables);
        self.with_token(with_dump(container))
    }

    fn verify_step(&self) -> Value {
        let args = [&*self.script(&self.hooks.verify), &self.hook_seconds()];
        let mut container =
            self.hook_step(Step::Verify, include_str!("scripts/verify.sh"), &args, 1);
        let (member, host) = (format!("{}-0", self.name), self.copy_host());
        set_variables(&mut container, &[("FLEET_LEADER", &member), ("FLEET_LEADER_HOST", &host)]);
        self.confine(with_dump(container))
    }

    /// Lets a step list the Pod's connections to the fleet's ports.
    fn with_sockets(&self, mut container: Value) -> Value {
        let ports = self.fleet.spec.ports.iter().map(|it| format!("{:04X}", it.port));
        let ports = Vec::from_iter(ports).join("|");
        let variables = [("FLEETWRIGHT_SOCKETS", "/proc/net/tcp"), ("FLEETWRIGHT_PORTS", &ports)];
        set_variables(&mut container, &variables);
        container
    }

    fn hook_seconds(&self) -> String {
        self.hooks.timeout().signed().as_secs().min(i32::MAX.into()).to_string()
    }

    /// That of the service's container, as a tag can hold it.
    fn image(&self) -> String {
        let spec = &self.fleet.spec;
        let serves = |container: &&Value| {
            let mut listed = container["ports"].as_array().into_iter().flatten();
            listed.any(|it| spec.ports.iter().any(|port| it["containerPort"] == port.port))
        };
        let all = spec.template.list("containers");
        let image = all.iter().find(serves).or(all.first()).map_or("", |it| text(&it["image"]));
        image.replace(|c: char| !c.is_ascii_alphanumeric() && !"-._/:@".contains(c), "_")
    }
}

/// Lets `container` see whether its Pod is isolated yet. Returns the volume that this takes.
fn show_isolation(container: &mut Value) -> Value {
    set_variables(container, &[("FLEETWRIGHT_LABELS", LABELS_DIR)]);
    mount(container, json!({"name": LABELS, "mountPath": LABELS_DIR}));
    let label = format!("metadata.labels['{ISOLATED_FROM_LABEL}']");
    let file =
        json!({"path": "isolated-from", "fieldRef": {"apiVersion": "v1", "fieldPath": label}});
    json!({"name": LABELS, "downwardAPI": {"items": [file]}})
}

fn keep_flags(keep: Keep) -> Vec<String> {
    let last = keep.last.max(Some(1));
    let all =
        [("last", last), ("daily", keep.daily), ("weekly", keep.weekly), ("monthly", keep.monthly)];
    all.into_iter()
        .filter_map(|(period, count)| Some(format!("--keep-{period}={}", count?)))
        .collect()
}
