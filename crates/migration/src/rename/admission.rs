//! Whether the dry run for one child gives the answer for others, which webhooks and policies rule out.

use std::{cell::RefCell, collections::HashSet};

use fleetwright_client::GuardedClient;
use fleetwright_ownership::{Kind, ObjectKey};
use futures::future::try_join_all;
use serde_json::Value;
use tokio::sync::OnceCell;

use crate::object::items;

const GROUP: &str = "admissionregistration.k8s.io";

/// It goes by a resource's name alone. Groups, operations and selectors could only rule more out.
#[derive(Default)]
pub(super) struct Admission {
    /// What the rules name, without subresources. Read when first needed, and absent if that failed.
    resources: OnceCell<Option<HashSet<String>>>,
    /// The kinds and namespaces in which a child may lose its old owner, as keys without a name.
    allowed: RefCell<HashSet<ObjectKey>>,
}

impl Admission {
    pub(super) fn note_allowed(&self, child: &ObjectKey) {
        self.allowed.borrow_mut().insert(without_name(child));
    }

    pub(super) async fn has_allowed_like(&self, client: &GuardedClient, child: &ObjectKey) -> bool {
        self.is_like_allowed(self.resources.get_or_init(|| read(client)).await.as_ref(), child)
    }

    fn is_like_allowed(&self, named: Option<&HashSet<String>>, child: &ObjectKey) -> bool {
        !may_judge(named, &child.resource.plural)
            && self.allowed.borrow().contains(&without_name(child))
    }
}

/// The resources that webhooks and policies name, if they can be read.
async fn read(client: &GuardedClient) -> Option<HashSet<String>> {
    let catalog = client.catalog().await.ok()?;
    let kinds = catalog.stored().filter(|kind| kind.resource.group == GROUP);
    let list = async |kind: &Kind| client.list_with(&kind.target(None, ""), resources).await;
    let lists = try_join_all(kinds.map(list)).await.ok().filter(|lists| !lists.is_empty())?;
    Some(lists.into_iter().flatten().flatten().collect())
}

fn may_judge(named: Option<&HashSet<String>>, plural: &str) -> bool {
    named.is_none_or(|all| all.contains(plural) || all.contains("*"))
}

fn without_name(child: &ObjectKey) -> ObjectKey {
    ObjectKey { name: String::new(), ..child.clone() }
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
    use k8s_openapi::api::core::v1::{ConfigMap, Pod, Secret};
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
                let named = HashSet::from_iter(resources(object));
                assert_eq!(may_judge(Some(&named), "configmaps"), expected, "{names}");
            }
        }
        assert!(may_judge(None, "configmaps"));
    }

    #[test]
    fn a_child_stands_for_those_of_its_kind_and_namespace() {
        let (admission, named) = (Admission::default(), ["pods".into()].into());
        admission.note_allowed(&ObjectKey::of::<ConfigMap>("shop", "a"));
        admission.note_allowed(&ObjectKey::of::<Pod>("shop", "a"));
        for (child, expected) in [
            (ObjectKey::of::<ConfigMap>("shop", "b"), true),
            (ObjectKey::of::<ConfigMap>("other", "b"), false),
            (ObjectKey::of::<Secret>("shop", "b"), false),
            (ObjectKey::of::<Pod>("shop", "b"), false),
        ] {
            assert_eq!(admission.is_like_allowed(Some(&named), &child), expected, "{child}");
        }
    }
}
