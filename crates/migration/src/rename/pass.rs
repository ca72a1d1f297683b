//! One pass: the pairs that it listed, and the means to work through them.

use std::{cell::RefCell, collections::BTreeMap};

use fleetwright_client::{GuardedClient, retry_on_conflict};
use futures::{StreamExt, future::try_join_all, stream};
use kube::core::SelectorExt;
use serde_json::Value;

use super::{
    kinds::{Kinds, ServedKind, lists_of},
    pair::Pair,
    problem::{Fault, Reason},
    read_back::check_edit,
    record::{Link, Origin},
    run::{Goal, Rename},
    transfer::{Side, Transfer},
};
use crate::{
    Error, Progress,
    managed_fields::ManagedFields,
    object::{Object, annotate},
};

const PAIRS_AT_ONCE: usize = 8;
/// A dry run stores nothing, so neither etcd nor any watcher has to keep up with it.
const DRY_RUNS_AT_ONCE: usize = 32;
/// How often one write is tried against other writers.
pub(super) const ATTEMPTS: usize = 20;

pub(super) struct Pass<'a> {
    pub(super) run: &'a Rename,
    pub(super) kinds: &'a Kinds,
    pub(super) client: GuardedClient,
    /// Who is meant to get the children.
    pub(super) goal: Side,
    progress: &'a dyn Fn(Progress),
    /// What is wrong with no one pair, by the object that it is about.
    pub(super) faults: RefCell<BTreeMap<String, Fault>>,
}

impl<'a> Pass<'a> {
    pub(super) fn new(
        run: &'a Rename,
        kinds: &'a Kinds,
        goal: &Goal,
        progress: &'a dyn Fn(Progress),
    ) -> Self {
        let goal = if *goal == Goal::Revert { Side::Source } else { Side::Target };
        Self { run, kinds, client: run.client.clone(), goal, progress, faults: RefCell::default() }
    }

    /// This pass, with writes that go through admission and are not stored.
    pub(super) fn dry_run(&self) -> Self {
        Self { client: self.client.dry_run(), faults: RefCell::default(), ..*self }
    }

    pub(super) fn transfer(&self, pair: &Pair) -> Option<Transfer> {
        pair.transfer(self.goal).filter(|_| !self.is_linked_elsewhere(pair))
    }

    /// Whether the source belongs to a migration to another Kind.
    pub(super) fn is_linked_elsewhere(&self, pair: &Pair) -> bool {
        Link::on(&pair.source).is_some_and(|it| it.kind != self.run.spec.to.to_string())
    }

    /// The selected sources with their targets, and the targets whose source is gone.
    pub(super) async fn list(&self) -> Result<(Vec<Pair>, Vec<Value>), Error> {
        self.begin("reading sources and targets");
        // A link that is read first has its target in the list that is read second.
        let sources = self.read(&self.kinds.from).await?;
        let mut targets = self.read(&self.kinds.to).await?;
        let selected = |object: &Value| self.run.selector.matches(&object.labels());
        let mut pairs = Vec::new();
        for (name, source) in sources {
            let target = targets.remove(&name);
            if selected(&source) {
                check_direction(&source, target.as_ref())?;
                pairs.push(Pair::new(source, target));
            }
        }
        let from = self.run.spec.from.to_string();
        let is_ours = |target: &Value| Origin::on(target).is_some_and(|it| it.kind == from);
        let matters = |target: &Value| selected(target) || Side::Target.is_protected(target);
        Ok((pairs, targets.into_values().filter(is_ours).filter(matters).collect()))
    }

    async fn read(&self, of: &ServedKind) -> Result<BTreeMap<String, Value>, Error> {
        let lists = lists_of(&of.kind, self.run.spec.namespaces());
        let found =
            try_join_all(lists.iter().map(|list| self.client.list_with(list, |it| it))).await?;
        Ok(found.into_iter().flatten().map(|object| (object.full_name(), object)).collect())
    }

    pub(super) fn begin(&self, stage: &'static str) {
        (self.progress)(Progress::beginning(&self.run.hold.name, stage));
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
        self.visit(PAIRS_AT_ONCE, stage, pairs, chosen, work).await
    }

    /// Like [`Self::each`], for work that sends only dry runs.
    pub(super) async fn try_each(
        &self,
        stage: &'static str,
        pairs: &mut [Pair],
        chosen: impl Fn(&Pair) -> bool,
        work: impl AsyncFn(&mut Pair) -> Result<(), Fault>,
    ) -> Result<(), Error> {
        self.visit(DRY_RUNS_AT_ONCE, stage, pairs, chosen, work).await
    }

    async fn visit(
        &self,
        at_once: usize,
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
        let mut visits = visits.buffer_unordered(at_once).enumerate();
        while let Some((index, visited)) = visits.next().await {
            visited?;
            (self.progress)(Progress {
                crd: &self.run.hold.name,
                stage,
                objects: (index + 1, all),
            });
        }
        Ok(())
    }

    /// Writes what `edit` makes of `live`, if anything, and keeps `live` current. After a conflict
    /// it reads the object again. The caller judges what became of a status.
    pub(super) async fn update(
        &self,
        side: Side,
        subresource: Option<&str>,
        live: &mut Value,
        mut edit: impl FnMut(&mut Value) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        retry_on_conflict(ATTEMPTS, async |is_retry| {
            if is_retry {
                *live = self.read_again(side, live).await?;
            }
            let mut wanted = live.clone();
            edit(&mut wanted)?;
            if wanted == *live {
                return Ok(());
            }
            let address = self.kinds.of(side).address(live);
            let mut written = self.client.rewrite(&address, subresource, live, &wanted).await?;
            let checked =
                subresource.map_or_else(|| check_edit(live, &wanted, &written), |_| Ok(()));
            // They are most of a small object's memory, so they stay away once they were dropped.
            if live.meta("managedFields").is_null() {
                ManagedFields::take(&mut written);
            }
            if !self.client.is_dry_run() {
                *live = written;
            }
            checked
        })
        .await
    }

    pub(super) async fn annotate(
        &self,
        side: Side,
        object: &mut Value,
        key: &str,
        value: Option<&str>,
    ) -> Result<(), Fault> {
        let edit = |live: &mut Value| {
            annotate(live, key, value);
            Ok(())
        };
        self.update(side, None, object, edit).await
    }

    pub(super) async fn read_again(&self, side: Side, known: &Value) -> Result<Value, Fault> {
        let address = self.kinds.of(side).address(known);
        let live: Option<Value> = self.client.get(&address).await?;
        let gone = || Fault::new(Reason::RequestFailed, format!("{address} was deleted meanwhile"));
        live.filter(|live| live.uid() == known.uid()).ok_or_else(gone)
    }

    /// Fails unless this owner can take children now. They would go with one that is being deleted.
    pub(super) async fn check_alive(&self, pair: &Pair, side: Side) -> Result<(), Fault> {
        match pair.side(side) {
            Some(known) if !self.read_again(side, known).await?.is_terminating() => Ok(()),
            _ => Err(Fault::changed("new owner")),
        }
    }
}

fn check_direction(source: &Value, target: Option<&Value>) -> Result<(), Error> {
    match Origin::on(source).zip(target) {
        Some((origin, target)) if origin.uid == target.uid() => Err(Error::Input(format!(
            "{} was itself migrated from {}, so this is a circle. To go back, revert that migration",
            source.full_name(),
            origin.kind
        ))),
        _ => Ok(()),
    }
}
