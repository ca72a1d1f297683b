//! Shows, before any write, that a target would be valid and hold every value.

use fleetwright_api_types::text::some_of;
use fleetwright_ownership::Failure;
use fleetwright_schema_check::Version;
use serde_json::Value;

use super::{
    copy::Copy,
    judge::{Step, check_pairing, judge},
    pass::{Pair, Pass},
    problem::{Fault, Reason},
    record::Origin,
};
use crate::{
    object::Object,
    rules::path::{Path, Segment},
    shift::secrets,
};

/// A step that the API server would take.
pub(super) struct Rehearsed {
    pub(super) step: Step,
    pub(super) copy: Copy,
    /// The target as it would be stored.
    pub(super) stored: Value,
}

impl Rehearsed {
    /// Whether the target has all that the source holds, its credentials too.
    pub(super) fn is_copied(&self) -> bool {
        let is_inline = self.copy.credentials.iter().any(|it| it.value.is_some());
        self.step == Step::Keep || (self.step == Step::Accept && !is_inline)
    }
}

impl Pass<'_> {
    pub(super) async fn rehearse(&self, pair: &mut Pair) -> Result<(), Fault> {
        let (run, schema, target) = (self.run, self.ends.to.schema(), pair.target.as_ref());
        if pair.source.is_terminating() {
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
        pair.rehearsed = Some(Rehearsed { step, copy, stored });
        Ok(())
    }

    async fn try_on_server(&self, copy: &Copy, target: Option<&Value>) -> Result<Value, Fault> {
        let (writer, to) = (self.run.writer.dry_run(), &self.ends.to);
        let address = to.address(&copy.object);
        let answer = match target {
            None => writer.create(&address, copy.object.clone()).await,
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
        let mut lost = Vec::new();
        find_missing(&copy.object.body().into(), &stored, &Path::default(), &mut lost);
        check_kept(lost).map(|()| stored)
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

/// The values that admission removed. It may change one, as when it spells a quantity its own way.
fn find_missing(sent: &Value, stored: &Value, at: &Path, lost: &mut Vec<Path>) {
    match sent {
        Value::Null => {}
        _ if stored.is_null() => lost.push(at.clone()),
        Value::Object(fields) => fields.iter().for_each(|(key, it)| {
            find_missing(it, &stored[key], &at.with(Segment::Key(key.clone())), lost);
        }),
        Value::Array(items) => items.iter().enumerate().for_each(|(n, it)| {
            find_missing(it, &stored[n], &at.with(Segment::Index(n)), lost);
        }),
        _ => {}
    }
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
    fn a_value_that_admission_removes_is_lost_and_one_that_it_changes_is_not() {
        let sent = json!({"a": {"b": "1000m", "c": false, "d": null}, "e": [1, 2], "tls": {}});
        let mut lost = Vec::new();
        find_missing(&sent, &json!({"a": {"b": "1"}, "e": [1]}), &Path::default(), &mut lost);
        assert_eq!(some_of(lost), "a.c, e[1], tls");
    }

    #[test]
    fn a_refusal_keeps_its_words_and_loses_the_objects_values() {
        let mut words = r#"token hunter2 and "a\"bc" are too weak"#.to_owned();
        redact(&mut words, &json!({"spec": {"token": "hunter2", "more": ["a\"bc", "are"]}}));
        assert_eq!(words, r#"token … and "…" are too weak"#);
    }
}
