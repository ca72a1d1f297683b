//! Kills the operator after its Nth write, for every N until a run needs fewer.
//!
//! How many statuses a run writes depends on timing. They are counted apart from the other writes,
//! so that none of those is ever stepped over.

use fleetwright_e2e::prelude::*;

use super::story::{Stage, Story};

pub(super) fn tests() -> Tests {
    let mut tests = Tests::default();
    for story in Story::ALL {
        for (statuses, kind) in [(true, "status"), (false, "other")] {
            let name = format!("{}_survives_a_kill_after_each_{kind}_write", story.name());
            let test = async move |t: &TestContext| sweep(t, story, statuses).await;
            tests = tests.with(&format!("{}::{name}", module_path!()), test);
        }
    }
    tests.without_operator().slow()
}

async fn sweep(t: &TestContext, story: Story, statuses: bool) -> Result<()> {
    let mut stage = Stage::set(t).await?;
    let mut last_writes = Vec::new();
    for nth in 1.. {
        stage.prepare(story).await?;
        let last_write = play(t, &stage, story, nth, statuses).await;
        match last_write.with_context(|| format!("with a kill after write {nth}"))? {
            Some(write) => last_writes.push(write),
            None => break,
        }
    }
    let met_the_crux = last_writes.iter().any(|write| statuses || story.turns_on(write));
    ensure!(met_the_crux, "the sweep ended early, after {} kills", last_writes.len());
    Ok(())
}

/// Plays the story once, and returns the write after which the operator was killed, if it came.
async fn play(
    t: &TestContext,
    stage: &Stage<'_>,
    story: Story,
    nth: usize,
    statuses: bool,
) -> Result<Option<Call>> {
    let counts =
        move |call: &Call| call.is_write() && statuses == (call.resource == "fleets/status");
    let death = t.proxy.cut_off_after(nth, counts);
    stage.begin(story).await?;
    let last_write = tokio::select! {
        biased;
        write = death.caught(1) => Some(write?),
        ended = stage.end(story) => ended.map(|()| None)?,
    };
    if let Some(write) = &last_write {
        restart(t, stage, write).await?;
        stage.end(story).await.with_context(|| format!("after {write}"))?;
    }
    stage.check(story).await?;
    Ok(last_write)
}

/// Kubernetes first gets to act on the last write with no operator there.
async fn restart(t: &TestContext, stage: &Stage<'_>, last: &Call) -> Result<()> {
    t.operator.kill();
    let answer = || t.proxy.writes().iter().rfind(|call| call.at == last.at)?.code;
    t.eventually("the last write to land", async || answer().context("it has no answer")).await?;
    stage.lull().await?;
    t.proxy.reconnect();
    t.operator.start().await
}
