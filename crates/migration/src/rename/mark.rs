//! The annotation and the condition that say that no child depends on a source.

use fleetwright_api_types::{KindRef, keys};
use fleetwright_schema_check::Version;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    pass::Pass,
    problem::{Fault, Reason},
    record::CONDITION,
    transfer::Side,
};
use crate::object::Object;

impl Pass<'_> {
    /// What the annotation says of a source whose children have moved.
    pub(super) fn mark_of(&self, source: &Value) -> String {
        let KindRef { api_version, kind } = &self.run.spec.to;
        format!("{api_version}/{kind}/{}", source.name())
    }

    /// The annotation is written last either way, so a pass that was cut off does both again.
    pub(super) async fn set_mark(&self, source: &mut Value, marked: bool) -> Result<(), Fault> {
        let mark = marked.then(|| self.mark_of(source));
        self.set_condition(source, mark.as_deref()).await?;
        self.annotate(Side::Source, source, keys::MIGRATED_TO, mark.as_deref()).await
    }

    pub(super) async fn set_condition(
        &self,
        source: &mut Value,
        mark: Option<&str>,
    ) -> Result<(), Fault> {
        let from = &self.kinds.from;
        let edit = |live: &mut Value| {
            if let Some(edited) = with_condition(live, mark, from.schema()) {
                *live = edited;
            }
            Ok(())
        };
        match self.update(Side::Source, from.status_subresource(), source, edit).await {
            // Admission has no room for it.
            Err(fault) if matches!(fault.reason, Reason::Invalid | Reason::ValueLost) => Ok(()),
            written => written,
        }
    }
}

/// `None` if there is nothing to change, or the schema has no room.
fn with_condition(live: &Value, target: Option<&str>, schema: &Version) -> Option<Value> {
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
            "lastTransitionTime": Timestamp::now().strftime("%FT%TZ").to_string(),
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
