//! Which object a request is about, and which state of it the caller saw.

use std::fmt;

use kube::{
    Resource,
    api::{ApiResource, DynamicObject},
};
use serde_json::{Value, json};

/// The kind and name of one object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    /// Its kind.
    pub resource: ApiResource,
    /// Its namespace, unless the kind is cluster-scoped.
    pub namespace: Option<String>,
    /// Its name.
    pub name: String,
}

impl Target {
    /// A namespaced object.
    pub fn of<K: Resource<DynamicType = ()>>(namespace: &str, name: &str) -> Self {
        Self { namespace: Some(namespace.into()), ..Self::global::<K>(name) }
    }

    /// A cluster-scoped object.
    pub fn global<K: Resource<DynamicType = ()>>(name: &str) -> Self {
        Self { resource: ApiResource::erase::<K>(&()), namespace: None, name: name.into() }
    }

    pub(crate) fn requests(&self) -> kube::core::Request {
        kube::core::Request::new(DynamicObject::url_path(&self.resource, self.namespace.as_deref()))
    }

    /// `body` with this object's type and name filled in.
    pub(crate) fn identify(&self, mut body: Value) -> Value {
        let mut identity = json!({
            "apiVersion": self.resource.api_version,
            "kind": self.resource.kind,
            "metadata": {"name": self.name},
        });
        if let Some(namespace) = &self.namespace {
            identity["metadata"]["namespace"] = json!(namespace);
        }
        overlay(&mut body, identity);
        body
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.resource.kind, self.name)
    }
}

/// The preconditions of a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Guard<'a> {
    pub(crate) uid: &'a str,
    pub(crate) version: Option<&'a str>,
}

impl<'a> Guard<'a> {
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

    pub(crate) fn preconditions(self) -> Value {
        match self.version {
            Some(version) => json!({"uid": self.uid, "resourceVersion": version}),
            None => json!({"uid": self.uid}),
        }
    }

    /// `body` with the preconditions in its metadata, where patches carry them.
    pub(crate) fn stamp(self, mut body: Value) -> Value {
        overlay(&mut body, json!({"metadata": self.preconditions()}));
        body
    }
}

/// Lays `top` over `base`, object by object.
pub(crate) fn overlay(base: &mut Value, top: Value) {
    match (base, top) {
        (Value::Object(base), Value::Object(top)) => {
            for (key, value) in top {
                overlay(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, top) => *base = top,
    }
}
