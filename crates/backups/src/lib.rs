//! Renders a Fleet's backups, reads what became of them, and plans its restore.
//!
//! Invariants:
//! - No I/O.
//! - A backup needs no operator. Its Pod does all of it, and says how that went in its containers'
//!   termination messages. Nothing that a hook, the service or restic prints is copied from there.
//! - A snapshot counts only once the service has answered on it, and only its own Fleet removes it.
//! - A restore writes only to claims that it made and found empty, and no member starts on one of
//!   those until all are loaded.

mod condition;
mod history;
mod reason;
mod render;
mod report;
mod restore;
mod runs;
mod upkeep;

pub use condition::{condition, is_overdue};
use fleetwright_api_types::FleetStatus;
use fleetwright_fleet_state::Clock;
use fleetwright_ownership::{Footprint, Manifest, ObjectKey};
pub use history::history;
pub use render::{BACKUP, Backups, RESTORE, cron_job_key};
pub use restore::{Disk, Disks, Hold, Mark, RestorePlan, plan_restore, stop_restore};
pub use runs::{Job, Pod, Runs};
use serde_json::Value;
pub use upkeep::{BackupPlan, plan_backups};

/// What both planners go by.
#[derive(Clone, Copy)]
pub struct Facts<'a> {
    pub backups: &'a Backups<'a>,
    /// As it is stored.
    pub status: &'a FleetStatus,
    pub runs: &'a Runs,
    pub clock: &'a Clock,
}

/// A write that a plan asks for. Each `String` after a key is the UID that was judged.
#[derive(Clone, Debug, PartialEq)]
pub enum Write {
    /// With what the cache has of it.
    Apply(Box<Manifest>, Option<Footprint>),
    Create(ObjectKey, Value),
    Patch(ObjectKey, String, Value),
    /// With all that it owns.
    Delete(ObjectKey, String),
    ForceDelete(ObjectKey, String),
}

#[cfg(test)]
mod tests;
