//! Reads a status so that one value which cannot be parsed does not spoil the rest.
//!
//! Other controllers write there too, and Kubernetes stores times, such as 9999-12-31, that are
//! beyond ours.

use serde::{Deserialize, Deserializer, de::DeserializeOwned};
use serde_json::Value;

/// The entries of a list that can be read.
pub(crate) fn entries<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    from: D,
) -> Result<Vec<T>, D::Error> {
    let all: Vec<Value> = or_default(from)?;
    Ok(all.into_iter().filter_map(|entry| T::deserialize(entry).ok()).collect())
}

/// The value, or the default if it cannot be read.
pub(crate) fn or_default<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(
    from: D,
) -> Result<T, D::Error> {
    Ok(T::deserialize(Value::deserialize(from)?).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{FleetStatus, MigrationStatus};

    #[test]
    fn only_what_cannot_be_read_is_left_out() {
        const NEVER: &str = "9999-12-31T23:59:59Z";
        let condition = |type_, at| json!({"type": type_, "status": "True", "reason": "", "message": "", "lastTransitionTime": at});
        let status = json!({
            "observedGeneration": 7,
            "gateClosedSince": NEVER,
            "conditions": [condition("Audited", NEVER), condition("Ready", "2030-01-01T00:00:00Z")],
            "members": [{"name": "a", "state": "Down", "since": NEVER}, {"name": "b", "state": "Ready"}],
        });

        let fleet = FleetStatus::deserialize(&status).unwrap();
        let migration = MigrationStatus::deserialize(&status).unwrap();

        assert_eq!((fleet.observed_generation, fleet.members.len()), (Some(7), 1));
        assert_eq!([&fleet.conditions[0].type_, &migration.conditions[0].type_], ["Ready"; 2]);
    }
}
