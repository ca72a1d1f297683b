//! What no watch reports, so that the operator has to ask when a plan needs it.

#![deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]

/// A question that a plan waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Probe {
    /// Does a Pod that has outlasted its grace period still accept connections?
    Address,
    /// Why does a member not start, and could it start on new disks?
    Diagnosis,
    /// Does each member pass `spec.gate`?
    Gate,
    /// Would the API server admit a Pod of the Fleet's template?
    Admission,
    /// How much load does each member report at `spec.capacity.load`?
    Load,
}

impl Probe {
    /// Whether it goes to the members themselves, and not to the API server.
    pub fn asks_members(self) -> bool {
        match self {
            Self::Gate | Self::Address | Self::Load => true,
            Self::Diagnosis | Self::Admission => false,
        }
    }
}

/// What the address of a terminating Pod does with a connection.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum AddressAnswer {
    /// It has not been tried for this plan.
    #[default]
    NotAsked,
    /// No port accepts one.
    Silent,
    /// This port accepts one.
    Accepts(u16),
    /// The silence says nothing: no Ready member answers either, or there is no port to try.
    OutOfReach,
}

/// Whether a member could start on new disks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Prospect {
    /// That has not been looked into for this plan.
    #[default]
    NotAsked,
    /// Nothing is known to stand in the way.
    Good,
    /// No node could take it, whatever its disks.
    NoNode,
    /// This StorageClass does not exist or, without a name, no default one does.
    NoClass(Option<String>),
    /// It could not be found out, for this reason.
    Unknown(String),
}

/// What the API server says to a dry run of a member's Pod.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Admission {
    /// It has not been asked for this plan.
    #[default]
    NotAsked,
    /// It takes the Pod, or the operator may not ask.
    Admitted,
    /// A quota has no room for one more Pod, though it may have once the old Pod has gone.
    OverQuota(String),
    /// It refuses, in these words.
    Refused(String),
}

/// A member's answer at the gate. It never holds any of the body.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum GateAnswer {
    /// It has not been asked for this plan.
    #[default]
    NotAsked,
    /// It answered as the gate requires.
    Open,
    /// It has no address to ask.
    NoAddress,
    /// It did not answer in time.
    Silent,
    /// It answered with this status, which is not 200.
    Status(u16),
    /// Its answer was over the size limit.
    TooLarge,
    /// The gate's field was absent or had another value.
    Mismatch,
}
