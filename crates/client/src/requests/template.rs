//! Has a StatefulSet's Pod template validated, where Kubernetes would store an invalid one.
//!
//! Before 1.34 it does, and then a rollout stops a member whose Pod can never be made again. A
//! Deployment's template has always been validated, so a dry run of one stands in.

use fleetwright_ownership::{Error, Failure, ObjectKey};
use k8s_openapi::api::apps::v1::Deployment;
use serde_json::{Value, json};

use super::guarded_client::{GuardedClient, get_path};

const VALIDATES_FROM_MINOR: u32 = 34;

impl GuardedClient {
    /// Fails if `body` is a StatefulSet whose Pods the API server would refuse.
    pub async fn check_template(&self, target: &ObjectKey, body: &Value) -> Result<(), Error> {
        if target.resource.kind != "StatefulSet" || self.server_validates_templates().await {
            return Ok(());
        }
        let stand_in = ObjectKey::of::<Deployment>(
            target.namespace.as_deref().unwrap_or_default(),
            &target.name,
        );
        match self.dry_run().create(&stand_in, as_deployment(body)).await {
            Err(Error { failure: Failure::Invalid(why), .. }) => Err(Error::new(
                "apply",
                target,
                Failure::Invalid(why.replacen("Deployment", "StatefulSet", 1)),
            )),
            Err(error @ Error { failure: Failure::Unavailable(_), .. }) => Err(error),
            // What admission thinks of a Deployment says nothing of this StatefulSet.
            _ => Ok(()),
        }
    }

    async fn server_validates_templates(&self) -> bool {
        let ask = async || {
            let version: Value = self.send("get", &"/version", get_path("/version")).await?;
            let minor =
                version["minor"].as_str().and_then(|it| it.trim_end_matches('+').parse().ok());
            Ok::<_, Error>(minor.is_some_and(|minor: u32| minor >= VALIDATES_FROM_MINOR))
        };
        self.validates_templates.get_or_try_init(ask).await.is_ok_and(|it| *it)
    }
}

fn as_deployment(stateful_set: &Value) -> Value {
    let spec = &stateful_set["spec"];
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let volume = |claim: Value| {
        let name = &claim["metadata"]["name"];
        json!({"name": name, "persistentVolumeClaim": {"claimName": name}})
    };
    let mut template = spec["template"].clone();
    let mut volumes = list(&template["spec"]["volumes"]);
    volumes.extend(list(&spec["volumeClaimTemplates"]).into_iter().map(volume));
    template["spec"]["volumes"] = volumes.into();
    json!({"spec": {"replicas": 0, "selector": spec["selector"], "template": template}})
}
