//! The watches that feed the cache. Nodes aside, they see only objects with our labels.

use std::{collections::HashSet, fmt::Debug, pin::pin, sync::Arc, time::Duration};

use fleetwright_api_types::{BucketReservation, Fleet, Reservation, keys::FLEET_LABEL};
use fleetwright_fleet_planner::{
    Problem,
    schema::INSTALL_CRDS,
    view::{ClaimView, FleetView, Key, NodeView, PodView, VolumeView, WorkloadView},
};
use fleetwright_metrics::Activity;
use fleetwright_ownership::{Error, Failure, Footprint, Listed, STASH_LABEL};
use futures::{FutureExt, StreamExt, future::BoxFuture};
use k8s_openapi::{
    NamespaceResourceScope,
    api::{
        apps::v1::{ControllerRevision, Deployment, StatefulSet},
        core::v1::{Node, PersistentVolume, PersistentVolumeClaim, Pod, Service},
        networking::v1::NetworkPolicy,
        policy::v1::PodDisruptionBudget,
    },
};
use kube::{
    Api, Client, Resource, ResourceExt,
    api::{ApiResource, DynamicObject},
    core::PartialObjectMeta,
    runtime::{WatchStreamExt, watcher, watcher::Event},
};
use serde::de::DeserializeOwned;

use super::{
    Coverage,
    cache::{NODES, RESERVATIONS, Source, VOLUMES, View},
};
use crate::Context;

/// A watch that has silently stalled is noticed when this has passed, plus five seconds.
const WATCH_SECONDS: u32 = 55;
/// A page of whole objects is the largest thing that the operator ever holds.
const PAGE_SIZE: u32 = 25;
const RETRY_REFUSED: Duration = Duration::from_secs(5);
/// After a refusal, a watch must last this long to show that it is now allowed as well as the list.
const PROBATION: Duration = Duration::from_secs(1);

pub(super) trait Watched:
    Resource + Clone + DeserializeOwned + Debug + Send + Sync + 'static
{
}
impl<K: Resource + Clone + DeserializeOwned + Debug + Send + Sync + 'static> Watched for K {}

pub(crate) async fn watch_all(client: &Client, context: &Context) {
    let namespaces: Vec<_> = context.config.namespaces.iter().cloned().map(Some).collect();
    let namespaces = if namespaces.is_empty() { vec![None] } else { namespaces };
    let scopes = namespaces.into_iter().map(|namespace| Scope { client, context, namespace });
    let mut watches: Vec<_> = scopes.flat_map(Scope::watches).collect();
    let api = Api::<Listed<BucketReservation>>::all(client.clone());
    watches.push(follow(context, RESERVATIONS, api, Default::default(), |id, stored| {
        context.cache.file_reservation(id.name, stored.map(Reservation::of));
    }));
    if context.config.retain_replaced_volumes {
        let api = Api::<Listed<PersistentVolume>>::all(client.clone());
        let labelled = watcher::Config::default().labels(FLEET_LABEL);
        watches.push(follow(context, VOLUMES, api, labelled, |id, volume| {
            let view = volume.as_ref().and_then(VolumeView::of);
            let served = view.filter(|it| context.config.serves(&it.record.namespace));
            context.cache.file_volume(id.name, served);
        }));
    }
    if context.config.watch_nodes {
        let api = Api::<Listed<Node>>::all(client.clone());
        watches.push(follow(context, NODES, api, Default::default(), |id, node| {
            context.cache.file_node(id.name, node.map(NodeView::of));
        }));
    }
    watches.extend(super::crds::watches(client, context));
    futures::future::join_all(watches).await;
}

struct Scope<'a> {
    client: &'a Client,
    context: &'a Context,
    namespace: Option<String>,
}

