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
use crate::suite::{Body, Skipped, Test, Tests};

/// Limits the tests of all groups that run several at once. They mostly wait, so there can be more
/// of them than cores. With still more, each takes more processor time, and the run takes longer.
static SIDE_BY_SIDE: Semaphore = Semaphore::const_new(10);

/// How late Linux may end a sleep, in nanoseconds. The runtimes of a few dozen Go programs each
/// wake thousands of times a second, and with this most of those wake-ups fall together.
const TIMER_SLACK: u64 = 2_000_000;

/// What the tests of a group share. Its cluster stops when the last of them has ended.
struct Shared {
    cluster: LazyCluster,
    /// Limits how many of them run at once.
    limit: Semaphore,
}

/// The `main` of the test binary. `list` is called once for each time that the tests are to run.
pub fn run(list: fn() -> Tests) -> Result<ExitCode> {
    // Every thread and process that starts from here on inherits it.
    rustix::thread::set_current_timer_slack(TIMER_SLACK.try_into().ok())?;
    let repeat = std::env::var("FLEETWRIGHT_E2E_REPEAT").map_or(Ok(1), |it| it.parse());
    let repeat: usize = repeat.context("FLEETWRIGHT_E2E_REPEAT must be a number")?;
    let mut tests = (0..repeat).map(|_| list()).fold(Tests::default(), Tests::and);
    if let Ok(names) = std::env::var("FLEETWRIGHT_E2E_ONLY") {
        tests = tests.only(&names)?;
    }
    tests.0.sort_by_key(|test| !test.slow);
    let mut arguments = Arguments::from_args();
    // A test holds a thread while it waits for its group, and must not hold up other groups.
    arguments.test_threads.get_or_insert(tests.0.len());

    // A line of `MILLISECONDS NAME` for each test that has run.
    let times = Arc::new(Mutex::new(String::new()));
    let (runtime, mut groups) = (Runtime::new()?, BTreeMap::new());
    let trial = |test: Test| {
        let limit = Semaphore::new(test.group.at_once());
        let new = Arc::new(Shared { cluster: LazyCluster::default(), limit });
        let shared = groups.entry(test.group).or_insert(new).clone();
        let (runtime, times) = (runtime.handle().clone(), times.clone());
        Trial::ignorable_test(test.name.clone(), move || {
            conclude(runtime.block_on(run_in_turn(test, shared, &times)))
        })
    };
    let trials = tests.0.into_iter().map(trial).collect();
    drop(groups);
    let conclusion = libtest_mimic::run(&arguments, trials);
    if let Some(path) = std::env::var_os("FLEETWRIGHT_E2E_TIMES") {
        std::fs::write(path, &*times.blocking_lock()).context("cannot save the times")?;
    }
    Ok(conclusion.exit_code())
}

async fn run_in_turn(test: Test, shared: Arc<Shared>, times: &Mutex<String>) -> Result<()> {
    let _permit = shared.limit.acquire().await?;
    let _other = if test.group.at_once() > 1 { Some(SIDE_BY_SIDE.acquire().await?) } else { None };
    let started = Instant::now();
    let outcome = match test.body {
        Body::Standalone(story) => story().await,
        Body::InNamespace(story) => {
            let t = TestContext::open(shared.cluster.get().await?, &test.name).await?;
            perform(t, test.operator, async |t| story(t).await).await
        }
    };
    times.lock().await.push_str(&format!("{} {}\n", started.elapsed().as_millis(), test.name));
    outcome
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

    /// Lends a second namespace whose operator is not started.
    pub async fn with_idle_neighbour(
        &self,
        story: impl AsyncFnOnce(&TestContext) -> Result<()>,
    ) -> Result<()> {
        perform(TestContext::open(self.cluster.clone(), "neighbour").await?, false, story).await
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
        Err(error) if !error.is::<Skipped>() => Err(anyhow!(report(t, &error).await)),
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
