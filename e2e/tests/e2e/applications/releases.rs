//! What an Application makes of its HelmRelease, and what it leaves alone.

use fleetwright_api_types::flux::FINALIZER;
use fleetwright_e2e::prelude::*;
use k8s_openapi::api::events::v1::Event;
use kube::api::{DeleteParams, Patch, PatchParams, PostParams};

use super::{
    Platform,
    flux::{CHART_VERSION, set_finalizer},
    platform::{SHARD, condition, message},
};

pub(super) fn tests() -> Tests {
    tests![
        an_application_is_one_release_and_shows_its_state,
        a_release_keeps_what_is_not_ours_through_a_conflict,
        prefixed_keys_follow_their_own_application,
        only_a_required_null_is_unset_and_it_is_named,
        a_foreign_release_and_a_long_name_are_refused,
        a_write_that_fails_is_reported_and_tried_again,
        a_dry_run_and_a_restart_cause_no_request,
    ]
}

async fn an_application_is_one_release_and_shows_its_state(t: &TestContext) -> Result<()> {
    let (platform, postgres) = Platform::with_postgres(t).await?;

    let db = postgres.running("db", json!({"tier": "large"})).await?;

    assert_eq!(db["spec"], json!({"tier": "large"}), "no default is copied");
    assert_eq!(platform.releases.names().await?, ["postgres-db"]);
    let release = platform.releases.get("postgres-db").await?;
    assert_eq!(release["spec"]["values"], db["spec"]);
    assert_eq!(release["spec"]["chartRef"]["namespace"], "charts");
    assert_eq!(platform.rendered("postgres-db").await?["replicas"], 2);
    let table = t.kubectl(&["get", "postgreses.apps.fleetwright.dev"]).await?;
    let words: Vec<_> = table.split_whitespace().collect();
    assert_eq!(
        words[..8],
        ["NAME", "READY", "VERSION", "AGE", "MESSAGE", "db", "True", CHART_VERSION]
    );
    assert_eq!(words[9..], ["Installed", "postgres-db"]);

    postgres.patch("db", json!({"spec": {"fail": true}})).await?;
    let db = postgres.reaches("db", "UpgradeFailed").await?;
    assert!(message(&db).contains("the chart was told to fail"), "{db}");
    assert_eq!(["Ready", "Stalled"].map(|it| &condition(&db, it)["status"]), ["False", "True"]);
    assert_eq!(db["status"]["chartVersion"], CHART_VERSION);
    assert!(!t.operator.log().contains("told to fail"), "Helm's words can quote values");
    let labels = format!(r#"application="db",kind="Postgres",namespace="{}""#, t.namespace);
    let series = format!(r#"fleetwright_application_ready{{{labels},reason="UpgradeFailed"}} 0"#);
    let is_exported = async || {
        ensure!(t.operator.get("/metrics").await?.1.contains(&series), "it lacks {series}");
        Ok(())
    };
    t.eventually("the metrics to follow", is_exported).await?;

    postgres.patch("db", json!({"spec": {"fail": null, "tier": null}})).await?;
    postgres.ready("db").await?;
    assert_eq!(platform.rendered("postgres-db").await?["tier"], "small");
    postgres.delete("db", DeleteParams::background()).await?;
    t.eventually("its series to go", async || {
        ensure!(!t.operator.get("/metrics").await?.1.contains(&labels));
        Ok(())
    })
    .await
}

async fn a_release_keeps_what_is_not_ours_through_a_conflict(t: &TestContext) -> Result<()> {
    let (platform, postgres) = Platform::with_postgres(t).await?;
    let (releases, name) = (&platform.releases, "postgres-db");
    postgres.running("db", json!({})).await?;
    let keeper = t
        .create(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "keeper"}}))
        .await?;
    let mut owners = releases.get(name).await?["metadata"]["ownerReferences"].take();
    let keeper =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "keeper", "uid": keeper.uid()});
    owners.as_array_mut().context("no owner")?.push(keeper);

    let held = t.proxy.hold(|call| call.is(Verb::Patch, "helmreleases"));
    let change = json!({"metadata": {"labels": {"team": "a"}}, "spec": {"replicas": 3}});
    postgres.patch("db", change).await?;
    held.arrived().await?;
    let (labels, notes) = (json!({SHARD: "shard-7", "theirs": "1"}), json!({"theirs": "2"}));
    let metadata = json!({"labels": labels, "annotations": notes, "ownerReferences": owners});
    releases
        .patch(name, json!({"metadata": metadata, "spec": {"suspend": true, "maxHistory": 9}}))
        .await?;
    set_finalizer(&releases.api, name, "example.com/backup", true).await?;
    held.release();

    for replicas in [3, 4] {
        postgres.patch("db", json!({"spec": {"replicas": replicas}})).await?;
        let db = postgres.reaches("db", "Suspended").await?;
        assert!(message(&db).contains("a deletion of this Application waits"), "{db}");
        let Value::Object(release) = releases.get(name).await? else { bail!("no object") };
        let (metadata, spec) = (&release["metadata"], &release["spec"]);
        assert_eq!(spec["values"], json!({"replicas": replicas}));
        assert_eq!((&spec["suspend"], &spec["maxHistory"]), (&json!(true), &json!(9)));
        assert_eq!(metadata["finalizers"], json!([FINALIZER, "example.com/backup"]));
        assert_eq!(metadata["ownerReferences"], owners);
        assert_eq!(metadata["annotations"]["theirs"], "2");
        let labels = json!({SHARD: "shard-7", "theirs": "1", "tier": "gold", "apps.fleetwright.dev-team": "a"});
        assert_eq!(metadata["labels"], labels);
    }
    let lost =
        t.proxy.writes().iter().any(|it| it.is(Verb::Patch, "helmreleases") && !it.succeeded());
    assert!(lost, "the held write met no conflict");

    releases.patch(name, json!({"spec": {"values": {"replicas": 9, "tier": "large"}}})).await?;
    let own = json!({"replicas": 4});
    releases.until(name, "to get its values back", |it| it["spec"]["values"] == own).await?;
    set_finalizer(&releases.api, name, "example.com/backup", false).await
}

