//! Writes a Migration's status, Events and metrics.

use fleetwright_api_types::{Health, Migration, MigrationStatus};
use fleetwright_client::EventSpec;
use fleetwright_metrics::MigrationFigures;
use fleetwright_migration::Report;
use fleetwright_ownership::{Error, ObjectKey, Owner};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use tracing::{Instrument, info_span};

use crate::{
    context::Context,
    status::{self, Summary},
    stored::Stored,
};

/// The status lists the rest.
const PROBLEM_EVENTS: usize = 10;

pub(crate) struct Publisher<'a> {
    pub(crate) context: &'a Context,
    pub(crate) name: &'a str,
    pub(crate) stored: &'a Stored,
}

impl Publisher<'_> {
    pub(crate) async fn read(&self) -> Result<MigrationStatus, Error> {
        Ok(status_of(&self.context.client.get(&self.address()).await?.unwrap_or_default()))
    }

    pub(crate) async fn publish(
        &self,
        summary: &Summary,
        report: Option<&Report>,
    ) -> Result<(), Error> {
        self.publish_unless(summary, report, |_| false).await
    }

    /// `stands` judges the very status that would be replaced, so none slips in between.
    pub(crate) async fn publish_unless(
        &self,
        summary: &Summary,
        report: Option<&Report>,
        stands: impl FnOnce(&MigrationStatus) -> bool,
    ) -> Result<(), Error> {
        let (client, Stored { uid, generation, .. }) = (&self.context.client, self.stored);
        let live: Value = client.get(&self.address()).await?.unwrap_or_default();
        if live["metadata"]["uid"] != *uid || live["metadata"]["generation"] != *generation {
            return Ok(());
        }
        let old = status_of(&live);
        if stands(&old) {
            return Ok(());
        }
        let new = status::updated(&old, *generation, summary, report, Timestamp::now());
        let figures = MigrationFigures {
            sources: new.counts.sources,
            migrated: new.counts.migrated,
            children_left: new.counts.children_left,
            problems: new.problem_count,
            stalled: summary.holds == Health::Stalled,
        };
        self.context.metrics.set_migration(self.name, Some(figures));
        if new == old {
            return Ok(());
        }
        self.announce(summary, &old, &new).await;
        let mut wanted = live.clone();
        wanted["status"] = json!(new);
        client.rewrite(&self.address(), Some("status"), &live, &wanted).await.map(drop)
    }

    async fn announce(&self, summary: &Summary, old: &MigrationStatus, new: &MigrationStatus) {
        let problems = new.problems.iter().filter(|it| !old.problems.contains(it));
        for problem in problems.take(PROBLEM_EVENTS) {
            let note = format!("{}: {}", problem.object, problem.message);
            self.event(true, &problem.reason, &note).await;
        }
        if [Health::Ready, Health::Stalled].contains(&summary.holds) {
            self.event(summary.holds == Health::Stalled, &summary.reason, &summary.message).await;
        }
    }

    async fn event(&self, warning: bool, reason: &str, note: &str) {
        let occasion = &format!("{}/{note}", self.stored.generation);
        let on = Owner { target: self.address(), uid: self.stored.uid.clone() };
        let written = self.context.client.event(&on, EventSpec { warning, reason, note, occasion });
        written.instrument(info_span!("reconcile", migration = self.name)).await.ok();
    }

    fn address(&self) -> ObjectKey {
        ObjectKey::global::<Migration>(self.name)
    }
}

fn status_of(migration: &Value) -> MigrationStatus {
    MigrationStatus::deserialize(&migration["status"]).unwrap_or_default()
}
