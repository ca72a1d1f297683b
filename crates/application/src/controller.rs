//! Hands each key of the work queue to the reconcile of its kind.

use std::{rc::Rc, sync::Arc, time::Duration};

use fleetwright_client::GuardedClient;
use fleetwright_metrics::Metrics;
use fleetwright_ownership::{Error, Failure};
use fleetwright_runtime::{Attempt, Outcome, Reconciler, WorkQueue};
use tokio::time::Instant;
use tracing::{Instrument, info_span};

use crate::{
    application,
    cache::{Cache, Key},
    context::Context,
    definition,
};

struct Controller {
    context: Context,
    cache: Rc<Cache>,
}

/// Reconciles definitions, and the Applications of `namespaces` or of all, until it is dropped.
pub async fn run(kube: kube::Client, namespaces: Vec<String>, metrics: Arc<Metrics>) {
    let (queue, client) = (WorkQueue::default(), GuardedClient::new(kube.clone()));
    let cache = Rc::new(Cache::new(kube, namespaces, queue.clone(), metrics.clone()));
    let context = Context { client, metrics: metrics.clone(), installing: Default::default() };
    queue.run(Rc::new(Controller { context, cache: cache.clone() }), metrics, cache.watch()).await;
}

impl Reconciler for Controller {
    type Key = Key;
    type State = ();
    const LONGEST_BACKOFF: Duration = Duration::from_secs(60);

    fn kind(key: &Key) -> &'static str {
        match key {
            Key::Definition(_) => "ApplicationDefinition",
            Key::Application { .. } | Key::LeftInstalled(_) => "Application",
        }
    }

    /// An object that must wait for a watch counts as gone, since that watch enqueues it again.
    async fn reconcile(&self, key: &Key, (): &mut (), _place: Attempt<'_>) -> Outcome {
        let Self { context, cache } = self;
        let began = Instant::now();
        let (span, outcome);
        match key {
            Key::Definition(definition) => {
                let Some(seen) = cache.definition(definition) else {
                    context.metrics.set_definition(definition, None);
                    return Outcome::Gone;
                };
                span = info_span!("reconcile", definition);
                outcome = definition::reconcile(context, seen).instrument(span.clone()).await;
            }
            Key::Application { crd, kind, namespace, name } => {
                let Some(seen) = cache.application(crd, namespace, name) else {
                    context.metrics.set_application(namespace, kind, name, None);
                    return Outcome::Gone;
                };
                span = info_span!("reconcile", namespace, kind, application = name);
                outcome = application::reconcile(context, seen).instrument(span.clone()).await;
            }
            Key::LeftInstalled(left) => {
                span = info_span!("reconcile", namespace = left.namespace, release = left.release);
                let report = application::report_left_installed(context, left);
                outcome = report.instrument(span.clone()).await.map(|()| Outcome::Gone);
            }
        }
        let outcome = match outcome {
            // A conflict is no error. The write that got ahead enqueues the key again.
            Err(Error { failure: Failure::Stale, .. }) => Ok(Outcome::Failed(None)),
            outcome => outcome.inspect_err(|error| tracing::warn!(parent: &span, "{error}")),
        };
        context.metrics.reconciled(Self::kind(key), began.elapsed(), outcome.is_err());
        outcome.unwrap_or(Outcome::Failed(None))
    }
}
