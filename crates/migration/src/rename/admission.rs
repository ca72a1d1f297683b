//! Which resources the cluster's admission webhooks and policies may judge.

use std::collections::HashSet;

use fleetwright_client::GuardedClient;
use fleetwright_ownership::{Catalog, Kind};
use futures::future::try_join_all;
use serde_json::Value;

use crate::object::items;

const GROUP: &str = "admissionregistration.k8s.io";

/// It goes by a resource's name alone. Groups, operations and selectors could only rule more out.
#[derive(Default)]
pub(super) struct Admission {
    /// What the rules name, without subresources. Absent if they could not be read.
    resources: Option<HashSet<String>>,
}

impl Admission {
    pub(super) async fn read(client: &GuardedClient, catalog: &Catalog) -> Self {
        let kinds = catalog.stored().filter(|kind| kind.resource.group == GROUP);
        let list = async |kind: &Kind| client.list_with(&kind.target(None, ""), resources).await;
        let lists = try_join_all(kinds.map(list)).await.ok().filter(|lists| !lists.is_empty());
        Self { resources: lists.map(|lists| lists.into_iter().flatten().flatten().collect()) }
    }

    pub(super) fn may_judge(&self, plural: &str) -> bool {
        self.resources.as_ref().is_none_or(|all| all.contains(plural) || all.contains("*"))
    }
}

/// Of a webhook configuration or a policy. A binding can only narrow its policy.
fn resources(object: Value) -> Vec<String> {
    let of_webhooks = items(&object["webhooks"]).flat_map(|webhook| items(&webhook["rules"]));
    let rules = of_webhooks.chain(items(&object["spec"]["matchConstraints"]["resourceRules"]));
    let names = rules.flat_map(|rule| items(&rule["resources"])).filter_map(Value::as_str);
    names.filter_map(|name| name.split('/').next()).map(Into::into).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_resource_may_be_judged_if_any_rule_names_it_or_the_rules_are_unknown() {
        for (names, expected) in [
            (json!(["configmaps"]), true),
            (json!(["pods", "configmaps/*"]), true),
            (json!(["*"]), true),
            (json!(["*/*"]), true),
            (json!(["pods", "pods/status"]), false),
            (json!(null), false),
        ] {
            let rules = json!([{"resources": ["secrets"]}, {"resources": names}]);
            let webhooks = json!({"webhooks": [{}, {"rules": rules}]});
            let policy = json!({"spec": {"matchConstraints": {"resourceRules": rules}}});
            for object in [webhooks, policy] {
                let admission =
                    Admission { resources: Some(HashSet::from_iter(resources(object))) };
                assert_eq!(admission.may_judge("configmaps"), expected, "{names}");
            }
        }
        assert!(Admission::default().may_judge("configmaps"));
    }
}
