//! Keeps controllers at zero replicas while their objects change shape.

mod orphaned;
mod record;

use std::{
    cell::{Cell, RefCell},
    time::{Duration, Instant},
};

use fleetwright_api_types::{DeploymentRef, MigrationSpec, keys};
use fleetwright_client::GuardedClient;
use fleetwright_ownership::{Failure, ObjectKey};
use jiff::Timestamp;
use k8s_openapi::{
    api::{apps::v1::Deployment, core::v1::Pod},
    apimachinery::pkg::apis::meta::v1::LabelSelector,
};
use kube::core::Selector;
use serde::Deserialize;
use serde_json::Value;

use self::record::{Holder, Record, is_stored, releasing, replicas, taking};
pub use self::{
    orphaned::{holding_accounts, release_orphaned},
    record::Caller,
};
use crate::{Error, object::Object, rules::HeldControllers};

const POLL: Duration = Duration::from_millis(250);
/// How long a command waits for an API server that fails a release. The operator never gives up.
const RELEASE_PATIENCE: Duration = Duration::from_secs(30);
const BETWEEN_RELEASES: Duration = Duration::from_secs(1);

/// One hold on the controllers that a Migration names.
pub struct Hold {
    client: GuardedClient,
    pub(crate) caller: Caller,
    pub(crate) name: String,
    /// The service account that the operator acts as, so that a later one can end the hold.
    pub(crate) account: Option<String>,
    pub(crate) deployments: Vec<ObjectKey>,
    timeout: fleetwright_api_types::Duration,
    /// Those that are known to carry this hold.
    held: RefCell<Vec<ObjectKey>>,
    until: Cell<Option<Timestamp>>,
    /// Whether all are held and their Pods are gone.
    engaged: Cell<bool>,
    interrupted: Cell<bool>,
}

impl Hold {
    pub(crate) fn new(
        client: GuardedClient,
        caller: Caller,
        name: &str,
        of: &HeldControllers,
    ) -> Self {
        let key = |it: &DeploymentRef| ObjectKey::of::<Deployment>(&it.namespace, &it.name);
        let (name, deployments) = (name.into(), of.deployments.iter().map(key).collect());
        let timeout = of.timeout.unwrap_or(MigrationSpec::DEFAULT_HOLD_TIMEOUT);
        let (account, held, until, engaged, interrupted) = Default::default();
        Self {
            client,
            caller,
            name,
            account,
            deployments,
            timeout,
            held,
            until,
            engaged,
            interrupted,
        }
    }

    /// Fails if one cannot be held, as a dry run shows. A misspelt name would hold nothing.
    pub(crate) async fn read_all(&self) -> Result<(), Error> {
        let (dry_run, holder) = (self.client.dry_run(), self.holder());
        for address in &self.deployments {
            if self.client.get::<Value>(address).await?.is_none() {
                return Err(Error::Input(format!(
                    "spec.holdControllers: there is no {}. Correct the name, or take it off the list",
                    describe(address)
                )));
            }
            write(&dry_run, address, |live| taking(live, &self.name, &holder)).await?;
        }
        Ok(())
    }

    fn holder(&self) -> Holder {
        let fresh =
            Timestamp::now().saturating_add(self.timeout.signed()).unwrap_or(Timestamp::MAX);
        let until = self.until.get().unwrap_or(fresh);
        Holder { caller: self.caller, until, account: self.account.clone() }
    }

    pub(crate) async fn resume(&self) -> Result<(), Error> {
        if self.caller == Caller::Operator && self.until.get().is_none() {
            for address in &self.deployments {
                let live: Option<Value> = self.client.get(address).await?;
                let record = live.and_then(|it| it.record::<Record>(keys::HELD));
                if let Some(holder) = record.and_then(|mut it| it.holders.remove(&self.name)) {
                    self.until.set(Some(holder.until));
                    self.held.borrow_mut().push(address.clone());
                }
            }
        }
        self.check().await
    }

    /// Whether there are controllers to hold that may be running.
    pub(crate) fn is_pending(&self) -> bool {
        !self.deployments.is_empty() && !self.engaged.get()
    }

    /// Scales the controllers to zero, and waits until their Pods are gone.
    pub(crate) async fn engage(&self) -> Result<(), Error> {
        self.read_all().await?;
        let holder = self.holder();
        self.until.set(Some(holder.until));
        for address in &self.deployments {
            if !self.held.borrow().contains(address) {
                write(&self.client, address, |live| taking(live, &self.name, &holder)).await?;
                self.held.borrow_mut().push(address.clone());
            }
        }
        for address in &self.deployments {
            while self.is_running(address).await? {
                self.check().await?;
                tokio::time::sleep(POLL).await;
            }
        }
        self.engaged.set(true);
        Ok(())
    }

