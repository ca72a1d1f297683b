//! One watch on a kind, for a test that waits for so many objects that asking for each would be
//! most of its requests.

use std::collections::HashMap;

use fleetwright_e2e::prelude::*;
use futures::StreamExt;
use kube::{
    Api,
    api::DynamicObject,
    runtime::{WatchStreamExt, watcher},
};
use tokio::{sync::watch, task::JoinSet};

/// The last version of each object that the watch has seen. It may lag behind a write.
pub(super) struct Watched<'t> {
    t: &'t TestContext,
    objects: watch::Receiver<HashMap<String, Value>>,
    _running: JoinSet<()>,
}

impl<'t> Watched<'t> {
    pub(super) fn start(t: &'t TestContext, api: &Api<DynamicObject>) -> Self {
        let (seen, objects) = watch::channel(HashMap::new());
        let changes = watcher(api.clone(), Default::default()).default_backoff().applied_objects();
        let mut running = JoinSet::new();
        running.spawn(changes.for_each(move |change| {
            if let Ok(mut object) = change {
                object.metadata.managed_fields = None;
                seen.send_modify(|all| drop(all.insert(object.name_any(), json!(object))));
            }
            async {}
        }));
        Self { t, objects, _running: running }
    }

    pub(super) async fn until(
        &self,
        name: &str,
        what: &str,
        holds: impl Fn(&Value) -> bool,
    ) -> Result<()> {
        let check = async || {
            let objects = self.objects.borrow();
            let object = objects.get(name).context("the watch has not seen it")?;
            ensure!(holds(object), "it is {object}");
            Ok(())
        };
        self.t.eventually(&format!("{name} {what}"), check).await
    }
}
