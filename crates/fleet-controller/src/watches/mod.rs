//! The watches that feed the cache. Nodes aside, they see only objects that have our labels, or
//! that a Fleet names.

mod backups;
mod crds;
mod optional;
mod paging;
mod routes;

use fleetwright_api_types::{
    BucketReservation, Fleet, FleetRef, Reservation,
    keys::{FLEET_LABEL, HOOK_LABEL, HOOK_OF_LABEL},
};
use fleetwright_client::STASH_LABEL;
use fleetwright_fleet_planner::view::{
    ClaimView, FleetView, JobView, NodeView, PodView, VolumeView, WorkloadView,
};
use fleetwright_fleet_state::PodState;
use fleetwright_ownership::Footprint;
use fleetwright_runtime::{Change, Entry, NamespacedName, Store, StoreEvent, Watch, Watched};
use futures::{StreamExt, future::LocalBoxFuture, stream::FuturesUnordered};
use k8s_openapi::{
    NamespaceResourceScope,
    api::{
        apps::v1::{ControllerRevision, Deployment, StatefulSet},
        batch::v1::Job,
        core::v1::{ConfigMap, Node, PersistentVolume, Pod, Service},
        networking::v1::NetworkPolicy,
        policy::v1::PodDisruptionBudget,
    },
};
use kube::{Client, CustomResourceExt, ResourceExt, api::ApiResource, core::PartialObjectMeta};

pub(crate) use self::paging::page_size;
use crate::{
    cache::{FLEET_CRD, RESERVATION_CRD, key_of, name_of, volume_entry},
    context::Context,
};

type Running<'a> = LocalBoxFuture<'a, ()>;

pub(crate) async fn run(client: &Client, context: &Context, page_size: u32) {
    let (watch, stores) = (Watches { client, context, page_size }, &context.cache.stores);
    let mut all = vec![
        watch.fleets(),
        watch.children::<StatefulSet, _>(&stores.stateful_sets, WorkloadView::of_stateful_set),
        watch.children::<Deployment, _>(&stores.deployments, WorkloadView::of_deployment),
        watch.claims(),
        watch.children(&stores.services, footprint::<Service>),
        watch.children(&stores.budgets, footprint::<PodDisruptionBudget>),
        watch.children(&stores.policies, footprint::<NetworkPolicy>),
        watch.stashes(),
        watch.pods(),
        watch.reservations(),
        Box::pin(watch.hooks()),
        Box::pin(watch.on_demand()),
        Box::pin(watch.backups()),
        watch.crd::<Fleet>(FLEET_CRD, &stores.crds[0]),
        watch.crd::<BucketReservation>(RESERVATION_CRD, &stores.crds[1]),
    ];
    all.extend(context.config.retain_replaced_volumes.then(|| watch.volumes()));
    all.extend(context.config.watch_nodes.then(|| watch.nodes()));
    // Unlike `join_all`, this polls only the watches that have something new.
    FuturesUnordered::from_iter(all).collect().await
}

#[derive(Clone, Copy)]
struct Watches<'a> {
    client: &'a Client,
    context: &'a Context,
    page_size: u32,
}

