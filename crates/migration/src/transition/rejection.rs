//! Says why the API server did not take a write, without the values that its own words may quote.

use fleetwright_ownership::Failure;
use serde_json::Value;

use super::label;
use crate::{Error, object::Object};

pub(super) fn explain(error: fleetwright_ownership::Error, live: &Value, wanted: &Value) -> Error {
    let why = match &error.failure {
        Failure::Invalid(_) => {
            "the API server finds it invalid. Mend it until `kubectl annotate` works on it".into()
        }
        Failure::Refused(message) | Failure::Denied(message) => {
            let content = [live, wanted].map(|it| Value::from(it.body()));
            let message = content.iter().fold(message.clone(), without_values);
            format!("{}. Allow this write", message.trim_end_matches('.'))
        }
        Failure::Unavailable(message) if message.contains("failed calling webhook") => format!(
            "{message}. If a held controller serves that webhook, set its failurePolicy to Ignore \
             meanwhile; otherwise mend it"
        ),
        _ => return error.into(),
    };
    Error::interference(format!("{}: {why}, and run the same command again", label(live)))
}

fn without_values(message: String, value: &Value) -> String {
    /// Anything shorter would be found inside ordinary words.
    const SHORTEST: usize = 4;
    match value {
        Value::String(text) if text.len() >= SHORTEST => message.replace(text, "[value]"),
        Value::Array(items) => items.iter().fold(message, without_values),
        Value::Object(fields) => fields.values().fold(message, without_values),
        _ => message,
    }
}
