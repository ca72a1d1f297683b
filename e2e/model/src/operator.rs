//! The operator: the real planners, and a model of their writes with their preconditions.

#![deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use fleetwright_fixtures::{claim_name, ordinal_of};
use fleetwright_fleet_state::{Memory, Next, Object, Step, UpdateStrategy};
use fleetwright_invariants::Violation;

use crate::{Cluster, Image, cluster::fingerprint};

/// Makes plans, each only once.
#[derive(Default)]
pub struct Operator {
    decisions: Mutex<HashMap<u64, Arc<Decision>>>,
}

/// What the operator does about one state.
pub(crate) struct Decision {
    pub(crate) step: Option<Step>,
    pub(crate) write: Option<Write>,
    memory: Arc<Memory>,
    /// The step, judged against that state.
    verdict: Result<(), Violation>,
    pub(crate) requeues: bool,
    pub(crate) at_rest: bool,
    /// Status says `Stalled`, with a person's next step.
    pub(crate) calls_for_help: bool,
}

/// A write to anything but the Fleet's status. Numbers are an ordinal, and then a disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Write {
    Apply(Image),
    SetUpdateStrategy(UpdateStrategy),
    Scale(usize),
    Stop { ordinal: usize, evict: bool, then: Option<UpdateStrategy> },
    ForceDelete(usize),
    Mark(usize, usize, bool),
    Refuse(usize, usize),
    DeleteClaim(usize, usize),
}

impl Operator {
    pub(crate) fn decide(&self, cluster: &Cluster) -> Arc<Decision> {
        let Cluster { setup, spec, set, members, memory, .. } = cluster;
        let key = fingerprint((setup, spec, set, members, memory));
        let mut decisions = self.decisions.lock().expect("no planner has panicked");
        decisions.entry(key).or_insert_with(|| Decision::on(cluster).into()).clone()
    }
}

impl Decision {
    fn on(cluster: &Cluster) -> Self {
        let (plan, requeue_at) = cluster.plan();
        let step = if let Next::Step(step) = &plan.next { Some(step.clone()) } else { None };
        let unchanged = plan.memory == *cluster.memory;
        Self {
            write: step.as_ref().and_then(|step| Write::of(step, cluster.spec.image)),
            verdict: step.as_ref().map_or(Ok(()), |step| cluster.judge_step(step)),
            requeues: requeue_at.is_some(),
            at_rest: plan.next == Next::Rest && plan.notes.is_empty(),
            calls_for_help: plan.failure.is_some() || plan.notes.values().any(|note| note.blocked),
            memory: if unchanged { cluster.memory.clone() } else { plan.memory.into() },
            step,
        }
    }
}

impl Write {
    fn of(step: &Step, image: Image) -> Option<Self> {
        let disk = |claim: &Object| usize::from(claim.name != claim_name(ordinal_of(claim), 0));
        let stop = |pod: &Object, evict, then| Self::Stop { ordinal: ordinal_of(pod), evict, then };
        Some(match step {
            Step::ApplyWorkload => Self::Apply(image),
            Step::SetUpdateStrategy(strategy) => Self::SetUpdateStrategy(*strategy),
            Step::ScaleOut(replicas) => Self::Scale(*replicas as usize),
            Step::ScaleIn(replicas) => Self::Scale(**replicas as usize),
            Step::Restart { pod, evict, then } => stop(pod, *evict, *then),
            Step::RemovePod { pod, evict } => stop(pod, *evict, None),
            Step::RestartToResize(pod) => stop(pod, true, None),
            Step::Reschedule(pod) => stop(pod, false, None),
            Step::ForceDelete(pod) => Self::ForceDelete(ordinal_of(pod)),
            Step::MarkClaim { claim, .. } => {
                Self::Mark(ordinal_of(&claim.object), disk(&claim.object), true)
            }
            Step::UnmarkClaim(claim) => Self::Mark(ordinal_of(claim), disk(claim), false),
            Step::RefuseRequest(claim, _) => Self::Refuse(ordinal_of(claim), disk(claim)),
            Step::DeleteClaim(claim) => Self::DeleteClaim(ordinal_of(claim), disk(claim)),
            Step::Suspend(_) => unreachable!("only a Deployment is suspended"),
            Step::BeginRollout(_)
        | Step::RecordJoined(_)
        | Step::BeginHook(_)
        | Step::RunHook(_)
        | Step::FinishHook(..)
        | Step::CallOffHook
        | Step::NoteMembership(..)
        | Step::DeleteLeftClaim(_)
        | Step::ClearSwitchoverRequest(_)
            | Step::EndRollout
            | Step::BeginReplacement(_)
            | Step::CommitReplacement(_)
            | Step::EndReplacement(_) => return None,
        })
    }

