//! One pass: the pairs that it listed, and the means to work through them.

use std::{cell::RefCell, collections::BTreeMap};

use fleetwright_client::GuardedClient;
use fleetwright_ownership::{Failure, ObjectKey};
use futures::{StreamExt, future::try_join_all, stream};
use kube::core::SelectorExt;
use serde_json::Value;

use super::{
    Goal, Rename, Report,
    child_index::ChildIndex,
    dry_run::DryRun,
    ends::{End, Ends},
    problem::{Fault, Reason},
    read_back::check_edit,
    record::{Link, Origin},
    transfer::{Side, Transfer},
};
use crate::{Caller, Error, Progress, object::Object, transition::label};

const PAIRS_AT_ONCE: usize = 8;
/// How often one write is tried against other writers.
pub(super) const ATTEMPTS: usize = 20;

pub(super) struct Pass<'a> {
    pub(super) run: &'a Rename,
    pub(super) ends: &'a Ends,
    pub(super) writer: GuardedClient,
    /// Who is meant to get the children.
    pub(super) goal: Side,
    /// Whether it only says what it would do.
    pub(super) is_plan: bool,
    /// Whether `writer` stores nothing.
    is_dry_run: bool,
    progress: &'a dyn Fn(Progress),
    /// What is wrong with no one pair, by the object that it is about.
    pub(super) faults: RefCell<BTreeMap<String, Fault>>,
}

/// A source and the object of the new Kind that has its name. Each is as last read or written.
pub(super) struct Pair {
    pub(super) source: Value,
    pub(super) target: Option<Value>,
    pub(super) dry_run: Option<DryRun>,
    pub(super) faults: Vec<Fault>,
    /// A write that the move needs has failed, so no child moves in the rest of this pass.
    pub(super) is_stuck: bool,
    /// Every child names the new owner and not the old one.
    pub(super) is_settled: bool,
}

impl Pair {
    pub(super) fn new(source: Value, target: Option<Value>) -> Self {
        Self {
            source,
            target,
            dry_run: None,
            faults: Vec::new(),
            is_stuck: false,
            is_settled: false,
        }
    }

    /// Whether it is about to be linked to a target.
    pub(super) fn is_new(&self) -> bool {
        self.dry_run.is_some() && self.linked_target().is_none()
    }

    /// The target, if it is whole, alive and this source's.
    pub(super) fn linked_target(&self) -> Option<&Value> {
        let (link, target) = (Link::on(&self.source)?, self.target.as_ref()?);
        (link.uid == target.uid() && !target.is_terminating()).then_some(target)
    }

    pub(super) fn is_blocked(&self) -> bool {
        self.faults.iter().any(|fault| !fault.warning)
    }
}

impl<'a> Pass<'a> {
    pub(super) fn new(
        run: &'a Rename,
        ends: &'a Ends,
        goal: &Goal,
        is_plan: bool,
        progress: &'a dyn Fn(Progress),
    ) -> Self {
        let goal = if *goal == Goal::Revert { Side::Source } else { Side::Target };
        let writer = run.writer.clone();
        Self {
            run,
            ends,
            writer,
            goal,
            is_plan,
            is_dry_run: false,
            progress,
            faults: RefCell::default(),
        }
    }

    /// This pass, with writes that go through admission and are not stored.
    pub(super) fn dry_run(&self) -> Self {
        Self {
            writer: self.writer.dry_run(),
            is_dry_run: true,
            faults: RefCell::default(),
            ..*self
        }
    }

    /// No move can be completed while a kind cannot be searched. A command then begins none. The
    /// operator does what it can, because it stays to do the rest.
    pub(super) fn may_begin(&self, child_index: &ChildIndex) -> bool {
        child_index.is_whole || self.run.caller == Caller::Operator
    }

    pub(super) fn transfer(&self, pair: &Pair) -> Option<Transfer> {
        pair.transfer(self.goal).filter(|_| !self.is_linked_elsewhere(pair))
    }

    /// Whether the source belongs to a migration to another Kind.
    pub(super) fn is_linked_elsewhere(&self, pair: &Pair) -> bool {
        Link::on(&pair.source).is_some_and(|it| it.kind != self.run.spec.to.to_string())
    }

    pub(super) async fn toward(&self, goal: &Goal) -> Result<Report, Error> {
        match goal {
            Goal::Migrate => self.migrate().await,
            Goal::Revert => self.revert().await,
            Goal::Finish { finalizers } => self.finish(finalizers).await,
        }
    }

