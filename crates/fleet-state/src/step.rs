//! What a planner decides.

use fleetwright_api_types::RolloutStatus;

use crate::{Claim, Object, Replacement, UpdateStrategy, Wait};

/// A planner's answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Next {
    /// Take this step, read again and plan again.
    Step(Step),
    /// There is something to do, but not now.
    Wait(Wait),
    /// There is nothing to do.
    Rest,
}

impl Next {
    /// This answer, unless it is to rest.
    pub fn or_else(self, other: impl FnOnce() -> Self) -> Self {
        if self == Self::Rest { other() } else { self }
    }
}

impl From<Result<Step, Wait>> for Next {
    fn from(result: Result<Step, Wait>) -> Self {
        result.map_or_else(Self::Wait, Self::Step)
    }
}

impl Step {
    /// Whether the step is taken by storing the planners' memory.
    pub fn is_memory(&self) -> bool {
        matches!(
            self,
            Self::BeginRollout(_)
                | Self::EndRollout
                | Self::BeginReplacement(_)
                | Self::CommitReplacement(_)
                | Self::EndReplacement(_)
        )
    }
}

/// One write, or two where the second must follow at once. The process may be killed after any.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// Applies the Fleet's spec to the workload, keeping its replicas, at [`UpdateStrategy::HOLD`].
    ApplyWorkload,
    /// Sets the StatefulSet's update strategy.
    SetUpdateStrategy(UpdateStrategy),
    /// Pauses or resumes a Deployment's own rollout.
    Suspend(bool),
    /// Sets the workload's replica count.
    Scale(i32),
    /// Stops a member so that it comes back on the newest revision, and then sets the pace.
    Restart {
        /// Its Pod.
        pod: Object,
        /// It is Ready, so it is evicted. Otherwise it is deleted if it has not changed.
        evict: bool,
        /// The pace that lets it through, if that is not the pace already.
        then: Option<UpdateStrategy>,
    },
    /// Evicts a member so that its file system grows when it is mounted again.
    RestartToResize(Object),
    /// Deletes a Pod whose node does not report, so that its successor shows whether the disk
    /// can follow.
    Reschedule(Object),
    /// Removes a Pod whose node does not confirm that it has stopped.
    ForceDelete(Object),
    /// Marks a claim as about to be deleted, after noting that on its volume if that is kept.
    MarkClaim {
        /// The claim.
        claim: Claim,
        /// Its volume is kept.
        retain_volume: bool,
    },
    /// Clears that mark.
    UnmarkClaim(Object),
    /// Clears a request for replacement that will not be met.
    RefuseRequest(Object, Wait),
    /// Stops a member whose disks are being replaced.
    RemovePod {
        /// Its Pod.
        pod: Object,
        /// Evict it. Otherwise it is deleted if it has not changed.
        evict: bool,
    },
    /// Deletes a claim if it has not changed.
    DeleteClaim(Object),
    /// Records that a rollout begins.
    BeginRollout(RolloutStatus),
    /// Records that every member is Ready on the newest revision.
    EndRollout,
    /// Records the decision to replace a member's disks.
    BeginReplacement(Replacement),
    /// Announces and records that a replacement has deleted a claim.
    CommitReplacement(Replacement),
    /// Forgets a replacement that is finished or called off.
    EndReplacement(Replacement),
}
