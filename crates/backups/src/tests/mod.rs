//! Tables of what is rendered and decided, and the scripts that need no restic, run by `sh`.

mod history;
mod pods;
mod render;
mod restore;
mod scripts;

use fleetwright_api_types::{Fleet, FleetStatus};
use fleetwright_fleet_state::Clock;
use jiff::Timestamp;
use serde_json::{Value, from_value, json};

use crate::{Backups, Facts, Job, Pod, Runs, Write, runs::Meta};

const NOW: i64 = 1_000_000;

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

/// The Fleet `shop/db`, with these fields of its spec replaced.
fn fleet(changes: Value) -> Fleet {
    let mut spec = json!({
        "profile": "Persistent",
        "replicated": true,
        "replicas": 2,
        "disks": [{"name": "data", "mountPath": "/data", "size": "1Gi"}],
        "template": {"spec": {"containers": [{"name": "main", "image": "db:1"}]}},
        "hooks": {"dump": "dump", "load": "load", "verify": "verify"},
        "backup": {"schedule": "@daily", "repository": "/repo", "credentialsSecret": "keys"},
    });
    spec.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    let metadata = json!({"namespace": "shop", "name": "db", "uid": "1a"});
    from_value(json!({"metadata": metadata, "spec": spec})).unwrap()
}

/// A cluster at one moment.
struct Scene {
    fleet: Fleet,
    status: FleetStatus,
    jobs: Vec<Job>,
    pods: Vec<Pod>,
    now: i64,
}

impl Scene {
    fn of(changes: Value) -> Self {
        let (status, jobs, pods) = Default::default();
        Self { fleet: fleet(changes), status, jobs, pods, now: NOW }
    }

    fn with<T>(&self, look: impl FnOnce(Facts) -> T) -> T {
        let runs = Runs {
            jobs: self.jobs.iter().cloned().map(Into::into).collect(),
            pods: self.pods.iter().cloned().map(Into::into).collect(),
        };
        let (backups, clock) = (&Backups::new(&self.fleet, "restic"), &Clock::at(at(self.now)));
        look(Facts { backups, status: &self.status, runs: &runs, clock })
    }

    /// Adds a Job that runs, with a Pod of the same name.
    fn start(&mut self, name: &str, is_backup: bool) {
        let (name, since) = (String::from(name), at(self.now));
        let meta = Meta {
            name: name.clone(),
            uid: name.clone(),
            created: since,
            deleted: None,
            is_backup,
        };
        let target = Some(self.with(|it| it.backups.target("/repo")));
        self.jobs.push(Job { meta: meta.clone(), changed: since, target, ..Job::default() });
        self.pods.push(Pod { meta, job_uid: name, is_scheduled: true, since, ..Pod::default() });
    }

    fn pod(&mut self, part: &str) -> &mut Pod {
        self.pods.iter_mut().find(|it| it.meta.name.contains(part)).unwrap()
    }

    /// Ends the Job with `part` in its name, on this termination message of `step`.
    fn end(&mut self, part: &str, step: crate::render::Step, message: &str) {
        let pod = self.pod(part);
        pod.report.read(step, message);
        (pod.has_ended, pod.failure) = (true, pod.report.failure);
        let job = self.jobs.iter_mut().find(|it| it.meta.name.contains(part)).unwrap();
        (job.ended, job.has_succeeded) = (Some(at(self.now)), !message.starts_with("failed"));
    }
}

/// Each as its verb and its object's name, without the digest in that.
fn words(writes: &[Write]) -> String {
    let word = |write: &Write| {
        let (verb, key) = match write {
            Write::Apply(manifest, _) => ("apply", manifest.target()),
            Write::Create(key, _) => ("create", key),
            Write::Patch(key, ..) => ("patch", key),
            Write::Delete(key, _) => ("delete", key),
            Write::ForceDelete(key, _) => ("force", key),
        };
        let parts = Vec::from_iter(key.name.split('-').filter(|part| part.len() != 12));
        format!("{verb} {}", parts.join("-"))
    };
    Vec::from_iter(writes.iter().map(word)).join(", ")
}