impl<'a> Watches<'a> {
    fn fleets(self) -> Running<'a> {
        let Context { cache, config, limiter, .. } = self.context;
        let all =
            Watch::dynamic(self.client, &config.namespaces, &ApiResource::erase::<Fleet>(&()));
        let view = |stored| {
            let view = FleetView::of(stored);
            let own = name_of(&view.key);
            Some(Entry::new(view, [own]))
        };
        self.reflect(all, &cache.stores.fleets, view, |event| {
            // From then on the fleet's own reconcile keeps the count, which it knows sooner.
            if let StoreEvent::Changed(Change { old: None, new: Some(fleet), .. }) = event {
                limiter.note(&fleet.key, fleet.unfinished_replacements());
            }
            if let StoreEvent::Changed(Change { new: Some(fleet), .. }) = event
                && (fleet.has_hooks_or_peers() || !fleet.restart_on().is_empty())
            {
                cache.needs_hook_watches.notify_one();
            }
            if let StoreEvent::Changed(Change { old, new, .. }) = event {
                cache.optional.see(old.as_deref(), new.as_deref());
            }
            if let StoreEvent::Changed(Change { new: Some(fleet), .. }) = event
                && (fleet.has_backups() || fleet.has_restore())
            {
                cache.needs_hook_watches.notify_one();
                cache.needs_backup_watches.notify_one();
            }
        })
    }

    /// The objects that have the fleet's label.
    fn children<K, T>(self, store: &'a Store<T>, view: fn(K) -> T) -> Running<'a>
    where
        K: Watched<DynamicType = (), Scope = NamespaceResourceScope>,
    {
        self.reflect(self.labelled(FLEET_LABEL), store, under(FLEET_LABEL, view), |_| {})
    }

    fn claims(self) -> Running<'a> {
        let ours = self.labelled(FLEET_LABEL).without_managed_fields();
        let view = under(FLEET_LABEL, ClaimView::of);
        self.reflect(ours, &self.context.cache.stores.claims, view, |_| {})
    }

    /// These begin only once a fleet needs them, so that other fleets need no more rights.
    async fn hooks(self) {
        let cache = &self.context.cache;
        cache.needs_hook_watches.notified().await;
        let enqueue = |fleet: &FleetRef| cache.fleet_queue.enqueue(fleet.clone());
        tokio::join!(
            self.optional::<Job, _>(&cache.stores.jobs, JobView::of),
            self.optional(&cache.stores.config_maps, footprint::<ConfigMap>),
            self.observer_pods(),
            cache.observers.follow_all(self.client, &enqueue),
        );
    }

    /// Like [`Self::children`], but a refusal holds up only the fleets that need this kind.
    fn optional<K, T>(self, store: &'a Store<T>, view: fn(K) -> T) -> Running<'a>
    where
        K: Watched<DynamicType = (), Scope = NamespaceResourceScope>,
    {
        self.reflect(self.labelled(FLEET_LABEL).optional(), store, under(FLEET_LABEL, view), |_| {})
    }

    /// Only those that run.
    fn observer_pods(self) -> Running<'a> {
        let cache = &self.context.cache;
        let all = self.labelled(&format!("{HOOK_LABEL}=status")).optional();
        let view = |pod: Pod| {
            let fleet = NamespacedName::new(&pod.namespace()?, pod.labels().get(HOOK_OF_LABEL)?);
            let pod = PodView::of(pod).pod;
            (pod.phase == PodState::Ready && pod.termination.is_none())
                .then(|| Entry::new((), [fleet]))
        };
        self.reflect(all, &cache.stores.observer_pods, view, |event| {
            if let StoreEvent::Changed(Change { name, keys, new, .. }) = event {
                keys.iter()
                    .for_each(|it| cache.observers.see(key_of(it), name.name(), new.is_some()));
            }
        })
    }

    fn stashes(self) -> Running<'a> {
        let view = under(STASH_LABEL, drop::<PartialObjectMeta<ControllerRevision>>);
        self.reflect(self.labelled(STASH_LABEL), &self.context.cache.stores.stashes, view, |_| {})
    }

    fn pods(self) -> Running<'a> {
        let Context { cache, unused, .. } = self.context;
        let ours = self.labelled(FLEET_LABEL).without_managed_fields();
        self.reflect(ours, &cache.stores.pods, under(FLEET_LABEL, PodView::of), |event| match event
        {
            StoreEvent::Listing => unused.forget_all(),
            StoreEvent::Changed(Change { keys, new: Some(pod), .. }) => {
                keys.iter().for_each(|fleet| unused.see_pod(&key_of(fleet), pod));
            }
            _ => {}
        })
    }

    fn reservations(self) -> Running<'a> {
        let all = Watch::<BucketReservation>::global(self.client).optional();
        let view = |it| Some(Entry::new(Reservation::of(it), []));
        self.reflect(all, &self.context.cache.stores.reservations, view, |_| {})
    }

    fn volumes(self) -> Running<'a> {
        let Context { cache, config, .. } = self.context;
        let ours =
            Watch::global(self.client).labels(FLEET_LABEL).optional().without_managed_fields();
        let view = |it: PersistentVolume| {
            VolumeView::of(&it).filter(|it| config.serves(&it.record.namespace)).map(volume_entry)
        };
        self.reflect(ours, &cache.stores.volumes, view, |event| {
            if let StoreEvent::Changed(change) = event {
                cache.on_volume(change);
            }
        })
    }

    fn nodes(self) -> Running<'a> {
        let (cache, all) = (&self.context.cache, Watch::<Node>::global(self.client).optional());
        let view = |it| Some(Entry::new(NodeView::of(it), []));
        self.reflect(all.without_managed_fields(), &cache.stores.nodes, view, |event| {
            if let StoreEvent::Changed(change) = event {
                cache.on_node(change);
            }
        })
    }

    /// The view notes the gaps, since a CRD's fields are too many to keep for that.
    fn crd<K: CustomResourceExt>(self, called: &str, store: &'a Store<()>) -> Running<'a> {
        let (cache, name) = (&self.context.cache, K::crd_name());
        let view = move |it: crds::Installed| {
            crds::note(cache, name, Some(&it.spec));
            Some(Entry::new((), []))
        };
        self.reflect(Watch::global(self.client).only(name, called), store, view, move |event| {
            if let StoreEvent::Changed(Change { new: None, .. }) = event {
                crds::note(cache, name, None);
            }
        })
    }

    fn labelled<K>(self, selector: &str) -> Watch<K>
    where
        K: Watched<DynamicType = (), Scope = NamespaceResourceScope>,
    {
        Watch::namespaced(self.client, &self.context.config.namespaces).labels(selector)
    }

    /// Keeps `store` current, and after `on_event` enqueues the fleets that the event bears on.
    fn reflect<K: Watched, T>(
        self,
        watch: Watch<K>,
        store: &'a Store<T>,
        view: impl Fn(K) -> Option<Entry<T>> + 'a,
        on_event: impl Fn(&StoreEvent<T>) + 'a,
    ) -> Running<'a> {
        let Context { cache, metrics, .. } = self.context;
        cache.reflector.reflect(watch.page_size(self.page_size), store, view, move |event| {
            on_event(&event);
            match event {
                StoreEvent::Changed(change) => cache.enqueue(&change.keys),
                StoreEvent::CoverageChanged(namespace) => {
                    cache
                        .fleet_queue
                        .enqueue_known(|it| namespace.is_none_or(|ns| ns == it.namespace));
                    if cache.knows_all_fleets() {
                        metrics.set_ready();
                    }
                }
                StoreEvent::Listing | StoreEvent::Listed => {}
            }
        })
    }
}

/// Puts an object's view under the fleet that its `label` names.
fn under<K: ResourceExt, T>(
    label: &'static str,
    view: fn(K) -> T,
) -> impl Fn(K) -> Option<Entry<T>> {
    move |it| {
        let fleet = NamespacedName::new(&it.namespace()?, it.labels().get(label)?);
        Some(Entry::new(view(it), [fleet]))
    }
}

fn footprint<K>(object: PartialObjectMeta<K>) -> Footprint {
    Footprint::of(&object.metadata)
}
