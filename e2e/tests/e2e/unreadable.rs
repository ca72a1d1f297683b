//! Kubernetes stores objects that the operator's parser refuses. Each harms only itself.

use fleetwright_e2e::prelude::*;

use crate::applications::Platform;

pub(crate) fn tests() -> Tests {
    // The harness cannot parse them either, so no other test may list them.
    tests![an_unreadable_fleet_or_pod_stops_no_other_fleet]
        .and(tests![an_unreadable_application_stops_no_other].without_operator())
        .group(Group::Alone)
}

fn too_deep() -> Value {
    (0..200).fold(json!("hunter2"), |inner, _| json!({"a": inner}))
}

async fn patch(t: &TestContext, object: &str, path: &str, value: Value) -> Result<()> {
    let patch = json!([{"op": "add", "path": path, "value": value}]).to_string();
    let mut command = vec!["patch", object, "--type=json", "-p", &patch];
    command.extend(path.starts_with("/status").then_some("--subresource=status"));
    t.kubectl(&command).await.map(drop)
}

async fn an_unreadable_fleet_or_pod_stops_no_other_fleet(t: &TestContext) -> Result<()> {
    let small = |name| t.persistent(name).with(json!({"replicas": 1}));
    let (odd, queue) = (small("odd").running().await?, small("queue").running().await?);
    let (overhead, time) = ("/spec/template/spec/overhead", "/status/startTime");
    patch(t, "fleet/odd", overhead, json!({"cpu": too_deep()})).await?;
    patch(t, "pod/queue-0", time, json!("9999-12-31T23:59:59Z")).await?;

    t.operator.start().await?;

    let other = small("other").create().await?;
    let ready = ["wait", "fleet/other", "--for=condition=Ready", "--timeout=0"];
    t.eventually("the other fleet to be Ready", async || t.kubectl(&ready).await).await?;
    let log = t.operator.log();
    for name in ["odd", "queue-0"] {
        assert!(log.contains(&format!("{}/{name} cannot be parsed", t.namespace)), "{log}");
    }

    patch(t, "pod/queue-0", time, json!("2026-01-01T00:00:00Z")).await?;
    patch(t, "fleet/odd", overhead, Value::Null).await?;
    for fleet in [odd, queue, other] {
        fleet.patch(json!({"replicas": 2})).await?;
        fleet.ready().await?;
    }
    assert_eq!(t.history().await?.stopped(), [""; 0]);
    Ok(())
}

async fn an_unreadable_application_stops_no_other(t: &TestContext) -> Result<()> {
    let (platform, postgres) = Platform::with_postgres(t).await?;
    postgres.running("deep", json!({})).await?;
    let release = platform.releases.get("postgres-deep").await?;
    let deep = "postgreses.apps.fleetwright.dev/deep";
    patch(t, deep, "/spec/extra", too_deep()).await?;

    t.operator.start_with(&["--applications=true"]).await?;

    postgres.running("other", json!({})).await?;
    let log = t.operator.log();
    assert!(log.contains(&format!("{}/deep cannot be parsed", t.namespace)), "{log}");
    assert!(!log.contains("hunter2"), "{log}");
    assert_eq!(platform.releases.get("postgres-deep").await?["spec"], release["spec"]);

    patch(t, deep, "/spec/extra", json!({"a": 1})).await?;
    let is_mended = |it: &Value| it["spec"]["values"]["extra"] == json!({"a": 1});
    platform.releases.until("postgres-deep", "to follow again", is_mended).await.map(drop)
}
