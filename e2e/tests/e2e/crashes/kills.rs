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
const MOST_KILLS: usize = 120;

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
        let (begin, end) = (stage.begin(story), async || stage.end(story).await);
        let which = || format!("with kills from write {first}, {stride} apart");
        let last_writes = kill_throughout(t, &stage.queue, (first, stride), begin, end).await;
        let last_writes = last_writes.with_context(which)?;
        stage.check(story).await.with_context(which)?;
        let met_the_crux = last_writes.iter().any(|write| story.turns_on(write));
        ensure!(met_the_crux || stride > 1, "it ended early, after {} kills", last_writes.len());
    }
    Ok(())
}

/// Plays a story once, and returns the writes after which the operator was killed.
pub(crate) async fn kill_throughout(
    t: &TestContext,
    fleet: &Fleet<'_>,
    (first, stride): (usize, usize),
    begin: impl Future<Output = Result<()>>,
    end: impl AsyncFn() -> Result<()>,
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
    begin.await?;
    loop {
        let write = tokio::select! {
            biased;
            write = death.caught(1) => write?,
            ended = end() => {
                ended.with_context(|| format!("after {} kills", last_writes.len()))?;
                // The write that ended the story may have been the fatal one.
                if death.withdraw() == 0 {
                    return Ok(last_writes);
                }
                death.caught(1).await?
            }
        };
        ensure!(last_writes.len() < MOST_KILLS, "it gets no further than {write}");
        fatal.lock().iter_mut().for_each(|fatal| fatal.extend(repeated_after_a_kill(&write)));
        death = arm(stride);
        restart(t, fleet, &write).await?;
        last_writes.push(write);
    }
}

/// Names a write that is made again unless the next one follows it: a warning comes before its
/// status, a member's stop before the partition that lets it through, and the saving of a volume
/// or a StatefulSet right before the step that needs it, as a Secret does before its Job, and
/// the move of the leader's Service before that of its label. Each is fatal only once.
fn repeated_after_a_kill(call: &Call) -> Option<String> {
    match call.resource.as_str() {
        "events" => Some(call.body["reason"].to_string()),
        "services" if call.body["kind"].is_null() => Some(call.body["spec"].to_string()),
        "pods/eviction" | "pods" | "persistentvolumes" | "controllerrevisions" | "secrets" => {
            Some(format!("{:?} {} {}", call.verb, call.resource, call.name))
        }
        _ => None,
    }
}

/// Kubernetes first gets to act on the last write with no operator there.
async fn restart(t: &TestContext, fleet: &Fleet<'_>, last: &Call) -> Result<()> {
    t.operator.kill();
    let answer = || t.proxy.writes().iter().rfind(|call| call.at == last.at)?.code;
    t.eventually("the last write to land", async || answer().context("it has no answer")).await?;
    let lull = async || {
        ensure!(!fleet.pods().await?.iter().any(Pod::is_terminating), "one is stopping");
        Ok(())
    };
    t.eventually("the Pods to stop", lull).await?;
    t.proxy.reconnect();
    t.operator.start().await
}
