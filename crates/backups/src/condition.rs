//! The condition `BackupCurrent`.

use fleetwright_api_types::{BACKUP_CURRENT, BackupStatus, Duration};
use fleetwright_fleet_state::Clock;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};

/// It keeps the time of `old` if it has that one's status.
pub fn condition(
    status: &BackupStatus,
    max_age: Duration,
    old: Option<&Condition>,
    clock: &Clock,
) -> Condition {
    let (newest, failure) = (status.snapshots.first(), status.last_failure());
    let is_current = !is_overdue(status, max_age, clock) && newest.is_some();
    let when = |time: &Time| time.0.strftime("%F %T UTC");
    let mut message = match newest {
        Some(it) if is_current => format!("The newest verified backup is from {}.", when(&it.time)),
        Some(it) => format!(
            "The newest verified backup is from {}, which is longer ago than backup.maxAge.",
            when(&it.time)
        ),
        None => "No backup has been verified yet.".into(),
    };
    if let Some(run) = failure {
        let cause = run.message.as_deref().unwrap_or_default();
        message += &format!(" The backup of {} failed: {}. {cause}", when(&run.time), run.result);
    }
    let reason = match (failure, newest) {
        _ if is_current => "Verified",
        (Some(run), _) => &run.result,
        (None, Some(_)) => "BackupTooOld",
        (None, None) => "NoBackup",
    };
    let holds = if is_current { "True" } else { "False" };
    let unchanged = old.filter(|it| it.status == holds).map(|it| it.last_transition_time.clone());
    Condition {
        type_: BACKUP_CURRENT.into(),
        status: holds.into(),
        reason: reason.into(),
        message,
        observed_generation: None,
        last_transition_time: unchanged.unwrap_or(Time(clock.now())),
    }
}

/// Whether no backup has been verified for `max_age`. A new fleet has that long for its first.
pub fn is_overdue(status: &BackupStatus, max_age: Duration, clock: &Clock) -> bool {
    let last = status.snapshots.first().map_or(&status.since, |it| &it.time);
    clock.elapsed(last.0, max_age.signed())
}
