//! Rollouts of revisions that do not work.

use fleetwright_e2e::prelude::*;

pub(super) fn tests() -> Tests {
    tests![
        no_member_is_stopped_for_a_template_that_pod_security_refuses,
        a_crashing_revision_stops_at_one_member_until_it_is_fixed,
        going_back_restarts_only_the_broken_member,
        a_revision_that_is_never_ready_fails_at_the_deadline,
        a_missing_image_fails_at_the_deadline_and_can_be_fixed,
        a_bad_revision_does_not_spread_from_a_low_ordinal,
        a_bad_revision_does_not_spread_while_the_operator_is_away,
        a_crashing_deployment_stops_at_one_member_until_it_is_fixed,
    ]
}

async fn a_crashing_revision_stops_at_one_member_until_it_is_fixed(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    let (disks, bad) = (queue.disks().await?, Fault::CrashLoop.image());

    queue.set_image(bad).await?;
    let message = queue.stalled("RolloutFailed").await?;
    assert!(message.contains("queue-2"), "{message}");
    assert_eq!(queue.history().await?.restarted(), ["queue-2"]);

    for ordinal in [0, 1] {
        assert_eq!(queue.recreate(ordinal).await?.image(), V1);
        queue.runs(ordinal, V1).await?;
    }
    queue.stalled("RolloutFailed").await?;
    assert_eq!(queue.history().await?.started_on(bad), ["queue-2"]);

    t.mark().await?;
    queue.set_image(V2).await?;
    queue.ready().await?;
    assert_eq!(queue.images().await?, [V2; 3]);
    assert_eq!(queue.history().await?.fewest_available(), 2);
    assert_eq!(queue.disks().await?, disks);
    Ok(())
}

async fn going_back_restarts_only_the_broken_member(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    queue.set_image(Fault::CrashLoop.image()).await?;
    queue.stalled("RolloutFailed").await?;

    queue.set_image(V1).await?;

    queue.ready().await?;
    assert_eq!(queue.history().await?.restarted(), ["queue-2", "queue-2"]);
    Ok(())
}

async fn a_revision_that_is_never_ready_fails_at_the_deadline(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    queue.set_image(Fault::Unready.image()).await?;
    queue
        .pod_that(2, "runs the new image", |pod| pod.image() != V1 && !pod.node().is_empty())
        .await?;
    assert!(queue.reconciled().await?.is("Reconciling"), "it still has ten minutes");

    queue.patch(json!({"rollout": {"progressDeadline": "4s"}})).await?;

    let message = queue.stalled("RolloutFailed").await?;
    assert!(message.contains("queue-2"), "{message}");
    assert_eq!(queue.history().await?.restarted(), ["queue-2"]);
    Ok(())
}

async fn a_missing_image_fails_at_the_deadline_and_can_be_fixed(t: &TestContext) -> Result<()> {
    let deadline = json!({"rollout": {"progressDeadline": "2s"}});
    let queue = t.persistent("queue").with(deadline).running().await?;

    queue.set_image(Fault::ImageError.image()).await?;
    queue
        .pod_that(2, "cannot pull", |pod| pod.waiting_reason() == Some("ImagePullBackOff"))
        .await?;
    queue.stalled("RolloutFailed").await?;
    queue.hang_on_stop(2);
    queue.set_image(V2).await?;
    queue.pod_that(2, "is stopping", Pod::is_terminating).await?;
    queue.let_restart(2).await?;

    queue.ready().await?;
    assert_eq!(queue.history().await?.restarted(), ["queue-2", "queue-2", "queue-1", "queue-0"]);
    Ok(())
}

async fn a_bad_revision_does_not_spread_from_a_low_ordinal(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    let bad = Fault::CrashLoop.image();
    queue.fail(0, Fault::Unready).await?;
    queue.set_image(bad).await?;
    queue.pod_that(0, "is updated", |pod| pod.image() == bad).await?;
    queue.cure(0);
    queue.stalled("RolloutFailed").await?;

    assert_eq!(queue.recreate(2).await?.image(), V1);

    queue.runs(2, V1).await?;
    queue.reconciled().await?;
    assert_eq!(queue.history().await?.started_on(bad), ["queue-0"]);
    Ok(())
}

async fn a_bad_revision_does_not_spread_while_the_operator_is_away(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    queue.set_image(Fault::CrashLoop.image()).await?;
    queue.stalled("RolloutFailed").await?;

    t.operator.kill();

    assert_eq!(queue.recreate(1).await?.image(), V1);
    t.operator.start().await?;
    queue.runs(1, V1).await?;
    queue.reconciled().await?;
    queue.stalled("RolloutFailed").await?;
    assert_eq!(queue.history().await?.restarted(), ["queue-2", "queue-1"]);
    Ok(())
}

async fn a_crashing_deployment_stops_at_one_member_until_it_is_fixed(
    t: &TestContext,
) -> Result<()> {
    let web = t.bucket("web").running().await?;

    web.set_image(Fault::CrashLoop.image()).await?;
    web.stalled("RolloutFailed").await?;
    assert_eq!(web.history().await?.stopped().len(), 1);

    web.set_image(V2).await?;
    let ready = web.ready().await?;
    let history = web.history().await?;
    let of_the_fix = |it: &fleetwright_e2e::Status| {
        it.json["observedGeneration"] == ready.json["observedGeneration"]
    };
    assert!(!history.statuses().iter().any(|it| of_the_fix(it) && it.is("Stalled")), "{history}");
    assert_eq!(history.started_on(V2).len(), 3);
    assert_eq!(history.fewest_available(), 2);
    Ok(())
}

async fn no_member_is_stopped_for_a_template_that_pod_security_refuses(
    t: &TestContext,
) -> Result<()> {
    let fleets = [t.persistent("queue").running().await?, t.bucket("web").running().await?];
    t.proxy.expect_refusals("pods");
    t.kubectl(&["label", "namespace", &t.namespace, "pod-security.kubernetes.io/enforce=baseline"])
        .await?;
    let host_pid = r#"--overrides={"apiVersion": "v1", "spec": {"hostPID": true}}"#;
    let probe = ["run", "probe", "--image", V1, host_pid, "--dry-run=server"];
    t.eventually("the label to be in force", async || {
        let refusal = t.kubectl(&probe).await.err().context("it was admitted")?.to_string();
        ensure!(refusal.contains("violates PodSecurity"), "{refusal}");
        Ok(())
    })
    .await?;

    for fleet in &fleets {
        fleet.patch(json!({"template": {"spec": {"hostPID": true}}})).await?;
        let message = fleet.stalled("PodRefused").await?;
        assert!(
            message.contains("violates PodSecurity") && message.contains("hostPID"),
            "{message}"
        );
    }
    t.check_undisturbed().await?;

    for fleet in &fleets {
        fleet.patch(json!({"template": {"spec": {"hostPID": null}}})).await?;
        fleet.ready().await?;
    }
    let never_started = t.persistent("new").with_pod(json!({"hostPID": true})).create().await?;
    assert!(never_started.stalled("PodRefused").await?.contains("violates PodSecurity"));
    Ok(())
}
