//! Puts the reconcile of a Fleet on the work queue, and tidies up after one that is gone.

use std::{rc::Rc, sync::Arc, time::Duration};

use fleetwright_api_types::FleetRef;
use fleetwright_fleet_planner::Config;
use fleetwright_metrics::Metrics;
use fleetwright_runtime::{Attempt, Coverage, Outcome, Reconciler, Urgency};
use tokio::time::Instant;
use tracing::Instrument;

use crate::{
    cache::name_of,
    context::Context,
    expiry::Expiry,
    plan,
    reconcile::{State, reconcile},
    watches,
};

struct Controller(Rc<Context>);

/// Reconciles Fleets until it is dropped, which stops every write at once.
pub async fn run(client: kube::Client, config: Config, metrics: Arc<Metrics>) {
    let context = Rc::new(Context::new(client.clone(), config, metrics.clone()));
    let page_size = watches::page_size(&context).await;
    let (cache, watches) = (&context.cache, watches::run(&client, &context, page_size));
    tokio::join!(
        cache.fleet_queue.run(Rc::new(Controller(context.clone())), metrics.clone(), watches),
        cache.expiry_queue.run(Rc::new(Expiry(context.clone())), metrics, async {}),
    );
}

impl Reconciler for Controller {
    type Key = FleetRef;
    type State = State;
    const CONCURRENCY: usize = 16;
    const LONGEST_BACKOFF: Duration = Duration::from_secs(15);

    fn kind(_: &FleetRef) -> &'static str {
        "Fleet"
    }

    /// A new fleet mostly waits for its Services' addresses. Any other has more to read, and each
    /// request that is open takes the memory of a connection.
    fn places(&self, key: &FleetRef) -> u32 {
        if self.0.cache.observe(key).is_some_and(|it| it.is_new()) { 1 } else { 2 }
    }

    fn delay(&self, key: &FleetRef, state: &State) -> Option<Duration> {
        let throttle = state.throttle().filter(|it| !it.pause().is_zero())?;
        throttle.delay(&self.0.cache.observe(key)?, Instant::now())
    }

    /// A Fleet that is gone is urgent too, since its replacements still count towards the limit.
    fn urgency(&self, key: &FleetRef, state: &State) -> Urgency {
        match self.0.cache.observe(key) {
            None => Urgency::Urgent,
            Some(cached) if state.throttle().is_some_and(|it| it.is_routine(&cached)) => {
                Urgency::Routine(None)
            }
            Some(cached) => plan::urgency(&self.0, &cached),
        }
    }

    async fn reconcile(&self, key: &FleetRef, state: &mut State, attempt: Attempt<'_>) -> Outcome {
        let Context { cache, limiter, metrics, unused, client, .. } = &*self.0;
        let exists = cache.stores.fleets.get(&name_of(key)).is_some();
        if exists && cache.reflector.coverage(&key.namespace) == Coverage::Pending {
            return Outcome::Postponed(None);
        }
        // A settled fleet's reconcile waits for nothing, so thousands would run before an urgent one.
        tokio::task::yield_now().await;
        let Some(cached) = cache.observe(key) else {
            drop(attempt);
            *state = State::default();
            limiter.note(key, 0);
            cache.passwords.forget(key);
            metrics.set_standing_back(&key.namespace, &key.name, false);
            metrics.set_fleet(&key.namespace, &key.name, None);
            let waits = unused.after_deletion(client, cache, key).await;
            return waits.map_or(Outcome::Gone, |left| Outcome::Done(Some(left)));
        };
        let span = tracing::info_span!("reconcile", namespace = key.namespace, fleet = key.name);
        let outcome = reconcile(&self.0, cached, state, attempt).instrument(span).await;
        unused.after_reconcile(client, cache, key).await;
        outcome
    }
}
