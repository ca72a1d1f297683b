//! The reconcile of a Migration: end the run of an earlier spec, and make a pass if one is due.

use std::{cell::Cell, rc::Rc, sync::Arc, time::Duration};

use fleetwright_api_types::Migration;
use fleetwright_metrics::Metrics;
use fleetwright_ownership::Error;
use fleetwright_runtime::{Attempt, Entry, Outcome, Reconciler, Reflector, StoreEvent, Watch};
use kube::{Client, api::ApiResource};
use tokio::sync::Semaphore;

use crate::{
    context::Context, orphaned::OrphanedHolds, publish::Publisher, run::Run, stored::Stored,
};

struct Controller(Rc<Context>);

/// Reconciles Migrations until it is dropped, as the `accounts` of the client's namespace.
pub async fn run(client: Client, accounts: Vec<String>, metrics: Arc<Metrics>) {
    let context = Rc::new(Context::new(client, accounts, metrics.clone()));
    tokio::join!(
        context.queue.run(Rc::new(Controller(context.clone())), metrics.clone(), watch(&context)),
        context.orphaned.run(Rc::new(OrphanedHolds(context.clone())), metrics, async {}),
    );
}

/// Whether a Migration can be run depends on the others, so a change of one enqueues all.
async fn watch(Context { kube, migrations, queue, orphaned, metrics, .. }: &Context) {
    let explain = |refusal: &Error| {
        format!(
            "{refusal}. Migrations stay off until they can be watched. Install their CRD and set \
             the chart's migration.serviceAccounts, or pass --migrations=false."
        )
    };
    let is_whole = Cell::new(false);
    let on_event = |event: StoreEvent<Stored>| {
        match event {
            StoreEvent::Listed if !is_whole.replace(true) => orphaned.enqueue(()),
            StoreEvent::Changed(it) if is_whole.get() && it.old != it.new => {}
            _ => return,
        }
        queue.enqueue_known(|_| true);
        migrations.names().iter().for_each(|it| queue.enqueue(it.name().to_string()));
    };
    let all = Watch::dynamic(kube, &[], &ApiResource::erase::<Migration>(&()));
    let view = |object| Some(Entry::new(Stored::of(&object), []));
    Reflector::new(metrics.clone(), explain).reflect(all, migrations, view, on_event).await;
}

/// The spec that was last taken up. It has no run if it was refused, and the status says so.
struct Current {
    stored: Stored,
    run: Option<Run>,
}

impl Reconciler for Controller {
    type Key = String;
    type State = Option<Current>;
    /// A pass can take minutes, and a controller that another Migration holds must not wait for it.
    const CONCURRENCY: usize = Semaphore::MAX_PERMITS;
    const LONGEST_BACKOFF: Duration = Duration::from_secs(15);

    fn kind(_: &String) -> &'static str {
        "Migration"
    }

    async fn reconcile(
        &self,
        name: &String,
        state: &mut Self::State,
        attempt: Attempt<'_>,
    ) -> Outcome {
        let context = &*self.0;
        let is_over = |it: &mut Current| {
            context.migration(name).as_ref() != Some(&it.stored)
                || it.run.as_ref().is_some_and(|run| run.is_over)
        };
        if let Some(mut old) = state.take_if(is_over) {
            // Ending the hold is retried for as long as no other spec takes this one's place.
            if let Some(run) = &mut old.run
                && !run.end(context, name).await
                && context.migration(name).is_none()
            {
                *state = Some(old);
                return Outcome::Failed(None);
            }
            context.orphaned.enqueue(());
        } else if state.is_none() && attempt.failures > 0 {
            // A panic may have dropped a run that had a hold.
            context.orphaned.enqueue(());
        }
        let Some(stored) = context.migration(name) else {
            context.metrics.set_migration(name, None);
            return Outcome::Gone;
        };
        let publisher = Publisher { context, name, stored: &stored };
        if state.is_none() {
            let run = match Run::begin(&publisher).await {
                Ok(run) => Some(run),
                Err(refusal) if refusal.publish(&publisher).await => None,
                Err(_) => return Outcome::Failed(None),
            };
            *state = Some(Current { stored: stored.clone(), run });
        }
        let superseded = attempt.until(|| context.migration(name).as_ref() != Some(&stored));
        match state {
            Some(Current { run: Some(run), .. }) => run.advance(&publisher, superseded).await,
            _ => Outcome::Done(None),
        }
    }
}
