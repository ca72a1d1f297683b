//! What is kept of a hook's Job.

use std::sync::Arc;

use fleetwright_fleet_state::{self as state, Clock, Object};
use jiff::SignedDuration;
use k8s_openapi::api::batch::v1::Job;

use super::meta::{instant, object};

/// A hook ends itself by its node's clock, which may be behind by this much more than its Job allows.
const CLOCK_SKEW: i64 = 15;

#[derive(Debug)]
pub struct JobView {
    pub object: Object,
    pub state: state::Job,
    /// For the Job of a backup or a restore.
    pub run: Option<Arc<fleetwright_backups::Job>>,
}

impl JobView {
    pub fn of(job: Job) -> Self {
        let run = fleetwright_backups::Job::of(&job).map(Arc::new);
        let created = instant(&job.metadata.creation_timestamp).unwrap_or_default();
        let conditions = job.status.and_then(|status| status.conditions).unwrap_or_default();
        let since = |type_: &str| {
            let found = conditions.iter().find(|it| it.type_ == type_ && it.status == "True")?;
            Some(instant(&found.last_transition_time).unwrap_or(created))
        };
        let allowed =
            job.spec.as_ref().and_then(|it| it.active_deadline_seconds).unwrap_or_default();
        let allowed = SignedDuration::from_secs(allowed.saturating_add(CLOCK_SKEW));
        let state = (since("Complete").map(state::Job::Succeeded))
            .or_else(|| since("Failed").map(state::Job::Failed))
            .unwrap_or_else(|| state::Job::Running(Clock::after(created, allowed)));
        Self { object: object(&job.metadata), state, run }
    }
}