impl<'a> Scope<'a> {
    fn watches(self) -> Vec<BoxFuture<'a, ()>> {
        fn companion<K>(object: PartialObjectMeta<K>) -> View {
            View::Companion(Footprint::of(&object.metadata).into())
        }
        let stateful_set = |it| View::Workload(WorkloadView::of_stateful_set(it).into());
        let deployment = |it| View::Workload(WorkloadView::of_deployment(it).into());
        let claim = |it| View::Claim(ClaimView::of(it).into());
        vec![
            self.fleets(),
            self.children::<StatefulSet>("StatefulSet", FLEET_LABEL, stateful_set),
            self.children::<Deployment>("Deployment", FLEET_LABEL, deployment),
            self.children::<Pod>("Pod", FLEET_LABEL, |it| View::Pod(PodView::of(it).into())),
            self.children::<PersistentVolumeClaim>("PersistentVolumeClaim", FLEET_LABEL, claim),
            self.children("Service", FLEET_LABEL, companion::<Service>),
            self.children("PodDisruptionBudget", FLEET_LABEL, companion::<PodDisruptionBudget>),
            self.children("NetworkPolicy", FLEET_LABEL, companion::<NetworkPolicy>),
            self.children::<PartialObjectMeta<ControllerRevision>>(
                "ControllerRevision",
                STASH_LABEL,
                |_| View::Stash,
            ),
        ]
    }

    fn fleets(&self) -> BoxFuture<'a, ()> {
        let (context, client) = (self.context, self.client.clone());
        let resource = ApiResource::erase::<Fleet>(&());
        let api: Api<Listed<DynamicObject>> = match &self.namespace {
            Some(namespace) => Api::namespaced_with(client, namespace, &resource),
            None => Api::all_with(client, &resource),
        };
        follow(context, self.source("Fleet"), api, Default::default(), move |id, stored| {
            let fleet = stored.map(|stored| Arc::new(FleetView::of(stored)));
            // From then on the fleet's own task keeps the count, which it knows sooner.
            if let Some(fleet) = fleet.as_ref().filter(|_| !context.cache.has_fleet(&id)) {
                context.limiter.note(&id, fleet.unfinished_replacements());
            }
            let entry = fleet.map(|fleet| (id.name.clone(), View::Fleet(fleet)));
            context.cache.file("Fleet", id, entry);
        })
    }

    /// Watches the objects that have `label`, and files each under the fleet that it names.
    fn children<K>(
        &self,
        kind: &'static str,
        label: &'static str,
        view: fn(K) -> View,
    ) -> BoxFuture<'a, ()>
    where
        K: Watched<DynamicType = (), Scope = NamespaceResourceScope>,
    {
        let (context, client) = (self.context, self.client.clone());
        let api = match &self.namespace {
            Some(namespace) => Api::<Listed<K>>::namespaced(client, namespace),
            None => Api::all(client),
        };
        let labelled = watcher::Config::default().labels(label);
        follow(context, self.source(kind), api, labelled, move |id, object| {
            let entry = object.and_then(|it| Some((it.labels().get(label)?.clone(), view(it))));
            if let Some((fleet, View::Pod(pod))) = &entry {
                context.unused.see_pod(&Key { name: fleet.clone(), ..id.clone() }, pod);
            }
            context.cache.file(kind, id, entry);
        })
    }

    fn source(&self, kind: &'static str) -> Source {
        Source { kind, namespace: self.namespace.clone() }
    }
}

/// Passes each change to `file`, for good. The source counts as pending from this call on.
pub(super) fn follow<'a, K: Watched>(
    context: &'a Context,
    source: Source,
    api: Api<Listed<K>>,
    selection: watcher::Config,
    file: impl Fn(Key, Option<K>) + Send + Sync + 'a,
) -> BoxFuture<'a, ()> {
    context.cache.set_coverage(&source, Coverage::Pending);
    let config = selection.timeout(WATCH_SECONDS).page_size(PAGE_SIZE);
    let run = async move {
        loop {
            let refusal = context.cache.refusal_of(&source).map(|error| error.failure);
            let probation = matches!(refusal, Some(Failure::Denied(_))).then_some(PROBATION);
            let error = until_refused(context, &source, &api, &config, probation, &file).await;
            if context.cache.refusal_of(&source).as_ref() != Some(&error) {
                tracing::warn!(namespace = source.namespace, "{}", explain(&error));
            }
            set_coverage(context, &source, Coverage::Refused(error));
            tokio::time::sleep(RETRY_REFUSED).await;
        }
    };
    run.boxed()
}

