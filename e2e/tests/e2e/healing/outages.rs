//! Promise 2: a shared outage does not count.

use fleetwright_e2e::prelude::*;
use jiff::Timestamp;

pub(super) fn tests() -> Tests {
    tests![
        the_delay_starts_when_the_last_peer_is_back,
        a_peer_that_blinks_while_the_operator_is_away_restarts_the_delay,
        peers_must_have_been_ready_for_the_stability_window,
        a_recreated_pod_gets_the_whole_delay_on_its_own_disk,
    ]
}

/// The default `--member-replacement-delay`.
const DELAY: i64 = 600;

/// Kubernetes stores whole seconds, so the operator may add one to be sure.
#[track_caller]
fn assert_due(due: Timestamp, seconds: i64, start: Timestamp) {
    let wait = due.duration_since(start).as_secs();
    assert!((seconds..=seconds + 1).contains(&wait), "it is due after {wait}s, not {seconds}s");
}

async fn the_delay_starts_when_the_last_peer_is_back(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    for ordinal in 0..3 {
        queue.fail(ordinal, Fault::Unready).await?;
    }
    queue.cure(0);
    t.outlast(queue.runs(0, V1).await?.since(), 3).await;
    let status = queue.member_waits(1, "PeersDown").await?;
    assert!(status.member("queue-1")["actAt"].is_null(), "no delay runs yet");

    queue.cure(2);

    let back = queue.runs(2, V1).await?.since();
    assert_due(queue.replacement_time(1).await?, DELAY, back);
    t.check_undisturbed().await
}

async fn a_peer_that_blinks_while_the_operator_is_away_restarts_the_delay(
    t: &TestContext,
) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    queue.spoil_disk(1).await?;
    queue.replacement_time(1).await?;
    t.operator.kill();
    t.outlast(Timestamp::now(), 3).await;

    queue.fail(0, Fault::Unready).await?;
    queue.cure(0);
    let back = queue.runs(0, V1).await?.since();
    t.operator.start().await?;

    queue.reconciled().await?;
    assert_due(queue.replacement_time(1).await?, DELAY, back);
    Ok(())
}

async fn peers_must_have_been_ready_for_the_stability_window(t: &TestContext) -> Result<()> {
    t.operator.start_with(&["--peer-stability-window=1h"]).await?;
    let queue = t.persistent("queue").running().await?;
    let steady_since = queue.pod(0).await?.since().max(queue.pod(2).await?.since());

    queue.spoil_disk(1).await?;
    queue.hasten().await?;
    t.outlast(Timestamp::now(), 3).await;

    queue.reconciled().await?;
    assert_due(queue.replacement_time(1).await?, 3600, steady_since);
    t.check_undisturbed().await
}

async fn a_recreated_pod_gets_the_whole_delay_on_its_own_disk(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    let disk = queue.spoil_disk(1).await?;
    // Long enough to tell the delays apart, and the new Pod from one that the disk was made for.
    t.outlast(Timestamp::now(), 4).await;

    queue.recreate(1).await?;
    let pod = queue.pod_that(1, "crashes", |pod| pod.waiting_reason().is_some()).await?;

    let since = json!(pod.since());
    queue.until("to see the new Pod", |it| it.member("queue-1")["since"] == since).await?;
    queue.reconciled().await?;
    assert_due(queue.replacement_time(1).await?, DELAY, pod.since());
    assert_eq!(queue.disk(1).await?, disk);
    Ok(())
}