    /// The selected sources with their targets, and the targets whose source is gone.
    pub(super) async fn list(&self) -> Result<(Vec<Pair>, Vec<Value>), Error> {
        self.begin("reading sources and targets");
        // A link that is read first has its target in the list that is read second.
        let sources = self.read(&self.ends.from).await?;
        let mut targets = self.read(&self.ends.to).await?;
        let selected = |object: &Value| self.run.selector.matches(&object.labels());
        let mut pairs = Vec::new();
        for (name, source) in sources {
            let target = targets.remove(&name);
            if selected(&source) {
                self.check_direction(&source, target.as_ref())?;
                pairs.push(Pair::new(source, target));
            }
        }
        let from = self.run.spec.from.to_string();
        let is_ours = |target: &Value| Origin::on(target).is_some_and(|it| it.kind == from);
        let matters = |target: &Value| selected(target) || Side::Target.is_protected(target);
        Ok((pairs, targets.into_values().filter(is_ours).filter(matters).collect()))
    }

    async fn read(&self, end: &End) -> Result<BTreeMap<String, Value>, Error> {
        let lists = end.lists(self.run.spec.namespaces());
        let found =
            try_join_all(lists.iter().map(|list| self.writer.list_with(list, |it| it))).await?;
        Ok(found.into_iter().flatten().map(|object| (label(&object), object)).collect())
    }

    fn check_direction(&self, source: &Value, target: Option<&Value>) -> Result<(), Error> {
        match Origin::on(source).zip(target) {
            Some((origin, target)) if origin.uid == target.uid() => Err(Error::Input(format!(
                "{} was itself migrated from {}, so this is a circle. To go back, revert that \
                 migration",
                label(source),
                origin.kind
            ))),
            _ => Ok(()),
        }
    }

    pub(super) fn begin(&self, stage: &'static str) {
        (self.progress)(Progress { crd: &self.run.name, stage, objects: (0, 0) });
    }

    /// Returns whether controllers may have been running until now.
    pub(super) async fn engage_hold(&self) -> Result<bool, Error> {
        if !self.run.hold.is_pending() {
            return Ok(false);
        }
        self.begin("stopping the held controllers");
        self.run.hold.engage().await.map(|()| true)
    }

    /// Works on the chosen pairs side by side. A fault holds up only its own pair.
    pub(super) async fn each(
        &self,
        stage: &'static str,
        pairs: &mut [Pair],
        chosen: impl Fn(&Pair) -> bool,
        work: impl AsyncFn(&mut Pair) -> Result<(), Fault>,
    ) -> Result<(), Error> {
        let pairs: Vec<_> = pairs.iter_mut().filter(|pair| chosen(pair)).collect();
        let (all, work) = (pairs.len(), &work);
        if all > 0 {
            self.begin(stage);
        }
        let visits = stream::iter(pairs).map(|pair| async move {
            self.run.hold.check().await?;
            if let Err(fault) = work(pair).await {
                pair.faults.push(fault);
            }
            Ok::<_, Error>(())
        });
        let mut visits = visits.buffer_unordered(PAIRS_AT_ONCE).enumerate();
        while let Some((index, visited)) = visits.next().await {
            visited?;
            (self.progress)(Progress { crd: &self.run.name, stage, objects: (index + 1, all) });
        }
        Ok(())
    }

    /// Writes what `edit` makes of `live`, if anything, and keeps `live` current. After a conflict
    /// it reads the object again. The caller judges what became of a status.
    pub(super) async fn amend(
        &self,
        address: &ObjectKey,
        subresource: Option<&str>,
        live: &mut Value,
        edit: impl Fn(&Value) -> Result<Value, Fault>,
    ) -> Result<(), Fault> {
        for _ in 0..ATTEMPTS {
            let wanted = edit(live)?;
            if wanted == *live {
                return Ok(());
            }
            match self.writer.rewrite(address, subresource, live, &wanted).await {
                Err(error) if error.failure == Failure::Stale => {}
                written => {
                    let written = written?;
                    let checked =
                        subresource.map_or_else(|| check_edit(live, &wanted, &written), |_| Ok(()));
                    if !self.is_dry_run {
                        *live = written;
                    }
                    return checked;
                }
            }
            *live = self.read_again(address, live).await?;
        }
        Err(Fault::changed("object"))
    }

    pub(super) async fn read_again(
        &self,
        address: &ObjectKey,
        known: &Value,
    ) -> Result<Value, Fault> {
        let live: Option<Value> = self.writer.get(address).await?;
        let gone = || Fault::new(Reason::RequestFailed, format!("{address} was deleted meanwhile"));
        live.filter(|live| live.uid() == known.uid()).ok_or_else(gone)
    }

    /// Fails unless this owner can take children now. They would go with one that is being deleted.
    pub(super) async fn check_alive(&self, pair: &Pair, side: Side) -> Result<(), Fault> {
        let known = pair.side(side).ok_or_else(|| Fault::changed("new owner"))?;
        match self.read_again(&self.ends.of(side).address(known), known).await?.is_terminating() {
            true => Err(Fault::changed("new owner")),
            false => Ok(()),
        }
    }
}
