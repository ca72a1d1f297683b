//! What is not taken over stays untouched, and the message says what to do.

use fleetwright_e2e::prelude::*;

use super::{Legacy, adopt, command, obey, printed, take_over};

pub(super) fn tests() -> Tests {
    tests![
        a_live_controller_keeps_its_workload,
        a_peer_service_that_differs_is_left_until_it_is_patched,
        a_fleet_that_does_not_fit_changes_nothing,
    ]
    .and(tests![bad_arguments_are_explained].without_operator())
}

fn idle() -> Legacy {
    Legacy::new().with(json!({"spec": {"replicas": 0}}))
}

fn check_untouched(t: &TestContext) {
    let mut writes = t.proxy.writes();
    writes.retain(|call| !["events", "fleets/status"].contains(&&*call.resource));
    assert!(writes.is_empty(), "{writes:?}");
}

async fn a_live_controller_keeps_its_workload(t: &TestContext) -> Result<()> {
    idle().create(t).await?;
    let (manifest, _) = printed(t, "statefulset/db").await?;
    let boss = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "boss"}});
    let uid = t.create(boss).await?.uid();
    let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "boss", "uid": uid, "controller": true});
    t.patch::<StatefulSet>("db", json!({"metadata": {"ownerReferences": [owner]}})).await?;

    let output = adopt(t, "statefulset/db").await?;
    t.create(manifest).await?;

    assert!(output.code == 1 && output.stdout.is_empty(), "{output:?}");
    for message in [output.stderr, t.fleet("db").stalled("InfrastructureBlocked").await?] {
        assert!(
            message.contains("ConfigMap boss") && message.contains("--cascade=orphan"),
            "{message}"
        );
    }
    check_untouched(t);
    t.kubectl(&["delete", "configmap", "boss", "--cascade=orphan"]).await?;
    t.fleet("db").ready().await.map(drop)
}

async fn a_peer_service_that_differs_is_left_until_it_is_patched(t: &TestContext) -> Result<()> {
    let ports = |protocol| json!([{"name": "peer", "port": 7000, "appProtocol": protocol}]);
    let peers = json!({"publishNotReadyAddresses": null, "ports": ports("http")});
    idle().with_peers(json!({"spec": peers})).create(t).await?;
    let mut wanted = ports("tcp");
    wanted[0]["peer"] = json!(true);

    let (fleet, notes) = take_over(t, "statefulset/db", json!({"ports": wanted})).await?;

    assert!(command(&notes, "patch service db-peers")?.contains("publishNotReadyAddresses"));
    let message = fleet.stalled("InfrastructureBlocked").await?;
    assert!(message.contains(r#"appProtocol of port 7000 is "http", not "tcp""#), "{message}");
    check_untouched(t);
    obey(t, command(&message, "patch service")?).await?;
    fleet.ready().await.map(drop)
}

async fn a_fleet_that_does_not_fit_changes_nothing(t: &TestContext) -> Result<()> {
    idle().with_budget("old", json!({"maxUnavailable": 0})).create(t).await?;
    let no_image =
        json!({"template": {"spec": {"containers": [{"name": "db"}], "dnsPolicy": "Odd"}}});
    for (spec, reason, says) in [
        (json!({"adopt": false}), "InfrastructureBlocked", "fleetwright adopt statefulset/db"),
        (json!({"selector": null}), "InfrastructureBlocked", "has the selector"),
        (no_image, "InvalidConfiguration", "dnsPolicy"),
    ] {
        let (fleet, _) = take_over(t, "statefulset/db", spec).await?;
        let message = fleet.stalled(reason).await?;
        assert!(message.contains(says), "{message}");
        fleet.delete().await?;
    }
    let (fleet, _) =
        take_over(t, "statefulset/db", json!({"maintenance": {"paused": true}})).await?;
    fleet.reason("Paused").await?;
    check_untouched(t);
    Ok(())
}

async fn bad_arguments_are_explained(t: &TestContext) -> Result<()> {
    for (line, says) in [
        ("db", "write statefulset/NAME"),
        ("daemonset/db", "write statefulset/NAME"),
        ("statefulset/db", "there is no StatefulSet db"),
        ("celldfleet/db", "there is no CelldFleet db"),
        ("deployment/db --bucket s3://id:hunter2@b", "write s3://BUCKET"),
    ] {
        let output = adopt(t, line).await?;
        assert!(output.code == 2 && output.stderr.contains(says), "{line}: {output:?}");
        assert!(output.stdout.is_empty() && !output.stderr.contains("hunter2"), "{output:?}");
    }
    Ok(())
}
