//! Ends the holds of Migrations that are gone.
//!
//! A Migration has no finalizer, so while no operator is there to end its hold it can go, or change
//! into one that cannot be run. Each hold is on record on its Deployment, and is found there.

use std::{rc::Rc, time::Duration};

use fleetwright_client::GuardedClient;
use fleetwright_migration::{Error, holding_accounts, release_orphaned};
use fleetwright_ownership::ObjectKey;
use fleetwright_runtime::{Attempt, Outcome, Reconciler};

use crate::context::Context;

/// It is enqueued at the start and whenever a run has ended, and retried until nothing fails.
pub(crate) struct OrphanedHolds(pub(crate) Rc<Context>);

impl Reconciler for OrphanedHolds {
    type Key = ();
    /// The last error, so that it is logged once.
    type State = Option<String>;
    const LONGEST_BACKOFF: Duration = Duration::from_secs(30);

    fn kind((): &()) -> &'static str {
        "Migration"
    }

    async fn reconcile(&self, (): &(), last: &mut Self::State, _place: Attempt<'_>) -> Outcome {
        let Err(error) = release(&self.0).await else {
            *last = None;
            return Outcome::Done(None);
        };
        if last.replace(error.to_string()) != *last {
            tracing::warn!(
                "a controller that a deleted Migration held may be at zero: {error}; trying again \
                 until it works"
            );
        }
        Outcome::Failed(None)
    }
}

async fn release(context: &Context) -> Result<(), Error> {
    let is_wanted = |name: &str, held_as: Option<&str>, deployment: &ObjectKey| {
        let Some(Ok(spec)) = context.migration(name).map(|it| it.spec) else {
            return false;
        };
        let account = spec.service_account_name.as_deref();
        // Another install may be allowed an account that this one is not.
        let is_run = held_as.is_none() || held_as == account || context.client_as(account).is_ok();
        is_run
            && spec.hold_controllers().iter().any(|it| {
                it.name == deployment.name && Some(&it.namespace) == deployment.namespace.as_ref()
            })
    };
    let mut accounts: Vec<_> = context.accounts.iter().cloned().map(Some).collect();
    if accounts.is_empty() {
        let holding = holding_accounts(&context.client).await?;
        accounts = holding.into_iter().map(Some).chain([None]).collect();
    }
    let mut result = Ok(());
    for client in accounts.iter().filter_map(|it| context.client_as(it.as_deref()).ok()) {
        result = result.and(release_orphaned(&GuardedClient::new(client), is_wanted).await);
    }
    result
}
