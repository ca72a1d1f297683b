//! The task that owns one Migration.

use std::{
    future::pending,
    pin::pin,
    time::{Duration, Instant},
};

use fleetwright_api_types::{MigrationMode, MigrationSpec};
use fleetwright_migration::{Caller, Error, Goal, Progress, Rename, Report};
use fleetwright_ownership::{Failure, Writer};
use futures::{FutureExt, StreamExt, future::ready};
use kube::Client;
use tokio::time::{sleep, timeout};

use crate::{
    Context,
    changes::{self, Changes},
    publish::Publisher,
    registry::{Registry, Stored, assignment},
    status::{self, Next, Summary},
};

const RETRY: Duration = Duration::from_secs(2);
/// Changes are gathered for so many times the length of the last pass, so that a busy source does
/// not keep the API server scanning.
const REST_FACTOR: u32 = 3;
const SHORTEST_REST: Duration = Duration::from_millis(300);
const LONGEST_REST: Duration = Duration::from_secs(15);

/// Returns when the Migration is gone.
pub(crate) async fn tend(context: &Context, name: &str, mut registry: Registry) {
    loop {
        let Some(stored) = assignment(&registry.borrow_and_update(), name) else { break };
        let mut changes = registry.clone();
        let superseded = changes.wait_for(|all| assignment(all, name).as_ref() != Some(&stored));
        let superseded = superseded.map(drop);
        let publisher = Publisher { context, name, stored: &stored };
        match prepare(&publisher) {
            Ok(mut work) => {
                work.until(superseded).await;
                work.let_go(&mut registry).await;
            }
            Err(refusal) => {
                let refuse = refuse(&publisher, &refusal).then(|()| pending::<()>());
                tokio::select! { () = superseded => {}, () = refuse => {} }
            }
        }
        context.spec_ended.notify_one();
    }
    context.metrics.set_migration(name, None);
}

struct Refusal {
    summary: Summary,
    /// Another install may be allowed its account, and then has the last word.
    defers: bool,
}

fn prepare<'a>(publisher: &'a Publisher<'a>) -> Result<Work<'a>, Refusal> {
    let Publisher { context, name, stored: Stored { spec, .. } } = publisher;
    let invalid = |why: &str| Refusal { summary: Summary::invalid(why), defers: false };
    let spec = spec.as_ref().map_err(|why| invalid(why))?;
    let client = (context.client_as(spec.service_account_name.as_deref()))
        .map_err(|why| Refusal { summary: Summary::blocked(&why), defers: true })?;
    let rename = Rename::new(Writer::new(client.clone()), Caller::Operator, name, spec.clone())
        .map_err(|error| invalid(&error.to_string()))?;
    Ok(Work { publisher, spec, client, rename, changes: None })
}

async fn refuse(publisher: &Publisher<'_>, refusal: &Refusal) {
    insist(publisher.name, async || {
        let is_answered =
            publisher.read().await?.observed_generation == Some(publisher.stored.generation);
        match refusal.defers && is_answered {
            true => Ok(()),
            false => Ok(publisher.publish(&refusal.summary, None).await?),
        }
    })
    .await;
}

/// Tries until it works, or only a person can make it.
async fn insist<T: Default>(migration: &str, attempt: impl AsyncFn() -> Result<T, Error>) -> T {
    loop {
        match attempt().await {
            Ok(done) => return done,
            Err(Error::Request(it))
                if matches!(it.failure, Failure::Stale | Failure::Unavailable(_)) =>
            {
                tracing::debug!(migration, "{it}; trying again");
                sleep(RETRY).await;
            }
            Err(error) => {
                tracing::warn!(migration, "{error}");
                return T::default();
            }
        }
    }
}

/// One generation of a Migration that can be run.
struct Work<'a> {
    publisher: &'a Publisher<'a>,
    spec: &'a MigrationSpec,
    client: Client,
    rename: Rename,
    changes: Option<Changes>,
}