async fn until_refused<K: Watched>(
    context: &Context,
    source: &Source,
    api: &Api<Listed<K>>,
    config: &watcher::Config,
    probation: Option<Duration>,
    file: &impl Fn(Key, Option<K>),
) -> Error {
    let id =
        |it: &Listed<K>| Key { namespace: it.namespace().unwrap_or_default(), name: it.name_any() };
    // It counts as absent. That is safe, since a write needs a fresh read, which fails on it.
    let read =
        |it: Listed<K>| it.read().inspect_err(|it| tracing::warn!("{} {it}", source.kind)).ok();
    let mut events = pin!(watcher(api.clone(), config.clone()).default_backoff());
    let mut listed = HashSet::new();
    let mut proven_at = None;
    let mut listing = None;
    loop {
        let event = tokio::select! {
            Some(event) = events.next() => event,
            () = crate::worker::until(proven_at) => {
                proven_at = None;
                set_coverage(context, source, Coverage::Complete);
                continue;
            }
        };
        let goes_on = matches!(event, Ok(Event::Init | Event::InitApply(_)));
        let begin = || context.metrics.begin(format!("the list of {}", source.kind));
        listing = goes_on.then(|| listing.take().unwrap_or_else(begin));
        listing.iter().for_each(Activity::advance);
        match event {
            Ok(Event::Init) => {
                listed.clear();
                if source.kind == "Pod" {
                    context.unused.forget_all();
                }
            }
            Ok(Event::InitApply(object)) => {
                listed.insert(id(&object));
                file(id(&object), read(object));
            }
            Ok(Event::InitDone) => {
                let gone = context.cache.missing_from(source, &std::mem::take(&mut listed));
                gone.into_iter().for_each(|id| file(id, None));
                match probation {
                    Some(time) => proven_at = Some(tokio::time::Instant::now() + time),
                    None => set_coverage(context, source, Coverage::Complete),
                }
            }
            Ok(Event::Apply(object)) => file(id(&object), read(object)),
            Ok(Event::Delete(object)) => file(id(&object), None),
            Err(error) => match refusal(source, &error) {
                Some(refusal) => return refusal,
                None => tracing::warn!(kind = source.kind, "{error}; trying again"),
            },
        }
    }
}

fn set_coverage(context: &Context, source: &Source, coverage: Coverage) {
    if coverage == Coverage::Complete && context.cache.refusal_of(source).is_some() {
        tracing::info!(namespace = source.namespace, "can watch {} now", source.kind);
    }
    context.cache.set_coverage(source, coverage);
    context.metrics.set_refused_watches("Fleet", context.cache.refused_watches());
    if context.cache.knows_all_fleets() {
        context.metrics.set_ready();
    }
}

/// The error, if only a person can mend it.
fn refusal(source: &Source, error: &watcher::Error) -> Option<Error> {
    let error = match error {
        watcher::Error::InitialListFailed(error) => Error::from_kube("list", source.kind, error),
        watcher::Error::WatchStartFailed(error) | watcher::Error::WatchFailed(error) => {
            Error::from_kube("watch", source.kind, error)
        }
        watcher::Error::WatchError(status) => {
            Error::from_kube("watch", source.kind, &kube::Error::Api(status.clone()))
        }
        watcher::Error::NoResourceVersion => return None,
    };
    matches!(error.failure, Failure::Denied(_) | Failure::Missing).then_some(error)
}

fn explain(refusal: &Error) -> String {
    match refusal.failure {
        Failure::Missing => {
            format!("{refusal}. This stays off until its CRD is installed: {INSTALL_CRDS}.")
        }
        _ => Problem::of(refusal, true).message,
    }
}
