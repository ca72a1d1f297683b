//! What a graph is made from: the metadata of all objects, and a few fields of three kinds' specs.

use std::collections::HashMap;

use fleetwright_api_types::{
    flux,
    keys::{FLEET_LABEL, VOLUME_RECORD},
};
use serde_json::Value;

use super::{Branch, CLAIM, FLEET, Graph, GroupKind, Node, VOLUME, helm};
use crate::{Catalog, Error, Gap, Kind, Meta, ObjectKey};

/// The only labels and annotations that are kept. Others can hold a Secret's values.
const KEYS: [&str; 9] = [
    VOLUME_RECORD,
    FLEET_LABEL,
    flux::ORIGIN_NAME,
    flux::ORIGIN_NAMESPACE,
    helm::RELEASE_NAME,
    helm::RELEASE_NAMESPACE,
    helm::RESOURCE_POLICY,
    "owner",
    "name",
];

/// A list from which a graph needs a few fields of each spec.
pub struct SpecQuery {
    /// The kind and namespace to list.
    pub list: ObjectKey,
    fields: &'static [&'static str],
}

impl SpecQuery {
    /// An object's UID, and those fields.
    pub fn pick(&self, object: &Value) -> (String, Value) {
        let spec = self.fields.iter().map(|&it| (it, object["spec"][it].clone())).collect();
        (object["metadata"]["uid"].as_str().unwrap_or_default().into(), spec)
    }
}

impl<'c> Graph<'c> {
    /// An empty graph of one namespace and the cluster-scoped kinds, or of everything.
    pub fn new(catalog: &'c Catalog, namespace: Option<&str>, ignored: &[String]) -> Self {
        Self {
            catalog,
            namespace: namespace.map(Into::into),
            ignored_groups: ignored.to_vec(),
            nodes: Vec::new(),
            by_uid: HashMap::new(),
            gaps: Vec::new(),
            manifests: HashMap::new(),
        }
    }

    /// What a scan must cover: these kinds, in these namespaces or else in all, but not these groups.
    pub fn scope(&self) -> (&'c Catalog, Vec<String>, Vec<String>) {
        (self.catalog, Vec::from_iter(self.namespace.clone()), self.ignored_groups.clone())
    }

    /// Extends the scope to all namespaces, and returns whether that is a change. What was seen
    /// stays, should the next scan be refused.
    pub fn widen(&mut self) -> bool {
        self.namespace.take().is_some()
    }

    /// Notes what the latest scan could not see.
    pub fn set_gaps(&mut self, gaps: Vec<Gap>) {
        self.gaps = gaps;
    }

    /// Adds an object that a scan found.
    pub fn add(&mut self, kind: &'c Kind, mut meta: Meta) {
        // Two groups can serve one object.
        if self.by_uid.contains_key(&meta.uid) {
            return;
        }
        for keys in [&mut meta.labels, &mut meta.annotations] {
            keys.retain(|key, _| KEYS.contains(&key.as_str()));
        }
        self.by_uid.insert(meta.uid.clone(), self.nodes.len());
        self.nodes.push(Node { kind, meta, spec: Value::Null });
    }

    /// Each fleet's size, which [`Self::audit`] needs if there is a fleet's claim.
    pub fn specs_for_audit(&self) -> Vec<SpecQuery> {
        let has_claims = self.all(CLAIM).any(|(_, claim)| claim.label(FLEET_LABEL).is_some());
        Vec::from_iter(self.query(FLEET, &["replicas"]).filter(|_| has_claims))
    }

    /// Whether HelmReleases are suspended, and volumes retained, if `tree` depends on that.
    pub fn specs_for_tree(&self, tree: &[Branch]) -> Vec<SpecQuery> {
        let has_release = tree.iter().any(Branch::is_helm_release);
        let may_have_disk = has_release || tree.iter().any(|it| it.disk);
        let releases = self.query(helm::RELEASE, &["suspend", "storageNamespace"]);
        let volumes = self.query(VOLUME, &["claimRef", "persistentVolumeReclaimPolicy"]);
        let wanted = [releases.filter(|_| has_release), volumes.filter(|_| may_have_disk)];
        wanted.into_iter().flatten().collect()
    }

    fn query(&self, (group, kind): GroupKind, fields: &'static [&str]) -> Option<SpecQuery> {
        let list = self.catalog.preferred(group, kind)?.target(self.namespace.as_deref(), "");
        Some(SpecQuery { list, fields })
    }

    /// Adds what `query` picked from its list, or a gap if that could not be read.
    pub fn add_specs(&mut self, query: &SpecQuery, answer: Result<Vec<(String, Value)>, Error>) {
        let (group, kind) = (&query.list.resource.group, &query.list.resource.kind);
        match answer {
            Ok(specs) => {
                let known = |(uid, spec)| Some((*self.by_uid.get::<String>(&uid)?, spec));
                specs.into_iter().filter_map(known).for_each(|(at, it)| self.nodes[at].spec = it);
            }
            Err(error) if self.saw((group, kind)) => {
                self.gaps.push(Gap { group: group.clone(), kind: Some(kind.clone()), error });
            }
            Err(_) => {}
        }
    }
}
