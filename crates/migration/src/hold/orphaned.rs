//! Holds whose holder is gone.

use std::collections::BTreeSet;

use fleetwright_api_types::keys;
use fleetwright_client::GuardedClient;
use fleetwright_ownership::ObjectKey;
use jiff::Timestamp;
use k8s_openapi::api::apps::v1::Deployment;
use serde_json::Value;

use super::{
    end,
    record::{Caller, Holder, Record, releasing},
};
use crate::{Error, object::Object};

/// Ends the holds that nobody will end: those of a command that are past their time, and those of
/// the operator for which `is_wanted` is false. That is given the Migration's name, the account
/// that took the hold, and the Deployment.
pub async fn release_orphaned(
    client: &GuardedClient,
    is_wanted: impl Fn(&str, Option<&str>, &ObjectKey) -> bool,
) -> Result<(), Error> {
    let mut result = Ok(());
    for held in list_held(client).await? {
        let address =
            ObjectKey::of::<Deployment>(held.namespace().unwrap_or_default(), held.name());
        let is_orphaned = |name: &str, holder: &Holder| match holder.caller {
            Caller::Operator => !is_wanted(name, holder.account.as_deref(), &address),
            Caller::Command => holder.until < Timestamp::now(),
        };
        if releasing(&held, is_orphaned).is_some() {
            result = result.and(end(client, &address, is_orphaned).await);
        }
    }
    result
}

/// The service accounts as which the operator holds any Deployment.
pub async fn holding_accounts(client: &GuardedClient) -> Result<BTreeSet<String>, Error> {
    let held = list_held(client).await?;
    let holders = held
        .iter()
        .filter_map(|it| it.record::<Record>(keys::HELD))
        .flat_map(|it| it.holders.into_values());
    Ok(holders.filter_map(|it| it.account).collect())
}

async fn list_held(client: &GuardedClient) -> Result<Vec<Value>, Error> {
    Ok(client.list(&ObjectKey::global::<Deployment>(""), keys::HELD).await?)
}
