//! The Helm charts. The operator's Pods and the hook's Job run in `real_nodes`.

mod claims;
mod guards;
mod hook;
mod limits;
mod release;
mod render;
mod rollouts;

use std::path::Path;

use fleetwright_cluster::{ControlPlane, Program, repository_root};
use fleetwright_e2e::{Helm, chart, prelude::*};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::Api;

const HELMS: [Program; 2] = [Program::Helm, Program::Helm4];

pub(crate) fn tests() -> Tests {
    render::tests()
        .and(claims::tests())
        .and(rollouts::tests())
        .and(limits::tests())
        .and(guards::tests())
        .and(release::tests())
        .and(hook::tests())
}

fn find<'a>(objects: &'a [Value], kind: &str) -> Result<&'a Value> {
    objects.iter().find(|it| it["kind"] == kind).with_context(|| format!("there is no {kind}"))
}

/// Installs the policy of `claim` or `rollout` protection, for this test's namespace.
pub(crate) async fn install_protection(t: &TestContext, of: &str) -> Result<()> {
    let values = json!({"fleetNamespaces": [t.namespace], "claimProtection": {"enabled": true}});
    let helm = Helm::offline(Program::Helm, &t.namespace).await?;
    let mut objects = helm.render(&chart("fleetwright"), &values).await?;
    objects.retain(|it| it["metadata"]["name"] == t.account.role(&format!("{of}s")));
    for kind in ["ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"] {
        t.create(find(&objects, kind)?.clone()).await?;
    }
    Ok(())
}

/// The first container of a Deployment or a Job.
fn container(workload: &Value) -> &Value {
    &workload["spec"]["template"]["spec"]["containers"][0]
}

fn words(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

fn crds(plane: &ControlPlane) -> Api<CustomResourceDefinition> {
    Api::all(plane.client())
}

/// A relative path starts at the checkout.
async fn apply(plane: &ControlPlane, file: impl AsRef<Path>) -> Result<()> {
    let file = repository_root().join(file);
    let output = plane.kubectl().args(["apply", "-f"]).arg(file).output().await?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

/// Returns what kubectl printed, whatever its exit code.
async fn kubectl(plane: &ControlPlane, line: &str) -> Result<String> {
    let output = plane.kubectl().args(line.split(' ')).output().await?;
    Ok(String::from_utf8([output.stdout, output.stderr].concat())?.trim().into())
}
