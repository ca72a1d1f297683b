//! Every child moves, and the real garbage collector is the judge.

use std::collections::BTreeMap;

use fleetwright_e2e::prelude::*;
use k8s_openapi::api::core::v1::ConfigMap;

use super::shop::{NEW, OLD, Shop, is_marked, moves_a_child, reference};

pub(super) fn tests() -> Tests {
    tests![
        children_outlive_the_source_and_go_with_the_target,
        control_a_plain_copy_loses_them,
        a_child_keeps_its_other_owners_and_may_itself_be_migrating,
        children_that_come_or_change_meanwhile_move_too,
        a_kind_that_cannot_be_listed_blocks_the_mark,
        a_child_that_is_taken_back_is_reported_and_left,
    ]
    // A group that is down stops the garbage collector's discovery, and namespaces from going.
    .and(tests![a_group_that_is_down_blocks_the_mark].group(Group::Alone))
}

const KINDS: &str = "statefulsets,pods,pvc,services,serviceaccounts,configmaps,secrets,ingresses,\
                     networkpolicies,dnsendpoints.dns.example.com";

/// Creates what an operator would for `owner`, and returns once it runs.
async fn deploy(t: &TestContext, owner: &Value) -> Result<()> {
    let labels = json!({"app": "books"});
    let pod = json!({"nodeSelector": {fleetwright_sim::POOL: fleetwright_sim::SHARED_POOL}, "containers": [{"name": "main", "image": V1}]});
    let set = json!({"replicas": 2, "serviceName": "books", "selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}});
    let claim =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let backend = json!({"defaultBackend": {"service": {"name": "books", "port": {"number": 80}}}});
    for (api_version, kind, name, spec) in [
        ("apps/v1", "StatefulSet", "books", set),
        ("v1", "PersistentVolumeClaim", "books-0", claim.clone()),
        ("v1", "PersistentVolumeClaim", "books-1", claim),
        ("v1", "Service", "books", json!({"ports": [{"port": 80}]})),
        ("v1", "Service", "books-peers", json!({"clusterIP": "None"})),
        ("v1", "ServiceAccount", "books", Value::Null),
        ("v1", "ConfigMap", "books", Value::Null),
        ("v1", "Secret", "books", Value::Null),
        ("networking.k8s.io/v1", "Ingress", "books", backend),
        ("networking.k8s.io/v1", "NetworkPolicy", "books", json!({"podSelector": {}})),
        ("dns.example.com/v1alpha1", "DNSEndpoint", "books", json!({"endpoints": []})),
    ] {
        let labels = json!({"app.kubernetes.io/instance": format!("overridden-{name}")});
        let metadata =
            json!({"name": name, "labels": labels, "ownerReferences": [reference(owner, true)]});
        t.create(
            json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}),
        )
        .await?;
    }
    t.eventually("the Pods", async || {
        ensure!(t.json::<StatefulSet>("books").await?["status"]["readyReplicas"] == 2, "not ready");
        Ok(())
    })
    .await
}

/// The UID of each object that [`deploy`] made, and of its Pods.
async fn uids(t: &TestContext) -> Result<BTreeMap<String, Value>> {
    let list: Value = serde_json::from_str(&t.kubectl(&["get", KINDS, "-o=json"]).await?)?;
    let all = list["items"].as_array().into_iter().flatten();
    let entry = |it: &Value| {
        (format!("{}/{}", it["kind"], it["metadata"]["name"]), it["metadata"]["uid"].clone())
    };
    Ok(all.map(entry).filter(|(name, _)| name.contains("books")).collect())
}

async fn await_collection(t: &TestContext) -> Result<()> {
    t.eventually("the children to be collected", async || {
        let left = uids(t).await?;
        ensure!(left.is_empty(), "{:?} are left", left.keys());
        Ok(())
    })
    .await
}

async fn children_outlive_the_source_and_go_with_the_target(t: &TestContext) -> Result<()> {
    let shop = Shop::open(t).await?;
    deploy(t, &shop.source("main").await?).await?;
    let before = uids(t).await?;
    assert_eq!(before.len(), 13);
    t.mark().await?;

    shop.migrate(&[]).await?.expect(0, &["Targets own 12 children, and sources 0"]);
    shop.api(OLD).delete("main", &Default::default()).await?;
    shop.await_collector(OLD).await?;

    assert_eq!(uids(t).await?, before);
    t.check_undisturbed().await?;
    shop.api(NEW).delete("main", &Default::default()).await?;
    await_collection(t).await
}

async fn control_a_plain_copy_loses_them(t: &TestContext) -> Result<()> {
    let shop = Shop::open(t).await?;
    deploy(t, &shop.source("main").await?).await?;

    shop.create(NEW, "main", json!({"spec": {"size": 3, "clusterID": "default"}})).await?;
    shop.api(OLD).delete("main", &Default::default()).await?;

    await_collection(t).await
}

