//! The spec of every Migration, kept current by a watch.

use std::{collections::BTreeMap, pin::pin};

use fleetwright_api_types::{Migration, MigrationSpec};
use fleetwright_migration::check_runnable;
use fleetwright_ownership::Listed;
use futures::StreamExt;
use kube::{
    Api, ResourceExt,
    api::{ApiResource, DynamicObject},
    runtime::watcher::Event,
};
use serde::Deserialize;
use tokio::sync::watch;

use crate::Context;

const ADVICE: &str = "Migrations stay off until they can be watched. Install their CRD and set the \
                      chart's migration.serviceAccounts, or pass --migrations=false.";

/// `None` until the first list is in.
pub(crate) type Registry = watch::Receiver<Option<All>>;

/// By name.
pub(crate) type All = BTreeMap<String, Stored>;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Stored {
    pub(crate) uid: String,
    pub(crate) generation: i64,
    /// Or why it cannot be run.
    pub(crate) spec: Result<MigrationSpec, String>,
}

impl Stored {
    fn of(object: &DynamicObject) -> Self {
        Self {
            uid: object.uid().unwrap_or_default(),
            generation: object.metadata.generation.unwrap_or_default(),
            spec: MigrationSpec::deserialize(&object.data["spec"])
                .map_err(|error| format!("its spec cannot be read: {error}")),
        }
    }
}

/// A Migration as it may be run beside the others.
pub(crate) fn assignment(all: &Option<All>, name: &str) -> Option<Stored> {
    let (all, mut stored) = (all.as_ref()?, all.as_ref()?.get(name)?.clone());
    let others = all.iter().filter(|(other, _)| *other != name);
    let others: Vec<_> =
        others.filter_map(|(name, it)| Some((&**name, it.spec.as_ref().ok()?))).collect();
    if let Ok(spec) = &stored.spec
        && let Err(cause) = check_runnable(spec, &others)
    {
        stored.spec = Err(cause.to_string());
    }
    Some(stored)
}

fn file(all: &mut All, migration: Listed<DynamicObject>) {
    let name = migration.name_any();
    match migration.read() {
        Ok(migration) => all.insert(name, Stored::of(&migration)),
        Err(unreadable) => {
            tracing::warn!("Migration {unreadable}");
            all.remove(&name)
        }
    };
}

pub(crate) async fn follow(context: &Context, sender: watch::Sender<Option<All>>) {
    let resource = ApiResource::erase::<Migration>(&());
    let api = Api::<Listed<DynamicObject>>::all_with(context.client.clone(), &resource);
    let mut events = pin!(crate::watch::watch(api, context.refused_watches.clone(), ADVICE));
    let (mut all, mut listed) = (All::new(), All::new());
    while let Some(event) = events.next().await {
        match event {
            Event::Init => listed.clear(),
            Event::InitApply(it) => file(&mut listed, it),
            Event::InitDone => {
                all = std::mem::take(&mut listed);
                sender.send_replace(Some(all.clone()));
            }
            Event::Apply(it) => file(&mut all, it),
            Event::Delete(it) => drop(all.remove(&it.name_any())),
        }
        sender.send_if_modified(|known| {
            known
                .as_mut()
                .filter(|known| **known != all)
                .map(|known| *known = all.clone())
                .is_some()
        });
    }
}
