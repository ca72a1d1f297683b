//! What a Fleet tells people and tools.

use fleetwright_e2e::prelude::*;

pub(super) fn tests() -> Tests {
    tests![
        a_condition_that_cannot_be_parsed_stops_no_rollout,
        kubectl_wait_returns_only_when_a_change_is_complete,
        a_down_member_shows_in_kubectl_get_and_in_the_status,
        conditions_follow_kstatus_through_a_failure_and_its_fix,
    ]
}

async fn kubectl_wait_returns_only_when_a_change_is_complete(t: &TestContext) -> Result<()> {
    let wait = ["wait", "--for=condition=Ready", "fleet/queue", "--timeout=240s"];
    let queue = t.persistent("queue").create().await?;
    t.kubectl(&wait).await?;

    for (image, replicas) in [(V2, 3), (V2, 4), (V3, 2)] {
        let containers = json!([{"name": "service", "image": image}]);
        queue
            .patch(json!({"replicas": replicas, "template": {"spec": {"containers": containers}}}))
            .await?;
        t.kubectl(&wait).await?;

        assert!(queue.pods().await?.iter().all(Pod::is_available));
        assert_eq!(queue.images().await?, vec![image; replicas]);
    }
    Ok(())
}

async fn a_down_member_shows_in_kubectl_get_and_in_the_status(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").running().await?;

    queue.fail(1, Fault::Unready).await?;

    let status = queue.counts_ready(2).await?;
    assert!(!status.is("Ready"));
    assert!(status.message_of("Ready").contains("queue-1"), "it {status}");
    let (up, down) = (status.member("queue-0"), status.member("queue-1"));
    assert_eq!(down["node"], queue.pod(1).await?.node());
    assert!(down["revision"].is_string() && down["revision"] == up["revision"]);
    assert_ne!(down["state"], up["state"]);

    let table = t.kubectl(&["get", "fleets"]).await?;
    let rows: Vec<Vec<_>> = table.lines().map(|row| row.split_whitespace().collect()).collect();
    assert_eq!(rows[1][..4], ["queue", "2", "3", status.reason_of("Ready")], "{table}");
    Ok(())
}

async fn conditions_follow_kstatus_through_a_failure_and_its_fix(t: &TestContext) -> Result<()> {
    t.sim.set_fault(&t.namespace, "queue-0", Fault::Unready);
    let queue = t.persistent("queue").create().await?;
    queue.until("to be at work", |it| it.is("Reconciling")).await?;
    queue.cure(0);
    queue.ready().await?;
    queue.set_image(Fault::CrashLoop.image()).await?;
    queue.stalled("RolloutFailed").await?;
    queue.set_image(V2).await?;
    queue.ready().await?;

    let mut seen = Vec::new();
    for status in t.history().await?.statuses().iter().filter(|status| status.is_current()) {
        let holding: Vec<_> =
            ["Ready", "Reconciling", "Stalled"].into_iter().filter(|it| status.is(it)).collect();
        let [kind] = holding[..] else { bail!("{holding:?} hold at once: {}", status.json) };
        assert_eq!(status.condition(kind)["observedGeneration"], status.json["observedGeneration"]);
        assert!(!status.reason_of("Ready").is_empty() && !status.message_of("Ready").is_empty());
        seen.push(kind);
    }
    seen.dedup();
    assert_eq!(seen, ["Reconciling", "Ready", "Reconciling", "Stalled", "Reconciling", "Ready"]);
    Ok(())
}

async fn a_condition_that_cannot_be_parsed_stops_no_rollout(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    let condition = json!({
        "type": "Audited", "status": "True", "reason": "Forever", "message": "",
        "lastTransitionTime": "9999-12-31T23:59:59Z",
    });
    let patch =
        json!([{"op": "add", "path": "/status/conditions/-", "value": condition}]).to_string();
    t.kubectl(&["patch", "fleet", "queue", "--subresource=status", "--type=json", "-p", &patch])
        .await?;

    queue.set_image(V2).await?;

    assert!(queue.ready().await?.is("Audited"));
    assert_eq!(queue.images().await?, [V2; 3]);
    Ok(())
}
