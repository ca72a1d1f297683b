//! Moves objects to another Kind, and their children with them.
//!
//! A pass lists sources and targets, and takes each pair as far as it can go: a target is made,
//! the source is linked to it, the children name both, and after a clean scan the source is marked
//! and taken off the children.
//! Each step is one write that the next pass can see, so a pass may be killed at any point.
//!
//! Invariants:
//! - Each write that the API server can try is sent as a dry run before a pair's first write, and
//!   what a write stored is compared with what was sent.
//! - While children move, both owners have a finalizer, and no child loses its old owner before
//!   every child names the new one.
//! - A child is only ever given to an owner that was just read alive.
//! - A source or target is removed only without its dependents, after a scan that saw everything.
//! - A run moves each child once. One that comes back is reported.

mod child_index;
mod children;
mod confirm;
mod copy;
mod dry_run;
mod ends;
mod finish;
mod judge;
mod mark;
mod migrate;
mod pass;
mod problem;
mod protect;
mod read_back;
mod record;
mod remove;
mod report;
mod revert;
mod rights;
mod shim;
mod targets;
mod transfer;
mod validate;

use std::{cell::RefCell, collections::HashSet, time::Duration};

use fleetwright_api_types::MigrationSpec;
use fleetwright_client::GuardedClient;
use fleetwright_ownership::ObjectKey;
use kube::core::Selector;

use self::{children::Written, ends::Ends, pass::Pass};
pub use self::{
    report::{Planned, Report},
    rights::Rights,
    shim::shim,
    validate::check_runnable,
};
use crate::{Caller, Error, FieldRules, Progress, hold::Hold};

/// How many passes [`Rename::run`] gives to trouble that may go by itself.
const PASSES: usize = 3;
const BETWEEN_PASSES: Duration = Duration::from_secs(1);

/// Where a pass takes the objects.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Goal {
    /// To the new Kind. The sources stay.
    Migrate,
    /// Back to the old Kind. The targets that were made go.
    Revert,
    /// The migrated sources go.
    Finish {
        /// The finalizers that may be taken off them.
        finalizers: Vec<String>,
    },
}

/// One run of a Migration.
pub struct Rename {
    name: String,
    spec: MigrationSpec,
    rules: FieldRules,
    selector: Selector,
    writer: GuardedClient,
    hold: Hold,
    caller: Caller,
    written: RefCell<HashSet<Written>>,
}

impl Rename {
    /// Checks all that can be checked without a cluster.
    pub fn new(
        writer: GuardedClient,
        caller: Caller,
        name: &str,
        spec: MigrationSpec,
    ) -> Result<Self, Error> {
        let (rules, selector) = validate::parse(&spec)?;
        let hold =
            Hold::new(writer.clone(), caller, name, spec.hold_controllers(), spec.hold_timeout())
                .taken_as(spec.service_account_name.clone());
        Ok(Self {
            name: name.into(),
            spec,
            rules,
            selector,
            writer,
            hold,
            caller,
            written: RefCell::default(),
        })
    }

    /// What it runs.
    pub fn spec(&self) -> &MigrationSpec {
        &self.spec
    }

    /// Fails if a pass would fail as a whole. It writes nothing, and tries no single source.
    pub async fn check(&self, goal: &Goal) -> Result<(), Error> {
        self.check_hold(goal).await?;
        Pass::new(self, &Ends::resolve(self).await?, goal, true, &|_| ()).list().await.map(drop)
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
        Pass::new(self, &Ends::resolve(self).await?, goal, true, progress).toward(goal).await
    }

    /// Makes one pass. Whatever comes of it, controllers may be held until [`Self::release`].
    pub async fn pass(&self, goal: &Goal, progress: &dyn Fn(Progress)) -> Result<Report, Error> {
        self.hold.resume().await?;
        Pass::new(self, &Ends::resolve(self).await?, goal, false, progress).toward(goal).await
    }

    /// Makes a pass, and a few more while another might get further.
    pub async fn run(&self, goal: &Goal, progress: &dyn Fn(Progress)) -> Result<Report, Error> {
        let mut report = self.pass(goal, progress).await?;
        for _ in 1..PASSES {
            if report.may_get_further() {
                tokio::time::sleep(BETWEEN_PASSES).await;
                let later = self.pass(goal, progress).await?;
                report = Report { removed: report.removed + later.removed, ..later };
            }
        }
        Ok(report)
    }

    /// Makes the pass in progress, and any later one, end before its next object.
    pub fn interrupt(&self) {
        self.hold.interrupt();
    }

    /// Gives the held controllers their replica counts back, also those that a killed run held.
    pub async fn release(&self) -> Result<(), Error> {
        self.hold.release().await
    }

    /// Like [`Self::release`], for a run that cannot start: it ends only a hold of the same caller.
    pub async fn release_leftover(&self) -> Result<(), Error> {
        self.hold.release_leftover().await
    }

    /// How much longer controllers may be held, if any are.
    pub fn hold_left(&self) -> Option<Duration> {
        self.hold.left()
    }

    /// The lists of sources and of targets, in which a change calls for another pass.
    pub async fn lists(&self) -> Result<Vec<ObjectKey>, Error> {
        let Ends { from, to } = Ends::resolve(self).await?;
        Ok([from, to].iter().flat_map(|end| end.lists(self.spec.namespaces())).collect())
    }
}
