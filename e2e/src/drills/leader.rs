//! Who leads, as a client finds it: by the endpoints of the Service `NAME-rw`.

use std::collections::{BTreeMap, HashSet};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use fleetwright_api_types::keys::ROLE_LABEL;
use futures::StreamExt;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::api::discovery::v1::EndpointSlice;
use kube::ResourceExt;
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{self, Event, watcher};
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::Site;
use crate::{History, PodExt};

/// Records the Pods behind `NAME-rw` after each change, until it is dropped.
pub(super) struct Endpoints {
    seen: watch::Receiver<Vec<(Instant, Vec<Endpoint>)>>,
    _watch: JoinSet<()>,
}

#[derive(Clone, Debug)]
struct Endpoint {
    pod: String,
    is_ready: bool,
}

impl Endpoints {
    pub(super) fn watch(site: &Site, fleet: &str) -> Self {
        let (sender, seen) = watch::channel(Vec::new());
        let label = format!("kubernetes.io/service-name={fleet}-rw");
        let events =
            watcher(site.api::<EndpointSlice>(), watcher::Config::default().labels(&label));
        let mut slices = BTreeMap::new();
        let record = events.default_backoff().for_each(move |event| {
            match event {
                Ok(Event::Apply(slice) | Event::InitApply(slice)) => {
                    slices.insert(slice.name_any(), pods_in(&slice));
                }
                Ok(Event::Delete(slice)) => drop(slices.remove(&slice.name_any())),
                Ok(Event::Init) => slices.clear(),
                Ok(Event::InitDone) | Err(_) => {}
            }
            let endpoints = slices.values().flatten().cloned().collect();
            sender.send_modify(|seen| seen.push((Instant::now(), endpoints)));
            async {}
        });
        Self { seen, _watch: JoinSet::from_iter([record]) }
    }

    /// Waits until the Service and the Fleet's status name the same member, and returns it.
    pub(super) async fn leader(&self, site: &Site) -> Result<String> {
        let agreed = async || {
            let status = site.status().await?;
            match self.seen.borrow().last().context("the Service has no endpoints")?.1.as_slice() {
                [only] if status.member(&only.pod)["role"] == "leader" => Ok(only.pod.clone()),
                pods => bail!("it leads to {pods:?}, and the Fleet {status}"),
            }
        };
        site.eventually("the leader's Service to lead to the leader", agreed).await
    }

    pub(super) fn check_never_two(&self) -> Result<()> {
        match self.seen.borrow().iter().find(|(_, pods)| pods.len() > 1) {
            Some((_, pods)) => bail!("the leader's Service led to {pods:?} at once"),
            None => Ok(()),
        }
    }

    /// Since it first had an endpoint.
    pub(super) fn has_been_empty(&self) -> bool {
        let seen = self.seen.borrow();
        seen.iter().map(|(_, pods)| pods).skip_while(|it| it.is_empty()).any(Vec::is_empty)
    }

    /// Each time that the Service began to send clients to another member, and that member.
    pub(super) fn moves(&self) -> Vec<(Instant, String)> {
        let seen = self.seen.borrow();
        let all = seen.iter().flat_map(|(at, endpoints)| endpoints.iter().map(|it| (*at, it)));
        let ready = all.filter(|(_, it)| it.is_ready).map(|(at, it)| (at, it.pod.clone()));
        let mut moves: Vec<_> = ready.collect();
        moves.dedup_by(|(_, next), (_, last)| next == last);
        moves.into_iter().skip(1).collect()
    }
}

fn pods_in(slice: &EndpointSlice) -> Vec<Endpoint> {
    let endpoints = serde_json::json!(slice)["endpoints"].take();
    let endpoint = |it: &serde_json::Value| Endpoint {
        pod: it["targetRef"]["name"].as_str().unwrap_or_default().into(),
        is_ready: it["conditions"]["ready"] == true,
    };
    endpoints.as_array().into_iter().flatten().map(endpoint).collect()
}

/// Fails unless, whenever a member was asked to stop, another member was the leader.
pub(super) fn check_handed_over(history: &History) -> Result<()> {
    let leads = |pod: &Pod| pod.labels().get(ROLE_LABEL).is_some_and(|role| role == "leader");
    let mut stopped = HashSet::new();
    for pods in history.moments() {
        for pod in pods.iter().filter(|pod| pod.is_terminating() && stopped.insert(pod.uid())) {
            let leader = pods.iter().find(|pod| leads(pod)).map(|pod| pod.name_any());
            let name = pod.name_any();
            ensure!(
                leader.as_ref().is_some_and(|leader| *leader != name),
                "{name} was stopped while the leader was {leader:?}"
            );
        }
    }
    Ok(())
}
