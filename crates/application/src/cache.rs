//! The stores, and which keys each change in them enqueues.
//!
//! Each watch starts only once the one before shows a need for it. So without the right to list
//! definitions nothing else is asked for, and without a kind of Application Flux need not be there.

use std::{cell::RefCell, collections::BTreeMap, rc::Rc, sync::Arc};

use fleetwright_api_types::{ApplicationDefinition, keys::DEFINITION_LABEL};
use fleetwright_metrics::Metrics;
use fleetwright_ownership::{Error, Failure};
use fleetwright_runtime::{
    Change, Coverage, Entry, NamespacedName, Reflector, Store, StoreEvent, Watch, WorkQueue,
};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::{
    Client,
    api::{ApiResource, DynamicObject},
};
use tokio::{sync::Notify, task::JoinSet};

use crate::{
    application::{self, Application, LeftInstalled, Release},
    definition::{self, Definition},
    served::Served,
};

const PAGE_SIZE: u32 = 100;

/// What a reconcile is about.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Key {
    Definition(String),
    Application { crd: String, kind: String, namespace: String, name: String },
    LeftInstalled(LeftInstalled),
}

/// A kind that is served, and its objects.
struct WatchedKind {
    kind: Arc<Served>,
    applications: Rc<Store<Application>>,
    /// Dropping it ends the watch.
    _watch: JoinSet<()>,
}

pub(crate) struct Cache {
    client: Client,
    namespaces: Vec<String>,
    reflector: Reflector,
    queue: WorkQueue<Key>,
    definitions: Store<Definition>,
    crds: Store<Served>,
    releases: Rc<Store<Release>>,
    watch_of_releases: RefCell<Option<JoinSet<()>>>,
    /// By the name of the CRD.
    kinds: RefCell<BTreeMap<String, WatchedKind>>,
}

impl Cache {
    pub(crate) fn new(
        client: Client,
        namespaces: Vec<String>,
        queue: WorkQueue<Key>,
        metrics: Arc<Metrics>,
    ) -> Self {
        let reflector = Reflector::new(metrics, explain);
        let (definitions, crds, releases, watch_of_releases, kinds) = Default::default();
        Self {
            client,
            namespaces,
            reflector,
            queue,
            definitions,
            crds,
            releases,
            watch_of_releases,
            kinds,
        }
    }

    /// Nothing if the definition is gone, or the CRDs have yet to be listed.
    pub(crate) fn definition(&self, name: &str) -> Option<definition::Seen> {
        let definition = self.definitions.get(&NamespacedName::new("", name))?;
        self.has_listed("CustomResourceDefinition", "").then(|| definition::Seen {
            definition,
            definitions: self.definitions.filter(|_| true),
            kinds: self.crds.filter(|_| true),
        })
    }

    /// Nothing if the Application is gone, or must wait for a change that will enqueue it again.
    pub(crate) fn application(
        &self,
        crd: &str,
        namespace: &str,
        name: &str,
    ) -> Option<application::Seen> {
        let kinds = self.kinds.borrow();
        let WatchedKind { kind, applications, .. } = kinds.get(crd)?;
        let application = applications.get(&NamespacedName::new(namespace, name))?;
        let release = NamespacedName::new(namespace, &format!("{}{name}", kind.prefix()?));
        let definition = self.definition_of(kind);
        // Until someone else's schema is undone, it may hide values that a write would lose.
        let is_mending = kind.drifted && definition.as_ref().is_some_and(|it| !it.is_stalled());
        (!is_mending && self.has_listed("HelmRelease", namespace)).then(|| application::Seen {
            kind: kind.clone(),
            defined: definition.is_some(),
            application,
            release: self.releases.get(&release),
        })
    }

    /// Whether the first list has succeeded or been refused.
    fn has_listed(&self, kind: &str, namespace: &str) -> bool {
        self.reflector.coverage_of(kind, Some(namespace)).is_some_and(|it| it != Coverage::Pending)
    }

    fn definition_of(&self, kind: &Served) -> Option<Arc<Definition>> {
        self.definitions.filter(|it| it.holds(kind)).pop()
    }

    pub(crate) async fn watch(self: &Rc<Self>) {
        let listed = Notify::new();
        let all = self.select(&[], &ApiResource::erase::<ApplicationDefinition>(&()));
        let on_event = |event: StoreEvent<_>| match event {
            StoreEvent::Listed => listed.notify_one(),
            event => self.on_kind(event),
        };
        let definitions =
            self.reflector.reflect(all, &self.definitions, view(Definition::of), on_event);
        let crds = async {
            listed.notified().await;
            let all = self.select(&[], &ApiResource::erase::<CustomResourceDefinition>(&()));
            let ours = all.labels(DEFINITION_LABEL);
            self.reflector.reflect(ours, &self.crds, view(Served::of), |it| self.on_kind(it)).await;
        };
        tokio::join!(definitions, crds);
    }

