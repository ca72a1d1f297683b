//! A permission that is missing in one of two namespaces.

use fleetwright_e2e::prelude::*;
use k8s_openapi::api::rbac::v1::{ClusterRoleBinding, PolicyRule, RoleBinding};
use kube::api::{Api, ApiResource, DynamicObject, GroupVersionKind, Patch};

use super::{exports, logs, refused};

const RBAC: &str = "rbac.authorization.k8s.io";
const FILE: &str = "rbac/fleet-namespace.yaml";

pub(super) fn tests() -> Tests {
    let cases = [("patch", "services"), ("list", "pods"), ("watch", "persistentvolumeclaims")];
    let add = |tests: Tests, (verb, resource)| {
        let name = format!("{}::a_fleet_is_blocked_without_{verb}_on_{resource}", module_path!());
        tests.with(&name, async move |t| a_fleet_is_blocked_without(t, verb, resource).await)
    };
    let others = tests![fleets_that_cannot_be_listed_are_logged_once_and_counted];
    cases.into_iter().fold(others, add).without_operator()
}

async fn a_fleet_is_blocked_without(t: &TestContext, verb: &str, resource: &str) -> Result<()> {
    t.with_idle_neighbour(async |other| {
        let permission = serve_both_without(t, other, verb, resource).await?;
        let blocked = other.persistent("queue").create().await?;

        let message = blocked.stalled("InfrastructureBlocked").await?;
        let needs = format!("cannot {verb} resource \"{resource}\"");
        assert!(message.contains(&needs) && message.contains(FILE), "{message}");
        t.persistent("queue").running().await?;

        permission.grant().await?;
        assert!(!blocked.ready().await?.is("Stalled"));
        exports(t, &t.operator, "fleetwright_refused_watches 0").await
    })
    .await
}

async fn fleets_that_cannot_be_listed_are_logged_once_and_counted(t: &TestContext) -> Result<()> {
    t.with_idle_neighbour(async |other| {
        let permission = serve_both_without(t, other, "list", "fleets").await?;
        let unseen = other.persistent("queue").create().await?;

        t.persistent("queue").running().await?;
        refused(t, "fleets", 2).await?;
        let line = logs(t, &t.operator, "cannot list resource \"fleets\"").await?;
        assert!(line.contains(&other.namespace) && line.contains(FILE), "{line}");
        assert_eq!(t.operator.log().matches("cannot list resource").count(), 1);
        assert_eq!(t.operator.get("/readyz").await?.0, 200);
        exports(t, &t.operator, "fleetwright_refused_watches 1").await?;

        permission.grant().await?;
        unseen.ready().await.map(drop)
    })
    .await
}

/// Has the t's operator serve `other` as well, with one permission less there.
async fn serve_both_without(
    t: &TestContext,
    other: &TestContext,
    verb: &str,
    resource: &str,
) -> Result<Withheld> {
    let permission = withhold(other, verb, resource).await?;
    for binding in other.api::<RoleBinding>().list(&Default::default()).await? {
        let subjects = json!({"subjects": [{"kind": "User", "name": t.account.user()}]});
        other.patch::<RoleBinding>(&binding.name_any(), subjects).await?;
    }
    let get_pods = json!({"namespace": other.namespace, "verb": "get", "resource": "pods"});
    await_verdict(t, get_pods, true).await?;
    t.proxy.expect_refusals(resource);
    t.operator.start_with(&[&format!("--namespaces={},{}", t.namespace, other.namespace)]).await?;
    Ok(permission)
}

/// A role from which a permission has been taken, and its rules before that.
pub(super) struct Withheld {
    api: Api<DynamicObject>,
    name: String,
    rules: Vec<PolicyRule>,
}

impl Withheld {
    pub(super) async fn grant(self) -> Result<()> {
        self.set_rules(&self.rules).await
    }

    async fn set_rules(&self, rules: &[PolicyRule]) -> Result<()> {
        let patch = Patch::Merge(json!({"rules": rules}));
        Ok(self.api.patch(&self.name, &Default::default(), &patch).await.map(drop)?)
    }
}

/// Takes one permission from the t's account, and waits until that is in force.
pub(super) async fn withhold(t: &TestContext, verb: &str, resource: &str) -> Result<Withheld> {
    let grants = |rule: &PolicyRule| {
        rule.verbs.iter().any(|it| it == verb)
            && rule.resources.iter().flatten().any(|it| it == resource)
    };
    let role = roles(t).await?.into_iter().find(|role| role.rules.iter().any(grants));
    let role = role.with_context(|| format!("no role grants {verb} on {resource}"))?;
    let (narrowed, mut rules): (Vec<_>, Vec<_>) = role.rules.iter().cloned().partition(grants);
    let mut rule = narrowed[0].clone();
    let first = |words: &Option<Vec<String>>| words.iter().flatten().next().cloned();
    let request = json!({
        "namespace": t.namespace, "verb": verb, "resource": resource,
        "group": first(&rule.api_groups), "name": first(&rule.resource_names),
    });
    rule.verbs.retain(|it| it != verb);
    rules.extend(Some(rule).filter(|rule| !rule.verbs.is_empty()));
    role.set_rules(&rules).await?;
    await_verdict(t, request, false).await?;
    Ok(role)
}

/// The roles of the t's account, as they are now.
async fn roles(t: &TestContext) -> Result<Vec<Withheld>> {
    let kind = |kind| ApiResource::from_gvk(&GroupVersionKind::gvk(RBAC, "v1", kind));
    let local = Api::namespaced_with(t.client.clone(), &t.namespace, &kind("Role"));
    let global = Api::<DynamicObject>::all_with(t.client.clone(), &kind("ClusterRole"));
    let here = t.api::<RoleBinding>().list(&Default::default()).await?.into_iter();
    let all = Api::<ClusterRoleBinding>::all(t.client.clone()).list(&Default::default()).await?;
    let ours = all.into_iter().filter(|binding| {
        binding.subjects.iter().flatten().any(|it| it.namespace.as_ref() == Some(&t.namespace))
    });
    let mut roles = Vec::new();
    let named = here.map(|it| (&local, it.role_ref.name));
    for (api, name) in named.chain(ours.map(|it| (&global, it.role_ref.name))) {
        let rules = serde_json::from_value(api.get(&name).await?.data["rules"].take())?;
        roles.push(Withheld { api: api.clone(), name, rules });
    }
    Ok(roles)
}

async fn await_verdict(t: &TestContext, request: Value, allowed: bool) -> Result<()> {
    let review = json!({
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "SubjectAccessReview",
        "metadata": {},
        "spec": {"user": t.account.user(), "resourceAttributes": request},
    });
    t.eventually("the change of permissions", async || {
        ensure!(t.create(review.clone()).await?.data["status"]["allowed"] == allowed, "not yet");
        Ok(())
    })
    .await
}
