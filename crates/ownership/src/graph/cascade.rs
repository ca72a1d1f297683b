//! What a delete would take along.

use std::collections::{HashMap, HashSet};

use fleetwright_api_types::{
    keys::{SUSPENDED_RELEASE, VOLUME_RECORD},
    volume::VolumeRecord,
};
use serde::Serialize;

use super::{
    CLAIM, Graph, GroupKind, Identity, NAMESPACE, Node, OwnerState, VOLUME,
    helm::{self, Uninstall},
};
use crate::Kind;

const CRD: GroupKind = ("apiextensions.k8s.io", "CustomResourceDefinition");

/// One object of a tree. The list of them is in the order of a walk from the root.
#[derive(Clone, Debug, Serialize)]
pub struct Branch {
    #[serde(flatten)]
    pub object: Identity,
    /// How many steps it is from the root. Its parent is the last before it with one less.
    pub depth: usize,
    pub fate: Fate,
    /// Whether it only may be deleted, because its Helm release's manifest could not be read.
    pub uncertain: bool,
    /// Whether it is a claim or a volume.
    pub disk: bool,
    /// Why it survives, or why it goes if no owner reference says so.
    pub note: Option<String>,
    /// What would hold up its deletion.
    pub finalizers: Vec<String>,
}

/// What a delete does to an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Fate {
    Deleted,
    Survives,
}

impl Branch {
    /// Flux can install into any namespace, so what lies beneath such a branch can be anywhere.
    pub fn is_helm_release(&self) -> bool {
        let group = self.object.api_version.split('/').next();
        (group, &*self.object.kind) == (Some(helm::RELEASE.0), helm::RELEASE.1)
    }
}

/// How one object's end bears on another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Link<'g> {
    Owns,
    /// From a HelmRelease.
    Installed(Uninstall<'g>),
    /// From a claim to its volume.
    Bound,
    /// From a namespace or a CRD.
    Contains,
}

type Links<'g> = HashMap<usize, Vec<(usize, Link<'g>)>>;

