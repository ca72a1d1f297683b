//! Which disks were deleted, and how their members had been doing, from the record of watches.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;

use crate::PodExt;
use crate::history::{Change, Object};

#[derive(Debug)]
pub(super) struct Deletion {
    pub(super) member: String,
    /// How long the member had been down without a break, by the API server's whole seconds.
    pub(super) down_for: Duration,
    pub(super) was_ready_on_it: bool,
    pub(super) had_pod: bool,
}

impl Deletion {
    /// Whether the member was gone after a scale-in to so many `members`.
    pub(super) fn had_left(&self, members: usize) -> bool {
        let ordinal = self.member.rsplit('-').next().and_then(|it| it.parse().ok());
        !self.had_pod && ordinal >= Some(members)
    }
}

/// In the order in which they happened.
pub(super) fn deletions(mut changes: Vec<Change>) -> Vec<Deletion> {
    changes.sort_by_key(|change| change.version);
    let (mut down_since, mut proven, mut seen) = (HashMap::new(), HashSet::new(), HashSet::new());
    let mut deletions = Vec::new();
    let mut pods = HashSet::new();
    for change in changes {
        match &change.object {
            Object::Pod(pod) if change.gone => drop(pods.remove(&pod.name_any())),
            Object::Pod(pod) => drop(pods.insert(pod.name_any())),
            _ => {}
        }
        match &change.object {
            Object::Pod(pod) if pod.is_available() => {
                down_since.remove(&pod.name_any());
                proven.insert(pod.name_any());
            }
            Object::Pod(pod) => {
                down_since.entry(pod.name_any()).or_insert(went_down(pod));
            }
            Object::Claim(claim) => {
                let Some(at) = claim.metadata.deletion_timestamp.as_ref() else { continue };
                if seen.insert(change.uid) {
                    let member = claim.name_any().trim_start_matches("data-").to_owned();
                    let down_for = down_since
                        .get(&member)
                        .and_then(|since| at.0.duration_since(*since).try_into().ok());
                    let was_ready_on_it = proven.remove(&member);
                    deletions.push(Deletion {
                        had_pod: pods.contains(&member),
                        member,
                        down_for: down_for.unwrap_or_default(),
                        was_ready_on_it,
                    });
                }
            }
            Object::Fleet(_) => {}
        }
    }
    deletions
}

/// For the first version of a Pod that is not available.
fn went_down(pod: &Pod) -> Timestamp {
    let grace =
        SignedDuration::from_secs(pod.metadata.deletion_grace_period_seconds.unwrap_or_default());
    pod.metadata.deletion_timestamp.as_ref().map_or_else(|| pod.since(), |end| end.0 - grace)
}
