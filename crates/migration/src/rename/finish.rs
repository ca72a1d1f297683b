//! Removes the sources that nothing rests on any more.

use super::{
    child_index::ChildIndex,
    pair::{DryRun, Pair},
    pass::Pass,
    problem::{Fault, Reason},
    protect::foreign_finalizers,
    report::Report,
    transfer::Side,
};
use crate::{Credential, Error, object::Object, rules::path::Path, secrets};

impl Pass<'_> {
    pub(super) async fn finish(
        &self,
        is_plan: bool,
        finalizers: &[String],
    ) -> Result<Report, Error> {
        let may_go = |it: &str| finalizers.iter().any(|named| named == it);
        let (mut pairs, _) = self.dry_run_targets().await?;
        let child_index = self.child_index(&pairs).await?;
        for pair in pairs.iter_mut().filter(|pair| pair.dry_run.is_some()) {
            pair.faults.extend(blockers(pair, &child_index, may_go));
        }
        let can_go =
            |pair: &Pair| pair.dry_run.is_some() && !pair.is_blocked() && child_index.is_whole;
        self.each("trying the removals", &mut pairs, can_go, async |pair| {
            self.check_secrets(pair).await?;
            self.dry_run().remove(Side::Source, &mut pair.source.clone(), may_go).await
        })
        .await?;
        if is_plan {
            let planned = |it: &Pair| can_go(it).then_some(("finish", None));
            return Ok(self.plan(&pairs, &child_index, planned));
        }
        self.each("removing sources", &mut pairs, can_go, async |pair| {
            self.check_alive(pair, Side::Target).await?;
            self.remove(Side::Source, &mut pair.source, may_go).await
        })
        .await?;
        let leaving = pairs.iter().filter(|pair| pair.is_marked()).map(|pair| &pair.source);
        let gone = self.await_removal(Side::Source, leaving).await?;
        pairs.retain(|pair| !gone.contains(pair.source.uid()));
        Ok(Report { removed: gone.len(), ..self.report(&pairs, &child_index) })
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
                secrets::provide(&self.client.dry_run(), target, &reference).await?;
            }
        }
        Ok(())
    }
}

fn blockers(pair: &Pair, child_index: &ChildIndex, may_go: impl Fn(&str) -> bool) -> Vec<Fault> {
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
    unnamed.retain(|it| !may_go(it));
    let unnamed = Fault::unless_empty(Reason::Finalizers, &unnamed, |unnamed| {
        format!(
            "the clean-up behind its finalizer {unnamed} may delete the children by name. To remove \
             it without that clean-up, pass --remove-finalizer NAME"
        )
    });
    let checks = [readiness, child_index.check_templates(source), unnamed];
    checks.into_iter().filter_map(Result::err).collect()
}
