//! Which object a request is about, and which state of it the caller saw.

use std::fmt;

use json_patch::merge;
use kube::{
    Resource,
    api::{ApiResource, DynamicObject, ObjectMeta},
};
use serde_json::{Value, json};

/// The kind and name of one object.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ObjectKey {
    /// Its kind.
    pub resource: ApiResource,
    /// Its namespace, unless the kind is cluster-scoped.
    pub namespace: Option<String>,
    /// Its name.
    pub name: String,
}

impl ObjectKey {
    /// A namespaced object.
    pub fn of<K: Resource<DynamicType = ()>>(namespace: &str, name: &str) -> Self {
        Self { namespace: Some(namespace.into()), ..Self::global::<K>(name) }
    }

    /// A cluster-scoped object.
    pub fn global<K: Resource<DynamicType = ()>>(name: &str) -> Self {
        Self { resource: ApiResource::erase::<K>(&()), namespace: None, name: name.into() }
    }

    /// Builds the requests for this kind and namespace.
    pub fn requests(&self) -> kube::core::Request {
        kube::core::Request::new(DynamicObject::url_path(&self.resource, self.namespace.as_deref()))
    }

    /// `body` with this object's type and name filled in.
    pub fn identify(&self, mut body: Value) -> Value {
        let (name, namespace) = (Some(self.name.clone()), self.namespace.clone());
        let metadata = ObjectMeta { name, namespace, ..Default::default() };
        let ApiResource { api_version, kind, .. } = &self.resource;
        merge(&mut body, &json!({"apiVersion": api_version, "kind": kind, "metadata": metadata}));
        body
    }
}

impl fmt::Display for ObjectKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.resource.kind, self.name)
    }
}

/// The preconditions of a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Precondition<'a> {
    /// The UID that the object must have.
    pub uid: &'a str,
    /// The `resourceVersion` that it must have, if any.
    pub version: Option<&'a str>,
}

impl<'a> Precondition<'a> {
    /// The object must still be the one with this UID.
    pub fn same_object(uid: &'a str) -> Self {
        Self { uid, version: None }
    }

    /// The object must not have changed at all since this `resourceVersion`.
    pub fn unchanged(uid: &'a str, version: &'a str) -> Self {
        Self { uid, version: Some(version) }
    }

    /// The object must not have changed since it was read as `live`.
    pub fn as_read(live: &'a Value) -> Self {
        let text = |key: &str| live["metadata"][key].as_str().unwrap_or_default();
        Self::unchanged(text("uid"), text("resourceVersion"))
    }

    /// `body` with the preconditions in its metadata, where patches carry them.
    pub fn stamp(self, mut body: Value) -> Value {
        let (uid, resource_version) = (Some(self.uid.into()), self.version.map(Into::into));
        let metadata = ObjectMeta { uid, resource_version, ..Default::default() };
        merge(&mut body, &json!({"metadata": metadata}));
        body
    }
}