impl Work<'_> {
    async fn until(&mut self, superseded: impl Future<Output = ()>) {
        let (publisher, mut superseded) = (self.publisher, pin!(superseded));
        let status = insist(publisher.name, async || Ok(publisher.read().await?)).await;
        let mut next = Next::Retry(Duration::ZERO);
        if status::is_halted(&status, publisher.stored.generation) {
            next = Next::Halt;
        } else if status.observed_generation != Some(publisher.stored.generation) {
            self.publish(&Summary::begun(), None).await;
        }
        let (mut retries, mut took) = (0, Duration::ZERO);
        loop {
            tokio::select! { () = &mut superseded => break, () = self.rest(next, took) => {} }
            let started = Instant::now();
            let Some(outcome) = self.pass(&mut superseded).await else { break };
            took = started.elapsed();
            let mut has_failed = outcome.as_ref().map_or(true, Report::has_failed_request);
            let mut summary;
            (summary, next) = status::conclude(self.spec.mode(), &outcome, retries);
            // Ready must not come before the hold has ended.
            if matches!(next, Next::Rest(_))
                && let Err(error) = self.rename.release().await
            {
                (summary, next) = status::conclude(self.spec.mode(), &Err(error), retries);
                has_failed = true;
            }
            publisher.context.metrics.reconciled("Migration", took, has_failed);
            retries = if matches!(next, Next::Retry(_)) { retries + 1 } else { 0 };
            self.publish(&summary, outcome.as_ref().ok()).await;
        }
    }

    /// Ends the hold, and keeps trying for as long as no other spec takes this one's place.
    async fn let_go(self, registry: &mut Registry) {
        let Self { publisher: Publisher { context, name, .. }, rename, changes, .. } = self;
        drop(changes);
        let mut pause = RETRY;
        while let Err(error) = rename.release().await {
            if rename.hold_left().is_none() {
                return;
            }
            tracing::warn!(migration = name, "{error}; trying again");
            context.metrics.reconciled("Migration", Duration::ZERO, true);
            if timeout(pause, registry.wait_for(|all| assignment(all, name).is_some()))
                .await
                .is_ok()
            {
                return;
            }
            pause = (pause * 2).min(LONGEST_REST);
        }
    }

    /// `None` if it was superseded. It is not dropped then, since a write that was on its way
    /// could take a hold after its release.
    async fn pass(
        &mut self,
        superseded: impl Future<Output = ()>,
    ) -> Option<Result<Report, Error>> {
        if self.changes.is_none() {
            let lists = self.rename.lists().await;
            self.changes = lists.ok().map(|lists| {
                changes::watch(&self.client, lists, &self.publisher.context.refused_watches)
            });
        }
        let progress = |Progress { crd: migration, stage, objects, .. }: Progress| {
            if objects == (0, 0) {
                tracing::debug!(migration, "{stage}");
            }
        };
        let mut pass = pin!(async {
            match self.spec.mode() {
                MigrationMode::Migrate => self.rename.pass(&Goal::Migrate, &progress).await,
                MigrationMode::Revert => self.rename.pass(&Goal::Revert, &progress).await,
                MigrationMode::DryRun => self.rename.plan(&Goal::Migrate, &progress).await,
            }
        });
        tokio::select! {
            outcome = &mut pass => return Some(outcome),
            () = superseded => self.rename.interrupt(),
        }
        pass.map(|_| None).await
    }

    async fn rest(&mut self, next: Next, last_pass: Duration) {
        let (changes, limit) = match (next, &mut self.changes) {
            (Next::Halt, _) => return self.halt().await,
            (Next::Retry(delay), _) => {
                return sleep(self.rename.hold_left().map_or(delay, |left| delay.min(left))).await;
            }
            (Next::Rest(_), None) => return sleep(RETRY).await,
            (Next::Rest(limit), Some(changes)) => (changes, limit.unwrap_or(Duration::MAX)),
        };
        if timeout(limit, changes.next()).await.is_ok() {
            let gather = changes.for_each(ready);
            timeout((last_pass * REST_FACTOR).clamp(SHORTEST_REST, LONGEST_REST), gather)
                .await
                .ok();
        }
    }

    /// Ends the hold, now that the halt is on record, and never returns.
    async fn halt(&self) {
        while let Err(error) = self.rename.release().await {
            tracing::warn!(migration = self.publisher.name, "{error}; trying again");
            sleep(LONGEST_REST).await;
        }
        pending().await
    }

    async fn publish(&self, summary: &Summary, report: Option<&Report>) {
        insist(self.publisher.name, async || Ok(self.publisher.publish(summary, report).await?))
            .await;
    }
}
