//! Where and when a fleet is backed up, and what a new one is restored from.

use k8s_openapi::api::core::v1::ResourceRequirements;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::template::slim_schema;
use crate::{Duration, Quantity, text::non_empty};

/// The image that restic runs in, unless the operator is given another.
pub const RESTIC_IMAGE: &str = "restic/restic:0.18.1";

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Backup {
    /// When a backup starts, as in a CronJob, such as `0 2 * * *`.
    pub schedule: String,
    /// The IANA time zone of `schedule`. Defaults to UTC.
    pub time_zone: Option<String>,
    /// The repository, as restic spells it. The first backup creates it.
    pub repository: String,
    /// A Secret with RESTIC_PASSWORD and the store's keys. Only restic's containers get it.
    pub credentials_secret: String,
    /// The disk that a backup gets for the dump, and for the copy that is verified.
    pub scratch: Option<Scratch>,
    /// Which verified snapshots stay. Without it, none is removed.
    pub keep: Option<Keep>,
    /// How old the newest verified backup may be. Defaults to `26h`.
    pub max_age: Option<Duration>,
    /// How long a whole backup may take. Defaults to `6h`.
    pub timeout: Option<Duration>,
    /// The requests and limits of restic's containers.
    #[serde(default)]
    #[schemars(schema_with = "slim_schema::<ResourceRequirements>")]
    pub resources: Option<Value>,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Scratch {
    /// Its capacity. Defaults to twice that of a member's disks.
    pub size: Option<Quantity>,
    /// Its StorageClass. Defaults to that of the first disk.
    pub storage_class_name: Option<String>,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Keep {
    /// So many of the newest. The newest always stays.
    pub last: Option<u16>,
    /// The last of each of so many days.
    pub daily: Option<u16>,
    /// The last of each of so many weeks.
    pub weekly: Option<u16>,
    /// The last of each of so many months.
    pub monthly: Option<u16>,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Restore {
    /// The repository, as restic spells it. Defaults to `backup.repository`.
    pub repository: Option<String>,
    /// A Secret with RESTIC_PASSWORD and the store's keys. Defaults to `backup.credentialsSecret`.
    pub credentials_secret: Option<String>,
    /// The ID of a snapshot, or `latest`, the default, for the newest verified one.
    pub snapshot: Option<String>,
    /// What happens if `latest` finds no repository, or an empty one. Defaults to Fail.
    pub if_none: Option<IfNone>,
    /// The disk that each member's download goes to. Defaults to `backup.scratch`.
    pub scratch: Option<Scratch>,
    /// The requests and limits of restic's containers. Defaults to `backup.resources`.
    #[serde(default)]
    #[schemars(schema_with = "slim_schema::<ResourceRequirements>")]
    pub resources: Option<Value>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum IfNone {
    #[default]
    Fail,
    StartEmpty,
}

/// A repository, and what restic needs to work on it.
#[derive(Clone, Copy, Debug)]
pub struct Repository<'a> {
    pub location: &'a str,
    pub credentials_secret: &'a str,
    pub scratch: Option<&'a Scratch>,
    pub resources: Option<&'a Value>,
}

impl Backup {
    pub fn time_zone(&self) -> &str {
        non_empty(&self.time_zone).unwrap_or("Etc/UTC")
    }

    pub fn max_age(&self) -> Duration {
        self.max_age.unwrap_or(Duration::from_secs(26 * 3600))
    }

    pub fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(Duration::from_secs(6 * 3600))
    }

    pub fn repository(&self) -> Repository<'_> {
        Repository {
            location: &self.repository,
            credentials_secret: &self.credentials_secret,
            scratch: self.scratch.as_ref(),
            resources: self.resources.as_ref(),
        }
    }
}

impl Restore {
    /// `None` for `latest`.
    pub fn snapshot(&self) -> Option<&str> {
        non_empty(&self.snapshot).filter(|id| *id != "latest")
    }
}

/// Whether `text` is the ID of a snapshot, whole or as short as restic prints it.
pub fn is_snapshot_id(text: &str) -> bool {
    (8..=64).contains(&text.len()) && text.chars().all(|c| matches!(c, '0'..='9' | 'a'..='f'))
}
