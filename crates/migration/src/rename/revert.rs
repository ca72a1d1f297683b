//! The way back: marks, then children, then targets.

use fleetwright_api_types::keys;
use serde_json::Value;

use super::{
    Report,
    census::Census,
    pass::{Pair, Pass},
    problem::{Fault, Reason},
    record::{Link, Origin},
};
use crate::{Error, object::Object, shift::label};

impl Pass<'_> {
    pub(super) async fn revert(&self) -> Result<Report, Error> {
        let mut pairs = self.list_for_revert().await?;
        if self.dry_run {
            let census = self.census(&pairs).await?;
            for pair in &mut pairs {
                let hindrance =
                    backward(pair).and_then(|(it, _)| check_removable(it, &census).err());
                pair.faults.extend(hindrance);
            }
            return Ok(self.report(&pairs, &census, |pair| {
                let (target, _) = backward(pair)?;
                Some((
                    if is_made(target) && !pair.is_blocked() { "remove" } else { "keep" },
                    Some(target),
                ))
            }));
        }
        if pairs.iter().any(|pair| backward(pair).is_some() && pair.is_marked()) {
            self.engage_hold().await?;
        }
        let unmark = async |pair: &mut Pair| self.set_mark(pair, false).await;
        let was_marked = |pair: &Pair| Link::on(&pair.source).is_some() && self.is_ours(pair);
        self.each("taking marks off", &mut pairs, was_marked, unmark).await?;
        let unmarked: super::census::Direction =
            |pair| backward(pair).filter(|_| !pair.is_marked());
        let census = self.move_children(&mut pairs, unmarked, &self.ends.from, |_| true).await?;
        let is_due = |pair: &Pair| self.is_ours(pair) && !pair.is_blocked() && census.is_whole;
        let part = async |pair: &mut Pair| self.part(pair, &census).await;
        self.each("removing targets", &mut pairs, is_due, part).await?;
        let gone =
            self.await_removal(&self.ends.to, pairs.iter().flat_map(|it| &it.target)).await?;
        Ok(Report { removed: gone.len(), ..self.report(&pairs, &census, |_| None) })
    }

    /// A same-named object that is not this source's target is left out of its pair.
    async fn list_for_revert(&self) -> Result<Vec<Pair>, Error> {
        let (mut pairs, mut widowed) = self.list().await?;
        let from = self.run.spec.from.to_string();
        for pair in &mut pairs {
            let origin = pair.target.as_ref().and_then(Origin::on).filter(|it| it.kind == from);
            match origin {
                Some(it) if it.uid == pair.source.uid() && !pair.source.is_terminating() => {}
                Some(_) => widowed.extend(pair.target.take()),
                None => pair.target = None,
            }
        }
        let why = "the source of this target is gone, so its children stay where they are. To go \
                   back, create the source again, migrate it, and revert";
        let faults = widowed.iter().map(|it| (label(it), Fault::new(Reason::SourceDeleted, why)));
        self.faults.borrow_mut().extend(faults);
        Ok(pairs)
    }

    fn is_ours(&self, pair: &Pair) -> bool {
        let is_linked =
            Link::on(&pair.source).is_some_and(|it| it.kind == self.run.spec.to.to_string());
        (is_linked || pair.target.is_some()) && !pair.source.is_terminating()
    }

    /// The link goes first: the target's own record is enough to go on from.
    async fn part(&self, pair: &mut Pair, census: &Census) -> Result<(), Fault> {
        let (from, to) = (&self.ends.from, &self.ends.to);
        if let Some(target) = &pair.target {
            self.check_childless(census, target)?;
            check_removable(target, census)?;
        }
        self.annotate(from, &mut pair.source, keys::MIGRATION_TARGET, None).await?;
        match &mut pair.target {
            Some(target) if is_made(target) => self.remove(to, target, |_| true).await,
            Some(target) => self.annotate(to, target, keys::MIGRATED_FROM, None).await,
            None => Ok(()),
        }
    }
}

fn backward(pair: &Pair) -> Option<(&Value, &Value)> {
    Some((pair.target.as_ref()?, &pair.source))
}

fn is_made(target: &Value) -> bool {
    Origin::on(target).is_some_and(|origin| origin.made)
}

fn check_removable(target: &Value, census: &Census) -> Result<(), Fault> {
    if !is_made(target) || target.is_terminating() {
        return Ok(());
    }
    census.check_templates(target)?;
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
