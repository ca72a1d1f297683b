//! The hooks that a fleet has, and the attempt at one that is on record.

use fleetwright_api_types::{Hook, HookReason, Role};
use jiff::Timestamp;

use crate::Ordinal;

/// What the planners need of `spec.hooks`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HookPolicy {
    /// The hooks that have a script.
    pub scripts: Vec<Hook>,
    /// `hooks.maxLag`.
    pub max_lag: u64,
    /// The members are told FLEET_STATE or FLEET_PEERS.
    pub peers: bool,
    /// Nodes are watched, so a drain can be seen coming.
    pub sees_drains: bool,
}

impl HookPolicy {
    /// Whether this hook has a script.
    pub fn has(&self, hook: Hook) -> bool {
        self.scripts.contains(&hook)
    }

    /// Whether hooks keep the service's own list of members.
    pub fn keep_members(&self) -> bool {
        [Hook::Join, Hook::Promote, Hook::Leave].into_iter().any(|hook| self.has(hook))
    }

    /// Whether anything depends on which members have joined.
    pub fn need_membership(&self) -> bool {
        self.peers || !self.scripts.is_empty()
    }
}

/// How far a hook's Job has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Job {
    /// It has not ended. From this time on it has, even on a node that does not say so.
    Running(Timestamp),
    /// It exited with 0 at this time.
    Succeeded(Timestamp),
    /// It failed at this time.
    Failed(Timestamp),
}

/// One attempt at a hook. It is recorded before its Job is made, and names that Job.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HookRun {
    /// Any but `status`.
    pub hook: Hook,
    /// The member that it is for.
    pub ordinal: Ordinal,
    /// Why it runs.
    pub reason: HookReason,
    /// When it was recorded.
    pub since: Timestamp,
    /// How many attempts before it have failed.
    pub failures: u32,
    /// For a replacement, the UID of the claim that the member gives up.
    pub claim_uid: Option<String>,
    /// The member has had the role `joining`.
    pub was_joining: bool,
}

impl HookRun {
    /// A first attempt.
    pub fn new(hook: Hook, ordinal: Ordinal, reason: HookReason, since: Timestamp) -> Self {
        Self { hook, ordinal, reason, since, failures: 0, claim_uid: None, was_joining: false }
    }

    /// Whether it is part of a change to the service's list of members.
    pub fn changes_members(&self) -> bool {
        self.hook != Hook::Switchover
    }
}

/// Whether the member on a disk is on the service's list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Membership {
    /// It has served on this disk.
    Joined,
    /// It has been removed, and must not start on this disk again.
    Left,
}

impl Membership {
    /// The value of its annotation.
    pub fn word(self) -> &'static str {
        match self {
            Self::Joined => "joined",
            Self::Left => "left",
        }
    }

    /// The membership that `word` stands for.
    pub fn from_word(word: &str) -> Option<Self> {
        [Self::Joined, Self::Left].into_iter().find(|it| it.word() == word)
    }
}

/// The `status` hook's latest answer for a member.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Report {
    /// The role that the member believes it has.
    pub role: Role,
    /// The number of the election.
    pub term: Option<u64>,
    /// How much it has stored.
    pub position: Option<u64>,
    /// The position in the answer before, about a second earlier.
    pub earlier_position: Option<u64>,
}
