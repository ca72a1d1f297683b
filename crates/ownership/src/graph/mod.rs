//! What owns what, from one walk over a cluster's metadata. All that is asked of it is pure.

mod audit;
mod cascade;
mod helm;
mod input;
mod release_record;

use std::{
    collections::{BTreeMap, HashMap},
    fmt,
};

pub use audit::{Finding, Rule};
pub use cascade::{Branch, Fate};
pub use input::SpecQuery;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
pub use release_record::RecordQuery;
use serde::Serialize;
use serde_json::Value;

use crate::{Catalog, Gap, Kind, Meta};

/// An API group and a kind.
type GroupKind = (&'static str, &'static str);

/// The objects of the graph that a release's manifest lists, each with whether an uninstall leaves it.
type ReleaseManifest = BTreeMap<usize, bool>;

const CLAIM: GroupKind = ("", "PersistentVolumeClaim");
const VOLUME: GroupKind = ("", "PersistentVolume");
const NAMESPACE: GroupKind = ("", "Namespace");
const POD: GroupKind = ("", "Pod");
const FLEET: GroupKind = ("fleetwright.dev", "Fleet");

/// The objects that one scan saw.
pub struct Graph<'c> {
    catalog: &'c Catalog,
    /// The one namespace that was searched, beside the cluster-scoped kinds.
    namespace: Option<String>,
    ignored_groups: Vec<String>,
    nodes: Vec<Node<'c>>,
    by_uid: HashMap<String, usize>,
    gaps: Vec<Gap>,
    /// What was read of Helm's release records, by the index of their Secrets.
    manifests: HashMap<usize, Result<ReleaseManifest, String>>,
}

struct Node<'c> {
    kind: &'c Kind,
    meta: Meta,
    /// The few fields of its spec that were asked for, or null.
    spec: Value,
}

/// Which object is meant.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Identity {
    pub namespace: Option<String>,
    pub kind: String,
    pub name: String,
    pub api_version: String,
    pub uid: String,
}

/// What the garbage collector makes of an owner reference.
enum OwnerState<'c> {
    Live(usize),
    Gone,
    /// No version of the kind is served, so the owner is gone and the collector cannot see that.
    KindGone,
    /// The kind is served in another version. The owner may still exist.
    VersionGone(&'c Kind, Option<usize>),
    /// It names a namespaced owner from outside that owner's namespace.
    Elsewhere(Option<usize>),
    /// The owner's kind was not seen.
    Unknown,
}

impl<'c> Graph<'c> {
    /// What could not be seen. Any object may be in there.
    pub fn gaps(&self) -> &[Gap] {
        &self.gaps
    }

    fn all(&self, kind: GroupKind) -> impl Iterator<Item = (usize, &Node<'c>)> {
        self.nodes.iter().enumerate().filter(move |(_, node)| node.is(kind))
    }

    /// Whether every object of this kind that is within reach is in the graph.
    fn saw(&self, (group, kind): (&str, &str)) -> bool {
        let hides = |gap: &Gap| gap.group == group && gap.kind.as_ref().is_none_or(|it| it == kind);
        !self.ignored_groups.iter().any(|it| it == group) && !self.gaps.iter().any(hides)
    }

    fn owner_state(&self, child: &Node, to: &OwnerReference) -> OwnerState<'c> {
        let group = to.api_version.rsplit_once('/').map_or("", |(group, _)| group);
        let is_named = |it: &Node| {
            it.meta.name == to.name && it.kind.resource.kind.eq_ignore_ascii_case(&to.kind)
        };
        let owner = self.by_uid.get(&to.uid).copied().filter(|&it| is_named(&self.nodes[it]));
        let kind = self.catalog.preferred(group, &to.kind).or(owner.map(|it| self.nodes[it].kind));
        let was_seen = self.saw((group, &to.kind));
        let Some(kind) = kind else {
            return if was_seen { OwnerState::KindGone } else { OwnerState::Unknown };
        };
        let home = owner.map_or(&child.meta.namespace, |it| &self.nodes[it].meta.namespace);
        match owner {
            _ if self.catalog.groups_down().any(|it| it == group) => OwnerState::Unknown,
            _ if self.catalog.find(&to.api_version, &kind.resource.kind).is_none() => {
                OwnerState::VersionGone(kind, owner)
            }
            _ if kind.namespaced && (home.is_none() || *home != child.meta.namespace) => {
                OwnerState::Elsewhere(owner)
            }
            Some(owner) => OwnerState::Live(owner),
            None if was_seen && kind.stored => OwnerState::Gone,
            None => OwnerState::Unknown,
        }
    }
}

impl Node<'_> {
    fn is(&self, (group, kind): GroupKind) -> bool {
        self.kind.resource.kind == kind && self.kind.resource.group == group
    }

    fn namespace(&self) -> &str {
        self.meta.namespace.as_deref().unwrap_or_default()
    }

    fn label(&self, key: &str) -> Option<&str> {
        self.meta.labels.get(key).map(String::as_str)
    }

    fn annotation(&self, key: &str) -> Option<&str> {
        self.meta.annotations.get(key).map(String::as_str)
    }

    fn is_terminating(&self) -> bool {
        self.meta.deletion_timestamp.is_some()
    }

    fn identity(&self) -> Identity {
        Identity {
            namespace: self.meta.namespace.clone(),
            kind: self.kind.resource.kind.clone(),
            name: self.meta.name.clone(),
            api_version: self.kind.resource.api_version.clone(),
            uid: self.meta.uid.clone(),
        }
    }

    /// A command for this object, in backquotes.
    fn kubectl(&self, verb: &str) -> String {
        let within = self.meta.namespace.as_ref().map(|it| format!(" -n {it}")).unwrap_or_default();
        let name = &self.meta.name;
        // Some kinds allow any character in a name, and people paste these into a shell.
        let name = match name.chars().all(|c| c.is_ascii_alphanumeric() || "-._:".contains(c)) {
            true => name.clone(),
            false => format!("'{}'", name.replace('\'', r"'\''")),
        };
        format!("`kubectl {verb} {}/{name}{within}`", self.kind.qualified_plural())
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{} {namespace}/{}", self.kind, self.name),
            None => write!(f, "{} {}", self.kind, self.name),
        }
    }
}

#[cfg(test)]
mod tests;
