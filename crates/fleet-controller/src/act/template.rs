//! Has a StatefulSet's Pod template validated, where Kubernetes would store an invalid one.
//!
//! Before 1.34 it does, and then a rollout stops a member whose Pod can never be made again. A
//! Deployment's template has always been validated, so a dry run of one stands in.

use fleetwright_ownership::{Error, Failure, Manifest};
use k8s_openapi::api::apps::v1::Deployment;
use serde_json::{Value, json};

use super::Actor;

const VALIDATES_FROM_MINOR: u32 = 34;

impl Actor<'_> {
    pub(super) async fn check_template(&self, stateful_set: &Manifest) -> Result<(), Error> {
        if self.server_validates_templates().await {
            return Ok(());
        }
        let stand_in = self.fleet.child::<Deployment>(&self.fleet.key.name);
        match self.writer.dry_run().create(&stand_in, as_deployment(&stateful_set.body())).await {
            Err(Error { failure: Failure::Invalid(why), .. }) => Err(Error {
                verb: "apply",
                object: stateful_set.target().to_string(),
                failure: Failure::Invalid(why.replacen("Deployment", "StatefulSet", 1)),
            }),
            Err(error @ Error { failure: Failure::Unavailable(_), .. }) => Err(error),
            // What admission thinks of a Deployment says nothing of this StatefulSet.
            _ => Ok(()),
        }
    }

    /// Asked once in a term. An API server is never downgraded, so a yes stays true.
    async fn server_validates_templates(&self) -> bool {
        let context = self.context;
        let ask = async || {
            let minor = context.client.apiserver_version().await?.minor;
            let minor = minor.trim_end_matches('+').parse::<u32>();
            Ok::<_, kube::Error>(minor.is_ok_and(|minor| minor >= VALIDATES_FROM_MINOR))
        };
        context.validates_templates.get_or_try_init(ask).await.is_ok_and(|it| *it)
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
