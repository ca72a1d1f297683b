//! The passes over one spec of a Migration, from the first to the end of its hold.

use std::{
    cell::Cell,
    hash::{DefaultHasher, Hash, Hasher},
    pin::pin,
    rc::Rc,
    time::{Duration, Instant},
};

use fleetwright_api_types::MigrationMode;
use fleetwright_client::GuardedClient;
use fleetwright_migration::{Caller, Error, Goal, Progress, Rename, Report};
use fleetwright_ownership::{Error as RequestError, Failure, ObjectKey};
use fleetwright_runtime::{Entry, Outcome, Reflector, Store, StoreEvent, Watch};
use kube::{Client, api::DynamicObject, core::PartialObjectMeta};
use tokio::task::JoinSet;

use crate::{
    context::Context,
    publish::Publisher,
    schedule::{Schedule, WatchState},
    status::{self, Next, Summary},
};

const RETRY: Duration = Duration::from_secs(2);

/// Why a spec cannot be run.
pub(crate) struct Refusal {
    summary: Summary,
    /// Another install may be allowed its account, and then has the last word.
    defers: bool,
}

impl Refusal {
    /// Returns `false` if another attempt may fare better.
    pub(crate) async fn publish(&self, publisher: &Publisher<'_>) -> bool {
        let published = publisher.publish_unless(&self.summary, None, |old| {
            self.defers && old.observed_generation == Some(publisher.stored.generation)
        });
        !published.await.is_err_and(|error| may_pass(publisher.name, &error))
    }
}

pub(crate) struct Run {
    rename: Rename,
    /// It acts as the Migration's account.
    client: Client,
    schedule: Schedule,
    /// The passes in a row that ended in [`Next::Retry`].
    retries: u32,
    watched: Rc<Cell<WatchState>>,
    /// Of the sources and targets. Dropping it ends them.
    watches: JoinSet<()>,
    /// It has halted, and its hold has ended.
    is_idle: bool,
    /// It makes no further pass, even if its spec comes back.
    pub(crate) is_over: bool,
}

impl Run {
    pub(crate) async fn begin(publisher: &Publisher<'_>) -> Result<Self, Refusal> {
        let Publisher { context, name, stored } = publisher;
        let invalid = |why: &str| Refusal { summary: Summary::invalid(why), defers: false };
        let spec = stored.spec.as_ref().map_err(|why| invalid(why))?;
        let client = (context.client_as(spec.service_account_name.as_deref()))
            .map_err(|why| Refusal { summary: Summary::blocked(&why), defers: true })?;
        let rename =
            Rename::new(GuardedClient::new(client.clone()), Caller::Operator, name, spec.clone())
                .map_err(|error| invalid(&error.to_string()))?;
        let status = retry(name, async || publisher.read().await).await;
        let mut next = Next::Retry(Duration::ZERO);
        if status::is_halted(&status, stored.generation) {
            next = Next::Halt;
        } else if status.observed_generation != Some(stored.generation) {
            retry(name, async || publisher.publish(&Summary::begun(), None).await).await;
        }
        let schedule = Schedule { next, took: Duration::ZERO, ended: Instant::now() };
        let (retries, watched, watches, is_idle, is_over) = Default::default();
        Ok(Self { rename, client, schedule, retries, watched, watches, is_idle, is_over })
    }

    /// Makes a pass if one is due. After a halt, which is on record by then, it ends the hold.
    pub(crate) async fn advance(
        &mut self,
        publisher: &Publisher<'_>,
        superseded: impl Future<Output = ()>,
    ) -> Outcome {
        if self.wait() == Some(Duration::ZERO) {
            let started = Instant::now();
            let Some(outcome) = self.pass(publisher, superseded).await else {
                self.is_over = true;
                return Outcome::Done(Some(Duration::ZERO));
            };
            self.conclude(publisher, outcome, started.elapsed()).await;
        }
        if self.schedule.next == Next::Halt && !self.is_idle {
            self.watches.abort_all();
            if let Err(error) = self.rename.hold.release().await {
                tracing::warn!(migration = publisher.name, "{error}; trying again");
                return Outcome::Failed(None);
            }
            self.is_idle = true;
        }
        Outcome::Done(self.wait())
    }

    /// Ends the hold. Returns `false` if a controller may still be held.
    pub(crate) async fn end(&mut self, context: &Context, migration: &str) -> bool {
        self.is_over = true;
        self.watches.abort_all();
        match self.rename.hold.release().await {
            Err(error) if self.rename.hold.left().is_some() => {
                tracing::warn!(migration, "{error}; trying again");
                context.metrics.reconciled("Migration", Duration::ZERO, true);
                false
            }
            _ => true,
        }
    }

    fn wait(&self) -> Option<Duration> {
        self.schedule.wait(self.watched.get(), self.rename.hold.left(), Instant::now())
    }

