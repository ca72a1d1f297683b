//! The way forward: dry runs, then targets, then children, then marks.

use fleetwright_api_types::keys;
use serde_json::Value;

use super::{
    admission::Admission,
    child_index::ChildIndex,
    judge::Step,
    pair::Pair,
    pass::Pass,
    problem::{Fault, Reason},
    protect::foreign_finalizers,
    record::{Link, Origin},
    report::Report,
    transfer::{Side, Stage, Transfer},
};
use crate::{
    Error,
    object::{Object, annotate},
};

impl Pass<'_> {
    pub(super) async fn migrate(&self, is_plan: bool) -> Result<Report, Error> {
        let (mut pairs, mut orphans, mut child_index) = self.try_migration().await?;
        if is_plan {
            pairs.iter_mut().for_each(|pair| warn(pair, &child_index));
            return Ok(self.plan(&pairs, &child_index, |pair| {
                let action = match pair.dry_run.as_ref()?.step {
                    Step::Create => "create",
                    Step::Update => "update",
                    Step::Accept | Step::Keep => "keep",
                };
                Some((action, Some(Side::Source)))
            }));
        }
        if !self.may_begin(&child_index) {
            return Ok(self.report(&pairs, &child_index));
        }
        if pairs.iter().any(Pair::is_new) && self.engage_hold().await? {
            // The controllers may have written until they stopped.
            (pairs, orphans, child_index) = self.try_migration().await?;
        }
        let fill = async |pair: &mut Pair| self.fill_target(pair).await.map(|()| pair.shrink());
        self.each("writing targets", &mut pairs, Pair::needs_filling, fill).await?;
        child_index = self.share_children(&mut pairs, child_index).await?;
        self.mark_all(&mut pairs, &child_index).await?;
        self.complete_moves(&mut pairs, &mut child_index).await?;
        pairs.iter_mut().for_each(|pair| warn(pair, &child_index));
        self.unprotect_all(&mut pairs, orphans, &child_index).await?;
        Ok(self.report(&pairs, &child_index))
    }

    /// Returns what [`Self::list`] does, with each target tried.
    pub(super) async fn dry_run_targets(&self) -> Result<(Vec<Pair>, Vec<Value>), Error> {
        let (mut pairs, orphans) = self.list().await?;
        let dry_run_target = async |pair: &mut Pair| self.dry_run_target(pair).await;
        self.try_each("trying the targets", &mut pairs, |_| true, dry_run_target).await?;
        Ok((pairs, orphans))
    }

    async fn try_migration(&self) -> Result<(Vec<Pair>, Vec<Value>, ChildIndex), Error> {
        let (mut pairs, orphans) = self.dry_run_targets().await?;
        let child_index = self.child_index(&pairs).await?;
        let has_work = |pair: &Pair| {
            let goes_forward = self.transfer(pair).is_some_and(|it| it.side == Side::Target);
            let is_due = !pair.is_marked() || self.has_due(pair, &child_index, Stage::Moved);
            // One child that cannot move is no reason to leave the others with a deleted source.
            !pair.source.is_terminating() && (pair.is_new() || (goes_forward && is_due))
        };
        let admission = Admission::default();
        self.try_each("trying the children", &mut pairs, has_work, async |pair| {
            self.try_move(pair, &child_index, &admission).await.inspect_err(|_| {
                pair.is_stuck = true;
                if pair.is_new() {
                    pair.dry_run = None;
                }
            })
        })
        .await?;
        Ok((pairs, orphans, child_index))
    }

    /// Sends each write that follows the target's as a dry run.
    async fn try_move(
        &self,
        pair: &Pair,
        child_index: &ChildIndex,
        admission: &Admission,
    ) -> Result<(), Fault> {
        let planned = pair.dry_run.as_ref().map(|it| &it.stored);
        let Some(target) = pair.target.as_ref().or(planned) else { return Ok(()) };
        let (link, mark) = (Link::to(&self.run.spec.to, target).text(), self.mark_of(&pair.source));
        let (dry_run, mut source) = (self.dry_run(), pair.source.clone());
        let protect = async |side: Side, object: &mut Value, notes: &[(&str, &str)]| {
            let edit = |live: &mut Value| {
                side.set_protected(live, true);
                notes.iter().for_each(|&(key, value)| annotate(live, key, Some(value)));
                Ok(())
            };
            dry_run.update(side, None, object, edit).await
        };
        // The source has all three at once when it is marked, so one dry run shows them all.
        let notes = [(keys::MIGRATION_TARGET, &*link), (keys::MIGRATED_TO, &*mark)];
        protect(Side::Source, &mut source, &notes).await?;
        if let Some(mut existing) = pair.target.clone() {
            let origin = Origin::on(target).unwrap_or_default().text();
            protect(Side::Target, &mut existing, &[(keys::MIGRATED_FROM, &*origin)]).await?;
        }
        dry_run.set_condition(&mut source, Some(&mark)).await?;
        let transfer = Transfer::new(Side::Target, &source, Some(target));
        self.try_children(child_index, admission, &transfer).await
    }

    /// A mark says that the source can go, so it is taken off one that a child depends on again.
    async fn mark_all(&self, pairs: &mut [Pair], child_index: &ChildIndex) -> Result<(), Error> {
        let is_due = |pair: &Pair| {
            let has_moved = self
                .transfer(pair)
                .map(|it| it.side == Side::Target && self.is_shared(child_index, &it));
            match (pair.is_marked(), has_moved) {
                (false, Some(true)) => child_index.is_whole && !pair.is_blocked(),
                (false, _) => false,
                (true, _) if pair.source.is_terminating() || self.is_linked_elsewhere(pair) => {
                    false
                }
                (true, Some(has_moved)) => !has_moved,
                (true, None) => !child_index.children_of(pair.source.uid()).is_empty(),
            }
        };
        let toggle = async |pair: &mut Pair| {
            let marked = !pair.is_marked();
            self.set_mark(&mut pair.source, marked).await
        };
        self.each("marking sources", pairs, is_due, toggle).await
    }
}

/// What a person must know before removing the source.
fn warn(pair: &mut Pair, child_index: &ChildIndex) {
    if pair.source.is_terminating() {
        if Side::Source.is_protected(&pair.source) {
            let why = "it was deleted during the move. It goes once its target has its children";
            pair.faults.push(Fault::new(Reason::SourceDeleted, why).only_warning());
        }
        return;
    }
    let finalizers = foreign_finalizers(&pair.source);
    let finalizers = Fault::unless_empty(Reason::Finalizers, &finalizers, |finalizers| {
        format!(
            "it is unsafe to delete by hand: the clean-up behind its finalizer {finalizers} may delete \
             the children by name. Use `fleetwright migrate --finish --remove-finalizer NAME`"
        )
    });
    let checks = [child_index.check_templates(&pair.source), finalizers];
    pair.faults.extend(checks.into_iter().filter_map(Result::err).map(Fault::only_warning));
}
