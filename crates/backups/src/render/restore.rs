//! The claims of a restore, and its Jobs: one finds the snapshot, and two for each member place its
//! disks and load them.

use fleetwright_api_types::{Repository, json::items, keys};
use fleetwright_fleet_lifecycle::render::{edit_list, without_nulls};
use fleetwright_fleet_state::Ordinal;
use fleetwright_ownership::{Manifest, ObjectKey};
use k8s_openapi::api::batch::v1::Job;
use kube::api::ObjectMeta;
use serde_json::{Value, from_value, json};

use super::{
    Backups, RESTORE, Step, digest, member_template,
    placement::place_like,
    steps::{mount, set_variables, with_dump},
};

/// While a Job exists, a request to create it that arrives late cannot run it again.
const JOB_IS_KEPT_FOR: i32 = 3600;

impl Backups<'_> {
    pub(crate) fn claim_name(&self, disk: &str, ordinal: Ordinal) -> String {
        format!("{disk}-{}-{ordinal}", self.name)
    }

    /// The claim for `disk`, as the StatefulSet would make it, with the annotation `mark`.
    pub(crate) fn claim(&self, disk: &str, mark: &str) -> Value {
        let steered = self.renderer.steered(0, None);
        let mut all = items(&steered["spec"]["volumeClaimTemplates"]).iter();
        let mut claim = all.find(|it| it["metadata"]["name"] == disk).cloned().unwrap_or_default();
        let selector = self.fleet.spec.selector().and_then(|it| it.match_labels.clone());
        for (key, value) in selector.into_iter().flatten() {
            claim["metadata"]["labels"][key] = json!(value);
        }
        claim["metadata"]["annotations"][keys::RESTORE] = json!(mark);
        claim
    }

    /// Reports the snapshots that `id`, or else `latest`, may mean.
    pub(crate) fn find_job(&self, repository: Repository, id: Option<&str>) -> Manifest {
        let (script, args) =
            (include_str!("scripts/find.sh"), [id.unwrap_or_default(), &self.host()]);
        let mut pod = self.pod();
        pod["containers"] = json!([self.restic_step(Step::Find, script, &args, repository)]);
        self.restore_job("find", pod, &[])
    }

    /// Reports which of a member's disks are empty, and then holds its place until it is deleted.
    /// The scheduler counts only Pods that run, and a volume stays where its first Pod was.
    pub(crate) fn place_job(&self, ordinal: Ordinal, claim_uids: &[&str]) -> Manifest {
        let (member, disks) = (member_template(self.fleet), &self.fleet.spec.disks);
        // Not at their own paths, where one may lie inside another.
        let paths =
            Vec::from_iter(disks.iter().map(|it| format!("/fleetwright/disks/{}", it.name)));
        let args =
            Vec::from_iter(disks.iter().zip(&paths).flat_map(|(it, path)| [&*it.name, path]));
        let mut check = self.hook_step(Step::Check, include_str!("scripts/check.sh"), &args, 0);
        for (disk, path) in disks.iter().zip(&paths) {
            mount(&mut check, json!({"name": disk.name, "mountPath": path}));
        }
        let on_host = member["spec"]["hostNetwork"] == true;
        let hold = |(index, own): (usize, &Value)| {
            let ports = items(&own["ports"]).iter().filter_map(|it| {
                let port = it.get(if on_host { "containerPort" } else { "hostPort" })?;
                Some(json!({"containerPort": port, "hostPort": port, "protocol": it["protocol"]}))
            });
            let script = "trap 'exit 0' TERM; while :; do sleep 1; done";
            json!({
                "name": format!("hold-{index}"),
                "image": check["image"],
                "imagePullPolicy": check["imagePullPolicy"],
                "securityContext": check["securityContext"],
                "command": ["sh", "-c", script],
                "ports": Vec::from_iter(ports),
                "resources": {"requests": own["resources"]["requests"], "limits": own["resources"]["limits"]},
            })
        };
        let mut pod = self.pod_with_disks(ordinal);
        pod["containers"] =
            items(&member["spec"]["containers"]).iter().enumerate().map(hold).collect();
        pod["initContainers"] = json!([check]);
        place_like(&member, &mut pod, &self.pod_labels(RESTORE));
        self.restore_job(&format!("place-{ordinal}"), pod, claim_uids)
    }

    /// Empties a member's disks, and loads the snapshot `id` onto them.
    pub(crate) fn load_job(
        &self,
        (repository, id): (Repository, &str),
        ordinal: Ordinal,
        claim_uids: &[&str],
    ) -> Manifest {
        let script = include_str!("scripts/fetch.sh");
        let download = self.restic_step(Step::Download, script, &[id], repository);
        let mut load = self.load_step(|disk| json!({"name": disk}), self.fleet.spec.replicas);
        let member = format!("{}-{ordinal}", self.name);
        let host = format!("{member}.{}", self.renderer.peer_domain());
        let variables = [
            ("FLEET_MEMBER", &*member),
            ("FLEET_HOST", &host),
            ("FLEET_STATE", "new"),
            ("FLEET_REASON", "Restore"),
        ];
        set_variables(&mut load, &variables);
        let mut pod = self.pod_with_disks(ordinal);
        pod["initContainers"] = json!([with_dump(download)]);
        pod["containers"] = json!([self.with_token(load)]);
        // The member has no DNS record yet, and a tool such as etcdctl looks its own name up.
        pod["hostAliases"] = json!([{"ip": "127.0.0.1", "hostnames": [host]}]);
        edit_list(&mut pod, "volumes", |all| all.push(self.scratch(repository)));
        self.restore_job(&format!("load-{ordinal}"), pod, claim_uids)
    }

    /// What a loaded disk depends on, beside the snapshot.
    pub(crate) fn membership(&self) -> Value {
        json!([self.fleet.spec.replicas, self.fleet.spec.peers])
    }

    fn pod_with_disks(&self, ordinal: Ordinal) -> Value {
        let volume = |disk: &str| json!({"name": disk, "persistentVolumeClaim": {"claimName": self.claim_name(disk, ordinal)}});
        let mut pod = self.pod();
        let disks = self.fleet.spec.disks.iter().map(|disk| volume(&disk.name));
        edit_list(&mut pod, "volumes", |all| all.extend(disks));
        pod
    }

    /// Its name follows from all that it does, so a corrected spec gets a Job of its own at once.
    fn restore_job(&self, task: &str, pod: Value, claim_uids: &[&str]) -> Manifest {
        let spec = without_nulls(json!({
            "backoffLimit": 0,
            "podReplacementPolicy": "Failed",
            "ttlSecondsAfterFinished": JOB_IS_KEPT_FOR,
            "template": {"metadata": {"labels": self.pod_labels(RESTORE)}, "spec": pod},
        }));
        let all = digest(&json!([self.uid, claim_uids, spec]));
        let key = ObjectKey::of::<Job>(self.namespace, &format!("{:.30}-{task}-{all}", self.name));
        let labels = from_value(self.job_labels(RESTORE)).ok();
        self.renderer.object(
            key,
            ObjectMeta { labels, ..Default::default() },
            json!({"spec": spec}),
        )
    }
}
