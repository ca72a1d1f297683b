//! Plans a restore: find the snapshot, make the claims, place them, and load each member's.
//!
//! The status holds the snapshot before any claim is made, and the end of the restore before any
//! member is. Each claim says how far it has come, so that a half-loaded one is known for that even
//! to a later Fleet.

mod choose;
mod disks;
mod hold;
mod jobs;
mod load;

use fleetwright_api_types::{IfNone, Repository, Restore, RestoreState, RestoreStatus};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use serde_json::json;

use self::{
    choose::{Refusal, choose},
    disks::{Verdict, judge},
};
pub use self::{
    disks::{Disk, Disks, Mark},
    hold::Hold,
};
use crate::{Facts, Write, reason::Reason, render::digest};

#[derive(Debug, Default)]
pub struct RestorePlan {
    pub status: Option<RestoreStatus>,
    pub writes: Vec<Write>,
    /// Why no member may start.
    pub hold: Option<Hold>,
}

pub fn plan_restore(facts: Facts, disks: &Disks) -> RestorePlan {
    let (spec, stored) = (&facts.backups.fleet.spec, facts.status.restore.as_deref());
    // Should members run on one of these after all, no later restore may take it for its own.
    let is_unfinished = |it: &&Disk| it.mark.as_ref().is_some_and(Mark::is_unfinished);
    let in_use = disks.all.iter().filter(|_| disks.has_workload).filter(is_unfinished);
    let unmarking = in_use.map(|disk| disk.marked(facts, None));
    let writes = jobs::clear_away(facts).into_iter().chain(unmarking).collect();
    let idle = |status, hold| RestorePlan { status, writes, hold };
    let stopping = (!disks.has_workload && facts.runs.is_restoring())
        .then(|| Hold::passing("Restoring", "The Pods of the restore are stopping.".into()));
    if stored.is_some_and(|it| it.state.is_over()) {
        return idle(stored.cloned(), stopping);
    }
    let verdict = if disks.has_workload { Verdict::Skip } else { judge(facts, disks) };
    match (verdict, spec.restore.as_deref().zip(spec.restore_repository())) {
        (Verdict::Hold(hold), _) => idle(stored.cloned(), Some(hold)),
        (Verdict::Restore, Some((asked, repository))) => restore(facts, disks, asked, repository),
        // Until then, the claims that stand in its way may yet be deleted.
        _ if !disks.has_workload => idle(stored.cloned(), stopping),
        (_, asked) => idle(asked.map(|_| begin(facts, RestoreState::Skipped, None)), None),
    }
}

/// The writes that stop a restore for now. A recovery pauses a fleet to put other volumes under its
/// claims' names.
pub fn stop_restore(facts: Facts) -> Vec<Write> {
    jobs::clear_away(facts)
}

fn begin(facts: Facts, state: RestoreState, request: Option<String>) -> RestoreStatus {
    RestoreStatus {
        state,
        since: Time(facts.clock.stamp()),
        request,
        snapshot: None,
        snapshot_time: None,
        source: None,
        source_uid: None,
        reason: None,
        message: None,
    }
}

/// A restore that is under way.
struct Progress<'a> {
    facts: Facts<'a>,
    status: RestoreStatus,
    writes: Vec<Write>,
}

fn restore(facts: Facts, disks: &Disks, asked: &Restore, repository: Repository) -> RestorePlan {
    let request = Some(digest(&json!([repository.location, asked.snapshot()])));
    let stored = facts.status.restore.as_deref().filter(|it| it.request == request);
    let status = stored.cloned().unwrap_or_else(|| begin(facts, RestoreState::Finding, request));
    let mut progress = Progress { facts, status, writes: Vec::new() };
    let doing = match stored.and_then(|it| it.snapshot.as_deref()) {
        Some(id) => progress.load(disks, (repository, id)),
        None => progress.find(disks, asked, repository),
    };
    let Progress { status, writes, .. } = progress;
    let hold = match status.reason.as_deref().and_then(Reason::named) {
        Some(reason) => {
            let cause = status.message.as_deref().unwrap_or_default();
            let message = format!("No member starts until the restore succeeds. {cause}");
            Hold { reason: reason.name(), message, stalls: reason != Reason::Interrupted }
        }
        None => Hold::passing("Restoring", doing),
    };
    RestorePlan { status: Some(status), writes, hold: Some(hold) }
}

impl Progress<'_> {
    /// Returns what it is doing.
    fn find(&mut self, disks: &Disks, asked: &Restore, repository: Repository) -> String {
        let (facts, doing) = (self.facts, "Looking for the snapshot to restore.".into());
        let wanted = [facts.backups.find_job(repository, asked.snapshot())];
        self.writes = jobs::converge(facts, &wanted, &[]);
        let Some(job) = jobs::find(facts, &wanted[0]) else { return doing };
        let report = facts.runs.pod_of(job).map(|it| &it.report).filter(|it| it.total.is_some());
        // A manifest that serves for the first start too does not mean whoever shares its repository.
        let is_lenient = asked.if_none == Some(IfNone::StartEmpty);
        let own = facts.backups.fleet.spec.backup.as_ref().map(|it| &*it.repository);
        let only_from =
            (is_lenient && own == Some(repository.location)).then(|| facts.backups.host());
        let chosen = match report.filter(|_| job.has_succeeded) {
            Some(report) => choose(report, asked.snapshot().is_some(), only_from.as_deref()),
            None if job.has_succeeded => {
                Err((Reason::Interrupted, Reason::Interrupted.advice().into()))
            }
            None => match jobs::trouble(facts, job) {
                Some(trouble) => Err(trouble),
                None => return doing,
            },
        };
        // Claims of an earlier attempt may be half loaded, which is not empty.
        let may_start_empty = is_lenient && disks.all.is_empty();
        match chosen {
            Ok(snapshot) => {
                self.advance(RestoreState::Loading);
                self.status.snapshot = Some(snapshot.id.clone());
                self.status.snapshot_time = Some(Time(snapshot.time));
                self.status.source = snapshot.host.clone();
                self.status.source_uid = snapshot.fleet_uid.clone();
            }
            Err((Reason::NoSnapshot, _)) if may_start_empty => {
                self.advance(RestoreState::StartedEmpty)
            }
            Err(refusal) => {
                self.writes.extend(jobs::retry(facts, job, self.status.since.0));
                self.note(refusal);
            }
        }
        doing
    }

    fn advance(&mut self, state: RestoreState) {
        (self.status.state, self.status.reason, self.status.message) = (state, None, None);
    }

    /// It stays while the next attempt runs, so that the fleet does not seem to have recovered.
    fn note(&mut self, (reason, message): Refusal) {
        (self.status.reason, self.status.message) = (Some(reason.name().into()), Some(message));
    }
}
