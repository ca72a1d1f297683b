//! The manifest in Helm's record of a release, which alone decides what `helm uninstall` deletes.
//!
//! A record holds the release's values and its Secrets. Only the names of objects leave this file,
//! and no parser's message does, because that can quote its input.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    io::{BufReader, Read},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::read::GzDecoder;
use kube::api::ListParams;
use serde::Deserialize;
use serde_json::Value;

use super::{Branch, Graph, helm::RESOURCE_POLICY};
use crate::Writer;

/// A record once unpacked. A Secret holds at most 1 MiB.
const LARGEST_RECORD: u64 = 64 << 20;

/// The objects of the graph that a manifest lists, each with whether an uninstall leaves it.
pub(super) type Manifest = BTreeMap<usize, bool>;

/// One object of a manifest.
pub(super) struct Entry {
    group: String,
    kind: String,
    namespace: String,
    name: String,
    is_kept: bool,
}

#[derive(Deserialize)]
struct Record {
    namespace: String,
    #[serde(default)]
    manifest: String,
}

impl Graph<'_> {
    /// Reads the latest record of each Helm release that `tree` reaches. Returns whether any was
    /// new, in which case the tree may reach further.
    pub async fn read_release_records(&mut self, writer: &Writer, tree: &[Branch]) -> bool {
        let reached: HashSet<_> =
            tree.iter().filter_map(|it| self.by_uid.get(&it.object.uid)).collect();
        let unread: Vec<_> = (self.installs().iter())
            .filter(|it| it.source.is_some_and(|source| reached.contains(&source)))
            .filter_map(|it| self.latest_record(it))
            .filter(|secret| !self.manifests.contains_key(secret))
            .collect();
        for &secret in &unread {
            let manifest = self.read_record(writer, secret).await.map(|it| self.find(&it));
            self.manifests.insert(secret, manifest);
        }
        !unread.is_empty()
    }

    /// The error says why it is not known.
    async fn read_record(&self, writer: &Writer, secret: usize) -> Result<Vec<Entry>, String> {
        let (secret, name) = (&self.nodes[secret], &self.nodes[secret].meta.name);
        // A list needs no other right than the scan did.
        let only = ListParams::default().fields(&format!("metadata.name={name}"));
        let target = secret.kind.target(Some(secret.namespace()), "");
        let found: Vec<Value> =
            writer.list_selected(&target, &only).await.map_err(|it| it.to_string())?;
        let entries = found.first().and_then(decode);
        entries.ok_or_else(|| format!("Helm's record in Secret {name} cannot be read"))
    }

    pub(super) fn find(&self, entries: &[Entry]) -> Manifest {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        entries.iter().for_each(|it| by_name.entry(&it.name).or_default().push(it));
        let listed = self.nodes.iter().enumerate().filter_map(|(index, node)| {
            let is_it = |it: &&&Entry| {
                (&it.group, &it.kind) == (&node.kind.resource.group, &node.kind.resource.kind)
                    && (!node.kind.namespaced || it.namespace == node.namespace())
            };
            let same = by_name.get(&node.meta.name)?.iter().filter(is_it);
            Some((index, same.map(|it| it.is_kept).reduce(|a, b| a && b)?))
        });
        listed.collect()
    }
}

/// Helm gzips the record and encodes it in base64, and the Secret encodes that again.
fn decode(secret: &Value) -> Option<Vec<Entry>> {
    let stored = BASE64_STANDARD.decode(secret["data"]["release"].as_str()?).ok()?;
    let packed = BASE64_STANDARD.decode(stored).ok()?;
    let json = BufReader::new(GzDecoder::new(&packed[..]).take(LARGEST_RECORD));
    let record: Record = serde_json::from_reader(json).ok()?;
    entries(&record.manifest, &record.namespace)
}

pub(super) fn entries(manifest: &str, namespace: &str) -> Option<Vec<Entry>> {
    let mut entries = Vec::new();
    for text in manifest.split("\n---") {
        // Helm looks for a policy at the top of a document, and not in the items of a List.
        let is_list = text.lines().any(|line| line.starts_with("items:"));
        for object in fleetwright_manifests::parse("manifest", text).ok()? {
            // Whatever the policy says, Helm does not delete an object that has one.
            let has_policy = object.value["metadata"]["annotations"].get(RESOURCE_POLICY).is_some();
            entries.push(Entry {
                group: object.api_version().rsplit_once('/').unwrap_or_default().0.into(),
                kind: object.kind().into(),
                namespace: object.namespace().unwrap_or(namespace).into(),
                name: object.name().into(),
                is_kept: has_policy && !is_list,
            });
        }
    }
    Some(entries)
}
