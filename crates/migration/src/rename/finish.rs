//! Removes the sources that nothing rests on any more.

use fleetwright_api_types::text::some_of;

use super::{
    Report,
    census::Census,
    pass::{Pair, Pass},
    problem::{Fault, Reason},
    rehearse::Rehearsed,
};
use crate::{Error, object::Object};

impl Pass<'_> {
    pub(super) async fn finish(&self, finalizers: &[String]) -> Result<Report, Error> {
        let mut pairs = self.rehearse_all().await?;
        let census = self.census(&pairs).await?;
        for pair in pairs.iter_mut().filter(|pair| pair.rehearsed.is_some()) {
            let faults = self.hindrances(pair, &census, finalizers);
            pair.faults.extend(faults);
        }
        let can_go =
            |pair: &Pair| pair.rehearsed.is_some() && !pair.is_blocked() && census.is_whole;
        if self.dry_run {
            return Ok(self.report(&pairs, &census, |it| can_go(it).then_some(("finish", None))));
        }
        let from = &self.ends.from;
        self.each("removing sources", &mut pairs, can_go, async |pair| {
            if let Some(target) = &pair.target {
                self.check_alive(&self.ends.to, target).await?;
            }
            self.remove(from, &mut pair.source, |it| finalizers.iter().any(|named| named == it))
                .await
        })
        .await?;
        let leaving = pairs.iter().filter(|pair| pair.is_marked()).map(|pair| &pair.source);
        let gone = self.await_removal(from, leaving).await?;
        pairs.retain(|pair| !gone.contains(pair.source.uid()));
        Ok(Report { removed: gone.len(), ..self.report(&pairs, &census, |_| None) })
    }

    fn hindrances(&self, pair: &Pair, census: &Census, finalizers: &[String]) -> Vec<Fault> {
        let source = &pair.source;
        let not_migrated =
            |why: &str| Fault::new(Reason::NotMigrated, format!("{why}. Migrate first"));
        let readiness = if !pair.is_marked() || pair.linked_target().is_none() {
            Err(not_migrated("it is not marked as migrated"))
        } else if !pair.rehearsed.as_ref().is_some_and(Rehearsed::is_copied) {
            Err(not_migrated("an edit to it has not reached its target"))
        } else {
            self.check_childless(census, source).map_err(|fault| not_migrated(&fault.message))
        };
        let mut unnamed = source.clean_ups();
        unnamed.retain(|it| !finalizers.iter().any(|named| named == it));
        let unnamed = (!unnamed.is_empty()).then(|| {
            let why = format!(
                "the clean-up behind its finalizer {} may delete the children by name. To remove \
                 it without that clean-up, pass --remove-finalizer NAME",
                some_of(unnamed)
            );
            Fault::new(Reason::Finalizers, why)
        });
        [readiness.err(), census.check_templates(source).err(), unnamed]
            .into_iter()
            .flatten()
            .collect()
    }
}
