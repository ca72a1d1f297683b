//! The loop that turns changes and timers into turns. It is one task, and so needs no locks.

mod cache;
mod mirror;
mod queue;

use std::future::poll_fn;

use fleetwright_metrics::Metrics;
use fleetwright_ownership::{Error, Failure, Writer};
use futures::{StreamExt, stream::FuturesUnordered};
use tokio::time::{Instant, sleep_until};
use tracing::Instrument;

use self::{
    cache::{Cache, Work},
    queue::Queue,
};
use crate::{Context, Next, application, definition};

const TURNS_AT_ONCE: usize = 16;

/// What a turn is about.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Key {
    Definition(String),
    Application { crd: String, kind: String, namespace: String, name: String },
    LeftInstalled(application::LeftInstalled),
}

/// Reconciles definitions, and the Applications of `namespaces` or of all, until it is dropped.
pub async fn run(client: kube::Client, namespaces: &[String], metrics: &Metrics) {
    let writer = Writer::new(client.clone());
    let context = Context { writer, metrics, installing: Default::default() };
    let (mut cache, mut queue) = (Cache::new(client, namespaces), Queue::default());
    let mut turns = FuturesUnordered::new();
    loop {
        while turns.len() < TURNS_AT_ONCE
            && let Some(key) = queue.start(Instant::now())
        {
            let work = cache.work(&key);
            turns.push(take_turn(&context, key, work));
        }
        let alarm = queue.alarm().filter(|_| turns.len() < TURNS_AT_ONCE);
        tokio::select! {
            keys = poll_fn(|task| cache.poll_change(task)) => {
                keys.into_iter().for_each(|key| queue.wake(key));
                metrics.set_refused_watches("Application", cache.refused_watches());
            }
            Some((key, next)) = turns.next() => queue.finish(key, next, Instant::now()),
            () = sleep_until(alarm.unwrap_or_else(Instant::now)), if alarm.is_some() => {}
        }
        // A settled object's turn never waits, and the lease is renewed on this thread.
        tokio::task::yield_now().await;
    }
}

async fn take_turn(context: &Context<'_>, key: Key, work: Option<Work>) -> (Key, Next) {
    let (metrics, began) = (context.metrics, Instant::now());
    let Some(work) = work else {
        match &key {
            Key::Definition(name) => metrics.set_definition(name, None),
            Key::Application { kind, namespace, name, .. } => {
                metrics.set_application(namespace, kind, name, None);
            }
            Key::LeftInstalled(_) => {}
        }
        return (key, Next::Never);
    };
    let (reconciler, span) = match &key {
        Key::Definition(definition) => {
            ("ApplicationDefinition", tracing::info_span!("reconcile", definition))
        }
        Key::Application { kind, namespace, name, .. } => {
            ("Application", tracing::info_span!("reconcile", namespace, kind, application = name))
        }
        Key::LeftInstalled(left) => {
            let (namespace, release) = (&left.namespace, &left.release);
            ("Application", tracing::info_span!("reconcile", namespace, release))
        }
    };
    let turn = async {
        match work {
            Work::Definition(seen) => definition::take_turn(context, seen).await,
            Work::Application(seen) => application::take_turn(context, seen).await,
            Work::LeftInstalled(left) => application::report_left_installed(context, &left).await,
        }
    };
    let outcome = match turn.instrument(span.clone()).await {
        Err(Error { failure: Failure::Stale, .. }) => Ok(Next::Retry),
        outcome => outcome.inspect_err(|error| tracing::warn!(parent: &span, "{error}")),
    };
    metrics.reconciled(reconciler, began.elapsed(), outcome.is_err());
    (key, outcome.unwrap_or(Next::Retry))
}
