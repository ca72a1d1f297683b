//! `maintenance.windows` delay the start of a rollout, and nothing else.

use fleetwright_e2e::prelude::*;
use jiff::{SignedDuration, Timestamp, Unit};

pub(super) fn tests() -> Tests {
    tests![
        a_rollout_starts_by_itself_when_the_window_opens,
        a_rollout_that_has_begun_outlasts_its_window,
        healing_and_scaling_do_not_wait_and_keep_to_the_old_revision,
        the_fix_of_a_failed_rollout_does_not_wait,
        a_deployment_waits_for_the_window_but_its_fix_does_not,
    ]
}

/// A window of an hour from this minute, given in a zone that is 5:45 ahead of UTC all year.
fn window_from(start: Timestamp) -> Result<Value> {
    const ZONE: &str = "Asia/Kathmandu";
    let local = start.in_tz(ZONE)?;
    let [day, start] = ["%a", "%H:%M"].map(|format| local.strftime(format).to_string());
    let window = json!({"days": [day], "start": start, "duration": "1h", "timeZone": ZONE});
    Ok(json!({"maintenance": {"windows": [window]}}))
}

fn open() -> Result<Value> {
    window_from(Timestamp::now())
}

fn closed() -> Result<Value> {
    window_from(Timestamp::now() + SignedDuration::from_hours(30))
}

async fn a_rollout_starts_by_itself_when_the_window_opens(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").with(closed()?).running().await?;
    queue.set_image(V2).await?;
    queue.reason("WaitingForWindow").await?;
    t.check_undisturbed().await?;

    // The first whole minute that is at least five seconds away.
    let opens = (Timestamp::now() + SignedDuration::from_secs(35)).round(Unit::Minute)?;
    queue.patch(window_from(opens)?).await?;
    t.outlast(opens, 0).await;

    queue.ready().await?;
    let first_stop = t.proxy.writes().into_iter().find(Call::is_destructive);
    assert!(first_stop.context("nothing was stopped")?.at >= opens);
    Ok(())
}

async fn a_rollout_that_has_begun_outlasts_its_window(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").with(open()?).running().await?;
    queue.hang_on_stop(2);
    queue.set_image(V2).await?;
    queue.pod_that(2, "is stopping", Pod::is_terminating).await?;

    queue.patch(closed()?).await?;
    t.operator.start().await?;
    queue.let_stop(2);

    queue.ready().await?;
    assert_eq!(queue.images().await?, [V2; 3]);
    Ok(())
}

async fn healing_and_scaling_do_not_wait_and_keep_to_the_old_revision(
    t: &TestContext,
) -> Result<()> {
    let opens = (Timestamp::now() + SignedDuration::from_hours(30)).round(Unit::Minute)?;
    let queue = t.persistent("queue").with(window_from(opens)?).running().await?;
    queue.set_image(V2).await?;
    let message = queue.reason("WaitingForWindow").await?;
    assert!(message.contains(&opens.strftime("%F %T UTC").to_string()), "{message}");

    queue.spoil_disk(1).await?;
    queue.hasten().await?;
    queue.replaced(1).await?;
    queue.relax().await?;
    queue.scale(4).await?;
    queue.counts_ready(4).await?;

    queue.reason("WaitingForWindow").await?;
    assert_eq!(queue.images().await?, [V1; 4]);
    Ok(())
}

async fn the_fix_of_a_failed_rollout_does_not_wait(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").with(open()?).running().await?;

    check_fix_is_prompt(&queue).await
}

async fn a_deployment_waits_for_the_window_but_its_fix_does_not(t: &TestContext) -> Result<()> {
    let web = t.bucket("web").with(closed()?).running().await?;
    web.set_image(V3).await?;
    web.reason("WaitingForWindow").await?;
    t.check_undisturbed().await?;
    web.patch(open()?).await?;
    web.ready().await?;

    check_fix_is_prompt(&web).await
}

async fn check_fix_is_prompt(fleet: &Fleet<'_>) -> Result<()> {
    fleet.set_image(Fault::CrashLoop.image()).await?;
    fleet.stalled("RolloutFailed").await?;
    fleet.patch(closed()?).await?;

    fleet.set_image(V2).await?;

    fleet.ready().await?;
    assert_eq!(fleet.images().await?, [V2; 3]);
    Ok(())
}
