//! Shows, before any write, that a target would be valid and hold every value.

use fleetwright_api_types::{keys, text::some_of};
use fleetwright_ownership::Failure;
use fleetwright_schema_check::Version;
use serde_json::Value;

use super::{
    copy::Copy,
    judge::{Step, check_pairing, judge},
    pass::{Pair, Pass},
    problem::{Fault, Reason},
    read_back::check_target,
    record::Origin,
    transfer::Side,
};
use crate::{object::Object, rules::path::Path, transition::secrets};

/// A step that the API server would take.
pub(super) struct DryRun {
    pub(super) step: Step,
    pub(super) copy: Copy,
    /// The target as it would be stored.
    pub(super) stored: Value,
}

impl DryRun {
    /// Whether the target has all that the source holds, its credentials too.
    pub(super) fn is_copied(&self) -> bool {
        let is_inline = self.copy.credentials.iter().any(|it| it.value.is_some());
        self.step == Step::Keep || (self.step == Step::Accept && !is_inline)
    }
}

impl Pass<'_> {
    pub(super) async fn dry_run_target(&self, pair: &mut Pair) -> Result<(), Fault> {
        let (run, schema, target) = (self.run, self.ends.to.schema(), pair.target.as_ref());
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
            check_kept(pruned(schema, &copy.object))?;
            for credential in &copy.credentials {
                secrets::provide(&run.writer.dry_run(), &copy.object, credential).await?;
            }
        }
        if matches!(step, Step::Create | Step::Update) {
            stored = self.try_on_server(&copy, target).await?;
        }
        pair.dry_run = Some(DryRun { step, copy, stored });
        Ok(())
    }

    async fn try_on_server(&self, copy: &Copy, target: Option<&Value>) -> Result<Value, Fault> {
        let (writer, to) = (self.writer.dry_run(), &self.ends.to);
        let address = to.address(&copy.object);
        let mut expected = copy.values();
        let answer = match target {
            None => {
                let mut new = copy.to_create();
                new["metadata"]["annotations"][keys::MIGRATED_FROM] =
                    Origin::default().text().into();
                expected = new.clone();
                if to.kind.has_status {
                    expected["status"].take();
                }
                writer.create(&address, new).await
            }
            Some(live) => {
                let wanted = copy.laid_over(live, &Origin::on(live).unwrap_or_default());
                writer.rewrite(&address, None, live, &wanted).await
            }
        };
        let violations = violations(to.schema(), &copy.object);
        let stored = match answer {
            Err(error)
                if matches!(error.failure, Failure::Invalid(_)) && !violations.is_empty() =>
            {
                return Err(invalid(violations));
            }
            Err(mut error) => {
                if let Failure::Invalid(words) | Failure::Refused(words) = &mut error.failure {
                    redact(words, &copy.object.body().into());
                }
                return Err(error.into());
            }
            Ok(stored) => stored,
        };
        // No dry run reaches the status of an object that does not exist yet.
        let in_status: Vec<_> =
            violations.into_iter().filter(|it| it.starts_with("status")).collect();
        if !in_status.is_empty() {
            return Err(invalid(in_status));
        }
        check_target(&expected, &stored).map(|()| stored)
    }
}

fn pruned(schema: &Version, object: &Value) -> Vec<Path> {
    let paths = schema.pruned(object).into_iter();
    paths
        .filter(|it| it.find(object).is_some_and(|it| !it.is_null()))
        .map(|it| (&it).into())
        .collect()
}

fn check_kept(lost: Vec<Path>) -> Result<(), Fault> {
    if lost.is_empty() {
        return Ok(());
    }
    let lost = some_of(lost);
    let why = format!("its target would lose {lost}. Add a field rule to `move` or `drop` each");
    Err(Fault::new(Reason::ValueLost, why))
}

/// Unlike the API server's own words, these quote no value.
fn violations(schema: &Version, object: &Value) -> Vec<String> {
    let mut object = object.clone();
    schema.prune(&mut object);
    schema.apply_defaults(&mut object);
    let certain = schema.validate(&object).into_iter().filter(|it| !it.unknown);
    certain.map(|it| format!("{} {}", it.path, it.reason).trim_start().to_owned()).collect()
}

fn invalid(violations: Vec<String>) -> Fault {
    let why = some_of(violations);
    let why =
        format!("its target would be invalid: {why}. Correct the source, or add a field rule");
    Fault::new(Reason::Invalid, why)
}

/// A webhook's refusal may quote any value, and any value may be a credential.
fn redact(words: &mut String, value: &Value) {
    const SHORTEST_SECRET: usize = 4;
    match value {
        Value::String(text) if text.len() >= SHORTEST_SECRET => {
            let escaped = value.to_string();
            *words = words.replace(text, "…").replace(&escaped, "\"…\"");
        }
        Value::Object(fields) => fields.values().for_each(|it| redact(words, it)),
        Value::Array(items) => items.iter().for_each(|it| redact(words, it)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_refusal_keeps_its_words_and_loses_the_objects_values() {
        let mut words = r#"token hunter2 and "a\"bc" are too weak"#.to_owned();
        redact(&mut words, &json!({"spec": {"token": "hunter2", "more": ["a\"bc", "are"]}}));
        assert_eq!(words, r#"token … and "…" are too weak"#);
    }
}
