//! The loop that runs the kubelet and the provisioner whenever something changes.

use std::collections::HashMap;
use std::fmt::Debug;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;
use futures::future::{BoxFuture, join_all};
use futures::{FutureExt, StreamExt};
use kube::runtime::reflector::{Store, store};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client, Resource};
use serde::de::DeserializeOwned;
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout_at};

use crate::kubelet::Kubelet;
use crate::nodes::renew_lease;
use crate::provisioner::Provisioner;
use crate::world::{Power, World};

/// The controller manager must be told to wait longer than this for a node.
const HEARTBEAT: Duration = Duration::from_secs(600);
const RETRY: Duration = Duration::from_millis(500);

/// A write that brings one object to one state. It is made once, however often it is asked for.
pub(crate) struct Write {
    uid: String,
    goal: String,
    work: BoxFuture<'static, Result<()>>,
}

impl Write {
    pub(crate) fn new(
        uid: String,
        goal: impl Into<String>,
        work: impl Future<Output = Result<()>> + Send + 'static,
    ) -> Self {
        Self { uid, goal: goal.into(), work: work.boxed() }
    }
}

#[derive(Default)]
pub(crate) struct Engine {
    world: Mutex<World>,
    changed: Arc<Notify>,
}

impl Engine {
    /// The engine runs until the returned tasks are dropped.
    pub(crate) fn start(self: &Arc<Self>, client: &Client) -> JoinSet<()> {
        let mut tasks = JoinSet::new();
        let claims = self.reflect(client, &mut tasks);
        let volumes = self.reflect(client, &mut tasks);
        let kubelet = Kubelet::new(
            client.clone(),
            self.reflect(client, &mut tasks),
            claims.clone(),
            self.changed.clone(),
        );
        let provisioner = Provisioner { client: client.clone(), claims, volumes };
        tasks.spawn(self.clone().work(kubelet, provisioner));
        tasks.spawn(self.clone().beat(client.clone()));
        tasks
    }

    pub(crate) fn change<T>(&self, change: impl FnOnce(&mut World) -> T) -> T {
        let outcome = change(&mut self.world());
        self.changed.notify_one();
        outcome
    }

    pub(crate) fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn reflect<K>(self: &Arc<Self>, client: &Client, tasks: &mut JoinSet<()>) -> Store<K>
    where
        K: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned + Send + Sync + 'static,
    {
        let (reader, writer) = store();
        let engine = self.clone();
        let events = watcher(Api::<K>::all(client.clone()), watcher::Config::default());
        tasks.spawn(events.default_backoff().reflect(writer).for_each(move |_| {
            engine.changed.notify_one();
            async {}
        }));
        reader
    }

    async fn work(self: Arc<Self>, mut kubelet: Kubelet, provisioner: Provisioner) {
        let mut reached = HashMap::new();
        loop {
            let mut writes = kubelet.writes(&mut self.world());
            writes.extend(provisioner.writes());
            let all_done = perform(writes, &mut reached).await;
            let retry = (!all_done).then(|| Instant::now() + RETRY);
            match kubelet.requeue_at.into_iter().chain(retry).min() {
                Some(requeue_at) => drop(timeout_at(requeue_at, self.changed.notified()).await),
                None => self.changed.notified().await,
            }
        }
    }

    async fn beat(self: Arc<Self>, client: Client) {
        loop {
            sleep(HEARTBEAT).await;
            let nodes = self.world().nodes.clone();
            for (node, _) in nodes.iter().filter(|(_, power)| **power == Power::On) {
                if let Err(error) = renew_lease(&client, node).await {
                    tracing::debug!(node, %error, "a heartbeat failed");
                }
            }
        }
    }
}

/// Makes the writes whose goal is not yet in `reached`, and tells whether they all succeeded.
async fn perform(writes: Vec<Write>, reached: &mut HashMap<String, String>) -> bool {
    let before = std::mem::take(reached);
    let outcomes = join_all(writes.into_iter().map(|Write { uid, goal, work }| {
        let done = before.get(&uid) == Some(&goal);
        async move { (uid, goal, if done { Ok(()) } else { work.await }) }
    }));
    let mut all_done = true;
    for (uid, goal, outcome) in outcomes.await {
        match outcome {
            Ok(()) => drop(reached.insert(uid, goal)),
            Err(error) => {
                tracing::debug!(uid, goal, %error, "a simulated write failed");
                all_done = false;
            }
        }
    }
    all_done
}
