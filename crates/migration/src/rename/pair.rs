//! A source with its target, and which of the two gets the children. No I/O.

use fleetwright_api_types::keys;
use serde_json::Value;

use super::{
    copy::Copy,
    judge::Step,
    problem::Fault,
    record::{Link, Origin},
    transfer::{Side, Transfer},
};
use crate::{managed_fields::ManagedFields, object::Object};

/// A source and the object of the new Kind that has its name. Each is as last read or written.
#[derive(Default)]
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

/// A step that the API server would take.
pub(super) struct DryRun {
    pub(super) step: Step,
    pub(super) copy: Copy,
    /// The target as it would be stored.
    pub(super) stored: Value,
}

impl DryRun {
    /// Whether the target has all that the source holds, its credentials too.
    pub(super) fn is_copied(&self) -> bool {
        let is_inline = self.copy.credentials.iter().any(|it| it.value.is_some());
        self.step == Step::Keep || (self.step == Step::Accept && !is_inline)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Life {
    Alive,
    /// Deleted, and waiting on our finalizer.
    Terminating,
    Gone,
}

impl Pair {
    pub(super) fn new(source: Value, target: Option<Value>) -> Self {
        Self { source, target, ..Self::default() }
    }

    pub(super) fn is_marked(&self) -> bool {
        self.source.annotation(keys::MIGRATED_TO).is_some()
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

    /// Drops what is needed only to write the target, which is most of a pair's memory.
    pub(super) fn shrink(&mut self) {
        self.dry_run = None;
        ManagedFields::take(&mut self.source);
        self.target.as_mut().map(ManagedFields::take);
    }

    pub(super) fn is_blocked(&self) -> bool {
        self.faults.iter().any(|fault| !fault.warning)
    }

    /// The target counts only if it is this source's.
    pub(super) fn side(&self, side: Side) -> Option<&Value> {
        let is_own = |target: &&Value| {
            Origin::on(target).is_some_and(|it| it.uid == self.source.uid())
                || Link::on(&self.source).is_some_and(|it| it.uid == target.uid())
        };
        match side {
            Side::Source => Some(&self.source),
            Side::Target => self.target.as_ref().filter(is_own),
        }
    }

    pub(super) fn is_protected(&self) -> bool {
        let has_it = |side: Side| self.side(side).is_some_and(|it| side.is_protected(it));
        has_it(Side::Source) || has_it(Side::Target)
    }

    fn life(&self, side: Side) -> Life {
        match self.side(side) {
            Some(it) if !it.is_terminating() => Life::Alive,
            Some(it) if side.is_protected(it) => Life::Terminating,
            _ => Life::Gone,
        }
    }

    /// The children go to `goal`, unless that was deleted during the move. They then go to the
    /// other owner.
    pub(super) fn transfer(&self, goal: Side) -> Option<Transfer> {
        use Life::{Alive, Gone, Terminating};
        let is_linked = Link::on(&self.source).is_some();
        let side = match (goal, self.life(Side::Source), self.life(Side::Target)) {
            (Side::Target, Alive | Terminating, Alive) => self.linked_target().and(Some(goal))?,
            (Side::Target, Alive, Terminating) => Side::Source,
            (Side::Target, Alive, Gone) if is_linked && self.is_protected() => Side::Source,
            (Side::Source, Alive, _) if self.target.is_some() || self.is_protected() => goal,
            (Side::Source, Terminating, Alive) => Side::Target,
            _ => return None,
        };
        Some(Transfer::new(side, &self.source, self.side(Side::Target)))
    }

    /// Whether finalizers protect nothing in a pair that has no [`Self::transfer`].
    pub(super) fn is_abandoned(&self, source_is_childless: bool) -> bool {
        let had_target = self.side(Side::Target).is_some() || Link::on(&self.source).is_some();
        match (self.life(Side::Source), self.life(Side::Target)) {
            (Life::Gone, _) | (Life::Alive, Life::Gone) => true,
            (Life::Alive, _) => false,
            (Life::Terminating, Life::Alive) => source_is_childless,
            // Whoever deletes both owners means to delete the children.
            (Life::Terminating, _) => had_target || source_is_childless,
        }
    }
}
