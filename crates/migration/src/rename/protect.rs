//! The finalizers that make the deletion of either owner wait until its children are safe.

use serde_json::Value;

use super::{child_index::ChildIndex, pair::Pair, pass::Pass, problem::Fault, transfer::Side};
use crate::{Error, object::Object};

impl Pass<'_> {
    /// Takes the finalizers off each pair that no longer needs them, and off the targets whose
    /// source is gone.
    pub(super) async fn unprotect_all(
        &self,
        pairs: &mut [Pair],
        orphans: Vec<Value>,
        child_index: &ChildIndex,
    ) -> Result<(), Error> {
        let is_due = |pair: &Pair| {
            let is_childless =
                child_index.is_whole && child_index.children_of(pair.source.uid()).is_empty();
            let is_over = match self.transfer(pair) {
                Some(_) => pair.is_settled,
                None => !self.is_linked_elsewhere(pair) && pair.is_abandoned(is_childless),
            };
            is_over && pair.is_protected()
        };
        self.each("taking finalizers off", pairs, is_due, async |pair| {
            // The new owner has all the children now, so it is protected for longest.
            let old = self.transfer(pair).map_or(Side::Source, |it| it.side.other());
            self.set_finalizers(pair, old, false).await
        })
        .await?;
        for mut target in orphans {
            if let Err(fault) = self.set_finalizer(Side::Target, &mut target, false).await {
                self.faults.borrow_mut().insert(target.full_name(), fault);
            }
        }
        Ok(())
    }

    pub(super) async fn set_finalizers(
        &self,
        pair: &mut Pair,
        first: Side,
        on: bool,
    ) -> Result<(), Fault> {
        let has_target = pair.side(Side::Target).is_some();
        for side in [first, first.other()] {
            let object = match (side, &mut pair.target) {
                (Side::Source, _) => &mut pair.source,
                (Side::Target, Some(target)) if has_target => target,
                (Side::Target, _) => continue,
            };
            self.set_finalizer(side, object, on).await?;
        }
        Ok(())
    }

    /// Fails if the object was deleted since it was read, because that changes where its children go.
    pub(super) async fn set_finalizer(
        &self,
        side: Side,
        object: &mut Value,
        on: bool,
    ) -> Result<(), Fault> {
        let was_terminating = object.is_terminating();
        let edit = |live: &mut Value| {
            match live.is_terminating() {
                true if !was_terminating => return Err(Fault::changed("owner")),
                // The API server allows it no new finalizer.
                true if on => {}
                _ => side.set_protected(live, on),
            }
            Ok(())
        };
        self.update(side, None, object, edit).await
    }
}

/// The finalizers that stand for the clean-up of some controller other than a migration.
pub(super) fn foreign_finalizers(object: &Value) -> Vec<&str> {
    let mut all = object.clean_ups();
    all.retain(|it| [Side::Source, Side::Target].iter().all(|side| side.finalizer() != *it));
    all
}
