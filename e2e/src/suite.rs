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

/// Lists tests of the form `async fn name() -> Result<()>`, which bring their own cluster.
#[macro_export]
macro_rules! standalone {
    ($($test:ident),* $(,)?) => {
        $crate::Tests::default()
            $(.with_standalone(concat!(module_path!(), "::", stringify!($test)), $test))*
    };
}

type Story = Box<dyn FnOnce(&TestContext) -> LocalBoxFuture<'_, Result<()>> + Send>;

pub(crate) enum Body {
    InNamespace(Story),
    Standalone(Box<dyn FnOnce() -> LocalBoxFuture<'static, Result<()>> + Send>),
}

/// Tests that share a cluster. All groups run at the same time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Group {
    /// Tests that keep to their own namespace. This is the default.
    Shared,
    /// Like those, for rollouts, faults and repairs. One API server would be the limit for both.
    Healing,
    /// Like those, for owner references. Their commands list every kind, which is quicker here.
    Owners,
    /// Tests that make many CRDs, or CRDs whose objects cannot be listed. Those would slow down or
    /// stop every `migrate`, which lists each kind in the cluster.
    Crds,
    /// Tests that disturb the whole cluster.
    Alone,
    /// Standalone tests that use the cluster of real nodes.
    RealNodes,
}

impl Group {
    /// The most of its tests that run at the same time.
    pub(crate) fn at_once(self) -> usize {
        match self {
            Self::Shared | Self::Healing => 8,
            Self::Owners => 3,
            Self::Crds => 2,
            Self::Alone | Self::RealNodes => 1,
        }
    }
}

pub(crate) struct Test {
    pub(crate) name: String,
    pub(crate) body: Body,
    pub(crate) group: Group,
    pub(crate) slow: bool,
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
        let story: Story = Box::new(|t| async move { test(t).await }.boxed_local());
        self.push(path, Body::InNamespace(story))
    }

    /// Adds a test that brings its own cluster.
    pub fn with_standalone(
        self,
        path: &str,
        test: impl AsyncFnOnce() -> Result<()> + Send + 'static,
    ) -> Self {
        self.push(path, Body::Standalone(Box::new(|| async move { test().await }.boxed_local())))
    }

    /// Moves these tests to another group, but for those that were moved before.
    pub fn group(mut self, group: Group) -> Self {
        let unmoved = self.0.iter_mut().filter(|test| test.group == Group::Shared);
        unmoved.for_each(|test| test.group = group);
        self
    }

    /// Starts these tests first, so that the run does not end by waiting for one of them.
    pub fn slow(mut self) -> Self {
        self.0.iter_mut().for_each(|test| test.slow = true);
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
        self.0.push(Test { name, body, group: Group::Shared, slow: false, operator: true });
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
