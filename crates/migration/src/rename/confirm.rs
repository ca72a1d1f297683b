//! The last write of a copy. It records that the target holds every value, and gives each field to
//! the manager that has it on the source, whose next server-side apply would otherwise conflict.

use fleetwright_api_types::keys;
use fleetwright_client::retry_on_conflict;
use fleetwright_ownership::{MANAGER, Precondition};
use serde_json::{Value, json};

use super::{
    copy::Copy,
    judge::Step,
    pair::DryRun,
    pass::{ATTEMPTS, Pass},
    problem::{Fault, Reason},
    read_back::{check_edit, check_target},
    record::{Origin, is_made},
    transfer::Side,
};
use crate::{
    managed_fields::ManagedFields,
    object::{Object, is_body, items},
};

impl Pass<'_> {
    pub(super) async fn confirm(
        &self,
        source: &Value,
        DryRun { step, copy, .. }: &DryRun,
        target: &mut Value,
    ) -> Result<(), Fault> {
        let address = self.kinds.to.address(target);
        let write = async |is_retry| {
            if is_retry {
                *target = self.read_again(Side::Target, target).await?;
            }
            let origin = Origin::on(target).ok_or_else(|| Fault::changed("target"))?;
            let wanted = self.confirmed(source, copy, target, origin.clone());
            let parts = ["labels", "annotations", "managedFields"];
            let metadata = Value::from_iter(parts.map(|key| (key, wanted.meta(key).clone())));
            let patch = json!({"metadata": metadata});
            let stored = self.client.patch(&address, Precondition::as_read(target), patch).await?;
            Ok::<_, Fault>((std::mem::replace(target, stored), wanted, origin))
        };
        let (before, wanted, origin) = retry_on_conflict(ATTEMPTS, write).await?;
        // A webhook may act on updates alone, and this can be the first.
        let checked = check_edit(&before, &wanted, target).and(check_managers(target));
        if *step == Step::Keep || origin.has_edits(&before) {
            return checked;
        }
        let checked = check_target(&copy.values(), target).and(checked);
        if checked.is_err() {
            let record = copy.origin(&origin, target).text();
            self.annotate(Side::Target, target, keys::MIGRATED_FROM, Some(&record)).await?;
        }
        checked
    }

    /// A target that was only found gets nothing but the record.
    fn confirmed(&self, source: &Value, copy: &Copy, live: &Value, origin: Origin) -> Value {
        let mut wanted = live.clone();
        if origin.made {
            let (before, after) = (self.kinds.from.typed(source), self.kinds.to.typed(live));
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
    let entries = items(target.meta("managedFields"));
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
