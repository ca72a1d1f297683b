//! Kills the operator after each of its writes.
//!
//! A story is first played with a kill after every write, so that each write is the last of one
//! process and the next is the first of another. It is then played with a kill after every third
//! write, from each starting point, so that a new process also makes several writes in a row.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use fleetwright_e2e::prelude::*;

use super::story::{Stage, Story};

/// The write after which the first kill comes, and the number of writes from one kill to the next.
const PLAYS: [(usize, usize); 4] = [(1, 1), (1, 3), (2, 3), (3, 3)];
/// No story has this many writes, unless the operator starts over after each kill.
const MOST_KILLS: usize = 80;

pub(super) fn tests() -> Tests {
    let mut tests = Tests::default();
    for story in Story::ALL {
        let name = format!("{}::{}_survives_a_kill_after_each_write", module_path!(), story.name());
        tests = tests.with(&name, async move |t: &TestContext| sweep(t, story).await);
    }
    tests.without_operator().slow()
}

async fn sweep(t: &TestContext, story: Story) -> Result<()> {
    let mut stage = Stage::set(t).await?;
    for (first, stride) in PLAYS {
        stage.prepare(story).await?;
        let last_writes = play(t, &stage, story, first, stride).await;
        let last_writes = last_writes
            .with_context(|| format!("with kills from write {first}, {stride} apart"))?;
        let met_the_crux = last_writes.iter().any(|write| story.turns_on(write));
        ensure!(met_the_crux || stride > 1, "it ended early, after {} kills", last_writes.len());
    }
    Ok(())
}

/// Plays the story once, and returns the writes after which the operator was killed.
async fn play(
    t: &TestContext,
    stage: &Stage<'_>,
    story: Story,
    first: usize,
    stride: usize,
) -> Result<Vec<Call>> {
    let fatal = Arc::new(Mutex::new(HashSet::new()));
    let arm = |nth| {
        let fatal = fatal.clone();
        let is_spared = move |it: String| fatal.lock().is_ok_and(|fatal| fatal.contains(&it));
        t.proxy.cut_off_after(nth, move |call| {
            call.is_write() && !repeated_after_a_kill(call).is_some_and(&is_spared)
        })
    };
    let (mut last_writes, mut death) = (Vec::new(), arm(first));
    stage.begin(story).await?;
    loop {
        let write = tokio::select! {
            biased;
            write = death.caught(1) => write?,
            ended = stage.end(story) => {
                ended.with_context(|| format!("after {} kills", last_writes.len()))?;
                // The write that ended the story may have been the fatal one.
                if death.withdraw() == 0 {
                    break;
                }
                death.caught(1).await?
            }
        };
        ensure!(last_writes.len() < MOST_KILLS, "it gets no further than {write}");
        fatal.lock().iter_mut().for_each(|fatal| fatal.extend(repeated_after_a_kill(&write)));
        death = arm(stride);
        restart(t, stage, &write).await?;
        last_writes.push(write);
    }
    stage.check(story).await?;
    Ok(last_writes)
}

/// Names a write that is made again unless the next one follows it: a warning comes before its
/// status, and a member's stop before the partition that lets it through. Each is fatal only once.
fn repeated_after_a_kill(call: &Call) -> Option<String> {
    match call.resource.as_str() {
        "events" => Some(call.body["reason"].to_string()),
        "pods/eviction" | "pods" => Some(format!("{} {}", call.resource, call.name)),
        _ => None,
    }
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
