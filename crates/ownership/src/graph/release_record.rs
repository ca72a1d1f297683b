//! The manifest in Helm's record of a release, which alone decides what `helm uninstall` deletes.
//!
//! A record holds the release's values and its Secrets. Only the names of objects leave this file,
//! and no parser's message does, because that can quote its input.

use std::{
    collections::{HashMap, HashSet},
    io::{BufReader, Read},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::read::GzDecoder;
use serde::Deserialize;
use serde_json::Value;

use super::{
    Branch, Graph, ReleaseManifest,
    helm::{Install, RESOURCE_POLICY},
};
use crate::{Error, ObjectKey};

/// A record once unpacked. A Secret holds at most 1 MiB.
const LARGEST_RECORD: u64 = 64 << 20;

/// A record that a graph needs.
pub struct RecordQuery {
    /// The Secret that holds it.
    pub secret: ObjectKey,
    index: usize,
}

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
    /// The latest record of each Helm release that `tree` reaches, unless it was added before.
    pub fn records_for_tree(&self, tree: &[Branch]) -> Vec<RecordQuery> {
        let reached: HashSet<_> =
            tree.iter().filter_map(|it| self.by_uid.get(&it.object.uid)).collect();
        let mut installs = self.installs();
        installs.retain(|it| it.source.is_some_and(|source| reached.contains(&source)));
        self.records_of(&installs)
    }

    /// The latest record of each Helm release whose HelmRelease is gone, which [`Self::audit`] needs.
    pub fn records_for_audit(&self) -> Vec<RecordQuery> {
        self.records_of(&self.orphans())
    }

    fn records_of(&self, installs: &[Install]) -> Vec<RecordQuery> {
        let query = |index: usize| {
            let node = &self.nodes[index];
            RecordQuery { secret: node.kind.target(Some(node.namespace()), &node.meta.name), index }
        };
        let latest = installs.iter().filter_map(|it| self.latest_record(it));
        latest.filter(|secret| !self.manifests.contains_key(secret)).map(query).collect()
    }

    /// Adds the manifest in the Secret that was read for `query`, or the reason why it is not known.
    pub fn add_record(&mut self, query: &RecordQuery, secret: Result<Option<Value>, Error>) {
        let unreadable = || format!("Helm's record in {} cannot be read", query.secret);
        let entries = secret.map_err(|error| error.to_string());
        let entries = entries.and_then(|it| it.as_ref().and_then(decode).ok_or_else(unreadable));
        self.manifests.insert(query.index, entries.map(|it| self.find(&it)));
    }

    pub(super) fn find(&self, entries: &[Entry]) -> ReleaseManifest {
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
