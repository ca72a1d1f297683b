//! The way back: dry runs, then marks, then children, then targets.

use fleetwright_api_types::keys;
use serde_json::Value;

use super::{
    admission::Admission,
    child_index::ChildIndex,
    pair::Pair,
    pass::Pass,
    problem::{Fault, Reason},
    record::{Link, Origin, is_made},
    report::Report,
    transfer::{Side, Stage},
};
use crate::{Error, object::Object};

impl Pass<'_> {
    pub(super) async fn revert(&self, is_plan: bool) -> Result<Report, Error> {
        let (mut pairs, orphans) = self.list_for_revert().await?;
        let mut child_index = self.child_index(&pairs).await?;
        let admission = Admission::default();
        let try_revert = async |pair: &mut Pair| {
            self.try_revert(pair, &child_index, &admission)
                .await
                .inspect_err(|_| pair.is_stuck = true)
        };
        self.try_each("trying the way back", &mut pairs, |it| self.is_ours(it), try_revert).await?;
        if is_plan {
            for pair in &mut pairs {
                note_deleted_source(pair);
                pair.faults.extend(check_removable(pair, &child_index).err());
            }
            return Ok(self.plan(&pairs, &child_index, |pair| {
                let goes = is_made(pair.target.as_ref()?) && !pair.is_blocked();
                Some((if goes { "remove" } else { "keep" }, Some(Side::Target)))
            }));
        }
        if !self.may_begin(&child_index) {
            return Ok(self.report(&pairs, &child_index));
        }
        let goes_back = |pair: &Pair| self.is_ours(pair) && !pair.is_stuck;
        let needs_hold = |pair: &Pair| goes_back(pair) && pair.target.is_some() && pair.is_marked();
        if pairs.iter().any(needs_hold) && self.engage_hold().await? {
            child_index = self.child_index(&pairs).await?;
        }
        let was_marked = |pair: &Pair| goes_back(pair) && !self.is_linked_elsewhere(pair);
        self.each("taking marks off", &mut pairs, was_marked, async |pair| {
            self.unmark(pair, &child_index).await.inspect_err(|_| pair.is_stuck = true)
        })
        .await?;
        child_index = self.share_children(&mut pairs, child_index).await?;
        self.complete_moves(&mut pairs, &mut child_index).await?;
        pairs.iter_mut().for_each(note_deleted_source);
        self.unprotect_all(&mut pairs, orphans, &child_index).await?;
        let is_due = |pair: &Pair| self.is_ours(pair) && !pair.is_blocked() && child_index.is_whole;
        let remove = async |pair: &mut Pair| self.remove_target(pair, &child_index).await;
        self.each("removing targets", &mut pairs, is_due, remove).await?;
        let gone = self.await_removal(Side::Target, pairs.iter().flat_map(|it| &it.target)).await?;
        Ok(Report { removed: gone.len(), ..self.report(&pairs, &child_index) })
    }

    /// A same-named object that is not this source's target is left out of its pair.
    async fn list_for_revert(&self) -> Result<(Vec<Pair>, Vec<Value>), Error> {
        let (mut pairs, mut orphans) = self.list().await?;
        let from = self.run.spec.from.to_string();
        for pair in &mut pairs {
            let origin = pair.target.as_ref().and_then(Origin::on).filter(|it| it.kind == from);
            let is_there = !pair.source.is_terminating() || Side::Source.is_protected(&pair.source);
            match origin {
                Some(it) if it.uid == pair.source.uid() && is_there => {}
                Some(_) => orphans.extend(pair.target.take()),
                None => pair.target = None,
            }
        }
        let why = "the source of this target is gone, so its children stay where they are. To go \
                   back, create the source again, migrate it, and revert";
        let faults =
            orphans.iter().map(|it| (it.full_name(), Fault::new(Reason::SourceDeleted, why)));
        self.faults.borrow_mut().extend(faults);
        Ok((pairs, orphans))
    }

    /// Sends each write of the way back as a dry run.
    async fn try_revert(
        &self,
        pair: &Pair,
        child_index: &ChildIndex,
        admission: &Admission,
    ) -> Result<(), Fault> {
        let dry_run = self.dry_run();
        let copy = || Pair::new(pair.source.clone(), pair.target.clone());
        dry_run.unmark(&mut copy(), child_index).await?;
        // One child that cannot move is no reason to leave the others with a deleted target.
        if pair.target.as_ref().is_some_and(Object::is_terminating) {
            return Ok(());
        }
        if let Some(transfer) = self.transfer(pair) {
            self.try_children(child_index, admission, &transfer).await?;
        }
        match check_removable(pair, child_index) {
            Err(_) => Ok(()),
            Ok(()) => dry_run.unlink(&mut copy()).await,
        }
    }

    async fn unmark(&self, pair: &mut Pair, child_index: &ChildIndex) -> Result<(), Fault> {
        if self.has_due(pair, child_index, Stage::Moved) {
            self.set_finalizers(pair, Side::Target, true).await?;
        }
        self.set_mark(&mut pair.source, false).await
    }

    fn is_ours(&self, pair: &Pair) -> bool {
        let is_linked =
            Link::on(&pair.source).is_some_and(|it| it.kind == self.run.spec.to.to_string());
        (is_linked || pair.target.is_some()) && !pair.source.is_terminating()
    }

    async fn remove_target(&self, pair: &mut Pair, child_index: &ChildIndex) -> Result<(), Fault> {
        pair.target.iter().try_for_each(|it| child_index.check_childless(it))?;
        check_removable(pair, child_index)?;
        self.unlink(pair).await
    }

    /// The link goes first: the target's own record is enough to go on from.
    async fn unlink(&self, pair: &mut Pair) -> Result<(), Fault> {
        self.annotate(Side::Source, &mut pair.source, keys::MIGRATION_TARGET, None).await?;
        match &mut pair.target {
            Some(target) if is_made(target) => self.remove(Side::Target, target, |_| true).await,
            Some(target) => self.annotate(Side::Target, target, keys::MIGRATED_FROM, None).await,
            None => Ok(()),
        }
    }
}

fn note_deleted_source(pair: &mut Pair) {
    if pair.source.is_terminating() && Side::Source.is_protected(&pair.source) {
        let why = match pair.target {
            Some(_) => "it was deleted during the move, so its children go to its target. To go \
                        back, create the source again, migrate it, and revert"
                .to_owned(),
            None => format!(
                "it was deleted during the move, and has no target. Migrate it to keep its \
                 children, or remove its finalizer {} to delete them",
                keys::SOURCE_PROTECTION
            ),
        };
        pair.faults.push(Fault::new(Reason::SourceDeleted, why));
    }
}

fn check_removable(pair: &Pair, child_index: &ChildIndex) -> Result<(), Fault> {
    let goes = |it: &&Value| is_made(it) && !it.is_terminating();
    let Some(target) = pair.target.as_ref().filter(goes) else { return Ok(()) };
    child_index.check_templates(target)?;
    if Origin::on(target).is_some_and(|origin| origin.has_edits(target)) {
        let why = format!(
            "its target was edited, and is kept. Carry the edits over to the source, then annotate \
             the target with {}=true",
            keys::DISCARD_EDITS
        );
        return Err(Fault::new(Reason::Conflict, why));
    }
    Ok(())
}
