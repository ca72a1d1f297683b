//! How much load the members may carry, and whether the operator scales the fleet by it.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Scheme, gate::lookup};
use crate::Duration;

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Capacity {
    /// Guard (the default) holds a scale-in that the other members have no room for. Shadow also
    /// recommends a number of members. ScaleOut adds members by that, and Automatic also removes them.
    pub mode: Option<CapacityMode>,
    /// Where each member reports its load. Defaults to `load=` in the answer of `hooks.status`.
    pub load: Option<LoadEndpoint>,
    /// The most load that one member should carry. Defaults to 0.8.
    pub max_load: Option<f64>,
    /// The mean load below which a member is removed. Defaults to 3/8 of `maxLoad`.
    pub min_load: Option<f64>,
    /// Where the load of a member that leaves lands: on all others alike (Even, the default), or on
    /// any one of them (OneMember).
    pub spread: Option<Spread>,
    /// The fewest members to recommend. By default the fleet is not made smaller than 3.
    pub min_replicas: Option<i32>,
    /// The most members to recommend. By default the fleet is not made larger than 9.
    pub max_replicas: Option<i32>,
    /// How long the load must stay too high or too low before that counts. Defaults to `5m`.
    pub stable_for: Option<Duration>,
}

/// Each mode does all that the ones before it do.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
pub enum CapacityMode {
    #[default]
    Guard,
    Shadow,
    ScaleOut,
    Automatic,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Spread {
    #[default]
    Even,
    OneMember,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct LoadEndpoint {
    /// Port on the member's Pod address.
    pub port: u16,
    /// HTTP (the default) or HTTPS. As with a readiness probe, the certificate is not verified.
    pub scheme: Option<Scheme>,
    /// Path to GET. It must answer 200 with JSON.
    pub path: String,
    /// The field of the answer that holds the load, as a number. Dots descend: `stats.load`.
    pub field: String,
}

impl LoadEndpoint {
    /// The number in the body of an answer.
    pub fn read(&self, body: &[u8]) -> Option<f64> {
        lookup(&serde_json::from_slice(body).ok()?, &self.field)?.as_f64()
    }
}

impl Capacity {
    pub fn mode(&self) -> CapacityMode {
        self.mode.unwrap_or_default()
    }

    pub fn max_load(&self) -> f64 {
        self.max_load.unwrap_or(0.8)
    }

    pub fn min_load(&self) -> f64 {
        self.min_load.unwrap_or(self.max_load() * 0.375)
    }

    /// The fewest and the most members. A default never changes the size of a fleet of `replicas`.
    pub fn bounds(&self, replicas: i32) -> (i32, i32) {
        let least =
            self.min_replicas.unwrap_or(replicas.min(3).min(self.max_replicas.unwrap_or(3)));
        (least, self.max_replicas.unwrap_or(replicas.max(9).max(least)))
    }

    pub fn stable_for(&self) -> Duration {
        self.stable_for.unwrap_or(Duration::from_secs(300))
    }
}

/// What the load has been, and what follows from it.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CapacityStatus {
    /// How many members the fleet should have. Absent in the mode Guard.
    pub recommended: Option<i32>,
    /// Why, in one word.
    pub reason: Option<String>,
    /// Why, and what keeps the operator from acting on it.
    pub message: Option<String>,
    /// Since when the mean load has been above `maxLoad`.
    pub high_since: Option<Time>,
    /// Since when it has been below `minLoad`, with room for a member to leave.
    pub low_since: Option<Time>,
    /// The number of members that these times are about.
    #[serde(default)]
    pub replicas: i32,
    /// When that number last changed.
    pub last_scale_time: Option<Time>,
}
