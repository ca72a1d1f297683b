//! Renames that real projects made. Their CRDs are in `../shared`, and the tests are skipped without.

use fleetwright_e2e::prelude::*;

use super::shop::{Shop, install};

pub(super) fn tests() -> Tests {
    tests![traefik_moves_to_its_new_group, a_karpenter_provisioner_becomes_a_node_pool]
}

async fn install_pair(t: &TestContext, name: &str) -> Result<()> {
    let folder = fleetwright_cluster::repository_root().join("../shared/crd-corpus").join(name);
    let mut crds = Vec::new();
    for file in ["old.yaml", "new.yaml"] {
        let Ok(text) = std::fs::read_to_string(folder.join(file)) else {
            return skip("../shared/crd-corpus is absent");
        };
        crds.extend(serde_saphyr::from_multiple::<Value>(&text)?);
    }
    install(t, crds).await
}

/// Creates a source with a child, and aims the shop's Migration at it.
async fn stock(
    shop: &mut Shop<'_>,
    from: (&str, &str),
    to: (&str, &str),
    spec: &Value,
) -> Result<()> {
    let [from, to] = [from, to].map(|(version, kind)| json!({"apiVersion": version, "kind": kind}));
    let mut source = from.clone();
    (source["metadata"], source["spec"]) = (json!({"name": "web"}), spec.clone());
    let source = json!(shop.t.create(source).await?);
    shop.child(
        &format!("of-{}", source["kind"].as_str().unwrap_or_default().to_lowercase()),
        &source,
    )
    .await?;
    shop.migration["spec"] = json!({"from": from, "to": to});
    Ok(())
}

async fn spec_of(t: &TestContext, resource: &str) -> Result<Value> {
    Ok(serde_json::from_str(&t.kubectl(&["get", resource, "web", "-o=jsonpath={.spec}"]).await?)?)
}

async fn traefik_moves_to_its_new_group(t: &TestContext) -> Result<()> {
    install_pair(t, "traefik-ingressroute-pure-group-rename").await?;
    install_pair(t, "traefik-middleware-group-rename").await?;
    let mut shop = Shop::open(t).await?;
    let route = json!({"kind": "Rule", "match": "Host(`a.example.com`)", "services": [{"name": "web", "port": 80}]});
    for (kind, spec) in [
        ("IngressRoute", json!({"entryPoints": ["web"], "routes": [route], "tls": {}})),
        ("Middleware", json!({"stripPrefix": {"prefixes": ["/api"]}})),
    ] {
        stock(
            &mut shop,
            ("traefik.containo.us/v1alpha1", kind),
            ("traefik.io/v1alpha1", kind),
            &spec,
        )
        .await?;

        shop.migrate(&[]).await?.expect(0, &["1 of 1 sources", "Targets own 1 children"]);

        assert_eq!(spec_of(t, &format!("{kind}.traefik.io")).await?, spec);
        let shim = shop.migrate_nothing(&["shim"]).await?.stdout;
        t.run(t.kubectl_path(), &["apply", "--server-side", "--force-conflicts", "-f-"], &shim)
            .await?
            .expect(0, &[]);
        shop.migrate_nothing(&[]).await?.expect(0, &[]);
    }
    Ok(())
}

async fn a_karpenter_provisioner_becomes_a_node_pool(t: &TestContext) -> Result<()> {
    install_pair(t, "karpenter-provisioner-to-nodepool").await?;
    let mut shop = Shop::open(t).await?;
    let requirements =
        json!([{"key": "kubernetes.io/arch", "operator": "In", "values": ["amd64"]}]);
    let spec = json!({
        "labels": {"team": "a"},
        "requirements": requirements,
        "providerRef": {"name": "default"},
        "kubeletConfiguration": {"maxPods": 20, "containerRuntime": "containerd"},
        "limits": {"resources": {"cpu": "100"}},
        "weight": 10,
    });
    stock(
        &mut shop,
        ("karpenter.sh/v1alpha5", "Provisioner"),
        ("karpenter.sh/v1beta1", "NodePool"),
        &spec,
    )
    .await?;
    let moves = [
        ("spec.labels", "spec.template.metadata.labels"),
        ("spec.requirements", "spec.template.spec.requirements"),
        ("spec.providerRef", "spec.template.spec.nodeClassRef"),
        ("spec.kubeletConfiguration", "spec.template.spec.kubelet"),
        ("spec.limits.resources", "spec.limits"),
    ];
    let mut rules = moves.map(|(from, to)| json!({"move": {"from": from, "to": to}})).to_vec();
    shop.migration["spec"]["fields"] = json!(rules);
    let runtime = "spec.template.spec.kubelet.containerRuntime";
    shop.migrate_nothing(&[]).await?.expect(1, &["ValueLost", runtime]);
    rules.push(json!({"drop": {"path": runtime}}));
    shop.migration["spec"]["fields"] = json!(rules);

    shop.migrate(&[]).await?.expect(0, &["1 of 1 sources"]);

    let pool = spec_of(t, "nodepools.karpenter.sh").await?;
    let node = json!({"requirements": requirements, "nodeClassRef": {"name": "default"}, "kubelet": {"maxPods": 20}});
    assert_eq!(pool["template"], json!({"metadata": {"labels": {"team": "a"}}, "spec": node}));
    assert_eq!((&pool["limits"], &pool["weight"]), (&json!({"cpu": "100"}), &json!(10)));
    assert_eq!(shop.owners().await?, "of-provisioner:NodePool");
    Ok(())
}
