//! The check that members pass before a voluntary step.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Duration, text::non_empty};

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Gate {
    /// Port on the member's Pod address.
    pub port: u16,
    /// HTTP (the default) or HTTPS. As with a readiness probe, the certificate is not verified.
    pub scheme: Option<Scheme>,
    /// Path to GET. It must answer 200; redirects are not followed.
    pub path: String,
    /// A field of the JSON answer that must equal `equals`. Dots descend: `raft.lag`.
    pub field: Option<String>,
    /// The string, number or boolean that `field` must hold. `0` and `"0"` differ.
    #[serde(default)]
    #[schemars(schema_with = "crate::field_rule::any_value")]
    pub equals: Option<Value>,
    /// Lets a rollout go on, with a warning, after the gate has been closed this long. A disk
    /// replacement never does. Without it the gate waits for good.
    pub proceed_after: Option<Duration>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Scheme {
    #[default]
    Http,
    Https,
}

impl Gate {
    pub fn field(&self) -> Option<&str> {
        non_empty(&self.field)
    }

    /// Whether the body of a 200 answer opens the gate. Without `field`, any body does.
    pub fn accepts(&self, body: &[u8]) -> bool {
        let Some(field) = self.field() else { return true };
        let Ok(answer) = serde_json::from_slice(body) else { return false };
        lookup(&answer, field).zip(self.equals.as_ref()).is_some_and(|(a, b)| same(a, b))
    }
}

/// A key that itself holds dots wins over descending.
pub(super) fn lookup<'a>(answer: &'a Value, field: &str) -> Option<&'a Value> {
    answer.get(field).or_else(|| field.split('.').try_fold(answer, |value, key| value.get(key)))
}

fn same(a: &Value, b: &Value) -> bool {
    a == b
        || (a.is_number() && b.is_number() && a.is_f64() != b.is_f64() && a.as_f64() == b.as_f64())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_field_must_hold_the_same_value_and_type() {
        for (field, equals, body, open) in [
            ("restoring", json!(0), r#"{"restoring": 0}"#, true),
            ("restoring", json!(0), r#"{"restoring": 0.0}"#, true),
            ("restoring", json!(0), r#"{"restoring": 2}"#, false),
            ("restoring", json!(0), r#"{"restoring": "0"}"#, false),
            ("restoring", json!(0), r#"{"restoring": false}"#, false),
            ("restoring", json!(0), "{}", false),
            ("restoring", json!(0), "0", false),
            ("restoring", json!(0), "<html>", false),
            ("raft.synced", json!(true), r#"{"raft": {"synced": true}}"#, true),
            ("raft.synced", json!(true), r#"{"raft.synced": true}"#, true),
            ("raft.synced", json!(true), r#"{"raft": true}"#, false),
            ("state", json!("ok"), r#"{"state": "ok"}"#, true),
            ("", json!(null), "<html>", true),
        ] {
            let gate = Gate { field: Some(field.into()), equals: Some(equals), ..Gate::default() };
            assert_eq!(gate.accepts(body.as_bytes()), open, "{field} in {body}");
        }
    }
}
