//! Gathers the progress of a new fleet's members into few writes of its status.

use std::time::Duration;

use fleetwright_api_types::FleetStatus;
use tokio::time::Instant;

use crate::throttle::{Starting, Throttle};

/// How long the status may trail members that are being made, placed and started, unless the
/// [`Throttle`] allows longer.
const PROGRESS_WAITS: Duration = Duration::from_secs(5);
/// The same, once one has become Ready, since the status is what remembers that.
const READINESS_WAITS: Duration = Duration::from_secs(1);

/// From the creation of a fleet's workload until the fleet is Ready or Stalled, or is edited.
pub(super) struct FirstStart {
    generation: i64,
    /// Since when the stored status has been behind.
    behind_since: Option<Instant>,
    pub(super) throttle: Throttle,
}

impl FirstStart {
    pub(super) fn of(generation: i64, starting: &Starting) -> Self {
        Self { generation, behind_since: None, throttle: Throttle::among(starting) }
    }

    pub(super) fn goes_on(&self, status: &FleetStatus) -> bool {
        status.observed_generation == Some(self.generation)
            && status.condition("Reconciling").is_some_and(|it| it.status == "True")
    }

    /// How much longer the write of `new` can wait. If it cannot, it counts as made.
    pub(super) fn time_to_wait(
        &mut self,
        stored: &FleetStatus,
        new: Option<&FleetStatus>,
        now: Instant,
    ) -> Option<Duration> {
        let since = self.behind_since.take().unwrap_or(now);
        let new = new.filter(|new| self.goes_on(stored) && is_only_progress(stored, new))?;
        let is_same = new.ready_replicas == stored.ready_replicas;
        let progress_waits = PROGRESS_WAITS.max(self.throttle.pause());
        let due = since + if is_same { progress_waits } else { READINESS_WAITS };
        self.behind_since = (now < due).then_some(since);
        self.behind_since.map(|_| due - now)
    }
}

fn is_only_progress(stored: &FleetStatus, new: &FleetStatus) -> bool {
    let rest = |status: &FleetStatus| FleetStatus {
        members: Vec::new(),
        conditions: Vec::new(),
        replicas: 0,
        ready_replicas: 0,
        updated_replicas: 0,
        ..status.clone()
    };
    let mut conditions = new.conditions.iter();
    conditions.all(|new| stored.condition(&new.type_).is_some_and(|it| it.status == new.status))
        && new.members.iter().all(|member| member.replace_at.is_none())
        && rest(stored) == rest(new)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    const TIME: &str = "2026-01-01T00:00:00Z";

    fn status(holds: &str, changes: Value) -> FleetStatus {
        let condition = json!({"type": "Reconciling", "status": holds, "reason": "", "message": "",
            "lastTransitionTime": TIME});
        let mut status = json!({"observedGeneration": 1, "conditions": [condition]});
        status.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        from_value(status).unwrap()
    }

    #[test]
    fn only_the_members_progress_waits_and_not_for_long() {
        let (stored, began) = (status("True", json!({})), Instant::now());
        let scheduled =
            json!({"name": "db-0", "state": "Down", "updated": true, "replaceAt": TIME});
        for (holds, changes, waits) in [
            ("True", json!({"replicas": 3}), [Some(5), Some(3), None, Some(5)]),
            ("True", json!({"readyReplicas": 1}), [Some(1), None, Some(1), None]),
            ("False", json!({"readyReplicas": 3}), [None; 4]),
            ("True", json!({"observedGeneration": 2}), [None; 4]),
            ("True", json!({"joinedMembers": 3}), [None; 4]),
            ("True", json!({"members": [scheduled]}), [None; 4]),
        ] {
            let (mut start, new) =
                (FirstStart::of(1, &Starting::default()), status(holds, changes));
            let found = [0, 2, 5, 6].map(|second| {
                let now = began + Duration::from_secs(second);
                start.time_to_wait(&stored, Some(&new), now).map(|it| it.as_secs())
            });
            assert_eq!(found, waits, "{new:?}");
        }
    }

    #[test]
    fn the_first_status_is_written_at_once() {
        let (stored, new) = (FleetStatus::default(), status("True", json!({})));
        assert_eq!(
            FirstStart::of(1, &Starting::default()).time_to_wait(
                &stored,
                Some(&new),
                Instant::now()
            ),
            None
        );
    }
}
