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
struct Tenancy {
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
    releases: Store<Release>,
    watch_of_releases: RefCell<Option<JoinSet<()>>>,
    /// By the name of the CRD.
    tenancies: RefCell<BTreeMap<String, Tenancy>>,
}

impl Cache {
    pub(crate) fn new(
        client: Client,
        namespaces: Vec<String>,
        queue: WorkQueue<Key>,
        metrics: Arc<Metrics>,
    ) -> Self {
        let reflector = Reflector::new(metrics, explain);
        let (definitions, crds, releases, watch_of_releases, tenancies) = Default::default();
        Self {
            client,
            namespaces,
            reflector,
            queue,
            definitions,
            crds,
            releases,
            watch_of_releases,
            tenancies,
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
        let tenancies = self.tenancies.borrow();
        let Tenancy { kind, applications, .. } = tenancies.get(crd)?;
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
        let mut before = self.tenancies.take();
        for kind in self.crds.filter(|it| it.established && it.definition.is_some()) {
            let kept = before.remove(&kind.head.name);
            let tenancy = match kept.filter(|it| it.kind.head.uid == kind.head.uid) {
                Some(kept) => Tenancy { kind, ..kept },
                None => self.watch_applications(kind),
            };
            self.tenancies.borrow_mut().insert(tenancy.kind.head.name.clone(), tenancy);
        }
        let running = self.watch_of_releases.take();
        if !self.tenancies.borrow().is_empty() {
            self.watch_of_releases.replace(running.or_else(|| Some(self.watch_releases())));
        }
        self.enqueue_all();
    }

    fn watch_applications(self: &Rc<Self>, kind: Arc<Served>) -> Tenancy {
        let (applications, mut task) = (Rc::<Store<_>>::default(), JoinSet::new());
        let (cache, store, served) = (self.clone(), applications.clone(), kind.clone());
        task.spawn_local(async move {
            let on_event = |event: StoreEvent<_>| match event {
                StoreEvent::Changed(Change { name, .. }) => {
                    let held = cache.definition_of(&served).filter(|it| it.is_held());
                    let held = held.map(|it| Key::Definition(it.head.name.clone()));
                    held.into_iter()
                        .chain([key(&served, &name)])
                        .for_each(|it| cache.queue.enqueue(it));
                }
                StoreEvent::CoverageChanged(_) => cache.enqueue_all(),
                StoreEvent::Listing | StoreEvent::Listed => {}
            };
            let all = cache.select(&cache.namespaces, &served.resource);
            cache.reflector.reflect(all, &store, view(Application::of), on_event).await;
        });
        Tenancy { kind, applications, _watch: task }
    }

    fn watch_releases(self: &Rc<Self>) -> JoinSet<()> {
        let (cache, mut task) = (self.clone(), JoinSet::new());
        task.spawn_local(async move {
            let on_event = |event: StoreEvent<Release>| match event {
                StoreEvent::Changed(Change { name, deleted, .. }) => {
                    let left =
                        deleted.and_then(|it| LeftInstalled::of(&it)).map(Key::LeftInstalled);
                    cache
                        .claimants(&name)
                        .into_iter()
                        .chain(left)
                        .for_each(|it| cache.queue.enqueue(it));
                }
                StoreEvent::CoverageChanged(_) => cache.enqueue_all(),
                StoreEvent::Listing | StoreEvent::Listed => {}
            };
            let all = cache.select(&cache.namespaces, &Release::resource());
            cache.reflector.reflect(all, &cache.releases, view(Release::of), on_event).await;
        });
        task
    }

    /// The Applications whose release would have this name. Prefixes can overlap.
    fn claimants(&self, release: &NamespacedName) -> Vec<Key> {
        let claimant = |Tenancy { kind, applications, .. }: &Tenancy| {
            let name = release.name.strip_prefix(kind.prefix()?)?;
            let name = NamespacedName::new(&release.namespace, name);
            applications.get(&name).map(|_| key(kind, &name))
        };
        self.tenancies.borrow().values().filter_map(claimant).collect()
    }

    /// The reconcile of an object that is settled costs no request.
    fn enqueue_all(&self) {
        self.queue.enqueue_known(|_| true);
        for definition in self.definitions.names() {
            self.queue.enqueue(Key::Definition(definition.name.to_string()));
        }
        for Tenancy { kind, applications, .. } in self.tenancies.borrow().values() {
            applications.names().iter().for_each(|name| self.queue.enqueue(key(kind, name)));
        }
    }
}

fn view<T>(of: fn(&DynamicObject) -> T) -> impl Fn(DynamicObject) -> Option<Entry<T>> {
    move |object| Some(Entry::new(of(&object), []))
}

fn key(kind: &Served, application: &NamespacedName) -> Key {
    Key::Application {
        crd: kind.head.name.clone(),
        kind: kind.resource.kind.clone(),
        namespace: application.namespace.to_string(),
        name: application.name.to_string(),
    }
}

fn explain(refusal: &Error) -> String {
    let advice = match refusal.failure {
        Failure::Missing => "its CRD is installed",
        _ => "that is allowed, as the chart's applications.enabled does",
    };
    format!("{refusal}. Applications that need it stay off until {advice}.")
}