    /// `None` if it was superseded. It is not dropped then, since a write that was on its way
    /// could take a hold after its release.
    async fn pass(
        &mut self,
        publisher: &Publisher<'_>,
        superseded: impl Future<Output = ()>,
    ) -> Option<Result<Report, Error>> {
        if self.watched.get() != WatchState::Unwatched {
            self.watched.set(WatchState::Unchanged);
        } else if let Ok(lists) = self.rename.lists().await {
            self.watched.set(WatchState::Unchanged);
            lists.into_iter().for_each(|list| self.watch(publisher, list));
        }
        let progress = |Progress { crd: migration, stage, objects, .. }: Progress| {
            if objects == (0, 0) {
                tracing::debug!(migration, "{stage}");
            }
        };
        let mut pass = pin!(async {
            match self.rename.spec.mode() {
                MigrationMode::Migrate => self.rename.pass(&Goal::Migrate, &progress).await,
                MigrationMode::Revert => self.rename.pass(&Goal::Revert, &progress).await,
                MigrationMode::DryRun => self.rename.plan(&Goal::Migrate, &progress).await,
            }
        });
        tokio::select! {
            biased;
            () = superseded => self.rename.hold.interrupt(),
            outcome = &mut pass => return Some(outcome),
        }
        pass.await.ok();
        None
    }

    async fn conclude(
        &mut self,
        publisher: &Publisher<'_>,
        outcome: Result<Report, Error>,
        took: Duration,
    ) {
        let mode = self.rename.spec.mode();
        let mut has_failed = outcome.as_ref().map_or(true, |it| it.has_failed_request);
        let (mut summary, mut next) = status::conclude(mode, &outcome, self.retries);
        // Ready must not come before the hold has ended.
        if matches!(next, Next::Rest(_))
            && let Err(error) = self.rename.hold.release().await
        {
            (summary, next) = status::conclude(mode, &Err(error), self.retries);
            has_failed = true;
        }
        publisher.context.metrics.reconciled("Migration", took, has_failed);
        self.retries = if matches!(next, Next::Retry(_)) { self.retries + 1 } else { 0 };
        let report = outcome.as_ref().ok();
        retry(publisher.name, async || publisher.publish(&summary, report).await).await;
        self.schedule = Schedule { next, took, ended: Instant::now() };
    }

    /// The end of a list counts as a change, since the pass may have listed earlier.
    fn watch(&mut self, Publisher { context, name, .. }: &Publisher<'_>, list: ObjectKey) {
        let watch = Watch::dynamic(&self.client, list.namespace.as_slice(), &list.resource);
        let reflector = Reflector::new(context.metrics.clone(), explain);
        let (queue, name, watched) =
            (context.queue.clone(), name.to_string(), self.watched.clone());
        let has_listed = Cell::new(false);
        let on_event = move |event: StoreEvent<u64>| {
            let matters = match event {
                StoreEvent::Changed(change) => change.old != change.new,
                StoreEvent::Listed => !has_listed.replace(true),
                StoreEvent::Listing | StoreEvent::CoverageChanged(_) => false,
            };
            if matters && watched.get() == WatchState::Unchanged {
                watched.set(WatchState::FirstChanged(Instant::now()));
                queue.enqueue(name.clone());
            }
        };
        self.watches.spawn_local(async move {
            reflector.reflect(watch, &Store::default(), fingerprint, on_event).await;
        });
    }
}

/// A controller's reports in `status` change none of this.
fn fingerprint(object: PartialObjectMeta<DynamicObject>) -> Option<Entry<u64>> {
    let meta = object.metadata;
    let owners: Vec<_> = meta.owner_references.iter().flatten().map(|it| &it.uid).collect();
    let lasting = (&meta.uid, meta.generation, &meta.finalizers, meta.deletion_timestamp.is_some());
    let mut hasher = DefaultHasher::new();
    (lasting, &meta.labels, &meta.annotations, owners).hash(&mut hasher);
    Some(Entry::new(hasher.finish(), []))
}

fn explain(refusal: &RequestError) -> String {
    format!(
        "{refusal}. Changes to sources and targets are noticed late until they can be watched. \
         `fleetwright migrate rbac` prints the role."
    )
}

/// Tries until it works, or only a person can make it.
async fn retry<T: Default>(
    migration: &str,
    attempt: impl AsyncFn() -> Result<T, RequestError>,
) -> T {
    loop {
        match attempt().await {
            Err(error) if may_pass(migration, &error) => tokio::time::sleep(RETRY).await,
            done => return done.unwrap_or_default(),
        }
    }
}

/// Logs a failed request, and says whether another attempt may fare better.
fn may_pass(migration: &str, error: &RequestError) -> bool {
    let may_pass = matches!(error.failure, Failure::Stale | Failure::Unavailable(_));
    match may_pass {
        true => tracing::debug!(migration, "{error}; trying again"),
        false => tracing::warn!(migration, "{error}"),
    }
    may_pass
}
