//! Records every version of a namespace's Pods, claims and Fleets.

use std::cell::Cell;
use std::collections::HashMap;
use std::fmt::Debug;
use std::sync::Arc;

use anyhow::{Result, ensure};
use futures::StreamExt;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::api::DynamicObject;
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{self, Event, watcher};
use kube::{Api, Client, Resource, ResourceExt};
use serde::de::DeserializeOwned;
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::fleet::fleets;
use crate::history::{Change, History, Object};

pub(crate) struct Recorder {
    pods: Api<Pod>,
    claims: Api<PersistentVolumeClaim>,
    fleets: Api<DynamicObject>,
    changes: watch::Sender<Vec<Change>>,
    mark: Cell<u64>,
    tasks: JoinSet<()>,
}

/// The version of each object that existed at one moment, by UID.
pub(crate) struct Survey {
    known_before: Vec<String>,
    versions: HashMap<String, u64>,
}

impl Recorder {
    pub(crate) fn start(client: &Client, namespace: &str) -> Self {
        let mut recorder = Self {
            pods: Api::namespaced(client.clone(), namespace),
            claims: Api::namespaced(client.clone(), namespace),
            fleets: fleets(client, namespace),
            changes: watch::Sender::default(),
            mark: Cell::default(),
            tasks: JoinSet::new(),
        };
        recorder.follow(recorder.pods.clone(), Object::Pod);
        recorder.follow(recorder.claims.clone(), Object::Claim);
        recorder.follow(recorder.fleets.clone(), Object::Fleet);
        recorder
    }

    fn follow<K>(&mut self, api: Api<K>, wrap: fn(Arc<K>) -> Object)
    where
        K: Resource + Clone + Debug + DeserializeOwned + Send + Sync + 'static,
    {
        let changes = self.changes.clone();
        let record = move |object: K, gone| {
            let (uid, version) = identify(&object);
            let change = Change { uid, version, gone, object: wrap(Arc::new(object)) };
            changes.send_modify(|changes| changes.push(change));
        };
        let events = watcher(api, watcher::Config::default()).default_backoff();
        self.tasks.spawn(events.for_each(move |event| {
            match event {
                Ok(Event::Apply(object) | Event::InitApply(object)) => record(object, false),
                Ok(Event::Delete(object)) => record(object, true),
                Ok(Event::Init | Event::InitDone) | Err(_) => {}
            }
            async {}
        }));
    }

    pub(crate) fn changes(&self) -> watch::Receiver<Vec<Change>> {
        self.changes.subscribe()
    }

    /// Ends at the first change after this call.
    pub(crate) fn next_change(&self) -> impl Future<Output = ()> + use<> {
        let mut changes = self.changes();
        async move { drop(changes.changed().await) }
    }

    pub(crate) async fn survey(&self) -> Result<Survey> {
        let known_before = self.changes.borrow().iter().map(|change| change.uid.clone()).collect();
        let all = Default::default();
        let mut versions = HashMap::new();
        versions.extend(self.pods.list_metadata(&all).await?.iter().map(identify));
        versions.extend(self.claims.list_metadata(&all).await?.iter().map(identify));
        versions.extend(self.fleets.list_metadata(&all).await?.iter().map(identify));
        Ok(Survey { known_before, versions })
    }

    /// Fails while the record lags behind a survey.
    pub(crate) fn check_reached(&self, survey: &Survey) -> Result<()> {
        let changes = self.changes.borrow();
        let latest: HashMap<_, _> = changes.iter().map(|change| (&change.uid, change)).collect();
        for (uid, version) in &survey.versions {
            ensure!(latest.get(uid).is_some_and(|it| it.version >= *version), "{uid} has changed");
        }
        for uid in survey.known_before.iter().filter(|uid| !survey.versions.contains_key(*uid)) {
            ensure!(latest.get(uid).is_some_and(|it| it.gone), "{uid} has gone");
        }
        Ok(())
    }

    /// The last recorded version of a Fleet, if it exists and is no older than `seen`.
    pub(crate) fn fleet(
        &self,
        name: &str,
        seen: Option<&DynamicObject>,
    ) -> Option<Arc<DynamicObject>> {
        let changes = self.changes.borrow();
        let (change, fleet) = changes.iter().rev().find_map(|change| match &change.object {
            Object::Fleet(fleet) if fleet.name_any() == name => Some((change, fleet)),
            _ => None,
        })?;
        let recent = seen.is_none_or(|seen| change.version >= identify(seen).1);
        (recent && !change.gone).then(|| fleet.clone())
    }

    pub(crate) fn mark(&self) {
        self.mark.set(self.changes.borrow().iter().map(|change| change.version).max().unwrap_or(0));
    }

    pub(crate) fn history(&self) -> History {
        History::new(self.changes.borrow().clone(), self.mark.get())
    }
}

/// With one etcd behind all kinds, resource versions order every change in the cluster.
fn identify(object: &impl Resource) -> (String, u64) {
    let version = object.resource_version().and_then(|version| version.parse().ok());
    (object.uid().unwrap_or_default(), version.unwrap_or_default())
}
