//! Finds the children of all pairs in one scan.

use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
};

use fleetwright_api_types::{keys, text::some_of};
use fleetwright_client::Extent;
use fleetwright_ownership::{Gap, Meta, ObjectKey};
use futures::future::try_join_all;
use serde_json::Value;

use super::{
    kinds::lists_of,
    pair::Pair,
    pass::Pass,
    problem::{Fault, Reason},
};
use crate::{
    Caller, Error,
    object::{Object, items},
};

pub(super) struct Child {
    pub(super) address: ObjectKey,
    pub(super) meta: Meta,
}

/// What names a source or a target as its owner, by that owner's UID.
#[derive(Default)]
pub(super) struct ChildIndex {
    /// A child that names both is kept once.
    children: HashMap<String, Vec<Rc<Child>>>,
    /// The StatefulSets that would give it to each new claim.
    templates: HashMap<String, Vec<String>>,
    /// Whether every kind was searched.
    pub(super) is_whole: bool,
}

impl ChildIndex {
    pub(super) fn children_of(&self, uid: &str) -> &[Rc<Child>] {
        self.children.get(uid).map_or(&[], Vec::as_slice)
    }

    /// Notes that this owner was taken off all its children.
    pub(super) fn forget(&mut self, uid: &str) {
        self.children.remove(uid);
    }

    /// Fails if any child still names `owner`.
    pub(super) fn check_childless(&self, owner: &Value) -> Result<(), Fault> {
        let left = Vec::from_iter(self.children_of(owner.uid()).iter().map(|it| &it.address));
        let why = |left| format!("the {} still owns {left}", owner.kind());
        Fault::unless_empty(Reason::ChildLeft, &left, why)
    }

    /// Fails if claims that are made later would be collected with `owner`.
    pub(super) fn check_templates(&self, owner: &Value) -> Result<(), Fault> {
        let Some(sets) = self.templates.get(owner.uid()) else { return Ok(()) };
        let why = format!(
            "a claim template of StatefulSet {} names the {} as an owner, so once that is gone \
             each new claim would be collected. Delete the StatefulSet with --cascade=orphan, and \
             create it again without that reference",
            some_of(sets),
            owner.kind(),
        );
        Err(Fault::new(Reason::EmbeddedOwner, why))
    }
}

impl Pass<'_> {
    /// No move can be completed while a kind cannot be searched. A command then begins none. The
    /// operator does what it can, because it stays to do the rest.
    pub(super) fn may_begin(&self, child_index: &ChildIndex) -> bool {
        child_index.is_whole || self.run.hold.caller == Caller::Operator
    }

    pub(super) async fn child_index(&self, pairs: &[Pair]) -> Result<ChildIndex, Error> {
        let mut child_index = ChildIndex { is_whole: true, ..ChildIndex::default() };
        if pairs.is_empty() {
            return Ok(child_index);
        }
        self.begin("searching every kind for children");
        let (client, spec) = (&self.client, &self.run.spec);
        let owners = pairs.iter().flat_map(|pair| pair.target.iter().chain([&pair.source]));
        let owners: HashSet<_> = owners.map(Object::uid).collect();
        let extent = Extent { namespaces: spec.namespaces(), ignored_groups: spec.ignore_groups() };
        let catalog = client.catalog().await?;
        let mut stateful_sets = None;
        let gaps = client.scan(&catalog, extent, |kind, mut meta| {
            if (&*kind.resource.group, &*kind.resource.kind) == ("apps", "StatefulSet") {
                stateful_sets = Some(kind);
            }
            let named = meta.owner_references.iter().filter_map(|it| owners.get(it.uid.as_str()));
            let named: HashSet<_> = named.collect();
            if named.is_empty() {
                return;
            }
            meta.labels.retain(|key, _| key == keys::CONTROLLED_BY);
            meta.annotations.clear();
            let address = kind.target(meta.namespace.as_deref(), &meta.name);
            // A clone has no spare capacity.
            let child = Rc::new(Child { address, meta: meta.clone() });
            for owner in named {
                child_index.children.entry((*owner).into()).or_default().push(child.clone());
            }
        });
        let gaps = gaps.await;
        child_index.is_whole = gaps.is_empty();
        self.note_gaps(gaps);
        if let Some(kind) = stateful_sets {
            child_index.templates = self.templates(&lists_of(kind, spec.namespaces())).await?;
        }
        for children in child_index.children.values_mut() {
            children.sort_by_cached_key(|child| child.address.to_string());
        }
        Ok(child_index)
    }

    fn note_gaps(&self, gaps: Vec<Gap>) {
        let mut faults = self.faults.borrow_mut();
        faults.retain(|_, fault| fault.reason != Reason::Unsearchable);
        for Gap { group, kind, error, .. } in gaps {
            let why = format!(
                "it may hold children, and {error}. Mend that, or add {group:?} to ignoreGroups if \
                 it holds none"
            );
            let object = kind.into_iter().chain([group]).collect::<Vec<_>>().join(".");
            faults
                .insert(object.trim_end_matches('.').into(), Fault::new(Reason::Unsearchable, why));
        }
    }

    /// Claim templates are not in the metadata, so StatefulSets are the one kind that is read whole.
    async fn templates(&self, lists: &[ObjectKey]) -> Result<HashMap<String, Vec<String>>, Error> {
        let owners = |set: Value| {
            let owners = items(&set["spec"]["volumeClaimTemplates"]).flat_map(Object::owners);
            (set.name().to_owned(), owners.map(|it| it.uid).collect::<HashSet<_>>())
        };
        let sets = try_join_all(lists.iter().map(|list| self.client.list_with(list, owners)));
        let mut found = HashMap::<_, Vec<_>>::new();
        for (name, owners) in sets.await?.into_iter().flatten() {
            owners.into_iter().for_each(|uid| found.entry(uid).or_default().push(name.clone()));
        }
        Ok(found)
    }
}
