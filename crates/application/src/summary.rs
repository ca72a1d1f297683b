//! How an Application or a definition stands, and the conditions that say so.

use fleetwright_api_types::{
    CONDITIONS, Health,
    json::{condition, items},
};
use fleetwright_metrics::Readiness;
use fleetwright_ownership::{Error, Failure};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use serde::Deserialize;
use serde_json::{Value, json};

const LONGEST_MESSAGE: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum State {
    Ready,
    /// It will move on by itself.
    Reconciling,
    /// It needs a person.
    Stalled,
    /// Flux has given up. Its message can quote values, so only the status repeats it.
    Failed,
    /// A person has stopped Flux, which then says nothing of the release's health.
    Suspended,
}

/// What the three conditions of a status are made from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct StatusSummary {
    pub(crate) state: State,
    pub(crate) reason: String,
    pub(crate) message: String,
}

impl State {
    pub(crate) fn because(self, reason: &str, message: impl AsRef<str>) -> StatusSummary {
        let message = message.as_ref().chars().take(LONGEST_MESSAGE).collect();
        StatusSummary { state: self, reason: reason.into(), message }
    }
}

impl StatusSummary {
    /// What to report of a failed request. Nothing, if it is likely to pass by itself.
    ///
    /// A refusal can be worded anew each time. The first wording in `status` stands, or else each
    /// report would enqueue the next attempt.
    pub(crate) fn of_failure(error: &Error, status: &Value, generation: i64) -> Option<Self> {
        const REASON: &str = "InfrastructureBlocked";
        let advice = match error.failure {
            Failure::Denied(_) => "Set the chart's applications.enabled, or grant that right.",
            Failure::Invalid(_) | Failure::Refused(_) => "It is tried again until that is mended.",
            _ => return None,
        };
        let said = Some(condition(status, "Stalled"))
            .filter(|it| it["reason"] == REASON && it["observedGeneration"] == generation);
        let said = said.and_then(|it| it["message"].as_str());
        Some(State::Stalled.because(REASON, said.unwrap_or(&format!("{error}. {advice}"))))
    }

    pub(crate) fn readiness(&self) -> Readiness {
        Readiness { ready: self.state == State::Ready, reason: self.reason.clone() }
    }

    /// A status with our conditions, and those that others have put into `old`.
    pub(crate) fn status(&self, old: &Value, generation: i64, now: Timestamp) -> Value {
        let old = || items(&old["conditions"]).iter();
        let health = match self.state {
            State::Ready => Health::Ready,
            State::Reconciling => Health::Reconciling,
            State::Stalled | State::Failed => Health::Stalled,
            State::Suspended => Health::Unknown,
        };
        let known: Vec<_> = old().filter_map(|it| Condition::deserialize(it).ok()).collect();
        let ours = health.conditions(&self.reason, &self.message, &known, generation, now);
        let ours = ours.map(|condition| json!(condition));
        let theirs = old().filter(|it| CONDITIONS.iter().all(|type_| it["type"] != *type_));
        let conditions: Vec<_> = ours.into_iter().chain(theirs.cloned()).collect();
        json!({"observedGeneration": generation, "conditions": conditions})
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_in_other_words_is_news_only_for_another_generation() {
        let refused = |words: &str, status: &Value, generation| {
            let failure = Failure::Refused(words.into());
            let error = Error::new("create", "it", failure);
            StatusSummary::of_failure(&error, status, generation).unwrap()
        };
        let first = refused("request 1", &Value::Null, 3);
        let status = first.status(&Value::Null, 3, Timestamp::UNIX_EPOCH);
        assert_eq!([3, 4].map(|it| refused("request 2", &status, it) == first), [true, false]);
    }

    #[test]
    fn an_unchanged_verdict_gives_the_same_status_and_keeps_foreign_conditions() {
        let summary = State::Reconciling.because("Progressing", "Wait.");
        let old = json!({"conditions": [{"type": "BackedUp", "status": "True"}]});

        let first = summary.status(&old, 3, Timestamp::UNIX_EPOCH);

        assert_eq!(condition(&first, "BackedUp"), &old["conditions"][0]);
        assert_eq!(
            CONDITIONS.map(|it| &condition(&first, it)["status"]),
            ["False", "True", "False"]
        );
        assert_eq!(summary.status(&first, 3, Timestamp::MAX), first);
    }
}
