//! Ends the holds of Migrations that are gone.
//!
//! A Migration has no finalizer, so while no operator is there to end its hold it can go, or change
//! into one that cannot be run. Each hold is on record on its Deployment, and is found there.

use std::time::Duration;

use fleetwright_migration::{Error, holding_accounts, release_forsaken};
use fleetwright_ownership::{Target, Writer};
use tokio::time::timeout;

use crate::{
    Context,
    registry::{Registry, assignment},
};

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// Looks at the start and whenever a task has let go of a spec, and again until nothing fails.
pub(crate) async fn release(context: &Context, mut registry: Registry) {
    if registry.wait_for(Option::is_some).await.is_err() {
        return;
    }
    let (mut pause, mut complaint) = (FIRST_PAUSE, String::new());
    loop {
        let wait = match release_once(context, &registry).await {
            Ok(()) => {
                (pause, complaint) = (FIRST_PAUSE, String::new());
                Duration::MAX
            }
            Err(error) => {
                if std::mem::replace(&mut complaint, error.to_string()) != complaint {
                    tracing::warn!(
                        "a controller that a deleted Migration held may be at zero: {error}; \
                         trying again until it works"
                    );
                }
                let longer = (pause * 2).min(LONGEST_PAUSE);
                std::mem::replace(&mut pause, longer)
            }
        };
        timeout(wait, context.spec_ended.notified()).await.ok();
    }
}

async fn release_once(context: &Context, registry: &Registry) -> Result<(), Error> {
    let is_wanted = |name: &str, held_as: Option<&str>, deployment: &Target| {
        let Some(Ok(spec)) = assignment(&registry.borrow(), name).map(|it| it.spec) else {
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
        let holding = holding_accounts(&context.writer).await?;
        accounts = holding.into_iter().map(Some).chain([None]).collect();
    }
    let mut result = Ok(());
    for client in accounts.iter().filter_map(|it| context.client_as(it.as_deref()).ok()) {
        result = result.and(release_forsaken(&Writer::new(client), is_wanted).await);
    }
    result
}
