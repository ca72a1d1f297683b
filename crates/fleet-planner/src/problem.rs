//! What stands in a fleet's way outside the planners' sight.

use fleetwright_fleet_state::Freeze;
use fleetwright_ownership::{Error, Failure};

/// The file that grants what the operator needs in a namespace.
const ROLE_FILE: &str = "rbac/fleet-namespace.yaml";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub reason: &'static str,
    /// The cause and the next step.
    pub message: String,
    /// It needs a person. Otherwise it should pass by itself.
    pub stalls: bool,
    pub freeze: Freeze,
}

impl Problem {
    pub fn stall(reason: &'static str, message: String) -> Self {
        Self { reason, message, stalls: true, freeze: Freeze::Nothing }
    }

    pub fn passing(reason: &'static str, message: String) -> Self {
        Self { stalls: false, ..Self::stall(reason, message) }
    }

    pub fn invalid(cause: impl std::fmt::Display) -> Self {
        let message = format!("{cause}. Correct the Fleet; its running members are not touched.");
        Self::stall("InvalidConfiguration", message)
    }

    pub fn freezing(self, freeze: Freeze) -> Self {
        Self { freeze, ..self }
    }

    /// A failed request. One that may pass is `persistent` once it has failed many times.
    pub fn of(error: &Error, persistent: bool) -> Self {
        let blocked =
            |advice: &str| Self::stall("InfrastructureBlocked", format!("{error}. {advice}"));
        match &error.failure {
            Failure::Invalid(_) => Self::invalid(error),
            Failure::NotOurs(_) => blocked("Remove or rename it, or give the Fleet another name."),
            Failure::Denied(why) if why.contains("cluster scope") => {
                blocked("Grant that in the operator's ClusterRole.")
            }
            Failure::Denied(_) => blocked(&format!("Grant that by applying {ROLE_FILE} here.")),
            Failure::Refused(_) => blocked("Lift that limit, or change the Fleet to fit it."),
            Failure::Budget => Self::passing("WaitingForBudget", format!("{error}.")),
            _ if persistent => blocked("The operator keeps trying; find out why this lasts."),
            _ => Self::passing("Retrying", format!("{error}.")),
        }
    }
}
