//! The kinds that a cluster serves, which every account may ask for.

use std::collections::BTreeSet;

use kube::api::ApiResource;
use serde::Deserialize;

use crate::{Error, Failure, ObjectKey};

/// One kind in one version.
#[derive(Clone, Debug, PartialEq, Eq)]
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
    pub fn target(&self, namespace: Option<&str>, name: &str) -> ObjectKey {
        let namespace = namespace.filter(|_| self.namespaced).map(Into::into);
        ObjectKey { resource: self.resource.clone(), namespace, name: name.into() }
    }

    /// As kubectl spells it: `pods`, `statefulsets.apps`.
    pub fn qualified_plural(&self) -> String {
        match &*self.resource.group {
            "" => self.resource.plural.clone(),
            group => format!("{}.{group}", self.resource.plural),
        }
    }
}

/// Something that a scan could not see, so that any object may be in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gap {
    /// The API group.
    pub group: String,
    /// The kind, unless the whole group is down.
    pub kind: Option<String>,
    /// The request that failed.
    pub error: Error,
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

    /// A gap for each of those groups.
    pub fn gaps(&self) -> impl Iterator<Item = Gap> {
        self.groups_down().map(|it| Gap { group: it.into(), kind: None, error: group_is_down(it) })
    }

    /// Whether any version of `group` serves `kind`. If none does, no such object exists.
    pub fn serves(&self, group: &str, kind: &str) -> Result<bool, Error> {
        match self.preferred(group, kind) {
            None if self.down.contains(group) => Err(group_is_down(group)),
            found => Ok(found.is_some()),
        }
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

    /// Adds the kinds of one answer.
    pub fn add(&mut self, answer: Discovery) {
        for Group { metadata: Name { name, .. }, versions } in answer.items {
            for Version { version, resources, freshness } in versions {
                if freshness == "Stale" {
                    self.down.insert(name.clone());
                }
                let kinds = resources.into_iter().filter_map(|it| it.into_kind(&name, &version));
                self.kinds.extend(kinds);
            }
        }
    }
}

pub(crate) fn group_is_down(group: &str) -> Error {
    let failure = Failure::Unavailable("its API server does not answer".into());
    Error { verb: "list", object: format!("the API group {group}"), failure }
}

/// An answer of aggregated discovery.
///
/// kube's `Discovery` drops `freshness`, so a group that is down would seem to have no objects. Its
/// types for this answer refuse all of it if one resource has `"verbs": null`.
#[derive(Deserialize)]
pub struct Discovery {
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_kind_may_have_no_verbs_and_a_stale_group_proves_no_absence() {
        let review =
            json!({"resource": "reviews", "responseKind": {"kind": "Review"}, "verbs": null});
        let answer = json!({"items": [
            {"metadata": {"name": "up"}, "versions": [{"version": "v1", "resources": [review]}]},
            {"metadata": {"name": "down"}, "versions": [{"version": "v1", "freshness": "Stale"}]},
        ]});
        let mut catalog = Catalog::default();

        catalog.add(serde_json::from_value(answer).unwrap());

        assert_eq!(catalog.serves("up", "Review"), Ok(true));
        assert_eq!(catalog.serves("up", "Other"), Ok(false));
        assert_eq!(catalog.serves("down", "Other"), Err(group_is_down("down")));
    }
}
