//! What metadata tells of the Helm releases that Flux has installed.

use std::collections::{BTreeMap, HashMap, HashSet};

use fleetwright_api_types::flux;

use super::{Graph, GroupKind, Node};

pub(super) const RELEASE: GroupKind = (flux::GROUP, flux::KIND);
const SECRET: GroupKind = ("", "Secret");

pub(super) const RELEASE_NAME: &str = "meta.helm.sh/release-name";
pub(super) const RELEASE_NAMESPACE: &str = "meta.helm.sh/release-namespace";
pub(super) const RESOURCE_POLICY: &str = "helm.sh/resource-policy";

/// A namespace and a name.
type Id<'g> = (&'g str, &'g str);

/// One Helm release, as its objects describe it.
pub(super) struct Install<'g> {
    /// Of the HelmRelease that installed it.
    pub(super) origin: Id<'g>,
    /// That HelmRelease, if it was seen.
    pub(super) source: Option<usize>,
    pub(super) name: &'g str,
    /// The namespace that it was installed into.
    pub(super) namespace: &'g str,
    pub(super) objects: Vec<usize>,
    /// The Secrets in which Helm keeps it, one for each revision.
    pub(super) storage: Vec<usize>,
}

/// What `helm uninstall` does to one object.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Uninstall<'g> {
    Deletes,
    /// It has a resource policy in the release's manifest.
    Keeps,
    /// It is not in that manifest.
    Ignores,
    /// With the reason why the manifest is not known.
    Unknown(&'g str),
}

impl Graph<'_> {
    /// Flux labels each object of a release, and Helm annotates it. Controllers copy labels or
    /// annotations to what they make, so only the two together count.
    pub(super) fn installs(&self) -> Vec<Install<'_>> {
        let sources: HashMap<_, _> = self
            .all(RELEASE)
            .map(|(index, it)| ((it.namespace(), &*it.meta.name), index))
            .collect();
        let mut secrets = HashMap::<Id, Vec<usize>>::new();
        for (index, secret) in self.all(SECRET) {
            if let Some(release) = secret.stored_release() {
                secrets.entry((secret.namespace(), release)).or_default().push(index);
            }
        }
        let mut objects = BTreeMap::<_, Vec<usize>>::new();
        for (index, node) in self.nodes.iter().enumerate() {
            if let Some(ids) = node.installed_by() {
                objects.entry(ids).or_default().push(index);
            }
        }
        let installs = objects.into_iter().map(|((origin, (namespace, name)), objects)| {
            let source = sources.get(&origin).copied();
            let storage =
                match source.and_then(|it| self.nodes[it].spec["storageNamespace"].as_str()) {
                    Some(chosen) => secrets.get(&(chosen, name)),
                    None => secrets.get(&(origin.0, name)).or(secrets.get(&(namespace, name))),
                };
            let storage = storage.cloned().unwrap_or_default();
            Install { origin, source, name, namespace, objects, storage }
        });
        installs.collect()
    }

    /// The Secret of its newest revision, by which Helm uninstalls it even if that one failed.
    pub(super) fn latest_record(&self, install: &Install) -> Option<usize> {
        let revision = |secret: &usize| {
            let (_, number) = self.nodes[*secret].meta.name.rsplit_once('v')?;
            number.parse::<u64>().ok()
        };
        install.storage.iter().copied().max_by_key(revision)
    }

    /// The releases whose HelmRelease is gone, as far as that was seen.
    pub(super) fn orphans(&self) -> Vec<Install<'_>> {
        let (managed, mut orphans): (Vec<_>, Vec<_>) =
            self.installs().into_iter().partition(|it| it.source.is_some());
        // A release can pass to another HelmRelease, and leave objects with the old one's labels.
        let managed: HashSet<_> = managed.iter().map(|it| (it.namespace, it.name)).collect();
        let looked =
            |home| self.saw(RELEASE) && self.namespace.as_ref().is_none_or(|it| it == home);
        orphans.retain(|it| looked(it.origin.0) && !managed.contains(&(it.namespace, it.name)));
        orphans
    }

    /// What `helm uninstall` would do to each object of a release, and to its records.
    pub(super) fn uninstall(&self, install: &Install) -> BTreeMap<usize, Uninstall<'_>> {
        let manifest = match self.latest_record(install).and_then(|it| self.manifests.get(&it)) {
            Some(read) => read.as_ref().map_err(String::as_str),
            None => Err("Helm's record of the release was not seen"),
        };
        let unlisted = manifest.map_or_else(Uninstall::Unknown, |_| Uninstall::Ignores);
        let listed = manifest.into_iter().flatten().map(|(&index, &is_kept)| {
            (index, if is_kept { Uninstall::Keeps } else { Uninstall::Deletes })
        });
        let mut all = BTreeMap::from_iter(install.objects.iter().map(|&it| (it, unlisted)));
        all.extend(listed.chain(install.storage.iter().map(|&it| (it, Uninstall::Deletes))));
        all
    }
}

impl Node<'_> {
    /// Its HelmRelease, and its Helm release.
    fn installed_by(&self) -> Option<(Id<'_>, Id<'_>)> {
        let origin = (self.label(flux::ORIGIN_NAMESPACE)?, self.label(flux::ORIGIN_NAME)?);
        // These end up in commands, and an annotation can hold any text.
        let is_name = |it: &&str| it.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c));
        let name = |key| self.annotation(key).filter(is_name);
        Some((origin, (name(RELEASE_NAMESPACE)?, name(RELEASE_NAME)?)))
    }

    /// The release of which this Secret holds a revision.
    fn stored_release(&self) -> Option<&str> {
        self.label("name").filter(|_| self.label("owner") == Some("helm"))
    }

    /// Whether it asks to outlive its release. Helm obeys only what the release's manifest says.
    pub(super) fn is_kept(&self) -> bool {
        self.annotation(RESOURCE_POLICY) == Some("keep")
    }

    pub(super) fn is_suspended(&self) -> bool {
        self.spec["suspend"] == true
    }

    pub(super) fn has_flux_finalizer(&self) -> bool {
        self.meta.finalizers.iter().any(|it| it == flux::FINALIZER)
    }
}
