//! Which objects to watch.

use std::marker::PhantomData;

use k8s_openapi::NamespaceResourceScope;
use kube::{
    Client, Resource, api::ApiResource, core::DynamicResourceScope, runtime::watcher::Config,
};
use serde::de::DeserializeOwned;

use crate::source::Source;

/// A watch that has silently stalled is noticed when this has passed, plus five seconds.
const WATCH_SECONDS: u32 = 55;

/// A type that objects are parsed into on their way to a view.
pub trait Watched: Resource + DeserializeOwned + 'static {}
impl<K: Resource + DeserializeOwned + 'static> Watched for K {}

/// The objects of one kind, in some namespaces or, if none are named, in all.
pub struct Watch<K> {
    pub(crate) kind: String,
    /// Each is a namespace, or stands for all.
    pub(crate) scopes: Vec<Option<String>>,
    pub(crate) source: Source,
    pub(crate) optional: bool,
    parsed_as: PhantomData<K>,
}

impl<K: Watched> Watch<K> {
    /// A cluster-scoped kind.
    pub fn global(client: &Client) -> Self
    where
        K: Resource<DynamicType = ()>,
    {
        Self::new(client, &[], ApiResource::erase::<K>(&()))
    }

    /// A namespaced kind.
    pub fn namespaced(client: &Client, namespaces: &[String]) -> Self
    where
        K: Resource<DynamicType = (), Scope = NamespaceResourceScope>,
    {
        Self::new(client, namespaces, ApiResource::erase::<K>(&()))
    }

    /// A kind that has no type of its own.
    pub fn dynamic(client: &Client, namespaces: &[String], resource: &ApiResource) -> Self
    where
        K: Resource<DynamicType = ApiResource, Scope = DynamicResourceScope>,
    {
        Self::new(client, namespaces, resource.clone())
    }

    fn new(client: &Client, namespaces: &[String], resource: ApiResource) -> Self {
        let scopes = namespaces.iter().cloned().map(Some);
        Self {
            kind: resource.kind.clone(),
            scopes: scopes.chain(namespaces.is_empty().then_some(None)).collect(),
            source: Source {
                client: client.clone(),
                resource,
                config: Config::default().timeout(WATCH_SECONDS),
                only_metadata: K::metadata_api(),
                managed_fields: true,
            },
            optional: false,
            parsed_as: PhantomData,
        }
    }

    /// Only the objects that match this label selector.
    pub fn labels(mut self, selector: &str) -> Self {
        self.source.config.label_selector = Some(selector.into());
        self
    }

    /// Only the object of this name. Messages and the reflector then know the watch as `called`.
    pub fn only(mut self, name: &str, called: &str) -> Self {
        self.source.config.field_selector = Some(format!("metadata.name={name}"));
        Self { kind: called.into(), ..self }
    }

    /// Lists so many objects at a time, and not 500.
    pub fn page_size(mut self, size: u32) -> Self {
        self.source.config.page_size = Some(size);
        self
    }

    /// For a kind whose view does not read `managedFields`.
    pub fn without_managed_fields(mut self) -> Self {
        self.source.managed_fields = false;
        self
    }

    /// A refusal of it is left out of [`Reflector::coverage`](crate::Reflector::coverage), and so
    /// holds up only what asks about this kind.
    pub fn optional(self) -> Self {
        Self { optional: true, ..self }
    }
}
