//! The last write of a copy. It records that the target holds every value, and gives each field to
//! the manager that has it on the source, whose next server-side apply would otherwise conflict.

use fleetwright_api_types::keys;
use fleetwright_ownership::{Failure, MANAGER, Precondition};
use serde_json::{Value, json};

use super::{
    copy::Copy,
    dry_run::DryRun,
    judge::Step,
    pass::{ATTEMPTS, Pass},
    problem::{Fault, Reason},
    read_back::{check_edit, check_target},
    record::{Origin, is_made},
};
use crate::{
    managed_fields::ManagedFields,
    object::{Object, is_body},
};

impl Pass<'_> {
    pub(super) async fn confirm(
        &self,
        source: &Value,
        DryRun { step, copy, .. }: &DryRun,
        target: &mut Value,
    ) -> Result<(), Fault> {
        let address = self.ends.to.address(target);
        for _ in 0..ATTEMPTS {
            let live = self.read_again(&address, target).await?;
            let origin = Origin::on(&live).ok_or_else(|| Fault::changed("target"))?;
            let wanted = self.confirmed(source, copy, &live, origin.clone());
            let parts = ["labels", "annotations", "managedFields"];
            let metadata = Value::from_iter(parts.map(|key| (key, wanted.meta(key).clone())));
            let patch = json!({"metadata": metadata});
            *target = match self.writer.patch(&address, Precondition::as_read(&live), patch).await {
                Err(error) if error.failure == Failure::Stale => continue,
                written => written?,
            };
            // A webhook may act on updates alone, and this can be the first.
            let mut checked = check_edit(&live, &wanted, target).and(check_managers(target));
            if *step == Step::Keep {
                return checked;
            }
            if !origin.has_edits(&live) {
                checked = check_target(&copy.values(), target).and(checked);
            }
            if checked.is_err() && !origin.has_edits(&live) {
                let record = copy.origin(&origin, target).text();
                self.annotate(&self.ends.to, target, keys::MIGRATED_FROM, Some(&record)).await?;
            }
            return checked;
        }
        Err(Fault::changed("target"))
    }

    /// A target that was only found gets nothing but the record.
    fn confirmed(&self, source: &Value, copy: &Copy, live: &Value, origin: Origin) -> Value {
        let mut wanted = live.clone();
        if origin.made {
            let (before, after) = (self.ends.from.typed(source), self.ends.to.typed(live));
            let carried = ManagedFields::of(source).carry(before, &copy.moves, after);
            let carried = carried.at_version(&self.run.spec.to.api_version, |_| false);
            wanted = copy.with_helm_keys(live);
            wanted["metadata"]["managedFields"] =
                ManagedFields::of(live).release(MANAGER, &carried).to_value();
        }
        let record = Origin { wanted: copy.digest.clone(), ..origin }.text();
        wanted["metadata"]["annotations"][keys::MIGRATED_FROM] = record.into();
        wanted
    }
}

/// Whether a migration still manages fields that it copied to this target.
pub(super) fn awaits_managers(target: &Value) -> bool {
    let entries = target.meta("managedFields").as_array().into_iter().flatten();
    let ours = entries.filter(|it| it["manager"] == MANAGER && it["operation"] == "Update");
    let mut fields = ours.filter_map(|it| it["fieldsV1"].as_object()).flat_map(|it| it.keys());
    is_made(target) && fields.any(|it| it.strip_prefix("f:").is_some_and(is_body))
}

fn check_managers(target: &Value) -> Result<(), Fault> {
    if !awaits_managers(target) {
        return Ok(());
    }
    let why = "admission undoes the change to metadata.managedFields on its target, so a \
               server-side apply would conflict. Correct the mutating webhook or policy";
    Err(Fault::new(Reason::ValueLost, why))
}
