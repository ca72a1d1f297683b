//! Requests that fail, hang, or succeed without the operator hearing of it.

use std::collections::HashSet;

use fleetwright_e2e::prelude::*;

use super::story::{Stage, Story};

pub(super) fn tests() -> Tests {
    let mut tests = Tests::default();
    for story in Story::ALL {
        let name = format!("{}::{}_survives_a_request_that_hangs", module_path!(), story.name());
        tests = tests.with(&name, async move |t: &TestContext| hang(t, story).await);
    }
    tests
        .and(tests![
            all_work_survives_a_409_on_each_write,
            all_work_survives_a_429_on_each_write,
            all_work_survives_a_500_on_each_write,
            all_work_survives_a_lost_answer_to_each_write,
            all_work_survives_a_500_on_each_read,
        ])
        .without_operator()
}

async fn hang(t: &TestContext, story: Story) -> Result<()> {
    let mut stage = Stage::set(t).await?;
    play(t, &mut stage, story, Trouble::Timeout, 1, move |call| story.turns_on(call)).await
}

async fn all_work_survives_a_409_on_each_write(t: &TestContext) -> Result<()> {
    // To the create of an Event, a 409 says that it is there.
    play_all(t, Trouble::Status(409), |call| call.is_write() && call.resource != "events").await
}

async fn all_work_survives_a_429_on_each_write(t: &TestContext) -> Result<()> {
    play_all(t, Trouble::Status(429), Call::is_write).await
}

async fn all_work_survives_a_500_on_each_write(t: &TestContext) -> Result<()> {
    play_all(t, Trouble::Status(500), Call::is_write).await
}

async fn all_work_survives_a_lost_answer_to_each_write(t: &TestContext) -> Result<()> {
    play_all(t, Trouble::LostAnswer, Call::is_write).await
}

async fn all_work_survives_a_500_on_each_read(t: &TestContext) -> Result<()> {
    play_all(t, Trouble::Status(500), |call| matches!(call.verb, Verb::Get | Verb::List)).await
}

/// Plays every story, troubling the first attempt at each request that `picks`.
async fn play_all(t: &TestContext, trouble: Trouble, picks: fn(&Call) -> bool) -> Result<()> {
    let mut stage = Stage::set(t).await?;
    for story in Story::ALL {
        let mut tried = HashSet::new();
        let is_first = move |call: &Call| picks(call) && tried.insert(purpose(call));
        play(t, &mut stage, story, trouble, usize::MAX, is_first).await.context(story.name())?;
    }
    Ok(())
}

async fn play(
    t: &TestContext,
    stage: &mut Stage<'_>,
    story: Story,
    trouble: Trouble,
    times: usize,
    matches: impl FnMut(&Call) -> bool + Send + 'static,
) -> Result<()> {
    stage.prepare(story).await?;
    let injection = t.proxy.inject(trouble, times, matches);
    stage.begin(story).await?;
    stage.end(story).await?;
    ensure!(injection.hits() > 0, "no request was troubled");
    stage.check(story).await
}

/// What a request is for. Two attempts at one thing agree in it, though their bodies differ.
fn purpose(call: &Call) -> String {
    let status = &call.body["status"];
    let memory = [&status["replacements"][0]["committed"], &status["rollout"]["revision"]];
    // The last operation of a JSON patch, after those that test.
    let value = call.body.as_array().and_then(|operations| operations.last());
    format!("{call} {memory:?} {value:?}")
}
