//! What became of a fleet's backups: what its status remembers, and what their Jobs add to that.

use fleetwright_api_types::{BackupRecord, BackupStatus};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use crate::{
    Facts, Job,
    reason::Reason,
    report::{Report, Snapshot},
    runs::STARTS_WITHIN,
};

const RUNS_KEPT: usize = 5;
const SNAPSHOTS_KEPT: usize = 50;

/// `None` if the Fleet has no `backup`.
pub fn history(facts: Facts) -> Option<BackupStatus> {
    let target = facts.backups.target(&facts.backups.fleet.spec.backup.as_ref()?.repository);
    let stored = facts.status.backup.as_deref().filter(|it| it.target == target).cloned();
    let mut status = stored.unwrap_or_else(|| {
        let (runs, snapshots, older_snapshots) = Default::default();
        BackupStatus { target, since: Time(facts.clock.stamp()), runs, snapshots, older_snapshots }
    });
    let mut jobs = Vec::from_iter(facts.runs.jobs.iter().map(|job| &**job));
    jobs.retain(|job| job.meta.is_backup && job.target.as_ref() == Some(&status.target));
    jobs.sort_by_key(|job| (job.ended.is_none(), job.ended, job.meta.created));

    let is_gone =
        |run: &BackupRecord| jobs.iter().all(|it| Some(&it.meta.name) != run.job.as_ref());
    for run in status.runs.iter_mut().filter(|it| it.result == BackupRecord::RUNNING && is_gone(it))
    {
        run.result = Reason::Interrupted.name().into();
        run.message = Some(Reason::Interrupted.advice().into());
    }
    for job in jobs {
        let known = status.runs.iter().position(|it| it.job.as_ref() == Some(&job.meta.name));
        let known = known.map(|index| status.runs.remove(index));
        status.runs.push(run_of(facts, job, known));
        if let Some(pod) = facts.runs.pod_of(job) {
            note_snapshots(&mut status, &pod.report, job);
        }
    }
    status.runs.sort_by(|a, b| (&b.time, &b.job).cmp(&(&a.time, &a.job)));
    status.runs.truncate(RUNS_KEPT);
    Some(status)
}

/// The obstacle for which a backup that has not failed is given up.
pub(crate) fn lasting_obstacle(facts: Facts, job: &Job) -> Option<Reason> {
    let (reason, since) = facts.runs.obstacle_of(job)?;
    let least = if reason == Reason::NotStarted { STARTS_WITHIN } else { Default::default() };
    let patience = facts.backups.hooks.timeout().signed().max(least);
    (reason == Reason::ServiceFailed || facts.clock.elapsed(since, patience)).then_some(reason)
}

fn run_of(facts: Facts, job: &Job, known: Option<BackupRecord>) -> BackupRecord {
    let (runs, pod) = (facts.runs, facts.runs.pod_of(job));
    let failure = runs.failure_of(job).or_else(|| lasting_obstacle(facts, job));
    // A Pod that was ended or removed no longer shows why.
    let says_less = pod.is_none_or(|it| it.is_cut_short || it.meta.deleted.is_some());
    if let Some(known) = known.filter(|it| it.result != BackupRecord::RUNNING && says_less) {
        return known;
    }
    let report = pod.map(|pod| &pod.report);
    let verified = report.and_then(|it| it.verified.as_ref()).map(|it| (it.id.clone(), it.size));
    let snapshot = verified.clone().or_else(|| report?.uploaded.clone());
    let (result, message) = match failure {
        Some(reason) if verified.is_some() => {
            let cause = runs.message(job, reason);
            ("PruneFailed", Some(format!("The snapshot is verified, but old ones remain. {cause}")))
        }
        Some(reason) => (reason.name(), Some(runs.message(job, reason))),
        None if job.has_succeeded => (BackupRecord::VERIFIED, None),
        None => {
            let obstacle = runs.obstacle_of(job).filter(|(it, _)| *it != Reason::NotStarted);
            (BackupRecord::RUNNING, obstacle.map(|(reason, _)| runs.message(job, reason)))
        }
    };
    BackupRecord {
        time: Time(job.meta.created),
        result: result.into(),
        message,
        job: Some(job.meta.name.clone()),
        size: snapshot.as_ref().and_then(|(_, size)| *size),
        snapshot: snapshot.map(|(id, _)| id),
        image: job.image.clone(),
    }
}

/// Only the newest verified backup knows what the repository holds.
fn note_snapshots(status: &mut BackupStatus, report: &Report, job: &Job) {
    let Some(own) = &report.verified else { return };
    if status.snapshots.first().is_some_and(|newest| newest.time.0 > own.time) {
        return;
    }
    if let Some(total) = report.total {
        status.snapshots = report.listed.iter().map(record).collect();
        let unlisted = total.saturating_sub(report.listed.len().clamp(1, SNAPSHOTS_KEPT));
        status.older_snapshots = u32::try_from(unlisted).ok().filter(|count| *count > 0);
    }
    if status.snapshots.iter().all(|it| it.snapshot.as_ref() != Some(&own.id)) {
        status.snapshots.insert(0, BackupRecord { image: job.image.clone(), ..record(own) });
    }
    status.snapshots.truncate(SNAPSHOTS_KEPT);
}

fn record(snapshot: &Snapshot) -> BackupRecord {
    BackupRecord {
        time: Time(snapshot.time),
        result: BackupRecord::VERIFIED.into(),
        message: None,
        job: None,
        snapshot: Some(snapshot.id.clone()),
        size: snapshot.size,
        image: snapshot.image.clone(),
    }
}