async fn prefixed_keys_follow_their_own_application(t: &TestContext) -> Result<()> {
    let (platform, postgres) = Platform::with_postgres(t).await?;
    let (plain, long) = (json!({SHARD: "tenants", "tier": "gold"}), "k".repeat(43));
    let mut first = postgres.object("first", json!({"replicas": 5}));
    let labels = json!({SHARD: "mine", "tier": "tin", &long: "1"});
    first.metadata.labels = serde_json::from_value(labels)?;
    first.annotations_mut().insert("reconcile.fluxcd.io/requestedAt".into(), "now".into());
    let applied = t.run(t.kubectl_path(), &["apply", "-f-"], &json!(first).to_string()).await?;
    ensure!(applied.code == 0, "{applied:?}");
    assert_eq!(postgres.ready("first").await?["status"]["skippedKeys"], json!([long]));
    postgres.running("second", json!({})).await?;

    let keys = |release: &Value| {
        let mut annotations = release["metadata"]["annotations"].clone();
        annotations.as_object_mut().map(|all| all.remove("fleetwright.dev/projection"));
        (release["metadata"]["labels"].clone(), annotations)
    };
    let mut labels = plain.clone();
    labels[format!("apps.fleetwright.dev-{SHARD}")] = json!("mine");
    labels["apps.fleetwright.dev-tier"] = json!("tin");
    let annotations = json!({"apps.fleetwright.dev-reconcile.fluxcd.io/requestedAt": "now"});
    assert_eq!(keys(&platform.releases.get("postgres-first").await?), (labels, annotations));
    let second = platform.releases.get("postgres-second").await?;
    assert_eq!(
        (keys(&second), &second["spec"]["values"]),
        ((plain.clone(), json!({})), &json!({}))
    );

    postgres.patch("first", json!({"metadata": {"labels": null, "annotations": null}})).await?;
    let is_bare = |it: &Value| keys(it) == (plain.clone(), json!({}));
    platform.releases.until("postgres-first", "to lose them", is_bare).await.map(drop)
}

async fn only_a_required_null_is_unset_and_it_is_named(t: &TestContext) -> Result<()> {
    let (platform, postgres) = Platform::with_postgres(t).await?;
    let passed = json!({
        "tier": null,
        "port": null,
        "disk": {"class": null},
        "extra": {"deep": {"gone": null}},
        "users": {"admin": null, "reader": {"role": null}},
        "guests": [null, {"role": null}],
    });
    let mut written = passed.clone();
    (written["replicas"], written["disk"]["size"]) = (Value::Null, Value::Null);
    postgres.running("created", written.clone()).await?;
    postgres.running("updated", json!({"replicas": 3, "tier": "large"})).await?;
    let update = json!([{"op": "add", "path": "/spec", "value": written}]).to_string();
    t.kubectl(&["patch", "postgreses.apps.fleetwright.dev/updated", "--type=json", "-p", &update])
        .await?;

    for name in ["created", "updated"] {
        let (db, release) = (postgres.ready(name).await?, format!("postgres-{name}"));
        assert_eq!(db["status"]["unsetFields"], json!(["spec.replicas", "spec.disk.size"]));
        let given = platform.flux.helm().run(&["get", "values", &release, "-ojson"]).await?;
        assert_eq!(serde_json::from_str::<Value>(&given)?, passed);
        let rendered = platform.rendered(&release).await?;
        assert_eq!(
            (&rendered["replicas"], &rendered["disk"]),
            (&json!(2), &json!({"size": "1Gi"}))
        );
        let events = t.api::<Event>().list(&Default::default()).await?;
        let about =
            |it: &&Event| it.regarding.as_ref().is_some_and(|it| it.name.as_deref() == Some(name));
        let [event] = events.iter().filter(about).collect::<Vec<_>>()[..] else {
            bail!("{events:?}")
        };
        assert_eq!(
            (event.type_.as_deref(), event.reason.as_deref()),
            (Some("Warning"), Some("FieldUnset"))
        );
        assert!(event.note.as_ref().is_some_and(|it| it.contains("spec.replicas, spec.disk.size")));
    }
    postgres.patch("created", json!({"spec": {"replicas": 1, "disk": {"size": "2Gi"}}})).await?;
    assert_eq!(postgres.ready("created").await?["status"].get("unsetFields"), None);
    Ok(())
}