impl Graph<'_> {
    /// The object and all that its deletion reaches. Empty if it was not seen.
    pub fn tree(&self, kind: &Kind, namespace: Option<&str>, name: &str) -> Vec<Branch> {
        let is_root = |it: &Node| {
            (&it.kind.resource.group, &it.kind.resource.kind)
                == (&kind.resource.group, &kind.resource.kind)
                && it.meta.name == name
                && it.meta.namespace.as_deref() == namespace.filter(|_| kind.namespaced)
        };
        let Some(root) = self.nodes.iter().position(is_root) else { return Vec::new() };
        let links = self.links();
        self.walk(root, &links, &self.deleted(root, &links))
    }

    fn links(&self) -> Links<'_> {
        let mut links = Links::new();
        let mut link = |from: Option<usize>, to, how| {
            from.into_iter().for_each(|from| links.entry(from).or_default().push((to, how)));
        };
        let named = |kind| self.all(kind).map(|(index, it)| (it.meta.name.as_str(), index));
        let (namespaces, crds): (HashMap<_, _>, HashMap<_, _>) =
            (named(NAMESPACE).collect(), named(CRD).collect());
        for (index, node) in self.nodes.iter().enumerate() {
            for reference in &node.meta.owner_references {
                if let OwnerState::Live(owner) | OwnerState::VersionGone(_, Some(owner)) =
                    self.owner_state(node, reference)
                {
                    link(Some(owner), index, Link::Owns);
                }
            }
            // Events expire by themselves, and would bury the rest.
            let home = namespaces.get(node.namespace()).filter(|_| !node.is(("", "Event")));
            link(home.copied(), index, Link::Contains);
            link(crds.get(&*node.kind.qualified_plural()).copied(), index, Link::Contains);
            let claim = node.spec["claimRef"]["uid"].as_str().and_then(|uid| self.by_uid.get(uid));
            link(claim.copied(), index, Link::Bound);
        }
        for install in self.installs() {
            for (index, outcome) in self.uninstall(&install) {
                link(install.source, index, Link::Installed(outcome));
            }
        }
        links
    }

    /// A child with several owners is judged again as each of them is found to go.
    fn deleted(&self, root: usize, links: &Links) -> HashSet<usize> {
        let (mut deleted, mut fresh) = (HashSet::from([root]), vec![root]);
        while let Some(parent) = fresh.pop() {
            for &(child, link) in links.get(&parent).into_iter().flatten() {
                if self.why_it_survives(parent, child, link, &deleted).is_none()
                    && deleted.insert(child)
                {
                    fresh.push(child);
                }
            }
        }
        deleted
    }

    /// Why the end of `parent` is not the end of `child`.
    fn why_it_survives(
        &self,
        parent: usize,
        child: usize,
        link: Link,
        deleted: &HashSet<usize>,
    ) -> Option<String> {
        let (parent, child) = (&self.nodes[parent], &self.nodes[child]);
        let policy = child.spec["persistentVolumeReclaimPolicy"].as_str();
        match link {
            Link::Owns => self.other_owner(child, deleted),
            Link::Installed(_) if !parent.has_flux_finalizer() => {
                Some("the HelmRelease lacks Flux's finalizer, so nothing uninstalls it".into())
            }
            Link::Installed(_) if parent.is_suspended() && !self.awaits_resume(parent, deleted) => {
                Some("the HelmRelease is suspended, so Flux does not uninstall it".into())
            }
            Link::Installed(Uninstall::Keeps) => {
                Some("the release's manifest gives it a Helm resource policy".into())
            }
            Link::Installed(Uninstall::Ignores) => {
                Some("it is not in the release's latest manifest".into())
            }
            Link::Installed(Uninstall::Deletes | Uninstall::Unknown(_)) => None,
            Link::Bound => (policy == Some("Retain")).then(|| why_retained(child)),
            Link::Contains => None,
        }
    }

    /// Whether `release` goes with an Application, whose deletion waits until it is resumed.
    fn awaits_resume(&self, release: &Node, deleted: &HashSet<usize>) -> bool {
        let owners = release.meta.owner_references.iter().filter_map(|it| self.by_uid.get(&it.uid));
        let mut owners = owners.filter(|it| deleted.contains(it));
        owners.any(|&it| self.nodes[it].meta.finalizers.iter().any(|it| it == SUSPENDED_RELEASE))
    }

    fn other_owner(&self, child: &Node, deleted: &HashSet<usize>) -> Option<String> {
        child.meta.owner_references.iter().find_map(|it| {
            let owner = format!("{} {}", it.kind, it.name);
            match self.owner_state(child, it) {
                OwnerState::Live(index) if !deleted.contains(&index) => {
                    Some(format!("{owner} also owns it"))
                }
                OwnerState::Unknown => Some(format!("{owner} also owns it, if that still exists")),
                OwnerState::KindGone | OwnerState::VersionGone(..) => {
                    Some(format!("it names {owner} by {}, which is not served", it.api_version))
                }
                OwnerState::Elsewhere(_) if child.meta.namespace.is_none() => {
                    Some(format!("it is cluster-scoped, and its owner {owner} is not"))
                }
                OwnerState::Live(_) | OwnerState::Gone | OwnerState::Elsewhere(_) => None,
            }
        })
    }

    /// Shows each object once, under its owner where it has one. Chains can be long: no recursion.
    fn walk(&self, root: usize, links: &Links, deleted: &HashSet<usize>) -> Vec<Branch> {
        let from_doomed = deleted.iter().filter_map(|it| links.get(it)).flatten();
        let nested: HashSet<_> = from_doomed
            .filter(|(_, link)| *link != Link::Contains)
            .map(|(child, _)| *child)
            .collect();
        let (mut tree, mut shown) = (Vec::new(), HashSet::new());
        let mut stack = vec![(root, None, 0)];
        while let Some((index, via, depth)) = stack.pop() {
            if !shown.insert(index) {
                continue;
            }
            tree.push(self.branch(index, via, depth, deleted));
            let mut children =
                links.get(&index).filter(|_| deleted.contains(&index)).cloned().unwrap_or_default();
            children.sort_by_cached_key(|&(child, link)| {
                let has_a_nearer_parent = link == Link::Contains && nested.contains(&child);
                (has_a_nearer_parent, self.nodes[child].identity(), link)
            });
            let below = |&(child, link): &(_, _)| (child, Some((index, link)), depth + 1);
            stack.extend(children.iter().rev().map(below));
        }
        tree
    }

    fn branch(
        &self,
        index: usize,
        via: Option<(usize, Link)>,
        depth: usize,
        deleted: &HashSet<usize>,
    ) -> Branch {
        let node = &self.nodes[index];
        let fate = if deleted.contains(&index) { Fate::Deleted } else { Fate::Survives };
        let note = via.and_then(|(parent, link)| {
            match (self.why_it_survives(parent, index, link, deleted), link) {
                (why, _) if fate == Fate::Survives => why,
                (None, Link::Installed(how)) => {
                    Some(why_uninstalled(&self.nodes[parent], node, how))
                }
                (None, Link::Bound) => Some("its data is deleted with the claim".into()),
                _ => None,
            }
        });
        let (disk, finalizers) = (node.is(CLAIM) || node.is(VOLUME), node.meta.finalizers.clone());
        let uncertain = fate == Fate::Deleted
            && matches!(via, Some((_, Link::Installed(Uninstall::Unknown(_)))));
        Branch { object: node.identity(), depth, fate, uncertain, disk, note, finalizers }
    }
}

fn why_uninstalled(release: &Node, object: &Node, how: Uninstall) -> String {
    let when = if release.is_suspended() { " once the HelmRelease is resumed" } else { "" };
    match how {
        Uninstall::Unknown(why) => format!("Flux may uninstall it{when}; not known, because {why}"),
        _ if object.is_kept() => format!(
            "Flux uninstalls it{when}; its resource policy is not in the release's manifest, so \
             Helm ignores it"
        ),
        _ => format!("Flux uninstalls it{when}"),
    }
}

fn why_retained(volume: &Node) -> String {
    let record = volume.annotation(VOLUME_RECORD).map(serde_json::from_str::<VolumeRecord>);
    match record {
        Some(Ok(record)) => format!("it is kept for {}", record.keep_for),
        _ => "its reclaim policy is Retain".into(),
    }
}
