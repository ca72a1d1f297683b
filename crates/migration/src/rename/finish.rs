//! Removes the sources that nothing rests on any more.

use fleetwright_api_types::text::some_of;

use super::{
    Report,
    child_index::ChildIndex,
    dry_run::DryRun,
    pass::{Pair, Pass},
    problem::{Fault, Reason},
    protect::foreign_finalizers,
    transfer::Side,
};
use crate::{Credential, Error, object::Object, rules::path::Path, transition::secrets};

impl Pass<'_> {
    pub(super) async fn finish(&self, finalizers: &[String]) -> Result<Report, Error> {
        let (mut pairs, _) = self.dry_run_targets().await?;
        let child_index = self.child_index(&pairs).await?;
        for pair in pairs.iter_mut().filter(|pair| pair.dry_run.is_some()) {
            let faults = hindrances(pair, &child_index, finalizers);
            pair.faults.extend(faults);
        }
        let can_go =
            |pair: &Pair| pair.dry_run.is_some() && !pair.is_blocked() && child_index.is_whole;
        let (from, may_go) =
            (&self.ends.from, |it: &str| finalizers.iter().any(|named| named == it));
        self.each("trying the removals", &mut pairs, can_go, async |pair| {
            self.check_secrets(pair).await?;
            self.dry_run().remove(from, &mut pair.source.clone(), may_go).await
        })
        .await?;
        if self.is_plan {
            return Ok(
                self.report(&pairs, &child_index, |it| can_go(it).then_some(("finish", None)))
            );
        }
        self.each("removing sources", &mut pairs, can_go, async |pair| {
            self.check_alive(pair, Side::Target).await?;
            self.remove(from, &mut pair.source, may_go).await
        })
        .await?;
        let leaving = pairs.iter().filter(|pair| pair.is_marked()).map(|pair| &pair.source);
        let gone = self.await_removal(from, leaving).await?;
        pairs.retain(|pair| !gone.contains(pair.source.uid()));
        Ok(Report { removed: gone.len(), ..self.report(&pairs, &child_index, |_| None) })
    }

    /// The source may hold the last copy of a credential whose Secret was deleted.
    async fn check_secrets(&self, pair: &Pair) -> Result<(), Fault> {
        let (Some(DryRun { copy, .. }), Some(target)) = (&pair.dry_run, &pair.target) else {
            return Ok(());
        };
        for credential in copy.credentials.iter().filter(|it| it.value.is_some()) {
            let is_used = |path: Path| path.get(target) == path.get(&copy.object);
            if Path::parse(&credential.path).is_ok_and(is_used) {
                let reference = Credential { value: None, create: false, ..credential.clone() };
                secrets::provide(&self.writer.dry_run(), target, &reference).await?;
            }
        }
        Ok(())
    }
}

fn hindrances(pair: &Pair, child_index: &ChildIndex, finalizers: &[String]) -> Vec<Fault> {
    let source = &pair.source;
    let not_migrated = |why: &str| Fault::new(Reason::NotMigrated, format!("{why}. Migrate first"));
    let readiness = if !pair.is_marked() || pair.linked_target().is_none() {
        Err(not_migrated("it is not marked as migrated"))
    } else if !pair.dry_run.as_ref().is_some_and(DryRun::is_copied) {
        Err(not_migrated("an edit to it has not reached its target"))
    } else if pair.is_protected() {
        Err(not_migrated("the move of its children was cut short"))
    } else {
        child_index.check_childless(source).map_err(|fault| not_migrated(&fault.message))
    };
    let mut unnamed = foreign_finalizers(source);
    unnamed.retain(|it| !finalizers.iter().any(|named| named == it));
    let unnamed = (!unnamed.is_empty()).then(|| {
        let why = format!(
            "the clean-up behind its finalizer {} may delete the children by name. To remove \
                 it without that clean-up, pass --remove-finalizer NAME",
            some_of(unnamed)
        );
        Fault::new(Reason::Finalizers, why)
    });
    [readiness.err(), child_index.check_templates(source).err(), unnamed]
        .into_iter()
        .flatten()
        .collect()
}
