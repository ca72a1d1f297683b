//! What a target gets, and when a source is left alone.

use fleetwright_api_types::keys;
use fleetwright_e2e::prelude::*;
use k8s_openapi::api::core::v1::Secret;

use super::shop::{GROUP, NEW, OLD, Shop, install, is_marked, open_crd, reference};

pub(super) fn tests() -> Tests {
    tests![
        a_target_gets_all_but_the_tracking_keys,
        a_source_that_would_be_invalid_or_lose_a_value_is_left_wholly_alone,
        a_target_that_exists_is_taken_only_if_it_is_the_same,
        a_dry_run_prints_the_tree_and_writes_nothing,
        cluster_scoped_objects_move_and_cannot_be_migrated_back,
        a_migration_that_cannot_work_gets_an_error_and_no_write,
    ]
}

async fn a_target_gets_all_but_the_tracking_keys(t: &TestContext) -> Result<()> {
    let mut shop = Shop::open(t).await?;
    let parent = json!(
        t.create(json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "parent"}}))
            .await?
    );
    shop.source("main").await?;
    let metadata = json!({
        "labels": {"team": "a", "app.kubernetes.io/instance": "x", "kustomize.toolkit.fluxcd.io/name": "x"},
        "annotations": {"old/note": "hi", "argocd.argoproj.io/tracking-id": "x"},
        "ownerReferences": [reference(&parent, false)],
        "finalizers": ["example.com/old"],
    });
    let spec = json!({"token": "hunter2", "qualification": "gold"});
    shop.edit(OLD, "main", json!({"metadata": metadata, "spec": spec})).await?;
    let rule = json!({"move": {"from": "metadata.annotations[\"old/note\"]", "to": "metadata.annotations.note"}});
    shop.migration["spec"]["fields"].as_array_mut().context("no rules")?.push(rule);

    shop.migrate(&[])
        .await?
        .expect(0, &["1 of 1 sources", "unsafe to delete by hand", "example.com/old"]);

    let (source, mut target) = (shop.get(OLD, "main").await?, shop.get(NEW, "main").await?);
    let token = json!({"name": "main-cluster-token", "key": "token"});
    let spec = json!({"size": 3, "superuser": true, "clusterID": "default", "tier": "standard", "tokenFrom": token});
    assert_eq!((&target["spec"], &target["status"]), (&spec, &json!({"phase": "Running"})));
    let metadata = &mut target["metadata"];
    metadata["annotations"].as_object_mut().and_then(|it| it.remove(keys::MIGRATED_FROM));
    assert_eq!(
        (&metadata["labels"], &metadata["annotations"]),
        (&json!({"team": "a"}), &json!({"note": "hi"}))
    );
    assert_eq!(metadata["ownerReferences"], source["metadata"]["ownerReferences"]);
    assert!(metadata["finalizers"].is_null());
    assert_eq!(t.json::<Secret>("main-cluster-token").await?["data"]["token"], "aHVudGVyMg==");
    assert_eq!(
        source["metadata"]["annotations"][keys::MIGRATED_TO],
        format!("{GROUP}/v1alpha1/Cluster/main")
    );
    let condition = &source["status"]["conditions"][0];
    assert_eq!([&condition["type"], &condition["status"]], ["Migrated", "True"]);
    shop.migrate_nothing(&[]).await?.expect(0, &["1 of 1 sources"]);
    Ok(())
}

async fn a_source_that_would_be_invalid_or_lose_a_value_is_left_wholly_alone(
    t: &TestContext,
) -> Result<()> {
    let shop = Shop::open(t).await?;
    for (name, patch) in [
        ("large", json!({"spec": {"size": 12345, "token": "hunter2"}})),
        ("lossy", json!({"spec": {"legacy": "hunter2"}})),
        ("leaving", json!({"metadata": {"finalizers": ["example.com/wait"]}})),
    ] {
        shop.source(name).await?;
        shop.edit(OLD, name, patch).await?;
    }
    shop.api(OLD).delete("leaving", &Default::default()).await?;

    let output = shop.migrate_nothing(&[]).await?;

    assert!(!output.stdout.contains("hunter2") && !output.stdout.contains("12345"), "{output:?}");
    let words = [
        "large: Invalid",
        "spec.size",
        "lossy: ValueLost",
        "spec.legacy",
        "leaving: SourceDeleted",
    ];
    output.expect(1, &words);
    shop.source("good").await?;
    shop.migrate(&[]).await?.expect(1, &["1 of 4 sources"]);
    let owners =
        "good-data:Cluster large-data:BookService leaving-data:BookService lossy-data:BookService";
    assert_eq!(shop.owners().await?, owners);
    shop.edit(OLD, "leaving", json!({"metadata": {"finalizers": null}})).await
}

async fn a_target_that_exists_is_taken_only_if_it_is_the_same(t: &TestContext) -> Result<()> {
    let shop = Shop::open(t).await?;
    for (name, size) in [("same", 3), ("other", 4)] {
        shop.source(name).await?;
        shop.create(
            NEW,
            name,
            json!({"spec": {"size": size, "superuser": true, "clusterID": "default"}}),
        )
        .await?;
    }
    let other = shop.get(NEW, "other").await?;

    shop.migrate(&[]).await?.expect(1, &["other: Conflict", "differs at spec.size"]);

    assert_eq!(shop.owners().await?, "other-data:BookService same-data:Cluster");
    shop.migrate(&["--revert"]).await?.expect(0, &["0 targets were removed"]);
    assert_eq!(shop.owners().await?, "other-data:BookService same-data:BookService");
    assert_eq!(shop.get(NEW, "other").await?, other);
    assert_eq!(shop.get(NEW, "same").await?["spec"]["size"], 3);
    Ok(())
}

