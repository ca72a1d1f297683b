//! The operator: the real planners, and a model of their writes with their preconditions.

#![deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use fleetwright_api_types::Role;
use fleetwright_fixtures::{claim_name, ordinal_of};
use fleetwright_fleet_state::{Membership, Memory, Next, Object, Step, UpdateStrategy};
use fleetwright_invariants::Violation;

use crate::{Cluster, Image, Job, cluster::fingerprint};

/// Makes plans, each only once.
#[derive(Default)]
pub struct Operator {
    decisions: Mutex<HashMap<u64, Arc<Decision>>>,
}

/// What the operator does about one state.
pub(crate) struct Decision {
    pub(crate) step: Option<Step>,
    pub(crate) write: Option<Write>,
    /// Before the write: the Pods that get or lose the leader's label, in order, and the budget.
    labels: Vec<(usize, bool)>,
    opens_budget: bool,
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
    MakeJob(Job),
    Note(usize, Option<Membership>),
    DeleteLeftClaim(usize),
    ClearRequest(usize),
}

impl Operator {
    pub(crate) fn decide(&self, cluster: &Cluster) -> Arc<Decision> {
        let Cluster { setup, spec, set, members, service, memory, .. } = cluster;
        let key = fingerprint((setup, spec, set, members, service, memory));
        let mut decisions = self.decisions.lock().expect("no planner has panicked");
        decisions.entry(key).or_insert_with(|| Decision::on(cluster).into()).clone()
    }
}

impl Decision {
    fn on(cluster: &Cluster) -> Self {
        let (mut plan, requeue_at) = cluster.plan();
        let step = if let Next::Step(step) = &plan.next { Some(step.clone()) } else { None };
        // These only name a Job and lengthen a pause, and would make each attempt a new state.
        plan.memory.hook_attempts = 0;
        plan.memory.hook.iter_mut().for_each(|run| run.failures = run.failures.min(1));
        let unchanged = plan.memory == *cluster.memory;
        let mut decision = Self {
            labels: Vec::new(),
            opens_budget: plan.eviction == Some(Ok(())) || step.as_ref().is_some_and(Step::evicts),
            write: step.as_ref().and_then(|step| Write::of(step, cluster.spec.image)),
            verdict: step.as_ref().map_or(Ok(()), |step| cluster.judge_step(step)),
            requeues: requeue_at.is_some(),
            at_rest: plan.next == Next::Rest && plan.notes.is_empty(),
            calls_for_help: plan.failure.is_some() || plan.notes.values().any(|note| note.blocked),
            memory: if unchanged { cluster.memory.clone() } else { plan.memory.into() },
            step,
        };
        if cluster.service.is_some() {
            decision.add_service(cluster, plan.eviction == Some(Ok(())));
        }
        decision
    }

    /// A budget that opens only for the operator's own eviction is a race that `docs/healing.md` lists.
    fn add_service(&mut self, cluster: &Cluster, lets_drain: bool) {
        let labels = fleetwright_hooks::relabel(&cluster.snapshot()).into_iter();
        let labels = labels.map(|(pod, role)| (ordinal_of(&pod), role == Some(Role::Leader)));
        self.labels = labels.collect();
        let write = self.write.map_or(Ok(()), |write| cluster.judge_for_service(write));
        let budget = if lets_drain { cluster.judge_open_budget() } else { Ok(()) };
        self.verdict = write.and(budget).and(self.verdict);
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
            Step::RemovePod { pod, evict } | Step::RestartToAddDisks { pod, evict } => {
                stop(pod, *evict, None)
            }
            Step::RestartToResize(pod) => stop(pod, true, None),
            Step::Reschedule(pod) => stop(pod, false, None),
            Step::ForceDelete(pod) => Self::ForceDelete(ordinal_of(pod)),
            Step::MarkClaim { claim, .. } => {
                Self::Mark(ordinal_of(&claim.object), disk(&claim.object), true)
            }
            Step::UnmarkClaim(claim) => Self::Mark(ordinal_of(claim), disk(claim), false),
            Step::RefuseRequest(claim, _) => Self::Refuse(ordinal_of(claim), disk(claim)),
            Step::DeleteClaim(claim) => Self::DeleteClaim(ordinal_of(claim), disk(claim)),
            Step::RunHook(run) => Self::MakeJob(Job::of(run)),
            Step::NoteMembership(claim, membership) => Self::Note(ordinal_of(claim), *membership),
            Step::DeleteLeftClaim(claim) => Self::DeleteLeftClaim(ordinal_of(claim)),
            Step::ClearSwitchoverRequest(pod) => Self::ClearRequest(ordinal_of(pod)),
            Step::Suspend(_) => unreachable!("only a Deployment is suspended"),
            Step::BeginRollout(_)
            | Step::RecordJoined(_)
            | Step::BeginHook(_)
            | Step::FinishHook(..)
            | Step::CallOffHook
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
            let noted = it.service.as_ref().and_then(|service| service.peers[n].noted);
            it.members[n].disks[disk]
                .map(|it| (it.lost, it.terminating, it.marked, it.requested.is_some(), noted))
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
            Self::Note(n, _) | Self::DeleteLeftClaim(n) => {
                (claim(old, n, 0) == claim(new, n, 0)).then_some(self)
            }
            Self::ClearRequest(n) => pod(new, n).map(|_| self),
            Self::MakeJob(_) => unreachable!("a Job that is on its way is a stray"),
        }
    }
}