async fn a_child_keeps_its_other_owners_and_may_itself_be_migrating(t: &TestContext) -> Result<()> {
    let shop = Shop::open(t).await?;
    let (outer, inner) = (shop.source("outer").await?, shop.source("inner").await?);
    shop.edit(OLD, "inner", json!({"metadata": {"ownerReferences": [reference(&outer, true)]}}))
        .await?;
    let stranger = t.json::<ConfigMap>("outer-data").await?;
    let owners = [reference(&outer, false), reference(&stranger, true), reference(&inner, false)];
    t.create(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "shared", "ownerReferences": owners}})).await?;

    shop.migrate(&[]).await?.expect(0, &["2 of 2 sources"]);

    let (outer, inner) = (shop.get(NEW, "outer").await?, shop.get(NEW, "inner").await?);
    let owners =
        json!([reference(&outer, false), reference(&stranger, true), reference(&inner, false)]);
    assert_eq!(t.json::<ConfigMap>("shared").await?["metadata"]["ownerReferences"], owners);
    for object in [inner, shop.get(OLD, "inner").await?] {
        assert_eq!(object["metadata"]["ownerReferences"], json!([reference(&outer, true)]));
    }
    shop.migrate(&["--revert"]).await?.expect(0, &["2 targets were removed"]);
    assert_eq!(shop.get(OLD, "inner").await?["metadata"]["ownerReferences"][0]["kind"], OLD);
    Ok(())
}

async fn children_that_come_or_change_meanwhile_move_too(t: &TestContext) -> Result<()> {
    let shop = Shop::open(t).await?;
    let source = shop.source("main").await?;
    shop.child("main-gone", &source).await?;
    let swap = shop.proxy.hold(moves_a_child);
    let meddle = async {
        swap.arrived().await?;
        let late = shop.child("late", &source).await?;
        let change =
            json!({"data": {"a": "b"}, "metadata": {"ownerReferences": [reference(&late, false)]}});
        t.patch::<ConfigMap>("main-data", change).await?;
        t.delete::<ConfigMap>("main-gone").await?;
        swap.release();
        Ok(())
    };

    tokio::try_join!(shop.migrate(&[]), meddle)?.0.expect(0, &["1 of 1 sources"]);

    assert_eq!(shop.owners().await?, "late:Cluster main-data:Cluster");
    let changed = t.get::<ConfigMap>("main-data").await?;
    assert_eq!((changed.owner_references().len(), json!(changed.data)), (2, json!({"a": "b"})));
    Ok(())
}

async fn check_blocked_until_ignored(shop: &mut Shop<'_>, group: &str, named: &str) -> Result<()> {
    shop.source("main").await?;

    shop.migrate_nothing(&[])
        .await?
        .expect(1, &[&format!("{named}: Unsearchable"), "ignoreGroups"]);

    assert!(!is_marked(&shop.get(OLD, "main").await?));
    let strict = shop.migration.clone();
    shop.migration["spec"]["ignoreGroups"] = json!([group]);
    shop.migrate(&[]).await?.expect(0, &["1 of 1 sources"]);
    shop.migration = strict;
    shop.migrate_nothing(&["--finish"]).await?.expect(1, &["Unsearchable"]);
    Ok(())
}

async fn a_kind_that_cannot_be_listed_blocks_the_mark(t: &TestContext) -> Result<()> {
    let mut shop = Shop::open(t).await?;
    let lists = |call: &Call| call.is(Verb::List, "dnsendpoints");
    let _refusal = shop.proxy.inject(Trouble::Status(403), usize::MAX, lists);
    check_blocked_until_ignored(&mut shop, "dns.example.com", "DNSEndpoint.dns.example.com").await
}

async fn a_group_that_is_down_blocks_the_mark(t: &TestContext) -> Result<()> {
    let (mut shop, group) = (Shop::open(t).await?, "down.example.com");
    // There is no such Service, so the API server calls nothing.
    let spec = json!({"group": group, "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1,
        "service": {"namespace": t.namespace, "name": "absent"}});
    let name = format!("v1.{group}");
    t.create(json!({"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": {"name": name}, "spec": spec})).await?;
    // `migrate` reads aggregated discovery, which learns of the group later than the plain list.
    let aggregated = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
    let listed = async || {
        let mut request = kube::core::Request::new("/apis").list(&Default::default())?;
        request.headers_mut().insert("accept", aggregated.parse()?);
        ensure!(t.client.request_text(request).await?.contains(group), "it is not listed");
        Ok(())
    };
    t.eventually("the group", listed).await?;

    let outcome = check_blocked_until_ignored(&mut shop, group, group).await;

    t.kubectl(&["delete", "apiservice", &name]).await.and(outcome)
}

async fn a_child_that_is_taken_back_is_reported_and_left(t: &TestContext) -> Result<()> {
    let shop = Shop::open(t).await?;
    let source = shop.source("main").await?;
    let mut has_moved = false;
    let second_scan = shop.proxy.hold(move |call| {
        has_moved |= moves_a_child(call);
        has_moved && call.is(Verb::List, "configmaps")
    });
    let old_controller = async {
        second_scan.arrived().await?;
        let owners = json!([{"$patch": "replace"}, reference(&source, true)]);
        t.patch::<ConfigMap>("main-data", json!({"metadata": {"ownerReferences": owners}})).await?;
        second_scan.release();
        Ok(())
    };

    let output = tokio::try_join!(shop.migrate(&[]), old_controller)?.0;

    output.expect(1, &["TakenBack", "ConfigMap main-data"]);
    assert_eq!(shop.proxy.writes().iter().filter(|it| it.resource == "configmaps").count(), 1);
    assert!(!is_marked(&shop.get(OLD, "main").await?));
    Ok(())
}
