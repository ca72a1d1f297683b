//! Gives the planners of backups and restores their facts, and puts their outcome in the status.

use std::sync::Arc;

use fleetwright_api_types::{BACKUP_CURRENT, BackupStatus, Fleet, FleetStatus, RestoreStatus};
use fleetwright_backups::{
    self as backups, Backups, Disk, Disks, RestorePlan, Write, cron_job_key,
};
use fleetwright_fleet_state::Freeze;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;

use crate::{
    Facts, Problem, companions,
    view::{ClaimView, Holder, VolumeView, ordinal_in},
};

/// What the status is to say of them. Where nothing was planned, it says what it did.
#[derive(Debug, Default)]
pub struct BackupOutcome {
    backup: Option<Option<(BackupStatus, Option<Condition>)>>,
    restore: Option<Option<RestoreStatus>>,
    /// No backup has been verified for `maxAge`.
    pub is_overdue: Option<bool>,
}

impl BackupOutcome {
    /// Returns the writes that the CronJob and its Jobs need.
    pub(crate) fn plan_backups(&mut self, facts: &Facts, fleet: &Fleet) -> Vec<Write> {
        let Facts { observed, config, clock, .. } = *facts;
        let view = &observed.fleet;
        if !view.has_backups() {
            return Vec::new();
        }
        let backups = Backups::new(fleet, &config.backup_image);
        let live =
            companions::find(&facts.companions, &cron_job_key(&view.key.namespace, &view.key.name));
        let members = if observed.replicas() == 0 { 0 } else { observed.peer_count() };
        let plan = backups::plan_backups(own(facts, &backups), members, live, &view.owner);
        let judged = plan.status.as_ref().zip(fleet.spec.backup.as_ref().map(|it| it.max_age()));
        let old = view.status.condition(BACKUP_CURRENT);
        // It tells `backup now` which spec a Job of the CronJob would run.
        let generation = plan.is_settled.then_some(view.generation);
        let condition = judged.map(|(status, max_age)| Condition {
            observed_generation: generation.or_else(|| old?.observed_generation),
            ..backups::condition(status, max_age, old, clock)
        });
        self.is_overdue =
            judged.map(|(status, max_age)| backups::is_overdue(status, max_age, clock));
        self.backup = Some(plan.status.map(|status| (status, condition)));
        plan.writes
    }

    /// Returns the writes of the restore, and why no member may start. While the fleet may not be
    /// started in any case, nothing is decided: its claims may be about to change.
    pub(crate) fn plan_restore(
        &mut self,
        facts: &Facts,
        fleet: &Fleet,
        freeze: Freeze,
    ) -> (Vec<Write>, Option<Problem>) {
        let (observed, view) = (facts.observed, &facts.observed.fleet);
        let is_unused =
            !view.has_restore() && observed.claims.values().all(|it| it.restore.is_none());
        if is_unused {
            return (Vec::new(), None);
        }
        let backups = Backups::new(fleet, &facts.config.backup_image);
        if view.paused || freeze > Freeze::Nothing {
            let stop = view.paused.then(|| backups::stop_restore(own(facts, &backups)));
            return (stop.unwrap_or_default(), None);
        }
        // The record alone does not show it: a Fleet signs the volume of an earlier one's claim that
        // is still going.
        let was_its_own = |it: &Arc<VolumeView>| {
            it.released && it.record.fleet_uid == view.owner.uid && it.created > view.created
        };
        let disks = Disks {
            all: observed.claims.values().filter_map(|it| disk(facts, it)).collect(),
            has_workload: observed.workload.is_some(),
            has_run: view.status.joined_members.is_some()
                || facts.surroundings.volumes.iter().any(was_its_own),
        };
        let RestorePlan { status, writes, hold } =
            backups::plan_restore(own(facts, &backups), &disks);
        self.restore = Some(status);
        let problem =
            hold.map(|it| Problem { stalls: it.stalls, ..Problem::stall(it.reason, it.message) });
        (writes, problem)
    }

    pub(crate) fn store(&self, old: &FleetStatus, new: &mut FleetStatus) {
        let condition = match &self.backup {
            Some(planned) => {
                new.backup = planned.as_ref().map(|(status, _)| status.clone().into());
                planned.as_ref().and_then(|(_, condition)| condition.clone())
            }
            None => {
                new.backup = old.backup.clone();
                old.condition(BACKUP_CURRENT).filter(|_| old.backup.is_some()).cloned()
            }
        };
        new.conditions.splice(..0, condition);
        new.restore =
            self.restore.clone().map_or_else(|| old.restore.clone(), |it| it.map(Box::new));
    }
}

/// The warning, by reason and text, for a backup that has failed.
pub(crate) fn warning(status: &FleetStatus) -> Option<(String, String)> {
    let run = status.backup.as_ref()?.last_failure()?;
    let (job, cause) = (run.job.as_ref()?, run.message.as_ref()?);
    Some(("BackupFailed".into(), format!("The backup {job} has failed: {}. {cause}", run.result)))
}

fn own<'a>(facts: &'a Facts, backups: &'a Backups) -> backups::Facts<'a> {
    let Facts { observed, surroundings, clock, .. } = facts;
    let runs = observed.runs.as_ref().unwrap_or(&surroundings.runs);
    backups::Facts { backups, status: &observed.fleet.status, runs, clock }
}

fn disk(facts: &Facts, view: &ClaimView) -> Option<Disk> {
    let (fleet, object) = (&facts.observed.fleet, &view.claim.object);
    let mut prefixes = fleet.disks().iter().map(|disk| format!("{}-{}", disk.name, fleet.key.name));
    Some(Disk {
        ordinal: prefixes.find_map(|prefix| ordinal_in(&object.name, &prefix))?,
        claim: object.name.clone(),
        uid: object.uid.clone(),
        version: object.version.clone(),
        mark: view
            .restore
            .as_deref()
            .filter(|_| !view.recovered && view.claim.membership.is_none())
            .cloned(),
        is_going: view.claim.terminating || view.holder(&fleet.owner) == Holder::Predecessor,
    })
}
