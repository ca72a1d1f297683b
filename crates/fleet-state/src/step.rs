//! What a planner decides.

#![deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]

use fleetwright_api_types::{Hook, HookReason, RolloutStatus};

use crate::{
    Claim, HookRun, Membership, Memory, Object, Permit, Replacement, UpdateStrategy, Wait,
};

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

/// One write, or two where the second must follow at once. The process may be killed after any.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// Applies the Fleet's spec to the workload, keeping its replicas, at [`UpdateStrategy::HOLD`].
    ApplyWorkload,
    /// Sets the StatefulSet's update strategy.
    SetUpdateStrategy(UpdateStrategy),
    /// Pauses or resumes a Deployment's own rollout.
    Suspend(bool),
    /// Raises the workload's replica count to this.
    ScaleOut(i32),
    /// Lowers the workload's replica count to this.
    ScaleIn(Permit<i32>),
    /// Stops a member so that it comes back on the newest revision.
    Restart {
        /// Its Pod.
        pod: Permit<Object>,
        /// It is Ready, so it is evicted. Otherwise it is deleted if it has not changed.
        evict: bool,
        /// The update strategy to set next, if the present one does not let it through.
        then: Option<UpdateStrategy>,
    },
    /// Evicts a member so that its file system grows when it is mounted again.
    RestartToResize(Permit<Object>),
    /// Stops a member so that its next Pod has the disks that are being added.
    RestartToAddDisks {
        /// Its Pod.
        pod: Permit<Object>,
        /// It is Ready, so it is evicted. Otherwise it is deleted if it has not changed.
        evict: bool,
    },
    /// Deletes a Pod whose node does not report, so that its successor shows whether the disk
    /// can follow.
    Reschedule(Permit<Object>),
    /// Removes a Pod whose node does not confirm that it has stopped.
    ForceDelete(Permit<Object>),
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
        pod: Permit<Object>,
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
    /// Records how many members are on the service's list, where no hook has changed it.
    RecordJoined(i32),
    /// Records an attempt at a hook, in place of any other.
    BeginHook(HookRun),
    /// Makes the Job of the attempt that is on record.
    RunHook(HookRun),
    /// Announces and records that a hook has done its work, and records the attempt that follows.
    FinishHook(HookRun, Option<HookRun>),
    /// Forgets an attempt that is no longer wanted.
    CallOffHook,
    /// Notes on a claim whether its member is on the service's list.
    NoteMembership(Object, Option<Membership>),
    /// Deletes the claim of a member that has left, before a new member takes its name.
    DeleteLeftClaim(Object),
    /// Clears a person's request that this Pod should lead.
    ClearSwitchoverRequest(Object),
}

/// Whose a step is, and what it writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum StepKind {
    Upkeep,
    Lifecycle,
    Healing,
    RolloutRecord,
    ReplacementRecord,
    HookRecord,
}

impl Step {
    fn kind(&self) -> StepKind {
        match self {
            Self::ApplyWorkload
            | Self::SetUpdateStrategy(_)
            | Self::Suspend(_)
            | Self::UnmarkClaim(_)
            | Self::RefuseRequest(..)
            | Self::RunHook(_)
            | Self::NoteMembership(..)
            | Self::DeleteLeftClaim(_)
            | Self::ClearSwitchoverRequest(_) => StepKind::Upkeep,
            Self::RecordJoined(_)
            | Self::BeginHook(_)
            | Self::FinishHook(..)
            | Self::CallOffHook => StepKind::HookRecord,
            Self::ScaleOut(_)
            | Self::ScaleIn(_)
            | Self::Restart { .. }
            | Self::RestartToAddDisks { .. }
            | Self::RestartToResize(_) => StepKind::Lifecycle,
            Self::Reschedule(_)
            | Self::ForceDelete(_)
            | Self::MarkClaim { .. }
            | Self::RemovePod { .. }
            | Self::DeleteClaim(_) => StepKind::Healing,
            Self::BeginRollout(_) | Self::EndRollout => StepKind::RolloutRecord,
            Self::BeginReplacement(_) | Self::CommitReplacement(_) | Self::EndReplacement(_) => {
                StepKind::ReplacementRecord
            }
        }
    }

    /// Whether the step is taken by storing the planners' memory.
    pub fn is_memory(&self) -> bool {
        [StepKind::RolloutRecord, StepKind::ReplacementRecord, StepKind::HookRecord]
            .contains(&self.kind())
    }

    /// Whether the step brings a member's repair forward, and so goes before other fleets' work.
    pub fn heals(&self) -> bool {
        [StepKind::Healing, StepKind::ReplacementRecord].contains(&self.kind())
    }

    /// Whether the step adds, removes or restarts members to follow the spec.
    pub fn rolls_or_scales(&self) -> bool {
        self.kind() == StepKind::Lifecycle
    }

    /// Whether the step asks for an eviction, which the disruption budget must allow.
    pub fn evicts(&self) -> bool {
        matches!(
            self,
            Self::Restart { evict: true, .. }
                | Self::RemovePod { evict: true, .. }
                | Self::RestartToAddDisks { evict: true, .. }
                | Self::RestartToResize(_)
        )
    }

    /// Takes a step that changes only the memory. Any other step leaves it as it is.
    pub fn record(&self, memory: &mut Memory) {
        let Memory { rollout, replacements, joined, hook, hook_attempts, .. } = memory;
        let mut put_on_record = |run: Option<&HookRun>| {
            *hook = run.cloned();
            *hook_attempts = hook_attempts.wrapping_add(run.is_some().into());
        };
        match self {
            Self::BeginRollout(begun) => *rollout = Some(begun.clone()),
            Self::EndRollout => *rollout = None,
            Self::BeginReplacement(replacement) => replacements.push(replacement.clone()),
            Self::CommitReplacement(replacement) => {
                replacements.retain(|other| other.ordinal != replacement.ordinal);
                replacements.push(Replacement { committed: true, ..replacement.clone() });
            }
            Self::EndReplacement(replacement) => replacements.retain(|it| it != replacement),
            Self::RecordJoined(count) => *joined = Some(*count),
            Self::BeginHook(run) => put_on_record(Some(run)),
            Self::FinishHook(done, next) => {
                put_on_record(next.as_ref());
                if (done.hook, done.reason) == (Hook::Join, HookReason::ScaleOut) {
                    *joined = Some(done.ordinal + 1);
                } else if (done.hook, done.reason) == (Hook::Leave, HookReason::ScaleIn) {
                    *joined = Some(done.ordinal);
                }
            }
            Self::CallOffHook => put_on_record(None),
            Self::ApplyWorkload
            | Self::SetUpdateStrategy(_)
            | Self::Suspend(_)
            | Self::ScaleOut(_)
            | Self::ScaleIn(_)
            | Self::Restart { .. }
            | Self::RestartToResize(_)
            | Self::RestartToAddDisks { .. }
            | Self::Reschedule(_)
            | Self::ForceDelete(_)
            | Self::MarkClaim { .. }
            | Self::UnmarkClaim(_)
            | Self::RefuseRequest(..)
            | Self::RemovePod { .. }
            | Self::DeleteClaim(_)
            | Self::RunHook(_)
            | Self::NoteMembership(..)
            | Self::DeleteLeftClaim(_)
            | Self::ClearSwitchoverRequest(_) => {}
        }
    }
}
