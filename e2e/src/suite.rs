//! Lists of tests, and how each is to be run.

use std::fmt;

use anyhow::{Result, bail};
use futures::FutureExt;
use futures::future::LocalBoxFuture;

use crate::TestContext;

/// Lists tests of the form `async fn name(t: &TestContext) -> Result<()>`.
#[macro_export]
macro_rules! tests {
    ($($test:ident),* $(,)?) => {
        $crate::Tests::default()$(.with(concat!(module_path!(), "::", stringify!($test)), $test))*
    };
}

/// Lists tests of the form `async fn name() -> Result<()>`, which bring their own cluster. They run
/// last, one at a time, with the shared cluster stopped, unless they are [`Tests::apart`].
#[macro_export]
macro_rules! standalone {
    ($($test:ident),* $(,)?) => {
        $crate::Tests::default()
            $(.with_standalone(concat!(module_path!(), "::", stringify!($test)), $test))*
    };
}

type Story = Box<dyn FnOnce(&TestContext) -> LocalBoxFuture<'_, Result<()>> + Send>;

pub(crate) enum Body {
    InScene(Story),
    Standalone(Box<dyn FnOnce() -> LocalBoxFuture<'static, Result<()>> + Send>),
}

/// Beside what a test may run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Lane {
    Shared,
    Alone,
    Apart,
}

pub(crate) struct Test {
    pub(crate) name: String,
    pub(crate) body: Body,
    pub(crate) lane: Lane,
    pub(crate) operator: bool,
}

/// A list of tests, usually made with [`tests!`].
#[derive(Default)]
pub struct Tests(pub(crate) Vec<Test>);

impl Tests {
    /// Adds a test by its full path. This is the way to make one test for each of many cases.
    pub fn with(
        self,
        path: &str,
        test: impl AsyncFnOnce(&TestContext) -> Result<()> + Send + 'static,
    ) -> Self {
        let story: Story = Box::new(|scene| async move { test(scene).await }.boxed_local());
        self.push(path, Body::InScene(story))
    }

    /// Adds a test that brings its own cluster.
    pub fn with_standalone(
        self,
        path: &str,
        test: impl AsyncFnOnce() -> Result<()> + Send + 'static,
    ) -> Self {
        self.push(path, Body::Standalone(Box::new(|| async move { test().await }.boxed_local())))
    }

    /// Runs each of these tests while no other uses the shared cluster.
    pub fn alone(mut self) -> Self {
        self.0.iter_mut().for_each(|test| test.lane = Lane::Alone);
        self
    }

    /// Runs these standalone tests, which mostly wait, one at a time beside those that run alone.
    pub fn apart(mut self) -> Self {
        self.0.iter_mut().for_each(|test| test.lane = Lane::Apart);
        self
    }

    /// Leaves it to each of these tests to start its operator, if it wants one.
    pub fn without_operator(mut self) -> Self {
        self.0.iter_mut().for_each(|test| test.operator = false);
        self
    }

    /// Joins two lists.
    pub fn and(mut self, more: Self) -> Self {
        self.0.extend(more.0);
        self
    }

    /// Keeps the tests with these names, which are separated by commas. Each must exist.
    pub(crate) fn only(mut self, names: &str) -> Result<Self> {
        let is_missing = |name: &&str| self.0.iter().all(|test| test.name != *name);
        if let Some(name) = names.split(',').find(is_missing) {
            bail!("there is no end-to-end test {name}; correct the list in xtask/src/checks.rs");
        }
        self.0.retain(|test| names.split(',').any(|name| test.name == name));
        Ok(self)
    }

    fn push(mut self, path: &str, body: Body) -> Self {
        let name = path.strip_prefix("e2e::").unwrap_or(path).to_owned();
        let lane = if matches!(body, Body::Standalone(_)) { Lane::Alone } else { Lane::Shared };
        self.0.push(Test { name, body, lane, operator: true });
        self
    }
}

/// Return this from a test to have it reported as skipped.
pub fn skip<T>(reason: impl fmt::Display) -> Result<T> {
    Err(anyhow::Error::msg(Skipped(reason.to_string())))
}

#[derive(Debug)]
pub(crate) struct Skipped(String);

impl fmt::Display for Skipped {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_named_test_that_no_longer_exists_is_an_error() {
        let add = |tests: Tests, name| tests.with_standalone(name, async || Ok(()));
        let all = || ["a", "ab", "c"].into_iter().fold(Tests::default(), add);
        let kept: Vec<_> = all().only("c,a").unwrap().0.into_iter().map(|it| it.name).collect();
        assert_eq!(kept, ["a", "c"]);
        assert!(all().only("a,b").is_err_and(|it| it.to_string().contains("test b;")));
    }
}
