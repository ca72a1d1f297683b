//! What one plan leaves for the next. It is stored in the Fleet's status.

use std::collections::BTreeMap;

use fleetwright_api_types::{ReplacedDisk, RolloutStatus};
use jiff::Timestamp;

use crate::{Claim, HookRun, Ordinal};

/// What cannot be read from Pods and claims.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Memory {
    /// The rollout that has begun.
    pub rollout: Option<RolloutStatus>,
    /// Since when a closed gate has held back the next restart.
    pub gate_closed_since: Option<Timestamp>,
    /// Unfinished replacements. A member has two while a new disk that failed is being judged.
    pub replacements: Vec<Replacement>,
    /// What is known of each member's past.
    pub members: BTreeMap<Ordinal, MemberMemory>,
    /// How many members are on the service's own list, once the fleet has first been Ready.
    pub joined: Option<i32>,
    /// The hook that is due, running, or waiting for another attempt. There is one at a time.
    pub hook: Option<HookRun>,
    /// How many attempts have been recorded, so that no two have the same Job.
    pub hook_attempts: u32,
}

/// What is known of one member's past.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct MemberMemory {
    /// The UIDs of the claims on which it was last seen Ready.
    pub last_ready_on: Option<Vec<String>>,
    /// The time that was announced for the replacement of its disks.
    pub replace_at: Option<Timestamp>,
    /// Since when it has had no Pod.
    pub missing_since: Option<Timestamp>,
    /// How much of its outage counts towards the replacement delay.
    pub delay: Delay,
}

/// The replacement delay stands still while nothing speaks against a member's disk.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Delay {
    /// Since when it has stood still.
    pub paused_at: Option<Timestamp>,
    /// From when it counts, with earlier pauses taken out.
    pub from: Option<Timestamp>,
}

/// The replacement of one member's disks, from the decision until the member is Ready again.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Replacement {
    /// The member.
    pub ordinal: Ordinal,
    /// Why.
    pub cause: Cause,
    /// When it was decided.
    pub started_at: Timestamp,
    /// The UID of the Pod that was judged.
    pub pod_uid: Option<String>,
    /// The claims that were judged. No other is deleted.
    pub disks: Vec<ReplacedDisk>,
    /// A claim has been deleted, and that has been announced.
    pub committed: bool,
}

impl Replacement {
    /// Whether `claim` is one of those that were judged.
    pub fn judged(&self, claim: &Claim) -> bool {
        self.disks.iter().any(|disk| disk.uid == claim.object.uid)
    }
}

/// Why a member's disks are replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cause {
    /// It stayed down for the replacement delay.
    Down,
    /// It is down on a `Lost` claim.
    Lost,
    /// A person asked.
    Requested,
    /// A person asked, and accepted the loss of data.
    Forced,
}

impl Cause {
    /// The word for it in status and metrics.
    pub fn word(self) -> &'static str {
        match self {
            Self::Down => "Down",
            Self::Lost => "Lost",
            Self::Requested => "Requested",
            Self::Forced => "Forced",
        }
    }

    /// The cause that `word` stands for. An unknown one gets the strictest rules.
    pub fn from_word(word: &str) -> Self {
        let causes = [Self::Lost, Self::Requested, Self::Forced];
        causes.into_iter().find(|cause| cause.word() == word).unwrap_or(Self::Down)
    }

    /// Whether the operator decided it, and not a person.
    pub fn is_automatic(self) -> bool {
        matches!(self, Self::Down | Self::Lost)
    }
}

impl Memory {
    /// The latest unfinished replacement of a member.
    pub fn replacement(&self, ordinal: Ordinal) -> Option<&Replacement> {
        self.replacements.iter().rfind(|replacement| replacement.ordinal == ordinal)
    }

    /// The attempt on record, if it is part of this member's joining or leaving.
    pub fn membership_change(&self, ordinal: Ordinal) -> Option<&HookRun> {
        self.hook.as_ref().filter(|run| run.ordinal == ordinal && run.changes_members())
    }

    /// What is known of a member's past.
    pub fn of(&self, ordinal: Ordinal) -> &MemberMemory {
        static NOTHING: MemberMemory = MemberMemory {
            last_ready_on: None,
            replace_at: None,
            missing_since: None,
            delay: Delay { paused_at: None, from: None },
        };
        self.members.get(&ordinal).unwrap_or(&NOTHING)
    }
}
