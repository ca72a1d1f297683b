//! Runs tests side by side, under the command line of Rust's own test runner.

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, anyhow};
use futures::FutureExt;
use libtest_mimic::{Arguments, Completion, Failed, Trial};
use tokio::runtime::Runtime;
use tokio::sync::{Mutex, Semaphore};

use crate::TestContext;
use crate::report::report;
use crate::shared::LazyCluster;
use crate::suite::{Body, Group, Skipped, Test, Tests};

struct Runner {
    /// Each group's cluster, and its limit on how many tests run at once.
    groups: BTreeMap<Group, (LazyCluster, Semaphore)>,
    /// A line of `MILLISECONDS NAME` for each test that has run.
    times: Mutex<String>,
    runtime: Runtime,
}

/// The `main` of the test binary.
pub fn run(lists: impl IntoIterator<Item = Tests>) -> Result<ExitCode> {
    let mut tests = lists.into_iter().fold(Tests::default(), Tests::and);
    if let Ok(names) = std::env::var("FLEETWRIGHT_E2E_ONLY") {
        tests = tests.only(&names)?;
    }
    tests.0.sort_by_key(|test| !test.slow);
    let mut arguments = Arguments::from_args();
    // A test holds a thread while it waits for its group, and must not hold up other groups.
    arguments.test_threads.get_or_insert(tests.0.len());

    let open = |group: Group| (group, (LazyCluster::default(), Semaphore::new(group.at_once())));
    let groups = tests.0.iter().map(|test| open(test.group)).collect();
    let runner = Arc::new(Runner { groups, times: Mutex::default(), runtime: Runtime::new()? });
    let trials = tests.0.into_iter().map(|test| {
        let runner = runner.clone();
        Trial::ignorable_test(test.name.clone(), move || {
            conclude(runner.runtime.block_on(runner.run(test)))
        })
    });
    let conclusion = libtest_mimic::run(&arguments, trials.collect());
    runner.groups.values().for_each(|(cluster, _)| runner.runtime.block_on(cluster.stop()));
    if let Some(path) = std::env::var_os("FLEETWRIGHT_E2E_TIMES") {
        std::fs::write(path, &*runner.times.blocking_lock()).context("cannot save the times")?;
    }
    Ok(conclusion.exit_code())
}

impl Runner {
    async fn run(&self, test: Test) -> Result<()> {
        let (cluster, limit) = &self.groups[&test.group];
        let _permit = limit.acquire().await?;
        let started = Instant::now();
        let outcome = match test.body {
            Body::Standalone(story) => story().await,
            Body::InNamespace(story) => {
                let t = TestContext::open(cluster.get().await?, &test.name).await?;
                perform(t, test.operator, async |t| story(t).await).await
            }
        };
        let line = format!("{} {}\n", started.elapsed().as_millis(), test.name);
        self.times.lock().await.push_str(&line);
        outcome
    }
}

impl TestContext {
    /// Lends a second namespace with an operator of its own.
    pub async fn with_neighbour(
        &self,
        story: impl AsyncFnOnce(&TestContext) -> Result<()>,
    ) -> Result<()> {
        let neighbour = TestContext::open(self.cluster.clone(), "neighbour").await?;
        perform(neighbour, true, story).await
    }
}

async fn perform(
    t: TestContext,
    operator: bool,
    story: impl AsyncFnOnce(&TestContext) -> Result<()>,
) -> Result<()> {
    let outcome = play(&t, operator, story(&t)).await;
    explain(&t, outcome).await.and(t.close().await)
}

async fn play(
    t: &TestContext,
    operator: bool,
    story: impl Future<Output = Result<()>>,
) -> Result<()> {
    if operator {
        t.operator.start().await?;
    }
    AssertUnwindSafe(story).catch_unwind().await.map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        anyhow!("{}", text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("the test panicked"))
    })??;
    t.check_conduct()
}

async fn explain(t: &TestContext, outcome: Result<()>) -> Result<()> {
    match outcome {
        Err(error) if !error.is::<Skipped>() => Err(anyhow!("{error:#}\n{}", report(t).await)),
        outcome => outcome,
    }
}

fn conclude(outcome: Result<()>) -> Result<Completion, Failed> {
    match outcome {
        Ok(()) => Ok(Completion::Completed),
        Err(error) if error.is::<Skipped>() => Ok(Completion::ignored_with(error)),
        Err(error) => Err(format!("{error:#}").into()),
    }
}
