//! Promise 4: a member that is Ready again before its claim is deleted keeps its disk.

use fleetwright_api_types::keys::REPLACING;
use fleetwright_e2e::Disk;
use fleetwright_e2e::prelude::*;
use jiff::Timestamp;
use kube::api::{DeleteParams, Preconditions};

use super::{after, conflict, deletes_a_claim, deletes_a_pod, marks_a_claim};

pub(super) fn tests() -> Tests {
    tests![
        a_member_that_recovers_as_its_claim_is_marked_is_not_touched,
        a_member_that_recovers_as_its_pod_is_removed_is_not_touched,
        a_member_whose_new_pod_is_ready_keeps_its_disk,
        a_delete_still_in_flight_cannot_strike_a_member_that_recovered,
        a_claim_that_took_the_judged_ones_name_is_not_deleted,
        a_kill_after_the_pod_is_removed_does_not_restart_the_delay,
        intent_is_cleared_if_the_member_recovered_while_the_operator_was_away,
        a_member_that_recovered_and_failed_again_unseen_gets_the_whole_delay,
        a_mark_restored_from_a_backup_is_cleared_and_deletes_nothing,
        a_pause_in_mid_replacement_saves_the_disk,
    ]
}

/// Takes member 1 down on a bad disk, with its replacement a second away.
async fn doom(queue: &Fleet<'_>) -> Result<Disk> {
    let disk = queue.spoil_disk(1).await?;
    queue.hasten().await?;
    Ok(disk)
}

async fn recover(t: &TestContext, queue: &Fleet<'_>, disk: &Disk) -> Result<()> {
    t.sim.mend_volume(&disk.volume);
    queue.runs(1, V1).await.map(drop)
}

/// Dooms member 1, and kills the operator as soon as it has made such a write.
async fn killed_after(
    t: &TestContext,
    queue: &Fleet<'_>,
    write: fn(&Call) -> bool,
) -> Result<Disk> {
    let last = t.proxy.cut_off_after(1, write);
    let disk = doom(queue).await?;
    last.caught(1).await?;
    t.operator.kill();
    let landed = || t.proxy.writes().iter().any(|call| write(call) && call.succeeded());
    t.eventually("the write to land", async || landed().then_some(()).context("not yet")).await?;
    t.proxy.reconnect();
    Ok(disk)
}

async fn a_member_that_recovers_as_its_claim_is_marked_is_not_touched(
    t: &TestContext,
) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    let mark = t.proxy.hold(marks_a_claim);
    let disk = doom(&queue).await?;
    mark.arrived().await?;

    recover(t, &queue, &disk).await?;
    mark.release();

    queue.called_off().await?;
    queue.ready().await?;
    t.check_undisturbed().await
}

async fn a_member_that_recovers_as_its_pod_is_removed_is_not_touched(
    t: &TestContext,
) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    let removal = t.proxy.hold(deletes_a_pod);
    let disk = doom(&queue).await?;
    removal.arrived().await?;
    let claim = t.get::<PersistentVolumeClaim>("data-queue-1").await?;
    assert!(claim.annotations()[REPLACING].contains(&disk.claim_uid), "the intent comes first");

    recover(t, &queue, &disk).await?;
    removal.release();

    conflict(t, deletes_a_pod).await?;
    queue.called_off().await?;
    queue.ready().await?;
    t.check_undisturbed().await
}

async fn a_member_whose_new_pod_is_ready_keeps_its_disk(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    let old = queue.pod(1).await?.uid();
    let goes_on = |call: &Call| call.is(Verb::Get, "fleets") || call.is_write();
    let next_request = t.proxy.hold(after(deletes_a_pod, goes_on));
    let disk = doom(&queue).await?;
    next_request.arrived().await?;

    queue.pod_that(1, "is new", |pod| pod.uid() != old).await?;
    recover(t, &queue, &disk).await?;
    next_request.release();

    queue.called_off().await?;
    queue.ready().await?;
    assert_eq!(queue.disk(1).await?, disk);
    assert!(queue.events("MemberReplaced").await?.is_empty());
    Ok(())
}

