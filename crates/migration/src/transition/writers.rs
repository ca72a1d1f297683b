//! Keeps other writers away from objects while their values move, or notices them.

use std::{
    cell::{OnceCell, RefCell},
    collections::{HashMap, HashSet},
};

use fleetwright_client::GuardedClient;
use fleetwright_ownership::{Failure, ObjectKey};
use fleetwright_schema_check::Crd;
use k8s_openapi::api::apps::v1::Deployment;
use serde_json::Value;

use super::controllers;
use crate::{
    Caller, Error, Hold, Progress, Settings, crd, managed_fields::ManagedFields, object::Object,
    rules::HeldControllers,
};

const ADVICE: &str = "Stop it, or list its Deployment in the Migration's holdControllers. If it \
                      copes with both shapes, pass --allow-writers";

/// The default holds nobody and notices nothing.
#[derive(Default)]
pub(crate) struct OtherWriters {
    holds: Vec<Hold>,
    /// For each CRD that nobody else may write to, the `resourceVersion` of each of its objects.
    versions: RefCell<HashMap<String, HashSet<Box<str>>>>,
}

impl OtherWriters {
    /// A hold has its CRD's name, so that any later `upgrade` or `restore` of that CRD ends it.
    pub(crate) fn add_hold(&mut self, client: &GuardedClient, crd: &str, hold: &HeldControllers) {
        self.holds.push(Hold::new(client.clone(), Caller::Command, crd, hold));
    }

    /// Refuses if a controller that is not held would see values leave the objects of `crds`.
    /// Returns a warning if it has no right to look. With no hold, any later write by someone else
    /// to those objects fails [`Self::check`].
    pub(crate) async fn rule_out(
        &self,
        client: &GuardedClient,
        crds: &[&Crd],
        settings: Settings<'_>,
    ) -> Result<Option<String>, Error> {
        for hold in &self.holds {
            hold.read_all().await?;
        }
        let Some(first) = crds.first().filter(|_| !settings.allow_writers) else { return Ok(None) };
        (settings.progress)(Progress::beginning(first.name(), "looking for other writers"));
        let warning = self.check_controllers(client, crds).await?;
        if !self.has_holds() {
            for crd in crds {
                let version = |object: Value| version_of(&object).into();
                let all = client.list_with(&crd::objects_of(crd), version).await?;
                self.versions.borrow_mut().insert(crd.name().into(), all.into_iter().collect());
            }
            tokio::time::sleep(settings.quiet_period).await;
            for crd in crds {
                let first = OnceCell::new();
                let check =
                    |it: Value| self.check(crd, &it).unwrap_or_else(|why| drop(first.set(why)));
                client.list_with(&crd::objects_of(crd), check).await?;
                first.into_inner().map_or(Ok(()), Err)?;
            }
        }
        Ok(warning)
    }

    async fn check_controllers(
        &self,
        client: &GuardedClient,
        crds: &[&Crd],
    ) -> Result<Option<String>, Error> {
        let running = match controllers::running(client, crds).await {
            Err(error) if matches!(error.failure, Failure::Denied(_)) => {
                return Ok(Some(format!(
                    "you may not list {}, so a running controller is noticed only when it writes",
                    error.object
                )));
            }
            found => found?,
        };
        let is_held = |it: &&controllers::Workload| {
            let key = ObjectKey::of::<Deployment>(&it.namespace, &it.name);
            it.kind == "Deployment" && self.holds.iter().any(|hold| hold.deployments.contains(&key))
        };
        let refusal = |controllers::Workload { kind, namespace, name }: &_| {
            format!(
                "{kind} {namespace}/{name} is running with the rights of a controller of these \
                 objects, and would see their fields go. {ADVICE}"
            )
        };
        let refusals = running.iter().filter(|it| !is_held(it)).map(refusal);
        Error::unless_empty(refusals.collect()).map(|()| None)
    }

    pub(super) fn is_watching(&self, crd: &Crd) -> bool {
        self.versions.borrow().contains_key(crd.name())
    }

    /// Fails if someone else has written or created `object`, as read with its `managedFields`.
    pub(super) fn check(&self, crd: &Crd, object: &Value) -> Result<(), Error> {
        let versions = self.versions.borrow();
        if versions.get(crd.name()).is_none_or(|known| known.contains(version_of(object))) {
            return Ok(());
        }
        let owners = ManagedFields::of(object);
        let who = Vec::from_iter(owners.latest_managers()).join(" or ");
        let who = (!who.is_empty()).then(|| format!(", last as the field manager {who}"));
        Err(Error::interference(format!(
            "{}: someone else is writing to it{}. A controller would see its fields go. {ADVICE}",
            object.full_name(),
            who.unwrap_or_default()
        )))
    }

    /// Notes a write of our own.
    pub(super) fn note_write(&self, crd: &Crd, before: &Value, after: &Value) {
        if let Some(known) = self.versions.borrow_mut().get_mut(crd.name()) {
            known.remove(version_of(before));
            known.insert(version_of(after).into());
        }
    }

    pub(crate) fn has_holds(&self) -> bool {
        self.holds.iter().any(|it| !it.deployments.is_empty())
    }

    pub(super) async fn engage_holds(&self) -> Result<(), Error> {
        for hold in self.holds.iter().filter(|it| it.is_pending()) {
            hold.engage().await?;
        }
        Ok(())
    }

    /// Fails if a held controller is back, or has been held for too long.
    pub(super) async fn check_holds(&self) -> Result<(), Error> {
        for hold in &self.holds {
            hold.check().await?;
        }
        Ok(())
    }

    /// One that cannot be released does not keep the others down.
    pub(crate) async fn release(&self) -> Result<(), Error> {
        let mut result = Ok(());
        for hold in &self.holds {
            result = result.and(hold.release().await);
        }
        result
    }
}

fn version_of(object: &Value) -> &str {
    object.meta("resourceVersion").as_str().unwrap_or_default()
}
