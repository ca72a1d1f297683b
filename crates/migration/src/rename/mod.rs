//! Moves objects to another Kind, and their children with them.
//!
//! A pass lists sources and targets, and takes each pair as far as it can go: a target is made,
//! the source is linked to it, the children name both, and after a clean scan the source is marked
//! and taken off the children.
//! Each step is one write that the next pass can see, so a pass may be killed at any point.
//!
//! Invariants:
//! - Each write that the API server can try is sent as a dry run before a pair's first write,
//!   unless an earlier dry run has given its answer.
//! - What a write stored is compared with what was sent.
//! - While children move, both owners have a finalizer, and no child loses its old owner before
//!   every child names the new one.
//! - A child is only ever given to an owner that was just read alive.
//! - A source or target is removed only without its dependents, after a scan that saw everything.
//! - A run moves each child once. One that comes back is reported.

mod admission;
mod child_index;
mod children;
mod confirm;
mod copy;
mod dry_run;
mod finish;
mod judge;
mod kinds;
mod mark;
mod migrate;
mod pair;
mod pass;
mod problem;
mod protect;
mod read_back;
mod record;
mod remove;
mod report;
mod revert;
mod rights;
mod run;
mod shim;
mod targets;
mod transfer;
mod validate;

use std::time::Duration;

use fleetwright_ownership::ObjectKey;

use self::{
    kinds::{Kinds, lists_of},
    pass::Pass,
};
pub use self::{
    report::{Planned, Report},
    rights::Rights,
    run::{Goal, Rename},
    shim::shim,
    validate::check_runnable,
};
use crate::{Error, Progress};

/// How many passes [`Rename::run`] gives to trouble that may go by itself.
const PASSES: usize = 3;
const BETWEEN_PASSES: Duration = Duration::from_secs(1);

impl Rename {
    /// Fails if a pass would fail as a whole. It writes nothing, and tries no single source.
    pub async fn check(&self, goal: &Goal) -> Result<(), Error> {
        self.check_hold(goal).await?;
        Pass::new(self, &Kinds::resolve(self).await?, goal, &|_| ()).list().await.map(drop)
    }

    async fn check_hold(&self, goal: &Goal) -> Result<(), Error> {
        match goal {
            Goal::Finish { .. } => Ok(()),
            Goal::Migrate | Goal::Revert => self.hold.read_all().await,
        }
    }

    /// Says what a pass would do, and writes nothing.
    pub async fn plan(&self, goal: &Goal, progress: &dyn Fn(Progress)) -> Result<Report, Error> {
        self.check_hold(goal).await?;
        self.toward(goal, true, progress).await
    }

    /// Makes one pass.
    pub async fn pass(&self, goal: &Goal, progress: &dyn Fn(Progress)) -> Result<Report, Error> {
        self.hold.resume().await?;
        self.toward(goal, false, progress).await
    }

    async fn toward(
        &self,
        goal: &Goal,
        is_plan: bool,
        progress: &dyn Fn(Progress),
    ) -> Result<Report, Error> {
        let kinds = Kinds::resolve(self).await?;
        let pass = Pass::new(self, &kinds, goal, progress);
        match goal {
            Goal::Migrate => pass.migrate(is_plan).await,
            Goal::Revert => pass.revert(is_plan).await,
            Goal::Finish { finalizers } => pass.finish(is_plan, finalizers).await,
        }
    }

    /// Makes a pass, and a few more while another might get further.
    pub async fn run(&self, goal: &Goal, progress: &dyn Fn(Progress)) -> Result<Report, Error> {
        let mut report = self.pass(goal, progress).await?;
        for _ in 1..PASSES {
            if report.may_get_further {
                tokio::time::sleep(BETWEEN_PASSES).await;
                let later = self.pass(goal, progress).await?;
                report = Report { removed: report.removed + later.removed, ..later };
            }
        }
        Ok(report)
    }

    /// The lists of sources and of targets, in which a change calls for another pass.
    pub async fn lists(&self) -> Result<Vec<ObjectKey>, Error> {
        let Kinds { from, to } = Kinds::resolve(self).await?;
        Ok([from, to].iter().flat_map(|it| lists_of(&it.kind, self.spec.namespaces())).collect())
    }
}