impl Cluster {
    /// Reads, plans and writes `write` in place of the planned one, with nothing in between.
    /// Status is stored when there is no other write, or the budget refuses it.
    pub(crate) fn operate(&mut self, decision: &Decision, write: Option<Write>) {
        self.begin(decision);
        if write.is_some_and(|write| self.write(write)) {
            return;
        }
        self.memory = decision.memory.clone();
        self.members.iter_mut().for_each(|it| it.served_during_rollout |= it.is_ready());
        if let Some(step) = &decision.step {
            self.keep_history_of(step);
        }
    }

    /// What the operator does before any step.
    fn begin(&mut self, decision: &Decision) {
        self.note(decision.verdict);
        if let Some(service) = &mut self.service {
            service.budget_is_open = decision.opens_budget;
            self.set_labels(&decision.labels);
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
            // With hooks, this and not the first delete is the point of no return.
            Step::CommitReplacement(replacement) => {
                self.members[replacement.ordinal as usize].being_replaced |= self.service.is_some();
            }
            Step::BeginHook(run) => self.service_mut().change_record(Some(run)),
            Step::FinishHook(_, next) => self.service_mut().change_record(next.as_ref()),
            Step::CallOffHook => self.service_mut().change_record(None),
            Step::BeginRollout(_) => {
                self.spec.unapproved = self.setup.pauses;
                self.members.iter_mut().for_each(|it| it.served_during_rollout = it.is_ready());
            }
            Step::ApplyWorkload
            | Step::SetUpdateStrategy(_)
            | Step::Suspend(_)
            | Step::ScaleOut(_)
            | Step::ScaleIn(_)
            | Step::Restart { .. }
            | Step::RestartToResize(_)
            | Step::RestartToAddDisks { .. }
            | Step::Reschedule(_)
            | Step::ForceDelete(_)
            | Step::MarkClaim { .. }
            | Step::UnmarkClaim(_)
            | Step::RefuseRequest(..)
            | Step::RemovePod { .. }
            | Step::DeleteClaim(_)
            | Step::EndRollout
            | Step::RecordJoined(_)
            | Step::RunHook(_)
            | Step::NoteMembership(..)
            | Step::DeleteLeftClaim(_)
            | Step::ClearSwitchoverRequest(_) => {}
        }
    }

    /// Sends a write that takes its time.
    pub(crate) fn send(&mut self, decision: &Decision, write: Write) {
        self.begin(decision);
        if let Write::MakeJob(job) = write {
            self.service_mut().send_job(job);
        } else {
            self.in_flight = Some(write);
        }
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
            Write::MakeJob(job) => self.service_mut().make_job(job),
            Write::Note(ordinal, membership) => self.peer_mut(ordinal).noted = membership,
            Write::DeleteLeftClaim(ordinal) => self.claim(ordinal, 0).terminating = true,
            Write::ClearRequest(ordinal) => self.peer_mut(ordinal).asked_to_lead = None,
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
