//! A ServiceAccount with the operator's own permissions, and no others.

use std::time::Duration;

use anyhow::Result;
use fleetwright_api_types::rbac;
use fleetwright_cluster::wait_for;
use k8s_openapi::api::authorization::v1::SubjectAccessReview;
use k8s_openapi::api::rbac::v1::PolicyRule;
use kube::{Api, Client};
use serde_json::{from_value, json};

use crate::user::create;

const NAME: &str = "fleetwright";

/// The account of an operator that serves one namespace.
pub struct Account {
    client: Client,
    namespace: String,
}

impl Account {
    /// Creates the account in an existing namespace, and waits until its permissions are in force.
    pub async fn create(client: Client, namespace: &str) -> Result<Self> {
        let object =
            json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": NAME}});
        create(&client, namespace, object).await?;
        let account = Self { client, namespace: namespace.to_owned() };
        account.grant("Role", "fleets", rbac::namespaced_rules()).await?;
        account.grant("ClusterRole", "cluster", rbac::cluster_rules()).await?;
        Ok(account)
    }

    /// Adds what `--retain-replaced-volumes` needs.
    pub async fn allow_volumes(&self) -> Result<()> {
        self.grant("ClusterRole", "volumes", rbac::volume_rules()).await
    }

    /// The name by which the API server knows it.
    pub fn user(&self) -> String {
        format!("system:serviceaccount:{}:{NAME}", self.namespace)
    }

    async fn grant(&self, kind: &str, purpose: &str, rules: Vec<PolicyRule>) -> Result<()> {
        let (group, name) = ("rbac.authorization.k8s.io", format!("{}-{purpose}", self.namespace));
        let (version, metadata) = (format!("{group}/v1"), json!({"name": name}));
        let role =
            json!({"apiVersion": version, "kind": kind, "metadata": metadata, "rules": rules});
        let binding = json!({
            "apiVersion": version,
            "kind": format!("{kind}Binding"),
            "metadata": metadata,
            "roleRef": {"apiGroup": group, "kind": kind, "name": name},
            "subjects": [{"kind": "ServiceAccount", "namespace": self.namespace, "name": NAME}],
        });
        create(&self.client, &self.namespace, role).await?;
        create(&self.client, &self.namespace, binding).await?;
        wait_for("the operator's permissions", Duration::from_secs(60), || self.may(&rules[0]))
            .await
    }

    async fn may(&self, rule: &PolicyRule) -> Result<Option<()>> {
        let first = |words: &Option<Vec<String>>| words.iter().flatten().next().cloned();
        let question: SubjectAccessReview = from_value(json!({"metadata": {}, "spec": {
            "user": self.user(),
            "resourceAttributes": {
                "namespace": self.namespace,
                "group": first(&rule.api_groups),
                "resource": first(&rule.resources),
                "name": first(&rule.resource_names),
                "verb": rule.verbs.first(),
            },
        }}))?;
        let answer = Api::all(self.client.clone()).create(&Default::default(), &question).await?;
        Ok(answer.status.is_some_and(|status| status.allowed).then_some(()))
    }
}
