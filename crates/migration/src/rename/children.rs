//! Gives children to their new owner, in two writes each.

use std::rc::Rc;

use fleetwright_api_types::text::some_of;
use fleetwright_client::retry_on_conflict;
use fleetwright_ownership::Failure;

use super::{
    admission::Admission,
    child_index::{Child, ChildIndex},
    pair::Pair,
    pass::{ATTEMPTS, Pass},
    problem::{Fault, Reason},
    run::Written,
    transfer::{Owners, Side, Stage, Transfer},
};
use crate::{Error, object::Object};

/// How many scans may find children to move, before one has to find none.
const ROUNDS: usize = 5;
/// How many children move on one look at their new owner and at the hold.
const BATCH: usize = 16;

impl Pass<'_> {
    /// Makes children name both owners until a scan finds none that does not, and returns that scan.
    pub(super) async fn share_children(
        &self,
        pairs: &mut [Pair],
        mut child_index: ChildIndex,
    ) -> Result<ChildIndex, Error> {
        for _ in 0..ROUNDS {
            let has_work =
                |pair: &Pair| !pair.is_stuck && self.has_due(pair, &child_index, Stage::Shared);
            if !pairs.iter().any(has_work) {
                break;
            }
            if pairs.iter().any(|pair| has_work(pair) && !pair.is_marked()) {
                self.engage_hold().await?;
            }
            let share =
                async |pair: &mut Pair| self.advance(pair, &child_index, Stage::Shared).await;
            self.each("moving children", pairs, has_work, share).await?;
            // Two scans at once would take twice the memory.
            drop(child_index);
            child_index = self.child_index(pairs).await?;
        }
        Ok(child_index)
    }

    /// Takes the old owner off the children of each pair whose children have all moved, and says
    /// what is left in the others.
    pub(super) async fn complete_moves(
        &self,
        pairs: &mut [Pair],
        child_index: &mut ChildIndex,
    ) -> Result<(), Error> {
        let is_complete = |pair: &Pair| {
            let awaits_mark =
                |it: &Transfer| [it.side, self.goal] == [Side::Target; 2] && !pair.is_marked();
            let transfer = self.transfer(pair).filter(|it| !awaits_mark(it));
            child_index.is_whole
                && !pair.is_stuck
                && transfer.is_some_and(|it| self.is_shared(child_index, &it))
        };
        for pair in pairs.iter_mut() {
            pair.is_settled = is_complete(pair) && !self.has_due(pair, child_index, Stage::Moved);
        }
        let is_due = |pair: &Pair| is_complete(pair) && !pair.is_settled;
        let complete = async |pair: &mut Pair| self.advance(pair, child_index, Stage::Moved).await;
        self.each("taking the old owners off the children", pairs, is_due, complete).await?;
        if pairs.iter().any(is_due) {
            self.run.hold.check().await?;
        }
        for pair in pairs {
            let Some(transfer) = self.transfer(pair) else { continue };
            match pair.is_settled {
                true => child_index.forget(&transfer.from),
                false => pair.faults.extend(self.leftover(pair, child_index, &transfer)),
            }
        }
        Ok(())
    }

    /// Whether every child of the old owner names the new one, and none was given back.
    pub(super) fn is_shared(&self, child_index: &ChildIndex, transfer: &Transfer) -> bool {
        child_index.children_of(&transfer.from).iter().all(|child| {
            transfer.has_reached(&child.meta, Stage::Shared) && !self.is_taken_back(child, transfer)
        })
    }

    pub(super) fn has_due(&self, pair: &Pair, child_index: &ChildIndex, stage: Stage) -> bool {
        self.transfer(pair).is_some_and(|it| !self.due(child_index, &it, stage).is_empty())
    }

    /// The children that need a write to reach `stage`.
    fn due<'c>(
        &self,
        child_index: &'c ChildIndex,
        transfer: &Transfer,
        stage: Stage,
    ) -> Vec<&'c Rc<Child>> {
        let old = child_index.children_of(&transfer.from).iter();
        let old = old.filter(|child| !self.is_taken_back(child, transfer));
        if stage == Stage::Shared {
            return old.filter(|child| !transfer.has_reached(&child.meta, stage)).collect();
        }
        // The garbage collector may have taken the old owner off, but never the label.
        let labelled = child_index.children_of(&transfer.to.uid).iter().filter(|child| {
            child.meta.owner_references.iter().all(|it| it.uid != transfer.from)
                && child.meta.labels.values().any(|it| *it == transfer.source)
        });
        old.chain(labelled).collect()
    }

    /// For a child that names the old owner.
    fn is_taken_back(&self, child: &Child, transfer: &Transfer) -> bool {
        let was = |stage| self.run.written.borrow().contains(&written(child, transfer, stage));
        was(Stage::Moved)
            || (was(Stage::Shared) && !transfer.has_reached(&child.meta, Stage::Shared))
    }

    /// Stops early if the hold has ended, which the caller's next look at it reports.
    async fn advance(
        &self,
        pair: &mut Pair,
        child_index: &ChildIndex,
        stage: Stage,
    ) -> Result<(), Fault> {
        let Some(transfer) = self.transfer(pair) else { return Ok(()) };
        pair.is_stuck = true;
        self.set_finalizers(pair, transfer.side.other(), true).await?;
        let mut result = Ok(());
        for (index, batch) in self.due(child_index, &transfer, stage).chunks(BATCH).enumerate() {
            if index > 0 && self.run.hold.check().await.is_err() {
                pair.is_stuck = result.is_err();
                return result;
            }
            self.check_alive(pair, transfer.side).await?;
            for child in batch {
                let moved = self.reparent(child, &transfer, stage).await;
                if moved.is_ok() {
                    self.run.written.borrow_mut().insert(written(child, &transfer, stage));
                }
                result = result.and(moved.map(drop));
            }
        }
        result?;
        (pair.is_stuck, pair.is_settled) = (false, stage == Stage::Moved);
        Ok(())
    }

    /// Sends the writes of each child as dry runs.
    ///
    /// The second write only takes away from the first, which needs the same rights. Kubernetes
    /// itself allows that for all objects of a kind or for none, so one child stands for its kind
    /// and namespace, unless a webhook or a policy may tell them apart.
    pub(super) async fn try_children(
        &self,
        child_index: &ChildIndex,
        admission: &Admission,
        transfer: &Transfer,
    ) -> Result<(), Fault> {
        let dry_run = self.dry_run();
        for child in self.due(child_index, transfer, Stage::Moved) {
            dry_run.reparent(child, transfer, Stage::Shared).await?;
            let is_first_write = transfer.has_reached(&child.meta, Stage::Shared);
            if !is_first_write && admission.has_allowed_like(&self.client, &child.address).await {
                continue;
            }
            if dry_run.reparent(child, transfer, Stage::Moved).await? {
                admission.note_allowed(&child.address);
            }
        }
        Ok(())
    }

    /// Returns whether it wrote, which it does not to a child that is gone or has got there.
    async fn reparent(
        &self,
        child: &Child,
        transfer: &Transfer,
        stage: Stage,
    ) -> Result<bool, Fault> {
        let address = &child.address;
        let write = async |is_retry| {
            let live = match is_retry {
                true => self.client.metadata(address).await?,
                false => Some(child.meta.clone()),
            };
            let Some(live) = live else { return Ok(None) };
            let (before, wanted) = (Owners::of(&live), transfer.owners(&live, stage));
            if wanted == before {
                return Ok(None);
            }
            let patch = wanted.patch_of(&before);
            match self.client.patch_metadata(address, live.precondition(), patch).await {
                Err(error) if error.failure == Failure::Missing => Ok(None),
                stored => stored.map(|stored| Some((stored, before, wanted))),
            }
        };
        let written = retry_on_conflict(ATTEMPTS, write).await?;
        let Some((stored, before, wanted)) = written else { return Ok(false) };
        if transfer.is_stored(&wanted, &stored.owner_references) {
            return Ok(true);
        }
        // A child that was left with neither owner would be found by no later scan.
        self.client
            .patch_metadata(address, stored.precondition(), before.patch_of(&wanted))
            .await?;
        let why = format!(
            "admission changes the owner references that are written to {address}. Make the \
             mutating webhook or policy leave them alone"
        );
        Err(Fault::new(Reason::ValueLost, why))
    }

    /// Why a move is not complete, unless another problem has said so.
    fn leftover(
        &self,
        pair: &Pair,
        child_index: &ChildIndex,
        transfer: &Transfer,
    ) -> Option<Fault> {
        let children = child_index.children_of(&transfer.from);
        let back = children.iter().filter(|it| self.is_taken_back(it, transfer));
        let back: Vec<_> = back.map(|it| &it.address).collect();
        let old = pair.side(transfer.side.other())?;
        if back.is_empty() {
            let is_news = child_index.is_whole && !pair.is_blocked();
            return child_index.check_childless(old).err().filter(|_| is_news);
        }
        let why = format!(
            "something gave {} back to the {}. Stop that Kind's controller, then run the command \
             again or edit the Migration's spec",
            some_of(back),
            old.kind(),
        );
        Some(Fault::new(Reason::TakenBack, why))
    }
}

fn written(child: &Child, transfer: &Transfer, stage: Stage) -> Written {
    ([&child.meta.uid, &transfer.from, &transfer.to.uid].map(String::clone), stage)
}
