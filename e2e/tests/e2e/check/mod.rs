//! `fleetwright check` against a real API server.

mod cluster;
mod generate;
mod oracle;
mod refusals;
mod versions;

use fleetwright_e2e::prelude::*;
use kube::{
    Api,
    api::{ApiResource, DynamicObject, GroupVersionKind, PostParams},
};

pub(crate) fn tests() -> Tests {
    oracle::tests()
        .and(refusals::tests())
        .and(cluster::tests())
        .and(versions::tests())
        .without_operator()
}

/// A CRD in a group that belongs to one test.
struct Subject<'a> {
    t: &'a TestContext,
    kind: &'a str,
}

impl Subject<'_> {
    fn group(&self) -> String {
        format!("{}.check.test", self.t.namespace)
    }

    fn plural(&self) -> String {
        format!("{}s", self.kind.to_lowercase())
    }

    fn name(&self) -> String {
        format!("{}.{}", self.plural(), self.group())
    }

    /// Version v1, with these properties at the root.
    fn crd(&self, properties: Value) -> Value {
        json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": self.name()},
            "spec": {
                "group": self.group(),
                "scope": "Namespaced",
                "names": {"kind": self.kind, "plural": self.plural()},
                "versions": [{"name": "v1", "served": true, "storage": true,
                    "schema": {"openAPIV3Schema": {"type": "object", "properties": properties}}}],
            },
        })
    }

    fn object(&self, name: &str, mut fields: Value) -> Value {
        fields["apiVersion"] = json!(format!("{}/v1", self.group()));
        fields["kind"] = json!(self.kind);
        fields["metadata"] = json!({"name": name});
        fields
    }

    fn api(&self) -> Api<DynamicObject> {
        let kind = GroupVersionKind::gvk(&self.group(), "v1", self.kind);
        let resource = ApiResource::from_gvk_with_plural(&kind, &self.plural());
        Api::namespaced_with(self.t.client.clone(), &self.t.namespace, &resource)
    }

    async fn create(&self, object: &Value, dry_run: bool) -> Result<kube::Result<Value>> {
        let params = PostParams { dry_run, ..Default::default() };
        let created = self.api().create(&params, &serde_json::from_value(object.clone())?).await;
        Ok(created.map(|object| json!(object)))
    }

    /// Applies a CRD, and waits until the server works by it. A default shows when that is.
    async fn install(&self, crd: &Value, edition: &str) -> Result<()> {
        let mut crd = crd.clone();
        let root = &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
        root["properties"]["edition"] = json!({"type": "string", "default": edition});
        let apply = ["apply", "--server-side", "--validate=false", "-f-"];
        let applied = self.t.run(self.t.kubectl_path(), &apply, &crd.to_string()).await?;
        ensure!(applied.code == 0, "{}", applied.stderr);
        let probe = self.object("probe", json!({}));
        let served = async || {
            ensure!(self.create(&probe, true).await??["edition"] == edition, "it is the old one");
            Ok(())
        };
        self.t.eventually("the schema to be served", served).await
    }
}
