//! What a change does to a fleet's backups.

use fleetwright_api_types::{Fleet, FleetSpec, FleetStatus, Keep, RESTIC_IMAGE};
use fleetwright_backups::{Backups, cron_job_key};
use fleetwright_client::GuardedClient;
use fleetwright_fleet_lifecycle::render::Companion;
use fleetwright_ownership::Error;
use kube::ResourceExt;
use serde::Deserialize;
use serde_json::Value;

use super::warnings::Warning;

/// `None` for a Fleet that has no `backup`, and has had none.
pub(super) async fn cron_job(
    client: &GuardedClient,
    fleet: &Fleet,
    status: &Value,
) -> Result<Option<Companion>, Error> {
    let status = FleetStatus::deserialize(status).unwrap_or_default();
    if fleet.spec.backup.is_none() && status.backup.is_none() {
        return Ok(None);
    }
    let key = cron_job_key(&fleet.namespace().unwrap_or_default(), &fleet.name_any());
    // The operator's flag cannot be read from here, but what it has rendered can.
    let live = client.get::<Value>(&key).await?.unwrap_or_default();
    let image = live.pointer("/spec/jobTemplate/spec/template/spec/containers/0/image");
    let backups = Backups::new(fleet, image.and_then(Value::as_str).unwrap_or(RESTIC_IMAGE));
    Ok(Some(match backups.cron_job(fleet.spec.replicas, status.restore.as_deref()) {
        Some(manifest) => Companion::Wanted(manifest.into()),
        None => Companion::Unwanted(key.into()),
    }))
}

/// A new Fleet has no `old` spec.
pub(super) fn warnings(old: Option<&FleetSpec>, new: &FleetSpec) -> Vec<Warning> {
    let (before, after) = (old.and_then(|it| it.backup.as_ref()), new.backup.as_ref());
    let counts =
        |it: Keep| [it.last, it.daily, it.weekly, it.monthly].map(Option::unwrap_or_default);
    let keeps_less = |old: Option<Keep>, new: Keep| {
        old.is_none_or(|old| counts(new).iter().zip(counts(old)).any(|(new, old)| *new < old))
    };
    let both = before.zip(after);
    let rules = [
        (
            before.is_some() && after.is_none(),
            "BackupsStop",
            "Without backup, no more backups are taken. The repository keeps those that it has.",
        ),
        (
            both.is_some_and(|(old, new)| new.keep.is_some_and(|it| keeps_less(old.keep, it))),
            "KeepsFewerBackups",
            "With this backup.keep, the next backup removes snapshots that are kept today.",
        ),
        (
            both.is_some_and(|(old, new)| old.repository != new.repository),
            "RepositoryChanges",
            "No snapshot is copied to the new repository, so BackupCurrent is false until the next backup.",
        ),
        (
            old.is_none() && new.restore.is_some(),
            "Restores",
            "Unless the fleet already has claims, its disks are loaded from a backup before any member starts.",
        ),
        (
            old.is_some_and(|it| it.restore.is_none()) && new.restore.is_some(),
            "RestoreDoesNothing",
            "restore does nothing to a fleet that has had disks. Create a new Fleet to restore a backup.",
        ),
    ];
    let holding = rules.into_iter().filter(|(holds, ..)| *holds);
    holding.map(|(_, reason, message)| Warning { reason, message: message.into() }).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_change_that_risks_a_backup_or_misreads_restore_is_named() {
        let backup = |repository: &str, keep: Value| json!({"backup": {"schedule": "", "credentialsSecret": "", "repository": repository, "keep": keep}});
        let (all, week) = (backup("a", Value::Null), backup("a", json!({"daily": 7})));
        let spec = |mut fields: Value| -> FleetSpec {
            (fields["profile"], fields["template"]) = (json!("Persistent"), json!({}));
            serde_json::from_value(fields).unwrap()
        };
        for (old, new, expected) in [
            (None, week.clone(), ""),
            (Some(week.clone()), all.clone(), ""),
            (Some(all.clone()), week.clone(), "KeepsFewerBackups"),
            (Some(week), backup("a", json!({"last": 9})), "KeepsFewerBackups"),
            (Some(all.clone()), backup("b", Value::Null), "RepositoryChanges"),
            (Some(all), json!({}), "BackupsStop"),
            (None, json!({"restore": {}}), "Restores"),
            (Some(json!({})), json!({"restore": {}}), "RestoreDoesNothing"),
            (Some(json!({"restore": {}})), json!({"restore": {}}), ""),
        ] {
            let said = warnings(old.map(spec).as_ref(), &spec(new));
            assert_eq!(String::from_iter(said.iter().map(|it| it.reason)), expected);
        }
    }
}
