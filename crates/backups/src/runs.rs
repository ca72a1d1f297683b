//! What is kept of the Jobs and Pods of backups and restores.

use std::sync::Arc;

use fleetwright_api_types::keys::{BACKUP_TARGET, HOOK_LABEL, ISOLATED_FROM_LABEL};
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::{batch::v1 as batch, core::v1 as core};
use kube::{ResourceExt, api::ObjectMeta};

use crate::{
    BACKUP, RESTORE,
    reason::Reason,
    render::{IMAGE_VARIABLE, Step},
    report::Report,
};

/// After so many restarts, a service that `verify` still waits for is taken not to start.
const RESTARTS: i32 = 3;

/// A Pod that has had no node or no disk for this long needs a person.
pub(crate) const STARTS_WITHIN: SignedDuration = SignedDuration::from_secs(60);

/// Those of one fleet.
#[derive(Clone, Debug, Default)]
pub struct Runs {
    pub jobs: Vec<Arc<Job>>,
    pub pods: Vec<Arc<Pod>>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Meta {
    pub(crate) name: String,
    pub(crate) uid: String,
    pub(crate) created: Timestamp,
    /// When its grace period ends, if it has been deleted.
    pub(crate) deleted: Option<Timestamp>,
    pub(crate) is_backup: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Job {
    pub(crate) meta: Meta,
    /// When it was last written, as it is when it gains or loses a Pod.
    pub(crate) changed: Timestamp,
    pub(crate) ended: Option<Timestamp>,
    pub(crate) has_succeeded: bool,
    pub(crate) has_timed_out: bool,
    pub(crate) target: Option<String>,
    pub(crate) image: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Pod {
    pub(crate) meta: Meta,
    pub(crate) job_uid: String,
    pub(crate) is_scheduled: bool,
    pub(crate) has_ended: bool,
    /// It has been given a deadline of its own.
    pub(crate) is_cut_short: bool,
    /// The container that runs, waits or has failed.
    pub(crate) step: Option<String>,
    /// Since when that container's turn has come.
    pub(crate) since: Timestamp,
    pub(crate) failure: Option<Reason>,
    /// Why it does not go on, though it has not failed.
    pub(crate) obstacle: Option<Reason>,
    pub(crate) has_checked: bool,
    pub(crate) has_dumped: bool,
    pub(crate) is_isolated: bool,
    pub(crate) report: Report,
}

impl Meta {
    fn of(meta: &ObjectMeta) -> Option<Self> {
        let hook = meta.labels.as_ref()?.get(HOOK_LABEL)?;
        [BACKUP, RESTORE].contains(&&**hook).then(|| Self {
            name: meta.name.clone().unwrap_or_default(),
            uid: meta.uid.clone().unwrap_or_default(),
            created: meta.creation_timestamp.as_ref().map(|it| it.0).unwrap_or_default(),
            deleted: meta.deletion_timestamp.as_ref().map(|it| it.0),
            is_backup: hook == BACKUP,
        })
    }
}

impl Runs {
    /// Whether a Job or a Pod of a restore may still touch a disk.
    pub fn is_restoring(&self) -> bool {
        self.jobs.iter().any(|job| !job.meta.is_backup && job.ended.is_none())
            || self.pods.iter().any(|pod| !pod.meta.is_backup && !pod.has_ended)
    }

    /// The newest Pod of `job`.
    pub(crate) fn pod_of(&self, job: &Job) -> Option<&Pod> {
        let own = self.pods.iter().filter(|pod| pod.job_uid == job.meta.uid);
        own.max_by_key(|pod| (pod.meta.created, !pod.has_ended, &pod.meta.uid)).map(|pod| &**pod)
    }

    /// Why `job` has failed, if it has.
    pub(crate) fn failure_of(&self, job: &Job) -> Option<Reason> {
        let known = self.pod_of(job).and_then(|pod| pod.failure);
        let known = known.filter(|it| *it != Reason::Interrupted);
        let otherwise = if job.has_timed_out { Reason::TimedOut } else { Reason::Interrupted };
        (job.ended.is_some() && !job.has_succeeded).then(|| known.unwrap_or(otherwise))
    }

    /// What keeps `job` from going on, and since when. To wait for another backup is no obstacle.
    pub(crate) fn obstacle_of(&self, job: &Job) -> Option<(Reason, Timestamp)> {
        let others =
            || self.pods.iter().filter(|it| it.meta.is_backup && it.job_uid != job.meta.uid);
        match self.pod_of(job) {
            _ if job.ended.is_some() => None,
            None => Some((Reason::NotStarted, job.changed)),
            Some(pod) if pod.has_ended || pod.meta.deleted.is_some() => None,
            Some(pod) if pod.is_scheduled || !job.meta.is_backup => {
                Some((pod.obstacle?, pod.since))
            }
            Some(_) if others().any(|it| it.is_scheduled && !it.has_ended) => None,
            Some(pod) => {
                Some((pod.obstacle?, others().map(|it| it.since).fold(pod.since, Ord::max)))
            }
        }
    }

    pub(crate) fn message(&self, job: &Job, reason: Reason) -> String {
        reason.message(&job.meta.name, self.pod_of(job).and_then(|pod| pod.step.as_deref()))
    }
}

impl Job {
    /// `None` for the Job of a hook.
    pub fn of(job: &batch::Job) -> Option<Self> {
        let meta = Meta::of(&job.metadata)?;
        let conditions = || job.status.iter().flat_map(|it| it.conditions.iter().flatten());
        let holds = |type_: &str| conditions().find(|it| it.type_ == type_ && it.status == "True");
        let (complete, failed) = (holds("Complete"), holds("Failed"));
        let ended = complete.or(failed).map(|it| it.last_transition_time.as_ref());
        let pod = job.spec.as_ref().and_then(|it| it.template.spec.as_ref());
        let containers = pod.into_iter().flat_map(|it| it.init_containers.iter().flatten());
        let mut variables = containers.flat_map(|it| it.env.iter().flatten());
        let writes = job.managed_fields().iter().filter_map(|it| Some(it.time.as_ref()?.0));
        Some(Self {
            changed: writes.fold(meta.created, Ord::max),
            ended: ended.map(|time| time.map_or(meta.created, |it| it.0)),
            has_succeeded: complete.is_some(),
            has_timed_out: failed
                .is_some_and(|it| it.reason.as_deref() == Some("DeadlineExceeded")),
            target: job.annotations().get(BACKUP_TARGET).cloned(),
            image: variables.find(|it| it.name == IMAGE_VARIABLE).and_then(|it| it.value.clone()),
            meta,
        })
    }
}

impl Pod {
    /// `None` for the Pod of a hook.
    pub fn of(pod: &core::Pod) -> Option<Self> {
        let (meta, spec) = (Meta::of(&pod.metadata)?, pod.spec.as_ref()?);
        let status = pod.status.clone().unwrap_or_default();
        let job = pod.owner_references().iter().find(|it| it.kind == "Job");
        let mut view = Self {
            job_uid: job.map(|it| it.uid.clone()).unwrap_or_default(),
            is_scheduled: spec.node_name.is_some(),
            has_ended: matches!(status.phase.as_deref(), Some("Succeeded" | "Failed")),
            is_isolated: pod.labels().contains_key(ISOLATED_FROM_LABEL),
            is_cut_short: spec.active_deadline_seconds.is_some(),
            since: status.start_time.as_ref().map_or(meta.created, |it| it.0),
            meta,
            ..Self::default()
        };
        let lists = [&status.init_container_statuses, &status.container_statuses];
        // A Pod gets its address once its volumes are mounted, and before its images are pulled.
        let mut conditions = status.conditions.iter().flatten();
        let has_begun = status.pod_ip.is_some()
            || conditions.any(|it| it.type_ == "PodReadyToStartContainers" && it.status == "True");
        let mut crashes = false;
        for container in spec.init_containers.iter().flatten().chain(&spec.containers) {
            let own = lists.into_iter().flatten().flatten().find(|it| it.name == container.name);
            let state = own.and_then(|it| it.state.clone()).unwrap_or_default();
            let is_sidecar = container.restart_policy.as_deref() == Some("Always");
            crashes |= is_sidecar && own.is_some_and(|it| it.restart_count >= RESTARTS);
            // Once `verify` has passed, the service has done its part.
            crashes &= container.name != Step::Prune.name();
            view.step = Some(container.name.clone());
            let waits_for = state.waiting.as_ref().and_then(|it| obstacle(it.reason.as_deref()?));
            match state.terminated {
                _ if is_sidecar && waits_for.is_none() => {}
                Some(end) if view.note_end(&container.name, &end) => {}
                Some(_) => break,
                None if state.running.is_some() => break,
                None => {
                    view.obstacle = waits_for
                        .or(crashes.then_some(Reason::ServiceFailed))
                        .or((!has_begun).then_some(Reason::NotStarted));
                    break;
                }
            }
        }
        Some(view)
    }

    /// Returns whether the container has succeeded.
    fn note_end(&mut self, container: &str, end: &core::ContainerStateTerminated) -> bool {
        let step = Step::named(container);
        if let Some(step) = step {
            self.report.read(step, end.message.as_deref().unwrap_or_default());
        }
        self.since = end.finished_at.as_ref().map_or(self.since, |it| it.0.max(self.since));
        if end.exit_code == 0 {
            self.has_checked |= step == Some(Step::Check);
            self.has_dumped |= step == Some(Step::Dump);
            self.report.failure = None;
            return true;
        }
        self.failure = Some(match (end.reason.as_deref(), self.report.failure) {
            (Some("OOMKilled"), _) => Reason::OutOfMemory,
            (Some("StartError" | "ContainerCannotRun"), _) => Reason::ConfigError,
            (_, Some(reason)) => reason,
            _ if step.is_none() && self.meta.is_backup && end.exit_code < 128 => {
                Reason::ServiceFailed
            }
            _ => Reason::Interrupted,
        });
        false
    }
}

fn obstacle(waiting: &str) -> Option<Reason> {
    match waiting {
        "ErrImagePull" | "ImagePullBackOff" | "InvalidImageName" | "ErrImageNeverPull" => {
            Some(Reason::ImageError)
        }
        "CreateContainerConfigError" | "CreateContainerError" => Some(Reason::ConfigError),
        _ => None,
    }
}