    fn select(&self, namespaces: &[String], resource: &ApiResource) -> Watch<DynamicObject> {
        Watch::dynamic(&self.client, namespaces, resource).page_size(PAGE_SIZE)
    }

    /// A definition or a CRD bears on everything. Only the kinds that are served are watched.
    fn on_kind<T>(self: &Rc<Self>, event: StoreEvent<T>) {
        if matches!(event, StoreEvent::Listing | StoreEvent::Listed) {
            return;
        }
        let mut before = self.kinds.take();
        for kind in self.crds.filter(|it| it.established && it.definition.is_some()) {
            let kept = before.remove(&kind.meta.name);
            let watched = match kept.filter(|it| it.kind.meta.uid == kind.meta.uid) {
                Some(kept) => WatchedKind { kind, ..kept },
                None => self.watch_applications(kind),
            };
            self.kinds.borrow_mut().insert(watched.kind.meta.name.clone(), watched);
        }
        let running = self.watch_of_releases.take();
        if !self.kinds.borrow().is_empty() {
            self.watch_of_releases.replace(running.or_else(|| Some(self.watch_releases())));
        }
        self.enqueue_all();
    }

    fn watch_applications(self: &Rc<Self>, kind: Arc<Served>) -> WatchedKind {
        let (applications, served) = (Rc::<Store<_>>::default(), kind.clone());
        let keys = move |cache: &Self, Change { name, .. }| {
            let held = cache.definition_of(&served).filter(|it| it.is_held());
            let held = held.map(|it| Key::Definition(it.meta.name.clone()));
            held.into_iter().chain([key(&served, &name)]).collect()
        };
        let _watch = self.spawn_watch(&kind.resource, applications.clone(), Application::of, keys);
        WatchedKind { kind, applications, _watch }
    }

    fn watch_releases(self: &Rc<Self>) -> JoinSet<()> {
        let keys = |cache: &Self, Change { name, deleted, .. }: Change<Release>| {
            let left = deleted.and_then(|it| LeftInstalled::of(&it)).map(Key::LeftInstalled);
            cache.claimants(&name).into_iter().chain(left).collect()
        };
        self.spawn_watch(&Release::resource(), self.releases.clone(), Release::of, keys)
    }

    /// Watches a kind in our namespaces, and enqueues the `keys` of each change.
    fn spawn_watch<T: 'static>(
        self: &Rc<Self>,
        resource: &ApiResource,
        store: Rc<Store<T>>,
        of: fn(&DynamicObject) -> T,
        keys: impl Fn(&Self, Change<T>) -> Vec<Key> + 'static,
    ) -> JoinSet<()> {
        let (cache, all) = (self.clone(), self.select(&self.namespaces, resource));
        let mut task = JoinSet::new();
        task.spawn_local(async move {
            let enqueue = |key| cache.queue.enqueue(key);
            let on_event = |event: StoreEvent<T>| match event {
                StoreEvent::Changed(change) => keys(&cache, change).into_iter().for_each(enqueue),
                StoreEvent::CoverageChanged(_) => cache.enqueue_all(),
                StoreEvent::Listing | StoreEvent::Listed => {}
            };
            cache.reflector.reflect(all, &store, view(of), on_event).await;
        });
        task
    }

    /// The Applications whose release would have this name. Prefixes can overlap.
    fn claimants(&self, release: &NamespacedName) -> Vec<Key> {
        let claimant = |WatchedKind { kind, applications, .. }: &WatchedKind| {
            let name = release.name().strip_prefix(kind.prefix()?)?;
            let name = NamespacedName::new(release.namespace(), name);
            applications.get(&name).map(|_| key(kind, &name))
        };
        self.kinds.borrow().values().filter_map(claimant).collect()
    }

    /// The reconcile of an object that is settled costs no request.
    fn enqueue_all(&self) {
        self.queue.enqueue_known(|_| true);
        for definition in self.definitions.names() {
            self.queue.enqueue(Key::Definition(definition.name().to_string()));
        }
        for WatchedKind { kind, applications, .. } in self.kinds.borrow().values() {
            applications.names().iter().for_each(|name| self.queue.enqueue(key(kind, name)));
        }
    }
}

fn view<T>(of: fn(&DynamicObject) -> T) -> impl Fn(DynamicObject) -> Option<Entry<T>> {
    move |object| Some(Entry::new(of(&object), []))
}

fn key(kind: &Served, application: &NamespacedName) -> Key {
    Key::Application {
        crd: kind.meta.name.clone(),
        kind: kind.resource.kind.clone(),
        namespace: application.namespace().to_string(),
        name: application.name().to_string(),
    }
}

fn explain(refusal: &Error) -> String {
    let advice = match refusal.failure {
        Failure::Missing => "its CRD is installed",
        _ => "that is allowed, as the chart's applications.enabled does",
    };
    format!("{refusal}. Applications that need it stay off until {advice}.")
}
