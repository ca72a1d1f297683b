//! Keeps the CronJob current, isolates each backup, and clears away those that would hold up the next.

use fleetwright_api_types::{BackupStatus, keys::ISOLATED_FROM_LABEL};
use fleetwright_ownership::{Footprint, ObjectKey, Owner, Standing};
use jiff::SignedDuration;
use k8s_openapi::api::{batch::v1 as batch, core::v1 as core};
use serde_json::json;

use crate::{
    Facts, Job, Write, cron_job_key,
    history::{history, lasting_obstacle},
    runs::Meta,
};

/// How long a good backup's log can be read. Its scratch disk goes with it.
const LOG_IS_KEPT_FOR: SignedDuration = SignedDuration::from_mins(10);
/// How long a deleted Pod may outlast its grace period. Until it is gone, no other backup starts.
const STRANDED_AFTER: SignedDuration = SignedDuration::from_mins(5);

#[derive(Debug, Default)]
pub struct BackupPlan {
    pub status: Option<BackupStatus>,
    pub writes: Vec<Write>,
    /// The CronJob is what the spec calls for.
    pub is_settled: bool,
}

/// `members` is 0 while the fleet has none. `live` is the CronJob.
pub fn plan_backups(
    facts: Facts,
    members: i32,
    live: Option<&Footprint>,
    owner: &Owner,
) -> BackupPlan {
    let (backups, stored) = (facts.backups, facts.status.backup.as_deref());
    let (Some(status), Some(cron_job)) =
        (history(facts), backups.cron_job(members, facts.status.restore.as_deref()))
    else {
        // The status is what has the CronJob watched, so it comes first and goes last.
        let key = cron_job_key(backups.namespace, backups.name);
        let ours = live.filter(|it| it.is_controlled_by(owner));
        let writes = Vec::from_iter(ours.map(|it| Write::Delete(key, it.uid.clone())));
        return BackupPlan { status: ours.and(stored).cloned(), writes, is_settled: false };
    };
    let mut writes = isolate(facts);
    let is_settled = cron_job.standing(live) == Standing::Settled;
    if stored.is_some() && !is_settled {
        writes.push(Write::Apply(cron_job.into(), live.cloned()));
    }
    let tidying = tidy(facts);
    // What a Job shows is stored before it goes.
    writes.extend(tidying.into_iter().filter(|_| stored == Some(&status)));
    BackupPlan { status: Some(status), writes, is_settled }
}

/// Only `dump` has any business with the members.
fn isolate(Facts { backups, runs, .. }: Facts) -> Vec<Write> {
    let pods = runs.pods.iter().filter(|_| backups.fleet.spec.isolation.is_some());
    let due = pods.filter(|pod| pod.has_dumped && !pod.is_isolated && !pod.has_ended);
    due.map(|pod| {
        let key = ObjectKey::of::<core::Pod>(backups.namespace, &pod.meta.name);
        let label = json!({"metadata": {"labels": {ISOLATED_FROM_LABEL: backups.name}}});
        Write::Patch(key, pod.meta.uid.clone(), label)
    })
    .collect()
}

fn tidy(facts: Facts) -> Vec<Write> {
    let Facts { backups, runs, clock, .. } = facts;
    let pod_key = |pod: &Meta| ObjectKey::of::<core::Pod>(backups.namespace, &pod.name);
    let delete = |job: &Job| {
        let Meta { name, uid, .. } = &job.meta;
        Write::Delete(ObjectKey::of::<batch::Job>(backups.namespace, name), uid.clone())
    };
    let jobs = || runs.jobs.iter().filter(|it| it.meta.is_backup && it.meta.deleted.is_none());
    let last_success = jobs().filter(|it| it.has_succeeded).filter_map(|it| it.ended).max();
    let is_stranded = |pod: &Meta| pod.deleted.is_some_and(|at| clock.elapsed(at, STRANDED_AFTER));
    let of_job = |job: &Job| match (job.ended, runs.pod_of(job)) {
        (Some(at), _) => {
            let is_of_no_use = job.has_succeeded || last_success > Some(at);
            (is_of_no_use && clock.elapsed(at, LOG_IS_KEPT_FOR)).then(|| delete(job))
        }
        (None, Some(pod)) if !pod.has_ended && is_stranded(&pod.meta) => Some(delete(job)),
        // Unlike a deletion, this leaves the log.
        (None, Some(pod)) if pod.is_scheduled => {
            let end = json!({"spec": {"activeDeadlineSeconds": 1}});
            lasting_obstacle(facts, job).filter(|_| !pod.is_cut_short)?;
            Some(Write::Patch(pod_key(&pod.meta), pod.meta.uid.clone(), end))
        }
        (None, _) => lasting_obstacle(facts, job).map(|_| delete(job)),
    };
    let stranded = runs.pods.iter().map(|it| &it.meta).filter(|it| it.is_backup && is_stranded(it));
    let stranded = stranded.map(|pod| Write::ForceDelete(pod_key(pod), pod.uid.clone()));
    jobs().filter_map(|job| of_job(job)).chain(stranded).collect()
}
