//! Values that are lost between the versions of a CRD: `check` predicts, and the server then does it.

use fleetwright_e2e::{Webhook, prelude::*};

use super::{Subject, cluster::check};

pub(super) fn tests() -> Tests {
    tests![
        a_write_through_a_newly_served_version_loses_what_is_predicted,
        an_unserved_version_still_prunes_what_is_stored_in_it
    ]
}

fn version(name: &str, served: bool, storage: bool, properties: Value) -> Value {
    json!({"name": name, "served": served, "storage": storage,
        "schema": {"openAPIV3Schema": {"type": "object", "properties": properties}}})
}

impl Subject<'_> {
    fn with_versions(&self, versions: &[Value]) -> Value {
        let mut crd = self.crd(json!({}));
        crd["spec"]["versions"] = json!(versions);
        crd
    }

    fn at(&self, version: &str) -> String {
        format!("{}.{version}.{}", self.plural(), self.group())
    }

    /// The object `main` without its type and metadata.
    async fn fields_at(&self, version: &str) -> Result<Value> {
        let text = self.t.kubectl(&["get", &self.at(version), "main", "-o=json"]).await?;
        let mut object: serde_json::Map<String, Value> = serde_json::from_str(&text)?;
        object.retain(|key, _| {
            !["apiVersion", "kind", "metadata", "edition"].contains(&key.as_str())
        });
        Ok(object.into())
    }
}

async fn a_write_through_a_newly_served_version_loses_what_is_predicted(
    t: &TestContext,
) -> Result<()> {
    let (shops, text) = (Subject { t, kind: "Shop" }, json!({"type": "string"}));
    let open = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let login = json!({"type": "object", "properties": {"token": text}});
    let v1 = json!({"size": text, "owner": text, "login": login, "extra": open});
    let v2 = json!({"size": text, "login": text, "extra": {"type": "object"}, "colour": text});
    let crd = |served| {
        let (v1, v2) =
            (version("v1", true, true, v1.clone()), version("v2", served, false, v2.clone()));
        shops.with_versions(&[v1, v2])
    };
    shops.install(&crd(false), "old").await?;
    let fields = json!({"size": "s", "owner": "o", "login": {"token": "t"}, "extra": {"a": 1}});
    shops.create(&shops.object("main", fields), false).await??;

    let (code, findings) = check(t, "--fail-on loss", &crd(true).to_string()).await?;
    let expected = [
        "field-not-served extra",
        "versions-differ login",
        "field-not-served login.token",
        "field-not-served owner",
        "field-not-stored colour",
        "value-pruned extra.a main",
        "value-pruned login.token main",
        "value-pruned owner main",
    ];
    assert_eq!((code, findings), (1, expected.map(String::from).to_vec()));
    let (webhook, mut converted) = (Webhook::converting(|_| {}).await?, crd(true));
    converted["spec"]["conversion"] = json!({"strategy": "Webhook",
        "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": webhook.client_config()}});
    assert_eq!(check(t, "", &converted.to_string()).await?.1, [] as [String; 0]);

    shops.install(&crd(true), "new").await?;
    let patch = r#"{"colour": "red", "login": null}"#;
    t.eventually("v2 to be served", async || {
        t.kubectl(&["patch", &shops.at("v2"), "main", "--type=merge", "-p", patch]).await
    })
    .await?;
    assert_eq!(shops.fields_at("v1").await?, json!({"size": "s", "extra": {}}));
    Ok(())
}

async fn an_unserved_version_still_prunes_what_is_stored_in_it(t: &TestContext) -> Result<()> {
    let shops = Subject { t, kind: "Shop" };
    let owner = json!({"owner": {"type": "string"}});
    shops.install(&shops.crd(owner.clone()), "old").await?;
    shops.create(&shops.object("main", json!({"owner": "o"})), false).await??;
    let crd = |v1| {
        let v2 = version("v2", true, true, owner.clone());
        shops.with_versions(&[version("v1", false, false, v1), v2]).to_string()
    };
    let apply = async |crd: String, expected: Value| {
        t.run(t.kubectl_path(), &["apply", "--server-side", "-f-"], &crd).await?.expect(0, &[]);
        t.eventually("the CRD to be served", async || {
            let fields = shops.fields_at("v2").await?;
            ensure!(fields == expected, "{fields}");
            Ok(())
        })
        .await
    };
    apply(crd(owner.clone()), json!({"owner": "o"})).await?;

    let (_, findings) = check(t, "", &crd(json!({}))).await?;
    assert_eq!(findings, ["field-not-stored owner", "value-pruned owner main"]);
    apply(crd(json!({})), json!({})).await
}