    /// What is left of the write once the cluster has changed: its preconditions may have failed.
    pub(crate) fn after(self, old: &Cluster, new: &Cluster) -> Option<Self> {
        let generation = |it: &Cluster| (it.set.template, it.set.replicas, it.set.strategy);
        let pod =
            |it: &Cluster, n: usize| it.members[n].pod.map(|it| (it.phase, it.deleted.is_some()));
        let claim = |it: &Cluster, n: usize, disk: usize| {
            it.members[n].disks[disk]
                .map(|it| (it.lost, it.terminating, it.marked, it.requested.is_some()))
        };
        let same_spec = generation(old) == generation(new);
        match self {
            Self::Apply(_) | Self::SetUpdateStrategy(_) | Self::Scale(_) => {
                same_spec.then_some(self)
            }
            Self::Stop { ordinal, evict, then } => {
                let (old, new) = (pod(old, ordinal), pod(new, ordinal));
                let holds = if evict { new.is_some() } else { old == new };
                holds.then_some(Self::Stop { ordinal, evict, then: then.filter(|_| same_spec) })
            }
            Self::ForceDelete(n) => (pod(old, n) == pod(new, n)).then_some(self),
            Self::Mark(n, disk, _) | Self::Refuse(n, disk) | Self::DeleteClaim(n, disk) => {
                (claim(old, n, disk) == claim(new, n, disk)).then_some(self)
            }
        }
    }
}

impl Cluster {
    /// Reads, plans and writes `write` in place of the planned one, with nothing in between.
    /// Status is stored when there is no other write, or the budget refuses it.
    pub(crate) fn operate(&mut self, decision: &Decision, write: Option<Write>) {
        self.note(decision.verdict);
        if write.is_some_and(|write| self.write(write)) {
            return;
        }
        self.memory = decision.memory.clone();
        self.members.iter_mut().for_each(|it| it.served_during_rollout |= it.is_ready());
        if let Some(step) = &decision.step {
            self.keep_history_of(step);
        }
    }

    fn keep_history_of(&mut self, step: &Step) {
        match step {
            Step::BeginReplacement(replacement) => {
                let member = &mut self.members[replacement.ordinal as usize];
                member.disks_mut().for_each(|it| it.condemned = true);
                self.wait_a_moment();
            }
            Step::EndReplacement(replacement) => {
                let member = &mut self.members[replacement.ordinal as usize];
                member.disks_mut().for_each(|it| it.condemned = false);
            }
            Step::BeginRollout(_) => {
                self.members.iter_mut().for_each(|it| it.served_during_rollout = it.is_ready());
            }
            Step::ApplyWorkload
            | Step::SetUpdateStrategy(_)
            | Step::Suspend(_)
            | Step::ScaleOut(_)
            | Step::ScaleIn(_)
            | Step::Restart { .. }
            | Step::RestartToResize(_)
            | Step::Reschedule(_)
            | Step::ForceDelete(_)
            | Step::MarkClaim { .. }
            | Step::UnmarkClaim(_)
            | Step::RefuseRequest(..)
            | Step::RemovePod { .. }
            | Step::DeleteClaim(_)
            | Step::EndRollout
        | Step::RecordJoined(_)
        | Step::BeginHook(_)
        | Step::RunHook(_)
        | Step::FinishHook(..)
        | Step::CallOffHook
        | Step::NoteMembership(..)
        | Step::DeleteLeftClaim(_)
        | Step::ClearSwitchoverRequest(_)
            | Step::CommitReplacement(_) => {}
        }
    }

    /// Sends a write that takes its time.
    pub(crate) fn send(&mut self, decision: &Decision, write: Write) {
        self.note(decision.verdict);
        self.in_flight = Some(write);
    }

    pub(crate) fn deliver(&mut self) {
        let Some(write) = self.in_flight.take() else { return };
        if self.write(write)
            && let Write::SetUpdateStrategy(UpdateStrategy::Partition(at)) = write
        {
            let above = self.replicas().iter().skip(at as usize).filter_map(|it| it.live_pod());
            self.partition_outdated =
                above.into_iter().any(|pod| pod.revision != self.set.template);
        }
    }

    /// Returns whether the API server took it.
    fn write(&mut self, write: Write) -> bool {
        if matches!(write, Write::Stop { ordinal, evict: true, .. } if !self.may_evict(ordinal)) {
            return false;
        }
        self.judge_arrival(write);
        match write {
            Write::Apply(image) => {
                self.set.template.image = image;
                self.set_strategy(UpdateStrategy::HOLD);
            }
            Write::SetUpdateStrategy(strategy) => self.set_strategy(strategy),
            Write::Scale(replicas) => (self.set.replicas, self.set.observed) = (replicas, false),
            Write::Stop { ordinal, then, .. } => {
                self.delete_pod(ordinal);
                then.into_iter().for_each(|strategy| self.set_strategy(strategy));
            }
            Write::ForceDelete(ordinal) => self.remove_pod(ordinal),
            Write::Mark(ordinal, disk, marked) => self.claim(ordinal, disk).marked = marked,
            Write::Refuse(ordinal, disk) => self.claim(ordinal, disk).requested = None,
            Write::DeleteClaim(ordinal, disk) => {
                self.claim(ordinal, disk).terminating = true;
                self.members[ordinal].being_replaced = true;
            }
        }
        true
    }

    fn set_strategy(&mut self, strategy: UpdateStrategy) {
        (self.set.strategy, self.set.observed, self.partition_outdated) = (strategy, false, false);
    }

    fn claim(&mut self, ordinal: usize, disk: usize) -> &mut crate::Disk {
        self.members[ordinal].disks[disk].as_mut().expect("a write's preconditions hold")
    }
}
