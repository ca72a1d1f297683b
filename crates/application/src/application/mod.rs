//! An Application, and the reconcile that keeps it as a HelmRelease.

mod plan;
mod project;
mod reconcile;
mod release;
mod suspension;

use std::sync::Arc;

use fleetwright_ownership::Owner;
use kube::{ResourceExt, api::DynamicObject};
pub(crate) use reconcile::{reconcile, report_left_installed};
pub(crate) use release::Release;
use serde_json::Value;
pub(crate) use suspension::LeftInstalled;

use self::release::Keys;
use crate::{metadata::Metadata, served::Served};

/// kubectl's copy of the whole object. It would put the values where metadata is shown.
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// It has no `Debug`, because values can be secrets.
pub(crate) struct Application {
    pub(crate) meta: Metadata,
    labels: Keys,
    annotations: Keys,
    finalizers: Vec<String>,
    spec: Value,
    status: Value,
}

impl Application {
    pub(crate) fn of(object: &DynamicObject) -> Self {
        let mut annotations = object.annotations().clone();
        annotations.remove(LAST_APPLIED);
        Self {
            meta: Metadata::of(&object.metadata),
            labels: object.labels().clone(),
            annotations,
            finalizers: object.finalizers().to_vec(),
            spec: object.data["spec"].clone(),
            status: object.data["status"].clone(),
        }
    }
}

/// All that a decision about one Application rests on.
#[derive(Clone)]
pub(crate) struct Seen {
    pub(crate) kind: Arc<Served>,
    /// Whether the kind's definition exists.
    pub(crate) defined: bool,
    pub(crate) application: Arc<Application>,
    /// Whatever has the name of its release.
    pub(crate) release: Option<Arc<Release>>,
}

impl Seen {
    fn owner(&self) -> Owner {
        let Metadata { namespace, name, uid, .. } = &self.application.meta;
        Owner { target: self.kind.target(Some(namespace), name), uid: uid.clone() }
    }

    fn release_name(&self) -> String {
        format!("{}{}", self.kind.prefix().unwrap_or_default(), self.application.meta.name)
    }
}

#[cfg(test)]
mod tests;
