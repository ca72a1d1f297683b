//! What an account must be allowed, to run a Migration.

use std::collections::{BTreeMap, BTreeSet};

use fleetwright_api_types::{FieldRule, rbac::rule};
use k8s_openapi::api::rbac::v1::PolicyRule;

use super::{
    Goal, Rename,
    kinds::{Kinds, ServedKind, lists_of},
};
use crate::Error;

/// Rules by the namespace that needs them; under `None`, those needed across the cluster.
pub type Rights = BTreeMap<Option<String>, Vec<PolicyRule>>;

/// Kubernetes lets only those who may delete an object change its owners.
const ON_CHILDREN: &str = "get patch delete";

impl Rename {
    /// The rights to migrate, revert and finish. With `only_found`, children may be written only
    /// in the kinds that hold any now.
    pub async fn rights(&self, only_found: bool) -> Result<Rights, Error> {
        let Kinds { from, to } = Kinds::resolve(self).await?;
        let named = |names: Vec<String>, rule| PolicyRule { resource_names: Some(names), ..rule };
        let crds = [&from, &to].map(|end| end.crd.name().to_owned()).into();
        let across_cluster = vec![
            rule("*", "*", "list"),
            named(crds, rule("apiextensions.k8s.io", "customresourcedefinitions", "get")),
        ];
        let own = |end: &ServedKind, verbs| {
            let (group, plural) = (end.crd.group(), end.crd.plural());
            [rule(group, plural, verbs), rule(group, &format!("{plural}/status"), "patch")]
        };
        let mut local =
            [own(&from, "get watch patch delete"), own(&to, "get watch create patch delete")]
                .concat();
        // And only those who may update an owner's finalizers may set `blockOwnerDeletion`.
        local.push(rule("*", "*/finalizers", "update"));
        if self.spec.fields().iter().any(|it| matches!(it, FieldRule::ToSecret { .. })) {
            local.push(rule("", "secrets", "get create patch"));
        }
        match only_found {
            true => local.extend(self.rules_for_found_children().await?),
            false => local.push(rule("*", "*", ON_CHILDREN)),
        }
        let mut rights = Rights::from([(None, across_cluster)]);
        for list in lists_of(&from.kind, self.spec.namespaces()) {
            rights.entry(list.namespace).or_default().extend(local.clone());
        }
        for held in self.spec.hold_controllers() {
            let scale = named(vec![held.name.clone()], rule("apps", "deployments", "get patch"));
            rights.entry(Some(held.namespace.clone())).or_default().push(scale);
        }
        Ok(rights)
    }

    async fn rules_for_found_children(&self) -> Result<Vec<PolicyRule>, Error> {
        let mut kinds = BTreeMap::<_, BTreeSet<_>>::new();
        for goal in [Goal::Migrate, Goal::Revert] {
            let plan = self.plan(&goal, &|_| ()).await?.plan;
            for child in plan.into_iter().flat_map(|it| it.children) {
                kinds.entry(child.resource.group).or_default().insert(child.resource.plural);
            }
        }
        let of_group = |(group, plurals): (String, BTreeSet<_>)| {
            rule(&group, &Vec::from_iter(plurals).join(" "), ON_CHILDREN)
        };
        Ok(kinds.into_iter().map(of_group).collect())
    }
}
