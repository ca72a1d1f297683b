//! Finds the children of all pairs in one scan, and moves them.

use std::collections::{HashMap, HashSet};

use fleetwright_api_types::text::some_of;
use fleetwright_ownership::{Extent, Gap, Meta, Target};
use futures::future::try_join_all;
use serde_json::Value;

use super::{
    ends::End,
    pass::{Pair, Pass},
    problem::{Fault, Reason},
};
use crate::{
    Error,
    object::{Object, reference_to},
};

/// How many scans may find children to move, before one has to find none.
const ROUNDS: usize = 5;
/// How many children move on one look at their new owner and at the hold.
const BATCH: usize = 16;

pub(super) struct Child {
    pub(super) address: Target,
    meta: Meta,
}

/// What names a source or a target as its owner, by that owner's UID.
#[derive(Default)]
pub(super) struct Census {
    children: HashMap<String, Vec<Child>>,
    /// The StatefulSets that would give it to each new claim.
    templates: HashMap<String, Vec<String>>,
    /// Whether every kind was searched.
    pub(super) is_whole: bool,
}

/// Who gives children to whom in a pair, if they may move now.
pub(super) type Direction = fn(&Pair) -> Option<(&Value, &Value)>;

impl Census {
    pub(super) fn children_of(&self, owner: &Value) -> &[Child] {
        self.children.get(owner.uid()).map_or(&[], Vec::as_slice)
    }

    /// Fails if claims that are made later would be collected with `owner`.
    pub(super) fn check_templates(&self, owner: &Value) -> Result<(), Fault> {
        let Some(sets) = self.templates.get(owner.uid()) else { return Ok(()) };
        let why = format!(
            "a claim template of StatefulSet {} names the {} as an owner, so once that is gone \
             each new claim would be collected. Delete the StatefulSet with --cascade=orphan, and \
             create it again without that reference",
            some_of(sets),
            owner["kind"].as_str().unwrap_or_default(),
        );
        Err(Fault::new(Reason::EmbeddedOwner, why))
    }
}

