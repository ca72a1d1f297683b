//! What the operator reports of a Fleet's backups, and remembers of its restore.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

/// The type of the condition that is true while the newest verified backup is young enough.
pub const BACKUP_CURRENT: &str = "BackupCurrent";

/// The backups in the present repository.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BackupStatus {
    /// A digest of the repository and the Fleet's UID. The rest starts anew when it changes.
    pub target: String,
    /// Since when backups go there.
    pub since: Time,
    /// The last few backups, the newest first, whatever became of them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub runs: Vec<BackupRecord>,
    /// The verified snapshots that the last good backup left in the repository, the newest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub snapshots: Vec<BackupRecord>,
    /// How many more there are than are listed.
    pub older_snapshots: Option<u32>,
}

/// One backup.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BackupRecord {
    /// When it began.
    pub time: Time,
    /// Verified, Running, or the reason why it failed.
    pub result: String,
    /// The cause of a failure or a wait, and the next step.
    pub message: Option<String>,
    /// The name of its Job.
    pub job: Option<String>,
    /// The ID of its snapshot.
    pub snapshot: Option<String>,
    /// The size of the dump, in bytes.
    pub size: Option<u64>,
    /// The image that the service ran in to verify it.
    pub image: Option<String>,
}

impl BackupRecord {
    pub const VERIFIED: &str = "Verified";
    pub const RUNNING: &str = "Running";

    pub fn has_failed(&self) -> bool {
        ![Self::VERIFIED, Self::RUNNING].contains(&&*self.result)
    }
}

impl BackupStatus {
    /// The newest backup that has ended, if it has failed.
    pub fn last_failure(&self) -> Option<&BackupRecord> {
        let ended = self.runs.iter().find(|it| it.result != BackupRecord::RUNNING);
        ended.filter(|it| it.has_failed())
    }
}

/// What `restore` has done.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RestoreStatus {
    /// Finding or Loading, and in the end Restored, StartedEmpty, or Skipped for a fleet that has
    /// had disks.
    pub state: RestoreState,
    /// When it began.
    pub since: Time,
    /// A digest of the repository and the snapshot that were asked for.
    pub request: Option<String>,
    /// The ID of the snapshot that every member is loaded from.
    pub snapshot: Option<String>,
    /// When that snapshot was taken.
    pub snapshot_time: Option<Time>,
    /// The namespace and name of the Fleet that took it.
    pub source: Option<String>,
    /// The UID of that Fleet.
    pub source_uid: Option<String>,
    /// Why the last attempt failed, until one gets further.
    pub reason: Option<String>,
    /// The cause of that failure, and the next step.
    pub message: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum RestoreState {
    Finding,
    Loading,
    Restored,
    StartedEmpty,
    Skipped,
}

impl RestoreState {
    /// Whether `restore` will never act again.
    pub fn is_over(self) -> bool {
        !matches!(self, Self::Finding | Self::Loading)
    }
}
