//! The annotation and the condition that say that no child depends on a source.

use fleetwright_api_types::{KindRef, keys};
use fleetwright_schema_check::Version;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    pass::{Pair, Pass},
    problem::{Fault, Reason},
};
use crate::object::{Object, retain};

pub(super) const CONDITION: &str = "Migrated";

impl Pair {
    pub(super) fn is_marked(&self) -> bool {
        self.source.annotation(keys::MIGRATED_TO).is_some()
    }
}

impl Pass<'_> {
    /// The annotation is written last either way, so a pass that was cut off does both again.
    pub(super) async fn set_mark(&self, source: &mut Value, marked: bool) -> Result<(), Fault> {
        let from = &self.ends.from;
        let address = from.address(source);
        let KindRef { api_version, kind } = &self.run.spec.to;
        let target = marked.then(|| format!("{api_version}/{kind}/{}", source.name()));
        let condition = |live: &Value| {
            let edited = with_condition(live, target.as_deref(), from.schema(), Timestamp::now());
            Ok(edited.unwrap_or_else(|| live.clone()))
        };
        match self.amend(&address, from.status_subresource(), source, condition).await {
            // Admission has no room for it.
            Err(fault) if matches!(fault.reason, Reason::Invalid | Reason::ValueLost) => {}
            written => written?,
        }
        self.annotate(from, source, keys::MIGRATED_TO, target.as_deref()).await
    }

    pub(super) async fn annotate(
        &self,
        end: &super::ends::End,
        object: &mut Value,
        key: &str,
        value: Option<&str>,
    ) -> Result<(), Fault> {
        let annotated = |live: &Value| {
            let mut annotated = live.clone();
            match value {
                Some(value) => annotated["metadata"]["annotations"][key] = value.into(),
                None => retain(&mut annotated, "annotations", |it, _| it != key),
            }
            Ok(annotated)
        };
        self.amend(&end.address(object), None, object, annotated).await
    }
}

/// `None` if there is nothing to change, or the schema has no room.
fn with_condition(
    live: &Value,
    target: Option<&str>,
    schema: &Version,
    now: Timestamp,
) -> Option<Value> {
    let status = &live["status"];
    let mut conditions = match &status["conditions"] {
        Value::Array(conditions) => conditions.clone(),
        Value::Null if status.is_object() || status.is_null() => Vec::new(),
        _ => return None,
    };
    let has_it = |it: &Value| it["type"] == CONDITION;
    if conditions.iter().any(has_it) == target.is_some() {
        return None;
    }
    conditions.retain(|it| !has_it(it));
    conditions.extend(target.map(|target| {
        json!({
            "type": CONDITION,
            "status": "True",
            "reason": CONDITION,
            "message": format!("Its children belong to {target}."),
            "lastTransitionTime": now.strftime("%FT%TZ").to_string(),
        })
    }));
    let mut edited = live.clone();
    edited["status"]["conditions"] = conditions.into();
    schema.prune(&mut edited);
    let kept = edited["status"]["conditions"].as_array()?;
    let fits = kept.iter().any(|it| has_it(it) && it["status"] == "True") == target.is_some();
    if kept.is_empty() {
        edited["status"].as_object_mut()?.remove("conditions");
    }
    (fits && schema.validate_update(&edited, live).iter().all(|it| it.unknown)).then_some(edited)
}