impl Pass<'_> {
    pub(super) async fn census(&self, pairs: &[Pair]) -> Result<Census, Error> {
        let mut census = Census { is_whole: true, ..Census::default() };
        if pairs.is_empty() {
            return Ok(census);
        }
        self.begin("searching every kind for children");
        let (writer, spec) = (&self.run.writer, &self.run.spec);
        let owners = pairs.iter().flat_map(|pair| pair.target.iter().chain([&pair.source]));
        let owners: HashSet<_> = owners.map(Object::uid).collect();
        let extent = Extent { namespaces: spec.namespaces(), ignored_groups: spec.ignore_groups() };
        let catalog = writer.catalog().await?;
        let mut stateful_sets = None;
        let gaps = writer.scan(&catalog, extent, |kind, mut meta| {
            if (&*kind.resource.group, &*kind.resource.kind) == ("apps", "StatefulSet") {
                stateful_sets = Some(kind);
            }
            (meta.labels, meta.annotations) = Default::default();
            let named = meta.owner_references.iter().map(|owner| owner.uid.as_str());
            for owner in named.filter(|uid| owners.contains(uid)).collect::<HashSet<_>>() {
                let address = kind.target(meta.namespace.as_deref(), &meta.name);
                let child = Child { address, meta: meta.clone() };
                census.children.entry(owner.into()).or_default().push(child);
            }
        });
        let gaps = gaps.await;
        census.is_whole = gaps.is_empty();
        self.note_gaps(gaps);
        if let Some(kind) = stateful_sets {
            census.templates = self.templates(&End::lists_of(kind, spec.namespaces())).await?;
        }
        for children in census.children.values_mut() {
            children.sort_by_cached_key(|child| child.address.to_string());
        }
        Ok(census)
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
    async fn templates(&self, lists: &[Target]) -> Result<HashMap<String, Vec<String>>, Error> {
        let sets = try_join_all(lists.iter().map(|list| {
            self.run.writer.list_with(list, |set| {
                let templates =
                    set["spec"]["volumeClaimTemplates"].as_array().into_iter().flatten();
                let owners: HashSet<_> =
                    templates.flat_map(Object::owners).map(|it| it.uid).collect();
                (set.name().to_owned(), owners)
            })
        }));
        let mut found = HashMap::<_, Vec<_>>::new();
        for (name, owners) in sets.await?.into_iter().flatten() {
            owners.into_iter().for_each(|uid| found.entry(uid).or_default().push(name.clone()));
        }
        Ok(found)
    }

    /// Moves children until a scan finds none that can be moved, and returns that scan.
    pub(super) async fn move_children(
        &self,
        pairs: &mut [Pair],
        direction: Direction,
        taker: &End,
        needs_hold: fn(&Pair) -> bool,
    ) -> Result<Census, Error> {
        let mut census = self.census(pairs).await?;
        let earlier: HashMap<_, _> =
            pairs.iter().map(|pair| (pair.source.uid().to_owned(), pair.faults.len())).collect();
        for _ in 0..ROUNDS {
            let has_work = |pair: &Pair| {
                earlier.get(pair.source.uid()) == Some(&pair.faults.len())
                    && direction(pair)
                        .is_some_and(|(from, _)| !self.unmoved(&census, from).is_empty())
            };
            if !pairs.iter().any(has_work) {
                break;
            }
            if pairs.iter().any(|pair| has_work(pair) && needs_hold(pair)) {
                self.engage_hold().await?;
            }
            self.each("moving children", pairs, has_work, async |pair| match direction(pair) {
                Some((from, to)) => self.hand_over(&census, from, to, taker).await,
                None => Ok(()),
            })
            .await?;
            census = self.census(pairs).await?;
        }
        Ok(census)
    }

    async fn hand_over(
        &self,
        census: &Census,
        from: &Value,
        to: &Value,
        taker: &End,
    ) -> Result<(), Fault> {
        let (owner, mut result) = (reference_to(to), Ok(()));
        for (index, Child { address, meta }) in self.unmoved(census, from).into_iter().enumerate() {
            if index % BATCH == 0 {
                // The next round reports a hold that has ended.
                if index > 0 && self.run.hold.check().await.is_err() {
                    break;
                }
                self.check_alive(taker, to).await?;
            }
            match self.run.writer.reparent(address, meta, from.uid(), &owner).await {
                Ok(false) => {}
                Ok(true) => {
                    self.run.moved.borrow_mut().insert((meta.uid.clone(), from.uid().into()));
                }
                Err(error) => result = result.and(Err(error.into())),
            }
        }
        result
    }

    fn unmoved<'c>(&self, census: &'c Census, from: &Value) -> Vec<&'c Child> {
        let moved = self.run.moved.borrow();
        let is_new = |child: &&Child| !moved.contains(&(child.meta.uid.clone(), from.uid().into()));
        census.children_of(from).iter().filter(is_new).collect()
    }

    /// Fails if any child still names `owner`.
    pub(super) fn check_childless(&self, census: &Census, owner: &Value) -> Result<(), Fault> {
        let (children, unmoved) = (census.children_of(owner), self.unmoved(census, owner));
        let is_back = |child: &&Child| !unmoved.iter().any(|it| it.address == child.address);
        let back: Vec<_> = children.iter().filter(is_back).map(|it| &it.address).collect();
        let kind = owner["kind"].as_str().unwrap_or_default();
        if !back.is_empty() {
            let why = format!(
                "something gave {} back to the {kind}. Stop that Kind's controller, then run the \
                 command again or edit the Migration's spec",
                some_of(back)
            );
            Err(Fault::new(Reason::TakenBack, why))
        } else if !children.is_empty() {
            let left = some_of(children.iter().map(|child| &child.address));
            Err(Fault::new(Reason::ChildLeft, format!("the {kind} still owns {left}")))
        } else {
            Ok(())
        }
    }
}
