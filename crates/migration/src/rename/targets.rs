//! Makes and updates targets, and links their sources to them.

use fleetwright_api_types::keys;
use fleetwright_ownership::{MANAGER, Precondition};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use serde_json::{Value, json};

use super::{
    confirm::awaits_managers,
    judge::{Step, followed_owners},
    pair::{DryRun, Pair},
    pass::Pass,
    problem::Fault,
    read_back::{check_edit, check_target},
    record::{Link, Origin, is_made},
    transfer::Side,
};
use crate::{
    managed_fields::ManagedFields,
    object::{Object, annotate, fields},
    secrets,
};

impl Pair {
    /// Whether [`Pass::fill_target`] has anything to write.
    pub(super) fn needs_filling(&self) -> bool {
        let Some(dry_run) = &self.dry_run else { return false };
        let origin = self.linked_target().and_then(Origin::on);
        dry_run.step != Step::Keep
            || self.target.as_ref().is_some_and(awaits_managers)
            || origin.is_none_or(|it| it.owners != owner_uids(&self.source))
    }
}

impl Pass<'_> {
    /// The source is linked only to a target that was read back with every value.
    pub(super) async fn fill_target(&self, pair: &mut Pair) -> Result<(), Fault> {
        let Some(dry_run) = &pair.dry_run else { return Ok(()) };
        let (was_linked, copied) = (pair.linked_target().is_some(), pair.source.clone());
        if !was_linked {
            self.set_finalizer(Side::Source, &mut pair.source, true).await?;
        }
        let target = self.write_content(&copied, pair.target.clone(), dry_run).await?;
        let target = pair.target.insert(target);
        if dry_run.step != Step::Keep {
            check_target(&dry_run.copy.values(), target)?;
        }
        self.follow_owners(&copied, target).await?;
        if was_linked {
            return self.confirm(&copied, dry_run, target).await;
        }
        self.copy_status(dry_run, target).await?;
        self.confirm(&copied, dry_run, target).await?;
        self.link(&copied, &mut pair.source, target).await
    }

    async fn write_content(
        &self,
        source: &Value,
        live: Option<Value>,
        DryRun { step, copy, stored }: &DryRun,
    ) -> Result<Value, Fault> {
        let (client, address) = (&self.client, self.kinds.to.address(source));
        if let (Step::Keep, Some(live)) = (step, &live) {
            return Ok(live.clone());
        }
        for credential in copy.credentials.iter().filter(|it| it.value.is_some()) {
            secrets::provide(client, &copy.object, credential).await?;
        }
        let first =
            Origin { made: live.is_none(), owners: owner_uids(source), ..Origin::default() };
        let mut earlier = Origin {
            kind: self.run.spec.from.to_string(),
            uid: source.uid().into(),
            ..live.as_ref().and_then(Origin::on).unwrap_or(first)
        };
        let recorded = |mut object: Value, earlier: &Origin, stored: &Value| {
            annotate(&mut object, keys::MIGRATED_FROM, Some(&copy.origin(earlier, stored).text()));
            annotate(&mut object, keys::DISCARD_EDITS, None);
            object
        };
        let written = match &live {
            None => client.create(&address, recorded(copy.to_create(), &earlier, stored)).await?,
            Some(live) => {
                let content = match step {
                    Step::Update => copy.laid_over(live, &earlier),
                    _ => live.clone(),
                };
                client.rewrite(&address, None, live, &recorded(content, &earlier, stored)).await?
            }
        };
        // Admission need not do the same twice.
        if live.is_none() {
            earlier.owners.retain(|uid| owner_uids(&written).contains(uid));
        }
        match recorded(written.clone(), &earlier, &written) {
            exact if exact == written => Ok(written),
            exact => Ok(client.rewrite(&address, None, &written, &exact).await?),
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
        let (address, patch) = (self.kinds.to.address(target), json!({"metadata": metadata}));
        let as_read = Precondition::as_read(target);
        // The record would say that they were copied, so no later pass would try again.
        let tried = self.client.dry_run().patch(&address, as_read, patch.clone()).await?;
        check_owners(&owners, &tried).and(check_edit(target, target, &tried))?;
        *target = self.client.patch(&address, as_read, patch).await?;
        check_owners(&owners, target)
    }

    /// A create cannot set a status that is a subresource. The new controller may have got in
    /// first; what it wrote stays.
    async fn copy_status(&self, dry_run: &DryRun, target: &mut Value) -> Result<(), Fault> {
        let (to, wanted) = (&self.kinds.to, &dry_run.copy.object["status"]);
        if !wanted.is_object() || !is_made(target) {
            return Ok(());
        }
        let mut sent = Value::Null;
        let edit = |live: &mut Value| {
            *live = with_status(live, wanted);
            sent = json!({"status": live["status"]});
            Ok(())
        };
        self.update(Side::Target, to.status_subresource(), target, edit).await?;
        check_target(&sent, target)
    }

    async fn link(&self, copied: &Value, source: &mut Value, target: &Value) -> Result<(), Fault> {
        let link = Link::to(&self.run.spec.to, target).text();
        let edit = |live: &mut Value| {
            if !copied.is_unedited_in(live) {
                return Err(Fault::changed("source"));
            }
            annotate(live, keys::MIGRATION_TARGET, Some(&link));
            Ok(())
        };
        self.update(Side::Source, None, source, edit).await
    }
}

fn with_status(live: &Value, wanted: &Value) -> Value {
    let (owners, mut result) = (ManagedFields::of(live), live.clone());
    result["status"] = wanted.clone();
    for (key, value) in fields(&live["status"]) {
        if !owners.owners_of(&["status", key], |it| it != MANAGER).is_empty() {
            result["status"][key] = value.clone();
        }
    }
    result
}

fn check_owners(owners: &[OwnerReference], target: &Value) -> Result<(), Fault> {
    let owners = Some(owners).filter(|it| !it.is_empty());
    check_target(&json!({"metadata": {"ownerReferences": owners}}), target)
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
            (Some(("books", "f:phase")), json!({"phase": "New", "id": 7})),
            (Some(("books", "f:other")), wanted.clone()),
            (Some((MANAGER, "f:phase")), wanted.clone()),
        ] {
            let entry = |(manager, field): (&str, &str)| json!({"manager": manager, "fieldsV1": {"f:status": {field: {}}}});
            let entries = Vec::from_iter(writer.map(entry));
            let live = json!({"metadata": {"managedFields": entries}, "status": {"phase": "New"}});
            assert_eq!(with_status(&live, &wanted)["status"], after);
        }
    }
}