async fn a_delete_still_in_flight_cannot_strike_a_member_that_recovered(
    t: &TestContext,
) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    let stuck = t.proxy.inject(Trouble::Timeout, 1, deletes_a_claim);
    let disk = doom(&queue).await?;
    let sent = stuck.caught(1).await?.body["preconditions"].take();
    t.operator.kill();
    recover(t, &queue, &disk).await?;
    t.operator.start().await?;
    queue.called_off().await?;

    let text = |key: &str| sent[key].as_str().map(str::to_owned);
    let preconditions =
        Preconditions { uid: text("uid"), resource_version: text("resourceVersion") };
    let late = DeleteParams::default().preconditions(preconditions);
    let outcome = t.api::<PersistentVolumeClaim>().delete("data-queue-1", &late).await;

    assert!(matches!(outcome, Err(kube::Error::Api(status)) if status.code == 409));
    queue.check_disks_kept().await
}

async fn a_claim_that_took_the_judged_ones_name_is_not_deleted(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    queue.hang_on_stop(1);
    let deletion = t.proxy.hold(deletes_a_claim);
    doom(&queue).await?;
    deletion.arrived().await?;

    t.delete::<PersistentVolumeClaim>("data-queue-1").await?;
    queue.let_stop(1);
    queue.runs(1, V1).await?;
    t.mark().await?;
    deletion.release();

    conflict(t, deletes_a_claim).await?;
    queue.called_off().await?;
    queue.ready().await?;
    t.check_undisturbed().await
}

async fn a_kill_after_the_pod_is_removed_does_not_restart_the_delay(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    let old = queue.pod(1).await?.uid();
    killed_after(t, &queue, deletes_a_pod).await?;
    let crashes_anew = |pod: &Pod| pod.uid() != old && pod.waiting_reason().is_some();
    queue.pod_that(1, "is new and crashes", crashes_anew).await?;

    // A delay that began again would now outlast the test.
    queue.relax().await?;
    t.operator.start().await?;

    queue.replaced(1).await
}

async fn intent_is_cleared_if_the_member_recovered_while_the_operator_was_away(
    t: &TestContext,
) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    let disk = killed_after(t, &queue, marks_a_claim).await?;

    recover(t, &queue, &disk).await?;
    t.operator.start().await?;

    queue.called_off().await?;
    t.check_undisturbed().await
}

async fn a_member_that_recovered_and_failed_again_unseen_gets_the_whole_delay(
    t: &TestContext,
) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    let disk = killed_after(t, &queue, marks_a_claim).await?;
    queue.relax().await?;
    t.outlast(Timestamp::now(), 2).await;

    recover(t, &queue, &disk).await?;
    queue.fail(1, Fault::CrashLoop).await?;
    t.operator.start().await?;

    queue.called_off().await?;
    let wait = queue.replacement_time(1).await?.duration_since(queue.pod(1).await?.since());
    assert!(wait.as_mins() >= 10, "only {wait:#}");
    t.check_undisturbed().await
}

async fn a_mark_restored_from_a_backup_is_cleared_and_deletes_nothing(
    t: &TestContext,
) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    let down = queue.spoil_disk(1).await?;
    let intent = |uid: &str| json!({"uid": uid, "at": "2020-01-01T00:00:00Z"}).to_string();

    for (ordinal, mark) in [(0, intent("another")), (1, intent(&down.claim_uid)), (2, "{".into())] {
        let marked = json!({"metadata": {"annotations": {REPLACING: mark}}});
        t.patch::<PersistentVolumeClaim>(&queue.claim(ordinal), marked).await?;
    }

    queue.called_off().await?;
    t.check_undisturbed().await
}

async fn a_pause_in_mid_replacement_saves_the_disk(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    let read = t.proxy.hold(after(deletes_a_pod, |call| call.is(Verb::Get, "fleets")));
    doom(&queue).await?;
    read.arrived().await?;

    queue.set_paused(true).await?;
    read.release();

    queue.called_off().await
}
