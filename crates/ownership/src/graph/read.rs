//! The requests that a graph is made from: lists of metadata, and of three kinds' specs.

use std::collections::HashMap;

use fleetwright_api_types::{
    flux,
    keys::{FLEET_LABEL, VOLUME_RECORD},
};
use serde_json::Value;

use super::{Branch, CLAIM, FLEET, Graph, GroupKind, Node, VOLUME, helm};
use crate::{Catalog, Extent, Gap, Kind, Meta, Writer};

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

impl<'c> Graph<'c> {
    /// Scans one namespace and the cluster-scoped kinds, or everything.
    pub async fn read(
        writer: &Writer,
        catalog: &'c Catalog,
        namespace: Option<&str>,
        ignored_groups: &[String],
    ) -> Self {
        let mut graph = Self::empty(catalog, namespace, ignored_groups);
        let namespaces = Vec::from_iter(graph.namespace.clone());
        let extent = Extent { namespaces: &namespaces, ignored_groups };
        graph.gaps = writer.scan(catalog, extent, |kind, meta| graph.add(kind, meta)).await;
        graph
    }

    /// Adds what a scan of every namespace finds. What was seen stays, should that be refused.
    pub async fn widen(&mut self, writer: &Writer) {
        if self.namespace.take().is_some() {
            let (catalog, ignored) = (self.catalog, self.ignored_groups.clone());
            let extent = Extent { namespaces: &[], ignored_groups: &ignored };
            self.gaps = writer.scan(catalog, extent, |kind, meta| self.add(kind, meta)).await;
        }
    }

    /// Reads each fleet's size, which [`Self::audit`] needs if there is a fleet's claim.
    pub async fn read_fleets(&mut self, writer: &Writer) {
        if self.all(CLAIM).any(|(_, claim)| claim.label(FLEET_LABEL).is_some()) {
            self.read_specs(writer, FLEET, &["replicas"]).await;
        }
    }

    /// Reads whether HelmReleases are suspended, and volumes retained, if `tree` depends on that.
    pub async fn read_details(&mut self, writer: &Writer, tree: &[Branch]) {
        if tree.iter().any(Branch::is_helm_release) {
            self.read_specs(writer, helm::RELEASE, &["suspend", "storageNamespace"]).await;
        }
        if tree.iter().any(|it| it.disk || it.is_helm_release()) {
            self.read_specs(writer, VOLUME, &["claimRef", "persistentVolumeReclaimPolicy"]).await;
        }
    }

    async fn read_specs(&mut self, writer: &Writer, (group, name): GroupKind, fields: &[&str]) {
        let Some(kind) = self.catalog.preferred(group, name) else { return };
        let list = kind.target(self.namespace.as_deref(), "");
        let pick = |object: Value| {
            let index = self.by_uid.get(object["metadata"]["uid"].as_str()?)?;
            Some((*index, fields.iter().map(|&it| (it, object["spec"][it].clone())).collect()))
        };
        match writer.list_with(&list, pick).await {
            Ok(specs) => {
                specs.into_iter().flatten().for_each(|(at, spec)| self.nodes[at].spec = spec)
            }
            Err(error) if self.saw((group, name)) => {
                self.gaps.push(Gap { group: group.into(), kind: Some(name.into()), error });
            }
            Err(_) => {}
        }
    }

    pub(super) fn empty(catalog: &'c Catalog, namespace: Option<&str>, ignored: &[String]) -> Self {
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

    pub(super) fn add(&mut self, kind: &'c Kind, mut meta: Meta) {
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
}