async fn a_dry_run_prints_the_tree_and_writes_nothing(t: &TestContext) -> Result<()> {
    let mut shop = Shop::open(t).await?;
    shop.child("more", &shop.source("main").await?).await?;
    shop.source("unselected").await?;
    shop.edit(
        OLD,
        "main",
        json!({"metadata": {"labels": {"tier": "test"}}, "spec": {"token": "x"}}),
    )
    .await?;
    shop.migration["spec"]["selector"] = json!({"matchLabels": {"tier": "test"}});

    let text = shop.migrate_nothing(&["--dry-run"]).await?.stdout;
    shop.migration["spec"]["mode"] = json!("DryRun");
    let json: Value = serde_json::from_str(&shop.migrate_nothing(&["-o=json"]).await?.stdout)?;

    let tree = "BookService NS/main -> Cluster (create)\n├── ConfigMap main-data\n└── ConfigMap more\n\
                NS: 2 children of 1 of 1 sources would move. Nothing was changed.\n";
    assert_eq!(text.replace(&t.namespace, "NS"), tree);
    assert_eq!(json["migrations"][0]["plan"][0]["children"][1]["name"], "more");
    Ok(())
}

async fn cluster_scoped_objects_move_and_cannot_be_migrated_back(t: &TestContext) -> Result<()> {
    let mut shop = Shop::open(t).await?;
    let [old, new] = ["old", "new"].map(|it| format!("{it}.{}.test", t.namespace));
    install(t, vec![open_crd(&old, "Pool", "Cluster"), open_crd(&new, "Pool", "Cluster")]).await?;
    let [old, new] =
        [old, new].map(|group| json!({"apiVersion": format!("{group}/v1alpha1"), "kind": "Pool"}));
    let mut source = old.clone();
    (source["metadata"], source["data"], source["status"]) =
        (json!({"name": "a"}), json!([1]), json!({"n": 2}));
    shop.child("a-data", &json!(t.create(source).await?)).await?;
    shop.migration["spec"] = json!({"from": old, "to": new});

    shop.migrate(&[]).await?.expect(0, &["1 of 1 sources", "Targets own 1 children"]);

    let read = async |group| -> Result<Value> {
        let pool = format!("pools.{group}.{}.test/a", t.namespace);
        Ok(serde_json::from_str(&t.kubectl(&["get", &pool, "-o=json"]).await?)?)
    };
    let target = read("new").await?;
    assert_eq!((&target["data"], &target["status"]), (&json!([1]), &json!({"n": 2})));
    assert!(is_marked(&read("old").await?));
    shop.migration["spec"] = json!({"from": new, "to": old});
    shop.migrate_nothing(&[]).await?.expect(2, &["circle", "revert"]);
    Ok(())
}

async fn a_migration_that_cannot_work_gets_an_error_and_no_write(t: &TestContext) -> Result<()> {
    let mut shop = Shop::open(t).await?;
    shop.source("main").await?;
    let (good, own) = (shop.migration.clone(), format!("{GROUP}/v1alpha1"));
    let kind = |api_version: &str, kind: &str| json!({"apiVersion": api_version, "kind": kind});
    for (field, value, cause) in [
        ("to", kind(&own, "Clutser"), "serves no Kind Clutser"),
        ("to", kind(&format!("{GROUP}/v9"), NEW), "/v1alpha1, which has it"),
        ("to", kind(&own, OLD), "circle"),
        ("to", kind("apps/v1", "Deployment"), "not defined by a CRD"),
        ("to", kind("fleetwright.dev/v1alpha1", "BucketReservation"), "same scope"),
        ("fields", json!([{"drop": {"path": "spec..size"}}]), "spec.fields[0]"),
        ("holdController", json!([]), "unknown field `holdController`"),
        (
            "holdControllers",
            json!([{"namespace": t.namespace, "name": "typo"}]),
            "there is no Deployment",
        ),
    ] {
        shop.migration = good.clone();
        shop.migration["spec"][field] = value;
        shop.migrate_nothing(&[]).await?.expect(2, &[cause]);
    }
    let mut second = good.clone();
    second["metadata"]["name"] = json!("second");
    second["spec"]["holdControllers"] = json!([{"namespace": t.namespace, "name": "typo"}]);
    shop.migration = json!({"apiVersion": "v1", "kind": "List", "items": [good, second]});
    shop.migrate_nothing(&[]).await?.expect(2, &["second", "there is no Deployment"]);
    let mut back = good.clone();
    back["metadata"]["name"] = json!("back");
    back["spec"] = json!({"from": good["spec"]["to"], "to": good["spec"]["from"]});
    shop.migration = json!({"apiVersion": "v1", "kind": "List", "items": [good, back]});
    shop.migrate_nothing(&[]).await?.expect(2, &["with the Migration back", "circle"]);
    Ok(())
}
