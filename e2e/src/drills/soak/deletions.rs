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
    /// With a `leave` hook, this is as of the start of that, since it is the point of no return.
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

/// A time for which a member was down without a break.
struct Downtime {
    from: Timestamp,
    until: Option<Timestamp>,
}

impl Downtime {
    /// Zero if it was over by then. A recovery in the last second can cross the operator's write.
    fn at(&self, at: Timestamp) -> Duration {
        let end = self.until.unwrap_or(at).min(at);
        let is_over = at.duration_since(end) > SignedDuration::from_secs(1);
        end.duration_since(self.from).try_into().ok().filter(|_| !is_over).unwrap_or_default()
    }
}

/// In the order in which they happened.
pub(super) fn deletions(mut changes: Vec<Change>) -> Vec<Deletion> {
    changes.sort_by_key(|change| change.version);
    let mut downtimes = HashMap::<String, Downtime>::new();
    let (mut pods, mut proven, mut seen) = (HashSet::new(), HashSet::new(), HashSet::new());
    // The UID of the claim that is being given up, and its member's time down when `leave` began.
    let mut leaving: Option<(String, Duration)> = None;
    let mut deletions = Vec::new();
    for change in changes {
        match &change.object {
            Object::Pod(pod) if change.gone => drop(pods.remove(&pod.name_any())),
            Object::Pod(pod) => drop(pods.insert(pod.name_any())),
            _ => {}
        }
        match &change.object {
            Object::Pod(pod) if pod.is_available() => {
                if let Some(downtime) = downtimes.get_mut(&pod.name_any()) {
                    downtime.until.get_or_insert(pod.since());
                }
                proven.insert(pod.name_any());
            }
            Object::Pod(pod) => {
                if downtimes.get(&pod.name_any()).is_none_or(|it| it.until.is_some()) {
                    downtimes
                        .insert(pod.name_any(), Downtime { from: went_down(pod), until: None });
                }
            }
            Object::Claim(claim) => {
                let Some(at) = claim.metadata.deletion_timestamp.as_ref() else { continue };
                if seen.insert(change.uid.clone()) {
                    let member = claim.name_any().trim_start_matches("data-").to_owned();
                    let ongoing = downtimes.get(&member).filter(|it| it.until.is_none());
                    let down_for = match &leaving {
                        Some((uid, down_for)) if *uid == change.uid => *down_for,
                        _ => ongoing.map(|it| it.at(at.0)).unwrap_or_default(),
                    };
                    let (was_ready_on_it, had_pod) =
                        (proven.remove(&member), pods.contains(&member));
                    deletions.push(Deletion { member, down_for, was_ready_on_it, had_pod });
                }
            }
            Object::Fleet(fleet) => {
                let hook = &fleet.data["status"]["hook"];
                let given_up = || {
                    let downtime =
                        downtimes.get(&format!("{}-{}", fleet.name_any(), hook["ordinal"]))?;
                    let since =
                        hook["since"].as_str()?.parse().ok().filter(|_| hook["name"] == "leave");
                    Some((hook["claimUid"].as_str()?.to_owned(), downtime.at(since?)))
                };
                leaving = leaving.filter(|(uid, _)| hook["claimUid"] == *uid).or_else(given_up);
            }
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

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::{Value, from_value, json};

    use super::*;

    fn change((version, word): (u64, &str)) -> Change {
        let (what, second) = word.split_once('@').unwrap();
        let at = Timestamp::from_second(second.parse().unwrap()).unwrap();
        let pod = |ready| {
            let conditions = json!([{"type": "Ready", "status": ready, "lastTransitionTime": at}]);
            let pod = json!({"metadata": {"name": "db-1"}, "status": {"conditions": conditions}});
            Object::Pod(Arc::new(from_value(pod).unwrap()))
        };
        let fleet = |hook: Value| {
            let fleet = json!({"metadata": {"name": "db"}, "status": {"hook": hook}});
            Object::Fleet(Arc::new(from_value(fleet).unwrap()))
        };
        let claim = json!({"metadata": {"name": "data-db-1", "deletionTimestamp": at}});
        let object = match what {
            "up" => pod("True"),
            "down" => pod("False"),
            "deleted" => Object::Claim(Arc::new(from_value(claim).unwrap())),
            "called-off" => fleet(Value::Null),
            hook => fleet(json!({"name": hook, "ordinal": 1, "claimUid": "old", "since": at})),
        };
        Change { uid: "old".into(), version, gone: false, object }
    }

    #[test]
    fn a_deletion_is_judged_as_of_the_point_of_no_return() {
        for (story, seconds) in [
            ("down@0 deleted@20", 20),
            ("down@0 up@19 deleted@20", 0),
            ("down@0 up@10 down@15 deleted@20", 5),
            ("down@0 leave@5 deleted@20", 5),
            ("down@0 leave@16 up@17 down@19 join@20 deleted@20", 16),
            ("down@0 up@15 leave@16 deleted@20", 15),
            ("down@0 up@14 leave@16 deleted@20", 0),
            ("down@0 leave@16 up@17 called-off@18 deleted@20", 0),
        ] {
            let found = deletions((1..).zip(story.split(' ')).map(change).collect());
            assert_eq!(
                Vec::from_iter(found.iter().map(|it| it.down_for.as_secs())),
                [seconds],
                "{story}"
            );
        }
    }
}
