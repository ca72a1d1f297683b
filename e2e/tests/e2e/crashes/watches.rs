//! Watches that end, or that stay open and say nothing.

use fleetwright_e2e::prelude::*;

use super::story::{Stage, Story};

pub(super) fn tests() -> Tests {
    tests![
        a_silently_stalled_watch_is_noticed,
        all_work_survives_watches_that_drop_at_each_write,
        what_happened_while_the_api_server_was_unreachable_is_caught_up_on,
    ]
    .without_operator()
    .slow()
}

async fn a_silently_stalled_watch_is_noticed(t: &TestContext) -> Result<()> {
    let mut stage = Stage::set(t).await?;
    stage.prepare(Story::Replacement).await?;
    let watches = || t.proxy.calls().iter().filter(|call| call.is(Verb::Watch, "pods")).count();
    let before = watches();

    t.proxy.stall_watches();
    stage.begin(Story::Replacement).await?;

    stage.end(Story::Replacement).await?;
    let is_reopened = async || (watches() > before).then_some(()).context("there is none");
    t.eventually("a new watch", is_reopened).await?;
    stage.check(Story::Replacement).await
}

async fn all_work_survives_watches_that_drop_at_each_write(t: &TestContext) -> Result<()> {
    let mut stage = Stage::set(t).await?;
    for story in Story::ALL {
        stage.prepare(story).await?;
        stage.begin(story).await?;
        tokio::select! {
            ended = stage.end(story) => ended?,
            failed = drop_watches_at_each_write(t) => failed?,
        }
        stage.check(story).await.context(story.name())?;
    }
    Ok(())
}

async fn drop_watches_at_each_write(t: &TestContext) -> Result<()> {
    loop {
        let write = t.proxy.hold(Call::is_write);
        write.arrived().await?;
        t.proxy.drop_watches();
    }
}

async fn what_happened_while_the_api_server_was_unreachable_is_caught_up_on(
    t: &TestContext,
) -> Result<()> {
    let mut stage = Stage::set(t).await?;
    stage.prepare(Story::Replacement).await?;

    t.proxy.cut_off();
    stage.begin(Story::Replacement).await?;
    let noticed = || t.operator.log().contains("trying again").then_some(());
    t.eventually("the operator to notice", async || noticed().context("it has not")).await?;
    t.proxy.reconnect();

    stage.end(Story::Replacement).await?;
    stage.check(Story::Replacement).await
}
