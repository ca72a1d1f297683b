//! Gateway API routes and DNSEndpoints. The test plays the Gateway's controller and the cloud's.

use fleetwright_e2e::{Status, prelude::*};

const GATEWAY_API: &str = "gateway.networking.k8s.io";

pub(crate) fn tests() -> Tests {
    tests![routes_and_names_wait_for_their_crds_follow_the_gateway_and_go_with_their_entry]
}

/// As much of another project's CRD as the test needs. As in the real ones, lists in the spec are
/// replaced whole, and the API server fills defaults into them.
async fn install(t: &TestContext, group: &str, version: &str, kind: &str) -> Result<()> {
    let any = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let (mut parent, mut spec) = (any.clone(), any.clone());
    parent["properties"] = json!({"kind": {"type": "string", "default": "Gateway"}});
    spec["properties"] = json!({"parentRefs": {"type": "array", "items": parent}});
    let schema = json!({"type": "object", "properties": {"spec": spec, "status": any}});
    let plural = format!("{kind}s").to_lowercase();
    let version = json!({"name": version, "served": true, "storage": true, "subresources": {"status": {}}, "schema": {"openAPIV3Schema": schema}});
    let name = format!("{plural}.{group}");
    t.create(json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": name, "annotations": {"api-approved.kubernetes.io": "unapproved, for a test"}},
        "spec": {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": [version]},
    }))
    .await?;
    t.eventually(&format!("{name} to be served"), async || {
        t.kubectl(&["get", &name]).await.map(drop)
    })
    .await
}

async fn get(t: &TestContext, object: &str) -> Result<Value> {
    Ok(serde_json::from_str(&t.kubectl(&["get", object, "-o=json"]).await?)?)
}

async fn set_status(t: &TestContext, object: &str, status: Value) -> Result<()> {
    let patch = json!({"status": status}).to_string();
    t.kubectl(&["patch", object, "--subresource=status", "--type=merge", "-p", &patch])
        .await
        .map(drop)
}

async fn answer(t: &TestContext, accepted: &str) -> Result<()> {
    let route = get(t, "tcproute/db-sql").await?;
    let condition = json!({"type": "Accepted", "status": accepted, "reason": "NoListener", "observedGeneration": route["metadata"]["generation"]});
    let parent = json!({"parentRef": route["spec"]["parentRefs"][0], "conditions": [condition]});
    set_status(t, "tcproute/db-sql", json!({"parents": [parent]})).await
}

async fn routed(fleet: &Fleet<'_>, reason: &str, words: &str) -> Result<Status> {
    let is_so = |it: &Status| {
        it.reason_of("Routed") == reason
            && it.message_of("Routed").contains(words)
            && it.is("Ready")
    };
    fleet.until(&format!("to be Ready, and Routed to say {reason}: {words}"), is_so).await
}

async fn routes_and_names_wait_for_their_crds_follow_the_gateway_and_go_with_their_entry(
    t: &TestContext,
) -> Result<()> {
    let route = json!({"gateway": {"name": "edge", "sectionName": "sql"}, "kind": "TCPRoute"});
    let sql =
        json!({"name": "sql", "route": route, "dns": {"names": ["db.example.com"], "ttl": 60}});
    let mut direct =
        json!({"name": "direct", "type": "LoadBalancer", "dns": {"names": ["direct.example.com"]}});
    let db = t.persistent("db").with(json!({"services": [sql, direct]})).running().await?;
    routed(&db, "CrdMissing", "dnsendpoints.externaldns.k8s.io").await?;

    install(t, GATEWAY_API, "v1alpha2", "TCPRoute").await?;
    install(t, GATEWAY_API, "v1", "Gateway").await?;
    install(t, "externaldns.k8s.io", "v1alpha1", "DNSEndpoint").await?;
    t.create(json!({"apiVersion": format!("{GATEWAY_API}/v1"), "kind": "Gateway", "metadata": {"name": "edge"}})).await?;
    set_status(t, "gateway/edge", json!({"addresses": [{"value": "edge.example.net"}]})).await?;
    let balancer = json!({"loadBalancer": {"ingress": [{"ip": "192.0.2.7"}]}});
    set_status(t, "service/db-direct", balancer).await?;
    routed(&db, "Pending", "Gateway edge has not answered").await?;
    answer(t, "False").await?;
    routed(&db, "NotAccepted", "NoListener").await?;
    answer(t, "True").await?;
    routed(&db, "Accepted", "").await?;

    let backend = get(t, "tcproute/db-sql").await?["spec"]["rules"][0]["backendRefs"].take();
    assert_eq!(backend, json!([{"name": "db-sql", "port": 4222}]));
    let record = json!({"dnsName": "db.example.com", "recordType": "CNAME", "targets": ["edge.example.net"], "recordTTL": 60});
    assert_eq!(get(t, "dnsendpoint/db-sql").await?["spec"]["endpoints"], json!([record]));
    assert_eq!(
        get(t, "dnsendpoint/db-direct").await?["spec"]["endpoints"][0]["targets"],
        json!(["192.0.2.7"])
    );

    t.mark().await?;
    t.operator.start().await?;
    let writes = || t.proxy.writes().iter().filter(|it| it.resource != "fleets/status").count();
    let before = writes();
    db.reconciled().await?;
    routed(&db, "Accepted", "").await?;
    assert_eq!(writes(), before);

    let theirs = json!({"metadata": {"annotations": {"cloud.example/id": "7"}, "finalizers": ["cloud.example/clean-up"]}});
    let ports = json!(t.patch::<Service>("db-direct", theirs).await?.spec)["ports"].take();
    t.operator.kill();
    direct["annotations"] = json!({"cloud.example/internal": "true"});
    direct["dns"] = Value::Null;
    db.patch(json!({"services": [direct]})).await?;
    t.operator.start().await?;
    let is_clean = |it: &Status| it.json["routes"].is_null() && it.condition("Routed").is_null();
    db.until("to have no routes", is_clean).await?;
    assert_eq!(t.kubectl(&["get", "tcproutes,dnsendpoints", "-o=name"]).await?, "");
    let service = t.get::<Service>("db-direct").await?;
    assert!(
        ["id", "internal"]
            .iter()
            .all(|it| service.annotations().contains_key(&format!("cloud.example/{it}")))
    );
    assert_eq!((service.finalizers().len(), &json!(service.spec)["ports"]), (1, &ports));
    t.check_undisturbed().await
}
