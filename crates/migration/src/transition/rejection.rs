//! Says why the API server did not take a write, without the values that its own words may quote.

use fleetwright_ownership::Failure;
use serde_json::{Value, json};

use crate::{
    Error,
    object::{Object, redact},
};

pub(super) fn explain(error: fleetwright_ownership::Error, live: &Value, wanted: &Value) -> Error {
    let why = match &error.failure {
        Failure::Invalid(_) => {
            "the API server finds it invalid. Mend it until `kubectl annotate` works on it".into()
        }
        Failure::Refused(message) | Failure::Denied(message) => {
            let mut message = message.clone();
            redact(&mut message, &json!([live.body(), wanted.body()]), "[value]");
            format!("{}. Allow this write", message.trim_end_matches('.'))
        }
        Failure::Unavailable(message) if message.contains("failed calling webhook") => format!(
            "{message}. If a held controller serves that webhook, set its failurePolicy to Ignore \
             meanwhile; otherwise mend it"
        ),
        _ => return error.into(),
    };
    Error::interference(format!("{}: {why}, and run the same command again", live.full_name()))
}
