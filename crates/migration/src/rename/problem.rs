//! Why one source gets no further.

use std::fmt::Display;

use fleetwright_api_types::{MigrationProblem, text::some_of};
use fleetwright_client::MayConflict;
use fleetwright_ownership::Failure;

use crate::Error;

/// The names are public: they stand in reports and in status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reason {
    Invalid,
    ValueLost,
    Conflict,
    TargetDeleted,
    SourceDeleted,
    Unsearchable,
    ChildLeft,
    TakenBack,
    EmbeddedOwner,
    Finalizers,
    NotMigrated,
    Denied,
    RequestFailed,
}

impl Reason {
    /// Whether it may go with nobody doing anything.
    pub(super) fn may_pass(self) -> bool {
        matches!(self, Self::Unsearchable | Self::ChildLeft | Self::RequestFailed)
    }

    pub(super) fn is_failed_request(self) -> bool {
        matches!(self, Self::Unsearchable | Self::Denied | Self::RequestFailed)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Fault {
    pub(super) reason: Reason,
    pub(super) message: String,
    pub(super) warning: bool,
    /// A guarded write found that the object had changed.
    is_conflict: bool,
}

impl Fault {
    pub(super) fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into(), warning: false, is_conflict: false }
    }

    /// Fails if there are `causes`, with the message that `why` makes of the first few.
    pub(super) fn unless_empty(
        reason: Reason,
        causes: &[impl Display],
        why: impl FnOnce(String) -> String,
    ) -> Result<(), Self> {
        if causes.is_empty() { Ok(()) } else { Err(Self::new(reason, why(some_of(causes)))) }
    }

    pub(super) fn changed(what: &str) -> Self {
        Self::new(Reason::RequestFailed, format!("the {what} changed meanwhile. Try again"))
    }

    pub(super) fn only_warning(self) -> Self {
        Self { warning: true, ..self }
    }

    pub(super) fn of(&self, object: &str) -> MigrationProblem {
        MigrationProblem {
            warning: self.warning,
            reason: format!("{:?}", self.reason),
            object: object.into(),
            message: format!("{}.", self.message),
        }
    }
}

impl MayConflict for Fault {
    fn is_conflict(&self) -> bool {
        self.is_conflict
    }
}

impl From<fleetwright_ownership::Error> for Fault {
    fn from(mut error: fleetwright_ownership::Error) -> Self {
        let (reason, next) = match &mut error.failure {
            Failure::Denied(_) => (Reason::Denied, "`fleetwright migrate rbac` prints the role"),
            Failure::Invalid(words) | Failure::Refused(words) => {
                // What follows would quote the object.
                words
                    .truncate(words.find(" value: ").map_or(words.len(), |at| at + " value".len()));
                (Reason::Invalid, "Correct that, and try again")
            }
            _ => (Reason::RequestFailed, "Try again"),
        };
        Self { is_conflict: error.is_conflict(), ..Self::new(reason, format!("{error}. {next}")) }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        match error {
            Error::Request(error) => error.into(),
            other => Self::new(Reason::Conflict, other.to_string()),
        }
    }
}
