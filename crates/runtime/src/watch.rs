//! Which objects to watch.

use std::fmt::Debug;

use fleetwright_client::Listed;
use k8s_openapi::NamespaceResourceScope;
use kube::{
    Api, Client, Resource, api::ApiResource, core::DynamicResourceScope, runtime::watcher::Config,
};
use serde::de::DeserializeOwned;

/// A watch that has silently stalled is noticed when this has passed, plus five seconds.
const WATCH_SECONDS: u32 = 55;

/// A type that objects are parsed into on their way to a view.
pub trait Watched: Resource + Clone + DeserializeOwned + Debug + Send + 'static {}
impl<K: Resource + Clone + DeserializeOwned + Debug + Send + 'static> Watched for K {}

/// The objects of one kind, in some namespaces or, if none are named, in all.
pub struct Watch<K> {
    pub(crate) kind: String,
    /// One for each namespace, or one for all.
    pub(crate) apis: Vec<(Option<String>, Api<Listed<K>>)>,
    pub(crate) config: Config,
    pub(crate) optional: bool,
}

impl<K: Watched> Watch<K> {
    /// A cluster-scoped kind.
    pub fn global(client: &Client) -> Self
    where
        K: Resource<DynamicType = ()>,
    {
        Self::new(&K::kind(&()), &[], |_| Api::all(client.clone()))
    }

    /// A namespaced kind.
    pub fn namespaced(client: &Client, namespaces: &[String]) -> Self
    where
        K: Resource<DynamicType = (), Scope = NamespaceResourceScope>,
    {
        Self::new(&K::kind(&()), namespaces, |namespace| match namespace {
            Some(namespace) => Api::namespaced(client.clone(), namespace),
            None => Api::all(client.clone()),
        })
    }

    /// A kind that has no type of its own.
    pub fn dynamic(client: &Client, namespaces: &[String], resource: &ApiResource) -> Self
    where
        K: Resource<DynamicType = ApiResource, Scope = DynamicResourceScope>,
    {
        Self::new(&resource.kind, namespaces, |namespace| match namespace {
            Some(namespace) => Api::namespaced_with(client.clone(), namespace, resource),
            None => Api::all_with(client.clone(), resource),
        })
    }

    fn new(
        kind: &str,
        namespaces: &[String],
        api: impl Fn(Option<&str>) -> Api<Listed<K>>,
    ) -> Self {
        let scopes = namespaces.iter().map(|it| Some(it.as_str()));
        let scopes = scopes.chain(namespaces.is_empty().then_some(None));
        Self {
            kind: kind.into(),
            apis: scopes.map(|scope| (scope.map(Into::into), api(scope))).collect(),
            config: Config::default().timeout(WATCH_SECONDS),
            optional: false,
        }
    }

    /// Only the objects that match this label selector.
    pub fn labels(self, selector: &str) -> Self {
        Self { config: self.config.labels(selector), ..self }
    }

    /// Only the object of this name. Messages and the reflector then know the watch as `called`.
    pub fn only(self, name: &str, called: &str) -> Self {
        let config = self.config.fields(&format!("metadata.name={name}"));
        Self { config, kind: called.into(), ..self }
    }

    /// Lists so many objects at a time, and not 500.
    pub fn page_size(self, size: u32) -> Self {
        Self { config: self.config.page_size(size), ..self }
    }

    /// A refusal of it is left out of [`Reflector::coverage`](crate::Reflector::coverage), and so
    /// holds up only what asks about this kind.
    pub fn optional(self) -> Self {
        Self { optional: true, ..self }
    }
}
