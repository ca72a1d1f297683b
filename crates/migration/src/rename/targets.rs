//! Makes and updates targets, and links their sources to them.

use fleetwright_api_types::keys;
use fleetwright_ownership::{Guard, MANAGER};
use serde_json::{Value, json};

use super::{
    judge::{Step, followed_owners},
    pass::{Pair, Pass},
    problem::Fault,
    record::{Link, Origin},
    rehearse::Rehearsed,
};
use crate::{
    object::{Object, retain},
    shift::secrets,
};

impl Pair {
    /// Whether [`Pass::fill_target`] has anything to write.
    pub(super) fn needs_filling(&self) -> bool {
        let Some(rehearsed) = &self.rehearsed else { return false };
        let origin = self.linked_target().and_then(Origin::on);
        rehearsed.step != Step::Keep
            || origin.is_none_or(|it| it.owners != owner_uids(&self.source))
    }
}

impl Pass<'_> {
    pub(super) async fn fill_target(&self, pair: &mut Pair) -> Result<(), Fault> {
        let Some(rehearsed) = &pair.rehearsed else { return Ok(()) };
        let was_linked = pair.linked_target().is_some();
        let mut target = self.write_content(&pair.source, pair.target.clone(), rehearsed).await?;
        let result = async {
            self.follow_owners(&pair.source, &mut target).await?;
            if !was_linked {
                self.copy_status(rehearsed, &mut target).await?;
                self.link(&mut pair.source, &target).await?;
            }
            Ok(())
        };
        let result = result.await;
        pair.target = Some(target);
        result
    }

    async fn write_content(
        &self,
        source: &Value,
        live: Option<Value>,
        Rehearsed { step, copy, stored }: &Rehearsed,
    ) -> Result<Value, Fault> {
        let (writer, address) = (&self.run.writer, self.ends.to.address(source));
        if let (Step::Keep, Some(live)) = (step, &live) {
            return Ok(live.clone());
        }
        for credential in copy.credentials.iter().filter(|it| it.value.is_some()) {
            secrets::provide(writer, &copy.object, credential).await?;
        }
        let first =
            Origin { made: live.is_none(), owners: owner_uids(source), ..Origin::default() };
        let earlier = Origin {
            kind: self.run.spec.from.to_string(),
            uid: source.uid().into(),
            ..live.as_ref().and_then(Origin::on).unwrap_or(first)
        };
        let recorded = |mut object: Value, stored: &Value| {
            let origin = copy.origin(&earlier, stored).text();
            object["metadata"]["annotations"][keys::MIGRATED_FROM] = origin.into();
            retain(&mut object, "annotations", |key, _| key != keys::DISCARD_EDITS);
            object
        };
        let written = match &live {
            None => writer.create(&address, recorded(copy.object.clone(), stored)).await?,
            Some(live) => {
                let content = match step {
                    Step::Update => copy.laid_over(live, &earlier),
                    _ => live.clone(),
                };
                writer.rewrite(&address, None, live, &recorded(content, stored)).await?
            }
        };
        // Admission need not do the same twice.
        match recorded(written.clone(), &written) {
            exact if exact == written => Ok(written),
            exact => Ok(writer.rewrite(&address, None, &written, &exact).await?),
        }
    }

    async fn follow_owners(&self, source: &Value, target: &mut Value) -> Result<(), Fault> {
        let (Some(earlier), uids) = (Origin::on(target), owner_uids(source)) else { return Ok(()) };
        if earlier.owners == uids {
            return Ok(());
        }
        let owners = match earlier.made {
            true => followed_owners(source, target, &earlier.owners),
            false => target.owners(),
        };
        let origin = Origin { owners: uids, ..earlier }.text();
        let metadata =
            json!({"ownerReferences": owners, "annotations": {keys::MIGRATED_FROM: origin}});
        let (address, patch) = (self.ends.to.address(target), json!({"metadata": metadata}));
        *target = self.run.writer.patch(&address, Guard::as_read(target), patch).await?;
        Ok(())
    }

    /// A create cannot set a status that is a subresource. The new controller may have got in
    /// first; what it wrote stays.
    async fn copy_status(&self, rehearsed: &Rehearsed, target: &mut Value) -> Result<(), Fault> {
        let (to, wanted) = (&self.ends.to, &rehearsed.copy.object["status"]);
        if !to.kind.has_status
            || !wanted.is_object()
            || !Origin::on(target).is_some_and(|it| it.made)
        {
            return Ok(());
        }
        let address = to.address(target);
        if rehearsed.step != Step::Create {
            // Lists leave out who wrote what.
            *target = self.read_again(&address, target).await?;
        }
        self.amend(&address, Some("status"), target, |live| Ok(with_status(live, wanted))).await
    }

    async fn link(&self, source: &mut Value, target: &Value) -> Result<(), Fault> {
        let (copied, link) = (source.clone(), Link::to(&self.run.spec.to, target).text());
        let linked = |live: &Value| {
            let mut linked = live.clone();
            linked["metadata"]["annotations"][keys::MIGRATION_TARGET] = json!(link);
            let is_copied = copied.is_unedited_in(live) && !live.is_terminating();
            is_copied.then_some(linked).ok_or_else(|| Fault::changed("source"))
        };
        self.amend(&self.ends.from.address(&copied), None, source, linked).await
    }
}

fn with_status(live: &Value, wanted: &Value) -> Value {
    let entries = live.meta("managedFields").as_array().into_iter().flatten();
    let writers: Vec<_> = entries.filter(|it| it["subresource"] == "status").collect();
    let mut result = live.clone();
    if writers.iter().all(|it| it["manager"] != MANAGER) {
        result["status"] = wanted.clone();
        let theirs = live["status"].as_object().filter(|_| !writers.is_empty());
        for (key, value) in theirs.into_iter().flatten() {
            result["status"][key] = value.clone();
        }
    }
    result
}

fn owner_uids(object: &Value) -> Vec<String> {
    object.owners().into_iter().map(|owner| owner.uid).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_replaces_defaults_and_never_what_a_controller_wrote() {
        let wanted = json!({"phase": "Running", "id": 7});
        for (writer, after) in [
            (None, wanted.clone()),
            (Some("books"), json!({"phase": "New", "id": 7})),
            (Some(MANAGER), json!({"phase": "New"})),
        ] {
            let entries =
                Vec::from_iter(writer.map(|it| json!({"manager": it, "subresource": "status"})));
            let live = json!({"metadata": {"managedFields": entries}, "status": {"phase": "New"}});
            assert_eq!(with_status(&live, &wanted)["status"], after);
        }
    }
}
