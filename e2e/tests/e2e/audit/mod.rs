//! `fleetwright tree` and `fleetwright audit`.

mod findings;
mod tree;

use fleetwright_e2e::{Output, binary, prelude::*};
use kube::api::DynamicObject;

pub(crate) fn tests() -> Tests {
    findings::tests().and(tree::tests())
}

async fn run(t: &TestContext, line: &str) -> Result<Output> {
    t.run(binary("fleetwright")?, &line.split(' ').collect::<Vec<_>>(), "").await
}

fn reference(owner: &DynamicObject) -> Value {
    let owner = json!(owner);
    let (name, uid) = (&owner["metadata"]["name"], &owner["metadata"]["uid"]);
    json!({"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name, "uid": uid})
}

async fn config_map(t: &TestContext, name: &str, owners: &[Value]) -> Result<DynamicObject> {
    let metadata = json!({"name": name, "ownerReferences": owners});
    t.create(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})).await
}

/// The flag for a user who may list only ConfigMaps, and only in the test's namespace.
async fn as_tenant(t: &TestContext) -> Result<String> {
    t.kubectl(&["create", "role", "tenant", "--verb=list", "--resource=configmaps"]).await?;
    t.kubectl(&["create", "rolebinding", "tenant", "--role=tenant", "--user=tenant"]).await?;
    t.eventually("the role", async || t.kubectl(&["get", "configmaps", "--as=tenant"]).await)
        .await?;
    let mut config: Value = serde_json::from_slice(&std::fs::read(t.kubeconfig())?)?;
    config["users"][0]["user"]["as"] = json!("tenant");
    let path = t.folder().join(format!("{}-tenant.kubeconfig", t.namespace));
    std::fs::write(&path, config.to_string())?;
    Ok(format!("--kubeconfig {}", path.display()))
}
