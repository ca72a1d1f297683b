//! Runs tests side by side, under the command line of Rust's own test runner.

use std::panic::AssertUnwindSafe;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, anyhow};
use futures::FutureExt;
use libtest_mimic::{Arguments, Completion, Failed, Trial};
use tokio::runtime::Runtime;
use tokio::sync::{Mutex, OnceCell, RwLock};

use crate::TestContext;
use crate::report::report;
use crate::shared::LazyCluster;
use crate::suite::{Body, Lane, Skipped, Test, Tests};

/// Tests mostly wait, so there can be more of them than cores. `--test-threads` overrides this.
const SIDE_BY_SIDE: usize = 6;

struct Runner {
    cluster: LazyCluster,
    /// Written by a test that runs alone, and read by all others.
    stage: RwLock<()>,
    /// Held by a test that runs apart. The first waits until the crowd has left the stage.
    apart: Mutex<OnceCell<()>>,
    /// A line of `MILLISECONDS NAME` for each test that has run.
    times: Mutex<String>,
    runtime: Runtime,
}

/// The `main` of the test binary.
pub fn run(lists: impl IntoIterator<Item = Tests>) -> Result<ExitCode> {
    let mut arguments = Arguments::from_args();
    arguments.test_threads.get_or_insert(SIDE_BY_SIDE);
    let runtime = Runtime::new()?;
    let (cluster, stage, apart, times) = Default::default();
    let runner = Arc::new(Runner { cluster, stage, apart, times, runtime });

    let mut tests = lists.into_iter().fold(Tests::default(), Tests::and);
    if let Ok(names) = std::env::var("FLEETWRIGHT_E2E_ONLY") {
        tests = tests.only(&names)?;
    }
    let trials = in_order(tests.0).map(|test| {
        let runner = runner.clone();
        Trial::ignorable_test(test.name.clone(), move || {
            conclude(runner.runtime.block_on(runner.run(test)))
        })
    });
    let conclusion = libtest_mimic::run(&arguments, trials.collect());
    runner.runtime.block_on(runner.cluster.stop());
    if let Some(path) = std::env::var_os("FLEETWRIGHT_E2E_TIMES") {
        std::fs::write(path, &*runner.times.blocking_lock()).context("cannot save the times")?;
    }
    Ok(conclusion.exit_code())
}

/// A test that waits for its lane holds a thread, so the two narrow lanes take turns in the list.
fn in_order(mut tests: Vec<Test>) -> impl Iterator<Item = Test> {
    tests.sort_by_key(|test| (test.lane, matches!(test.body, Body::Standalone(_))));
    let mut from = |lane| tests.split_off(tests.partition_point(|test| test.lane < lane));
    let (apart, alone) = (from(Lane::Apart), from(Lane::Alone));
    let mut tail: Vec<_> =
        [apart, alone].into_iter().flat_map(|it| it.into_iter().enumerate()).collect();
    tail.sort_by_key(|(place, _)| *place);
    tests.into_iter().chain(tail.into_iter().map(|(_, test)| test))
}

impl Runner {
    async fn run(&self, test: Test) -> Result<()> {
        let _turn = match test.lane {
            Lane::Shared => (Some(self.stage.read().await), None, None),
            Lane::Alone => (None, Some(self.stage.write().await), None),
            Lane::Apart => {
                let turn = self.apart.lock().await;
                turn.get_or_init(async || drop(self.stage.write().await)).await;
                (None, None, Some(turn))
            }
        };
        let (name, started) = (test.name.clone(), Instant::now());
        let outcome = self.run_in_turn(test).await;
        let line = format!("{} {name}\n", started.elapsed().as_millis());
        self.times.lock().await.push_str(&line);
        outcome
    }

    async fn run_in_turn(&self, test: Test) -> Result<()> {
        match test.body {
            Body::Standalone(story) => {
                if test.lane == Lane::Alone {
                    self.cluster.stop().await;
                }
                story().await
            }
            Body::InScene(story) => {
                let scene = TestContext::open(self.cluster.get().await?, &test.name).await?;
                perform(scene, test.operator, async |scene| story(scene).await).await
            }
        }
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
    scene: TestContext,
    operator: bool,
    story: impl AsyncFnOnce(&TestContext) -> Result<()>,
) -> Result<()> {
    let outcome = play(&scene, operator, story(&scene)).await;
    explain(&scene, outcome).await.and(scene.close().await)
}

async fn play(
    scene: &TestContext,
    operator: bool,
    story: impl Future<Output = Result<()>>,
) -> Result<()> {
    if operator {
        scene.operator.start().await?;
    }
    AssertUnwindSafe(story).catch_unwind().await.map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        anyhow!("{}", text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("the test panicked"))
    })??;
    scene.check_conduct()
}

async fn explain(scene: &TestContext, outcome: Result<()>) -> Result<()> {
    match outcome {
        Err(error) if !error.is::<Skipped>() => Err(anyhow!("{error:#}\n{}", report(scene).await)),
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
