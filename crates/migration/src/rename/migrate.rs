//! The way forward: targets, then children, then marks.

use fleetwright_api_types::text::some_of;

use super::{
    Report,
    census::Census,
    judge::Step,
    pass::{Pair, Pass},
    problem::{Fault, Reason},
};
use crate::{Error, object::Object};

impl Pass<'_> {
    pub(super) async fn migrate(&self) -> Result<Report, Error> {
        let mut pairs = self.rehearse_all().await?;
        if self.dry_run {
            let census = self.census(&pairs).await?;
            pairs.iter_mut().for_each(|pair| warn(pair, &census));
            return Ok(self.report(&pairs, &census, |pair| {
                let action = match pair.rehearsed.as_ref()?.step {
                    Step::Create => "create",
                    Step::Update => "update",
                    Step::Accept | Step::Keep => "keep",
                };
                Some((action, Some(&pair.source)))
            }));
        }
        let is_new = |pair: &Pair| pair.rehearsed.is_some() && pair.linked_target().is_none();
        if pairs.iter().any(is_new) && self.engage_hold().await? {
            // The controllers may have written until they stopped.
            pairs = self.rehearse_all().await?;
        }
        let fill = async |pair: &mut Pair| self.fill_target(pair).await;
        self.each("writing targets", &mut pairs, Pair::needs_filling, fill).await?;
        let is_unmarked = |pair: &Pair| !pair.is_marked();
        let census = self.move_children(&mut pairs, forward, &self.ends.to, is_unmarked).await?;
        self.mark_all(&mut pairs, &census).await?;
        pairs.iter_mut().for_each(|pair| warn(pair, &census));
        Ok(self.report(&pairs, &census, |_| None))
    }

    pub(super) async fn rehearse_all(&self) -> Result<Vec<Pair>, Error> {
        let (mut pairs, _) = self.list().await?;
        let rehearse = async |pair: &mut Pair| self.rehearse(pair).await;
        self.each("trying the targets", &mut pairs, |_| true, rehearse).await?;
        Ok(pairs)
    }

    /// A mark says that the source can go, so it is taken off one that has children again.
    async fn mark_all(&self, pairs: &mut [Pair], census: &Census) -> Result<(), Error> {
        for pair in pairs.iter_mut().filter(|pair| forward(pair).is_some()) {
            let left = self.check_childless(census, &pair.source).err();
            // A failed write has already said why a child is left.
            let is_news = |it: &Fault| it.reason != Reason::ChildLeft || !pair.is_blocked();
            let left = left.filter(is_news);
            pair.faults.extend(left);
        }
        let is_childless = |pair: &Pair| census.children_of(&pair.source).is_empty();
        let is_due = |pair: &Pair| match pair.is_marked() {
            true => !is_childless(pair) && !pair.source.is_terminating(),
            false => {
                forward(pair).is_some()
                    && is_childless(pair)
                    && census.is_whole
                    && !pair.is_blocked()
            }
        };
        let turn = async |pair: &mut Pair| self.set_mark(pair, !pair.is_marked()).await;
        self.each("marking sources", pairs, is_due, turn).await
    }
}

fn forward(pair: &Pair) -> Option<(&serde_json::Value, &serde_json::Value)> {
    Some((&pair.source, pair.linked_target().filter(|_| !pair.source.is_terminating())?))
}

/// What a person must know before removing the source.
fn warn(pair: &mut Pair, census: &Census) {
    if pair.source.is_terminating() {
        return;
    }
    pair.faults.extend(census.check_templates(&pair.source).err().map(Fault::only_warning));
    if let finalizers @ [_, ..] = &pair.source.clean_ups()[..] {
        let why = format!(
            "it is unsafe to delete by hand: the clean-up behind its finalizer {} may delete the \
             children by name. Use `fleetwright migrate --finish --remove-finalizer NAME`",
            some_of(finalizers)
        );
        pair.faults.push(Fault::new(Reason::Finalizers, why).only_warning());
    }
}
