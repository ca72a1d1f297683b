//! The kinds that a cluster serves, which every account may ask for.

use std::collections::BTreeSet;

use http::header::ACCEPT;
use kube::api::ApiResource;
use serde::Deserialize;

use crate::{Error, Failure, Gap, Target, Writer};

/// All groups in one answer. Each version says whether its server answered lately.
const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

/// One kind in one version.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Kind {
    /// Its group, version and names.
    pub resource: ApiResource,
    /// Whether its objects are in namespaces.
    pub namespaced: bool,
    /// Whether `status` is a subresource.
    pub has_status: bool,
    /// Its singular and short names.
    pub aliases: Vec<String>,
    /// Whether it keeps objects. Reviews and metrics are only answers.
    pub stored: bool,
}

impl Kind {
    /// The object of this kind with this name. An empty name stands for the list.
    pub fn target(&self, namespace: Option<&str>, name: &str) -> Target {
        let namespace = namespace.filter(|_| self.namespaced).map(Into::into);
        Target { resource: self.resource.clone(), namespace, name: name.into() }
    }

    /// As kubectl spells it: `pods`, `statefulsets.apps`.
    pub fn qualified_plural(&self) -> String {
        match &*self.resource.group {
            "" => self.resource.plural.clone(),
            group => format!("{}.{group}", self.resource.plural),
        }
    }
}

/// What discovery said.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    kinds: Vec<Kind>,
    down: BTreeSet<String>,
}

impl Catalog {
    /// Every kind in every version; within a group the preferred version is first.
    pub fn kinds(&self) -> &[Kind] {
        &self.kinds
    }

    /// The groups whose server does not answer. They may hold kinds that are not listed here.
    pub fn groups_down(&self) -> impl Iterator<Item = &str> {
        self.down.iter().map(String::as_str)
    }

    /// A kind in exactly this version.
    pub fn find(&self, api_version: &str, kind: &str) -> Option<&Kind> {
        let mut all = self.kinds.iter();
        all.find(|it| it.resource.api_version == api_version && it.resource.kind == kind)
    }

    /// A kind in the most preferred version that serves it.
    pub fn preferred(&self, group: &str, kind: &str) -> Option<&Kind> {
        self.kinds.iter().find(|it| it.resource.group == group && it.resource.kind == kind)
    }

    /// Each kind that keeps objects, once.
    pub fn stored(&self) -> impl Iterator<Item = &Kind> {
        let mut seen = BTreeSet::new();
        self.kinds.iter().filter(|it| it.stored).filter(move |it| {
            // Both groups serve the same Events.
            let group = if it.resource.group == "events.k8s.io" { "" } else { &it.resource.group };
            seen.insert((group, &it.resource.plural))
        })
    }

    /// Whether what a scan could not see may hold namespaced objects.
    pub fn may_be_in_a_namespace(&self, gap: &Gap) -> bool {
        let kind = gap.kind.as_ref().and_then(|kind| self.preferred(&gap.group, kind));
        kind.is_none_or(|it| it.namespaced)
    }

    /// Each kind with its group and whether it is namespaced, in `v1`.
    #[cfg(test)]
    pub(crate) fn of(kinds: &[(&str, &str, bool)]) -> Self {
        let kind = |&(kind, group, namespaced): &(&str, &str, bool)| Kind {
            resource: ApiResource::from_gvk(&kube::api::GroupVersionKind::gvk(group, "v1", kind)),
            namespaced,
            has_status: false,
            aliases: Vec::new(),
            stored: true,
        };
        Self { kinds: kinds.iter().map(kind).collect(), down: BTreeSet::new() }
    }

    fn add(&mut self, group: Group) {
        let name = group.metadata.name;
        for Version { version, resources, freshness } in group.versions {
            if freshness == "Stale" {
                self.down.insert(name.clone());
            }
            self.kinds.extend(resources.into_iter().filter_map(|it| it.into_kind(&name, &version)));
        }
    }
}

impl Writer {
    /// Asks which kinds are served, in two requests.
    pub async fn catalog(&self) -> Result<Catalog, Error> {
        let mut catalog = Catalog::default();
        for path in ["/api", "/apis"] {
            let request = http::Request::get(path).header(ACCEPT, AGGREGATED).body(Vec::new());
            let request = request.map_err(kube::core::request::Error::BuildRequest);
            let groups: Groups = self.send("get", &path, request).await?;
            groups.items.into_iter().for_each(|group| catalog.add(group));
        }
        Ok(catalog)
    }

    /// Whether any version of `group` serves `kind`. If none does, no such object exists.
    pub async fn serves(&self, group: &str, kind: &str) -> Result<bool, Error> {
        let catalog = self.catalog().await?;
        match catalog.preferred(group, kind) {
            None if catalog.down.contains(group) => Err(group_is_down(group)),
            found => Ok(found.is_some()),
        }
    }
}

pub(crate) fn group_is_down(group: &str) -> Error {
    let failure = Failure::Unavailable("its API server does not answer".into());
    Error { verb: "list", object: format!("the API group {group}"), failure }
}

#[derive(Deserialize)]
struct Groups {
    items: Vec<Group>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Group {
    metadata: Name,
    versions: Vec<Version>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Name {
    name: String,
    kind: String,
    subresource: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Version {
    version: String,
    resources: Vec<Resource>,
    freshness: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Resource {
    resource: String,
    response_kind: Option<Name>,
    scope: String,
    singular_resource: String,
    short_names: Vec<String>,
    verbs: Option<Vec<String>>,
    subresources: Vec<Name>,
}

impl Resource {
    fn into_kind(self, group: &str, version: &str) -> Option<Kind> {
        let can = |verb: &str| self.verbs.iter().flatten().any(|it| it == verb);
        Some(Kind {
            stored: can("list") && (can("delete") || can("patch")),
            namespaced: self.scope == "Namespaced",
            has_status: self.subresources.iter().any(|it| it.subresource == "status"),
            aliases: std::iter::once(self.singular_resource).chain(self.short_names).collect(),
            resource: ApiResource {
                group: group.into(),
                version: version.into(),
                api_version: [group, version].join("/").trim_start_matches('/').into(),
                kind: self.response_kind?.kind,
                plural: self.resource,
            },
        })
    }
}
