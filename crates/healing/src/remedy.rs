//! Healing's answer for one member.

use fleetwright_fleet_state::{Clock, Step, Wait};
use jiff::Timestamp;

/// What is to be done about one member.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Remedy {
    /// It needs no healing.
    Fine,
    /// Take this step.
    Act(Step),
    /// It is watched, or left alone.
    Wait(Note),
}

/// What a member waits for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    /// The reason.
    pub wait: Wait,
    /// It should have been healed by now, and a person is needed.
    pub blocked: bool,
    /// When its disks are, or were, due for replacement.
    pub replace_at: Option<Timestamp>,
}

impl Remedy {
    pub(crate) fn wait(wait: Wait, blocked: bool) -> Self {
        Self::Wait(Note { wait, blocked, replace_at: None })
    }

    /// The step that deletes a member's Pod. A refusal that time will not lift needs a person.
    pub(crate) fn delete_pod(step: Result<Step, Wait>, clock: &Clock) -> Self {
        match step {
            Ok(step) => Self::Act(step),
            Err(wait @ Wait::WouldForceDelete(_, due)) => Self::wait(wait, clock.reached(due)),
            Err(wait @ Wait::Unhealed(..)) => Self::wait(wait, true),
            Err(wait) => Self::wait(wait, false),
        }
    }

    pub(crate) fn or_else(self, other: impl FnOnce() -> Self) -> Self {
        if self == Self::Fine { other() } else { self }
    }
}