async fn a_foreign_release_and_a_long_name_are_refused(t: &TestContext) -> Result<()> {
    let (platform, postgres) = Platform::with_postgres(t).await?;
    let chart = json!({"kind": "OCIRepository", "name": "theirs"});
    let spec = json!({"interval": "1h", "chartRef": chart, "values": {"replicas": 7}});
    platform.releases.running("postgres-db", spec).await?;
    let before = platform.releases.get("postgres-db").await?;

    postgres.create("db", json!({})).await?;

    let db = postgres.reaches("db", "ReleaseConflict").await?;
    assert!(message(&db).contains("postgres-db exists and was not made by Fleetwright"), "{db}");
    assert_eq!(
        (&condition(&db, "Stalled")["status"], db["status"].get("chartVersion")),
        (&json!("True"), None)
    );
    assert_eq!(platform.releases.get("postgres-db").await?, before);
    platform.releases.delete("postgres-db", DeleteParams::background()).await?;
    postgres.ready("db").await?;

    let refusal =
        postgres.create(&"x".repeat(45), json!({})).await.err().context("it was admitted")?;
    assert!(refusal.to_string().contains("choose a name of at most 44 characters"), "{refusal}");
    postgres.running(&"x".repeat(44), json!({})).await.map(drop)
}

async fn a_write_that_fails_is_reported_and_tried_again(t: &TestContext) -> Result<()> {
    let (platform, postgres) = Platform::with_postgres(t).await?;
    let writes = |call: &Call| call.is_write() && call.resource == "helmreleases";
    let absent = t.proxy.inject(Trouble::Status(404), usize::MAX, writes);
    postgres.create("db", json!({})).await?;
    postgres.reaches("db", "FluxMissing").await?;

    let lost = t.proxy.inject(Trouble::LostAnswer, 1, writes);
    drop(absent);
    postgres.ready("db").await?;
    assert_eq!(lost.hits(), 1);

    let refused = t.proxy.inject(Trouble::Status(403), usize::MAX, writes);
    postgres.patch("db", json!({"spec": {"replicas": 3}})).await?;
    let db = postgres.reaches("db", "InfrastructureBlocked").await?;
    assert!(message(&db).starts_with("cannot patch HelmRelease postgres-db: injected"), "{db}");
    drop(refused);
    postgres.ready("db").await?;
    assert_eq!(platform.rendered("postgres-db").await?["replicas"], 3);
    Ok(())
}

async fn a_dry_run_and_a_restart_cause_no_request(t: &TestContext) -> Result<()> {
    let (platform, postgres) = Platform::with_postgres(t).await?;
    postgres
        .running("db", json!({"extra": {"ratio": 0.1, "big": 9_007_199_254_740_993_i64}}))
        .await?;
    let before = (postgres.get("db").await?, platform.releases.get("postgres-db").await?);
    t.proxy.cut_off();
    t.operator.kill();
    let settled = t.proxy.calls().len();
    t.proxy.reconnect();
    t.operator.start().await?;

    let create = PostParams { dry_run: true, ..Default::default() };
    postgres.api.create(&create, &postgres.object("other", json!({}))).await?;
    let change = Patch::Merge(json!({"metadata": {"labels": {"a": "b"}}, "spec": {"replicas": 9}}));
    postgres.api.patch("db", &PatchParams::default().dry_run(), &change).await?;
    for how in [DeleteParams::background(), DeleteParams::foreground(), DeleteParams::orphan()] {
        postgres.delete("db", how.dry_run()).await?;
    }

    // Once this is Ready, the operator has dealt with all that came before it.
    postgres.running("witness", json!({})).await?;
    assert_eq!((postgres.get("db").await?, platform.releases.get("postgres-db").await?), before);
    assert_eq!(platform.releases.names().await?, ["postgres-db", "postgres-witness"]);
    let mut calls = t.proxy.calls().split_off(settled);
    calls.retain(|it| {
        it.namespace == t.namespace && !it.name.is_empty() && !it.name.ends_with("witness")
    });
    assert!(calls.is_empty(), "{calls:?}");
    Ok(())
}
