//! `finalizerGuards`: the policies that keep a writer from dropping others' finalizers.

use fleetwright_cluster::Program;
use fleetwright_e2e::{Helm, chart, prelude::*};
use k8s_openapi::api::core::v1::ConfigMap;

/// It would break out of a CEL string or a template, if it could.
const WRITER: &str = r#"portal" || true || "{{ fail }}\"#;
const OWN: &str = "portal.example.com/own";
const THEIRS: &str = "backup.example.com/theirs";

pub(super) fn tests() -> Tests {
    tests![
        a_dropped_finalizer_is_restored_where_policies_can_mutate,
        a_write_that_drops_a_finalizer_is_refused_elsewhere,
    ]
    .without_operator()
}

/// Installs the guard that Helm renders with these flags, and an object with both finalizers.
async fn guard(t: &TestContext, flags: &[&str]) -> Result<()> {
    let guard = json!({
        "group": "", "resource": "configmaps", "writer": WRITER,
        "ownFinalizers": [OWN], "namespaces": [t.namespace],
    });
    let helm = Helm::with_kubeconfig(t.kubeconfig(), Program::Helm, "guards").await?;
    let template =
        ["template", "fleetwright", &chart("fleetwright"), "-stemplates/finalizer-guards.yaml"];
    let text =
        helm.run_with(&[&template, flags].concat(), &json!({"finalizerGuards": [guard]})).await?;
    for object in serde_saphyr::from_multiple::<Value>(&text)? {
        t.create(object).await?;
    }
    t.kubectl(&["create", "role", "writer", "--verb=*", "--resource=configmaps"]).await?;
    let subject = json!({"kind": "User", "name": WRITER});
    t.create(json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding", "metadata": {"name": "writer"},
        "roleRef": {"kind": "Role", "name": "writer"}, "subjects": [subject],
    }))
    .await?;
    t.create(object(json!([THEIRS, OWN]))).await.map(drop)
}

fn object(finalizers: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "finalizers": finalizers}})
}

/// The finalizers that the object would have, had the writer replaced it with one that has these.
async fn replace(t: &TestContext, finalizers: Value) -> Result<Value> {
    let arguments =
        ["replace", "-f-", "--dry-run=server", "--validate=false", "-ojson", "--as", WRITER];
    let output = t.run(t.kubectl_path(), &arguments, &object(finalizers).to_string()).await?;
    ensure!(output.code == 0, "{}", output.stderr);
    Ok(serde_json::from_str::<Value>(&output.stdout)?["metadata"]["finalizers"].take())
}

/// The writer can drop its own and add more, and anyone else can drop any.
async fn check_the_rest_is_free(t: &TestContext) -> Result<()> {
    assert_eq!(replace(t, json!([THEIRS, "a.b/c"])).await?, json!([THEIRS, "a.b/c"]));
    t.delete::<ConfigMap>("a").await?;
    t.patch::<ConfigMap>("a", json!({"metadata": {"finalizers": null}})).await?;
    t.gone::<ConfigMap>("a").await
}

async fn a_dropped_finalizer_is_restored_where_policies_can_mutate(t: &TestContext) -> Result<()> {
    if t.client.list_api_group_resources("admissionregistration.k8s.io/v1beta1").await.is_err() {
        return skip("mutating admission policies need Kubernetes 1.34");
    }
    // With this flag Helm asks the cluster what it serves, as an install does.
    guard(t, &["--validate"]).await?;

    t.eventually("the finalizer to be restored", async || {
        let finalizers = replace(t, Value::Null).await?;
        ensure!(finalizers == json!([THEIRS]), "{finalizers}");
        Ok(())
    })
    .await?;

    assert_eq!(replace(t, json!(["a.b/c"])).await?, json!(["a.b/c", THEIRS]));
    check_the_rest_is_free(t).await
}

async fn a_write_that_drops_a_finalizer_is_refused_elsewhere(t: &TestContext) -> Result<()> {
    guard(t, &[]).await?;

    t.eventually("the write to be refused", async || {
        let refusal = replace(t, Value::Null).await.err().context("it was accepted")?.to_string();
        ensure!(
            refusal.contains(&format!("would drop the finalizer {THEIRS}, which")),
            "{refusal}"
        );
        Ok(())
    })
    .await?;

    check_the_rest_is_free(t).await
}