    /// A Deployment's status leaves out Pods that are stopping, and those can still write.
    async fn is_running(&self, address: &ObjectKey) -> Result<bool, Error> {
        let Some(live) = self.client.get::<Value>(address).await? else { return Ok(false) };
        let selector = LabelSelector::deserialize(&live["spec"]["selector"]).unwrap_or_default();
        let selector = Selector::try_from(selector).unwrap_or_default().to_string();
        let pods = ObjectKey::of::<Pod>(live.namespace().unwrap_or_default(), "");
        let pods: Vec<Value> = self.client.list(&pods, &selector).await?;
        let prefix = format!("{}-", live.name());
        let is_own = |pod: &&Value| {
            pod.owners().iter().any(|it| it.kind == "ReplicaSet" && it.name.starts_with(&prefix))
        };
        let has_ended =
            |pod: &Value| matches!(pod["status"]["phase"].as_str(), Some("Succeeded" | "Failed"));
        let is_observed = live["status"]["observedGeneration"] == *live.meta("generation");
        let is_counted = live["status"]["replicas"].as_i64().unwrap_or_default() > 0;
        Ok(!is_observed || is_counted || !pods.iter().filter(is_own).all(has_ended))
    }

    /// Fails if no further object may be written.
    pub(crate) async fn check(&self) -> Result<(), Error> {
        if self.interrupted.get() {
            return Err(Error::Interrupted);
        }
        if self.left() == Some(Duration::ZERO) {
            return Err(Error::HoldTimedOut(format!(
                "the controllers have been held for the holdTimeout of {}. Nothing more is \
                 written. Mend what held the migration up, or raise holdTimeout",
                self.timeout
            )));
        }
        let held = self.held.borrow().clone();
        for address in &held {
            if self.client.get::<Value>(address).await?.is_some_and(|live| replicas(&live) > 0) {
                return Err(Error::HoldBroken(format!(
                    "something scaled {} back up while it was held. Nothing more is written. \
                     Suspend what manages its replicas, such as a GitOps tool",
                    describe(address)
                )));
            }
        }
        Ok(())
    }

    /// How much longer controllers may be held, if any are.
    pub fn left(&self) -> Option<Duration> {
        let left = Timestamp::now().duration_until(self.until.get()?);
        Some(left.try_into().unwrap_or_default())
    }

    /// Makes the pass in progress, and any later one, end before its next object.
    pub fn interrupt(&self) {
        self.interrupted.set(true);
    }

    /// Gives the controllers their replica counts back, also those that a killed run held. After a
    /// failure, [`Self::left`] still says that controllers may be held.
    pub async fn release(&self) -> Result<(), Error> {
        self.engaged.set(false);
        self.held.take();
        let (started, retries) =
            (Instant::now(), self.caller == Caller::Command && self.left().is_some());
        while let Err(error) = self.restore(|_| true).await {
            let may_pass = matches!(&error, Error::Request(it) if matches!(it.failure, Failure::Unavailable(_) | Failure::Stale));
            if !retries || !may_pass || started.elapsed() > RELEASE_PATIENCE {
                return Err(error);
            }
            tokio::time::sleep(BETWEEN_RELEASES).await;
        }
        self.until.set(None);
        Ok(())
    }

    /// Like [`Self::release`], for a run that cannot start: it ends only a hold of the same caller.
    pub async fn release_leftover(&self) -> Result<(), Error> {
        self.restore(|holder| holder.caller == self.caller).await
    }

    /// One that cannot be restored does not keep the others down.
    async fn restore(&self, goes: impl Fn(&Holder) -> bool) -> Result<(), Error> {
        let mut result = Ok(());
        for address in &self.deployments {
            let own = |name: &str, it: &Holder| name == self.name && goes(it);
            result = result.and(end(&self.client, address, own).await);
        }
        result
    }
}

/// Takes the holders that `goes` picks off one Deployment.
async fn end(
    client: &GuardedClient,
    address: &ObjectKey,
    goes: impl Fn(&str, &Holder) -> bool,
) -> Result<(), Error> {
    let release = |live: &Value| releasing(live, &goes);
    if write(client, address, release).await? {
        write(client, address, release).await?;
    }
    Ok(())
}

/// Sends the patch that `edit` makes of the Deployment, and reads it back. Returns whether there
/// was one.
async fn write(
    client: &GuardedClient,
    address: &ObjectKey,
    edit: impl Fn(&Value) -> Option<Value>,
) -> Result<bool, Error> {
    let mut sent = Value::Null;
    let edit = |live: &Value| edit(live).inspect(|patch| sent = patch.clone());
    match client.update(address, edit).await? {
        Some(stored) if !is_stored(&sent, &stored) => Err(Error::refused(format!(
            "admission changes the replicas or the record of the hold that are written to {}. Make \
             the mutating webhook or policy leave them alone",
            describe(address)
        ))),
        stored => Ok(stored.is_some()),
    }
}

fn describe(address: &ObjectKey) -> String {
    format!("Deployment {}/{}", address.namespace.as_deref().unwrap_or_default(), address.name)
}
