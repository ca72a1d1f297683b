//! Runs the Jobs that a restore needs now, and no other.

use fleetwright_ownership::{Manifest, ObjectKey};
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::{batch::v1 as batch, core::v1 as core};

use super::choose::Refusal;
use crate::{Facts, Job, Pod, Write, reason::Reason, runs::STARTS_WITHIN};

const SHORTEST_PAUSE: SignedDuration = SignedDuration::from_secs(15);
const LONGEST_PAUSE: SignedDuration = SignedDuration::from_mins(10);

pub(super) fn find<'a>(facts: Facts<'a>, wanted: &Manifest) -> Option<&'a Job> {
    facts.runs.jobs.iter().find(|it| it.meta.name == wanted.target().name).map(|it| &**it)
}

/// Why `job` has failed, or does not go on.
pub(super) fn trouble(facts: Facts, job: &Job) -> Option<Refusal> {
    let lasts = |(reason, since): &(Reason, Timestamp)| {
        *reason != Reason::NotStarted || facts.clock.elapsed(*since, STARTS_WITHIN)
    };
    let obstacle = || facts.runs.obstacle_of(job).filter(lasts).map(|(reason, _)| reason);
    let reason = facts.runs.failure_of(job).or_else(obstacle)?;
    Some((reason, facts.runs.message(job, reason)))
}

/// Deletes a Job that has ended in vain, so that it is made again. The longer the restore has been
/// going on `since`, the longer the pause before that.
pub(super) fn retry(facts: Facts, job: &Job, since: Timestamp) -> Option<Write> {
    let ended = job.ended?;
    let pause = (ended.duration_since(since) / 4).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
    facts.clock.elapsed(ended, pause).then(|| delete(facts, job))
}

/// The writes after which the `wanted` Jobs exist, and no others but the `done`. None starts beside
/// another's Pod. One that has ended goes too, or it could pass for the last that wrote to its disk.
pub(super) fn converge(facts: Facts, wanted: &[Manifest], done: &[Manifest]) -> Vec<Write> {
    let is_named =
        |job: &&Job| wanted.iter().chain(done).any(|it| it.target().name == job.meta.name);
    let (named, others): (Vec<_>, Vec<_>) = own_jobs(facts).partition(is_named);
    let is_stray = |pod: &Pod| !pod.has_ended && named.iter().all(|it| it.meta.uid != pod.job_uid);
    if !others.is_empty() || own_pods(facts).any(is_stray) {
        return others.into_iter().map(|job| delete(facts, job)).collect();
    }
    let missing = wanted.iter().filter(|it| find(facts, it).is_none());
    missing.map(|job| Write::Create(job.target().clone(), job.body())).collect()
}

/// Stops all, and removes the Pods that have ended, since a claim cannot go while a Pod names it.
pub(super) fn clear_away(facts: Facts) -> Vec<Write> {
    let pods = own_pods(facts).filter(|it| it.has_ended && it.meta.deleted.is_none()).map(|pod| {
        let key = ObjectKey::of::<core::Pod>(facts.backups.namespace, &pod.meta.name);
        Write::Delete(key, pod.meta.uid.clone())
    });
    own_jobs(facts)
        .filter(|it| it.ended.is_none())
        .map(|it| delete(facts, it))
        .chain(pods)
        .collect()
}

fn own_jobs<'a>(facts: Facts<'a>) -> impl Iterator<Item = &'a Job> {
    facts.runs.jobs.iter().map(|it| &**it).filter(|it| !it.meta.is_backup)
}

fn own_pods<'a>(facts: Facts<'a>) -> impl Iterator<Item = &'a Pod> {
    facts.runs.pods.iter().map(|it| &**it).filter(|it| !it.meta.is_backup)
}

fn delete(facts: Facts, job: &Job) -> Write {
    let key = ObjectKey::of::<batch::Job>(facts.backups.namespace, &job.meta.name);
    Write::Delete(key, job.meta.uid.clone())
}
