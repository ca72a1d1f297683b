//! Shows, before any write, that a target would be valid and hold every value.

use fleetwright_api_types::keys;
use fleetwright_ownership::Failure;
use fleetwright_schema_check::Version;
use serde_json::Value;

use super::{
    copy::Copy,
    judge::{Step, check_pairing, judge},
    pair::{DryRun, Pair},
    pass::Pass,
    problem::{Fault, Reason},
    read_back::check_target,
    record::Origin,
    transfer::Side,
};
use crate::{
    crd,
    managed_fields::ManagedFields,
    object::{Object, annotate, redact},
    secrets,
};

impl Pass<'_> {
    pub(super) async fn dry_run_target(&self, pair: &mut Pair) -> Result<(), Fault> {
        let (run, schema, target) = (self.run, self.kinds.to.schema(), pair.target.as_ref());
        if pair.source.is_terminating() && !Side::Source.is_protected(&pair.source) {
            let why = "it is being deleted, and is skipped";
            return Err(Fault::new(Reason::SourceDeleted, why).only_warning());
        }
        check_pairing(&run.spec, &pair.source, target)?;
        let mut copy = Copy::of(&pair.source, &run.spec.to, &run.rules, schema)?;
        let step = judge(&pair.source, target, &copy, schema)?;
        if pair.linked_target().is_some() {
            // From then on the status is the new controller's.
            copy.object.as_object_mut().map(|fields| fields.remove("status"));
        }
        let mut stored = target.cloned().unwrap_or_default();
        if step != Step::Keep {
            Fault::unless_empty(
                Reason::ValueLost,
                &crd::pruned_values(schema, &copy.object),
                |lost| {
                    format!(
                        "its target would lose {lost}. Add a field rule to `move` or `drop` each"
                    )
                },
            )?;
            for credential in &copy.credentials {
                secrets::provide(&run.client.dry_run(), &copy.object, credential).await?;
            }
        }
        if matches!(step, Step::Create | Step::Update) {
            stored = self.try_on_server(&copy, target).await?;
        }
        ManagedFields::take(&mut stored);
        pair.dry_run = Some(DryRun { step, copy, stored });
        Ok(())
    }

    async fn try_on_server(&self, copy: &Copy, target: Option<&Value>) -> Result<Value, Fault> {
        let (client, to) = (self.client.dry_run(), &self.kinds.to);
        let address = to.address(&copy.object);
        let mut expected = copy.values();
        let answer = match target {
            None => {
                let mut new = copy.to_create();
                annotate(&mut new, keys::MIGRATED_FROM, Some(&Origin::default().text()));
                expected = new.clone();
                if to.kind.has_status {
                    expected["status"].take();
                }
                client.create(&address, new).await
            }
            Some(live) => {
                let wanted = copy.laid_over(live, &Origin::on(live).unwrap_or_default());
                client.rewrite(&address, None, live, &wanted).await
            }
        };
        let mut violations = violations(to.schema(), &copy.object);
        let stored = match answer {
            Ok(stored) => stored,
            Err(mut error) => {
                if matches!(error.failure, Failure::Invalid(_)) {
                    check_valid(&violations)?;
                }
                if let Failure::Invalid(words) | Failure::Refused(words) = &mut error.failure {
                    redact(words, &copy.object.body().into(), "…");
                }
                return Err(error.into());
            }
        };
        // No dry run reaches the status of an object that does not exist yet.
        violations.retain(|it| it.starts_with("status"));
        check_valid(&violations)?;
        check_target(&expected, &stored).map(|()| stored)
    }
}

/// Unlike the API server's own words, these quote no value.
fn violations(schema: &Version, object: &Value) -> Vec<String> {
    let certain =
        schema.validate(&crd::as_served(schema, object)).into_iter().filter(|it| !it.unknown);
    certain.map(|it| format!("{} {}", it.path, it.reason).trim_start().to_owned()).collect()
}

fn check_valid(violations: &[String]) -> Result<(), Fault> {
    Fault::unless_empty(Reason::Invalid, violations, |why| {
        format!("its target would be invalid: {why}. Correct the source, or add a field rule")
    })
}
#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_refusal_keeps_its_words_and_loses_the_objects_values() {
        let mut words = r#"token hunter2 and "a\"bc" are too weak"#.to_owned();
        redact(&mut words, &json!({"spec": {"token": "hunter2", "more": ["a\"bc", "are"]}}), "…");
        assert_eq!(words, r#"token … and "…" are too weak"#);
    }
}
