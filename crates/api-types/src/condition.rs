//! The three kstatus conditions, as every kind of ours has them.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};

/// The types of the conditions, sorted.
pub const CONDITIONS: [&str; 3] = ["Ready", "Reconciling", "Stalled"];

/// Which of the conditions is true.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub enum Health {
    Ready,
    /// It will move on by itself.
    Reconciling,
    /// It needs a person.
    Stalled,
    /// None, and `Ready` is not known to be false.
    Unknown,
}

impl Health {
    /// The conditions that say so. One whose status is as in `old` keeps its time.
    pub fn conditions(
        self,
        reason: &str,
        message: &str,
        old: &[Condition],
        generation: i64,
        now: Timestamp,
    ) -> [Condition; 3] {
        CONDITIONS.map(|type_| {
            let status = match (type_, self) {
                ("Ready", Self::Unknown) => "Unknown",
                ("Ready", Self::Ready)
                | ("Reconciling", Self::Reconciling)
                | ("Stalled", Self::Stalled) => "True",
                _ => "False",
            };
            let unchanged = old.iter().find(|it| it.type_ == type_ && it.status == status);
            let explains = type_ == "Ready" || status == "True";
            Condition {
                type_: type_.into(),
                status: status.into(),
                reason: if explains { reason.into() } else { format!("Not{type_}") },
                message: if explains { message.into() } else { String::new() },
                observed_generation: Some(generation),
                last_transition_time: unchanged
                    .map_or(Time(now), |it| it.last_transition_time.clone()),
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ready_always_explains_and_only_a_change_of_status_moves_a_time() {
        let second = |n| Timestamp::from_second(n).unwrap();
        let old = Health::Reconciling.conditions("Old", "", &[], 1, second(1));
        for (health, expected) in [
            (Health::Ready, "True Why 2, False NotReconciling 2, False NotStalled 1"),
            (Health::Reconciling, "False Why 1, True Why 1, False NotStalled 1"),
            (Health::Stalled, "False Why 1, False NotReconciling 2, True Why 2"),
            (Health::Unknown, "Unknown Why 2, False NotReconciling 2, False NotStalled 1"),
        ] {
            let said = health.conditions("Why", "", &old, 2, second(2)).map(|it| {
                format!("{} {} {}", it.status, it.reason, it.last_transition_time.0.as_second())
            });
            assert_eq!(said.join(", "), expected);
        }
    }
}
