//! Everything that can happen next.

use fleetwright_fleet_state::PodState;
use fleetwright_invariants::Violation;

use crate::{Change, Cluster, Fault, JobState, Operator, Write};

/// One event. A number is an ordinal.
///
/// The operator keeps no state, so a kill between two steps is any run of moves without it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    /// The operator reads, plans and writes.
    Operate,
    /// The write in flight arrives.
    Deliver,
    /// The StatefulSet controller makes a pass.
    Sync,
    /// The scheduler or the kubelet moves a Pod on.
    RunPod(usize),
    /// Claim protection lets this member's first or second claim go.
    ReleaseClaim(usize, usize),
    /// A hook's Job acts and ends.
    RunJob,
    /// A service that has no leader elects this member.
    Elect(usize),
    /// A member gets the writes that it lacks.
    CatchUp(usize),
    /// A drain evicts this member from its cordoned node.
    Evict(usize),
    /// Nothing else is left to do, and every timer runs out.
    Wait,

    /// A sick, slow or silent member recovers, or a node whose kubelet died is powered off.
    Recover(usize),
    /// A pause ends, the maintenance window opens, and a person approves the rollout.
    Resume,
    /// A dead node comes back.
    ReviveNode(usize),
    /// Kubernetes deletes a Pod from a dead node.
    EvictStranded(usize),
    /// The StatefulSet controller happens to look at a Pending Pod, and makes its missing claims.
    MakeClaims(usize),
    /// The StatefulSet controller, not yet aware that a claim is deleted, makes a Pod on it.
    MakePodOnDeletedClaim(usize),
    /// The scheduler binds a Pod to the node that it chose before the Pod's claim went.
    BindLate(usize),
    /// A hook acts whose node is cut off, or whose Job the operator does not see.
    ActLate,

    /// The operator's write is slow. It may arrive after the operator has gone on without it.
    SendLate,
    /// The second write of a restart is slow.
    PartitionLate,
    /// The operator is killed between the two writes of a restart.
    KillInRestart,
    /// Every timer runs out while there is work to do, as when the operator stays away.
    Stall,
    /// A hook fails, and has done nothing.
    FailJob,
    /// A hook does its work, and fails all the same.
    FailJobAfterActing,
    /// The node of a hook's Job is cut off.
    CutOffJob,
    /// A Job that has ended is removed before the operator has seen that, so its hook runs twice.
    RemoveJob,

    /// A fault strikes a member.
    Suffer(Fault, usize),
    /// A person changes the fleet.
    Make(Change),
}

impl Move {
    /// What can go wrong with the operator itself.
    pub const MISHAPS: [Self; 4] =
        [Self::SendLate, Self::PartitionLate, Self::KillInRestart, Self::Stall];

    /// What can go wrong with a hook.
    pub const HOOK_MISHAPS: [Self; 4] =
        [Self::FailJob, Self::FailJobAfterActing, Self::CutOffJob, Self::RemoveJob];
}

impl Cluster {
    /// The moves that must come sooner or later, if they change anything. Waiting is not among them.
    pub fn duties(&self) -> impl DoubleEndedIterator<Item = Move> + use<> {
        let of_member = |n| [Move::RunPod(n), Move::ReleaseClaim(n, 0), Move::ReleaseClaim(n, 1)];
        let members = (0..self.members.len()).flat_map(of_member);
        let of_peer = |n| [Move::Elect(n), Move::CatchUp(n), Move::Evict(n)];
        let peers = (0..self.service.as_ref().map_or(0, |it| it.peers.len())).flat_map(of_peer);
        let service = peers.chain(self.service.is_some().then_some(Move::RunJob));
        [Move::Deliver, Move::Sync].into_iter().chain(members).chain(service).chain([Move::Operate])
    }

    /// The moves that may come at any time, or never.
    pub fn chances(&self) -> impl Iterator<Item = Move> + use<> {
        let kinds = [
            Move::Recover,
            Move::ReviveNode,
            Move::EvictStranded,
            Move::MakeClaims,
            Move::MakePodOnDeletedClaim,
            Move::BindLate,
        ];
        let members = (0..self.members.len()).flat_map(move |n| kinds.map(|kind| kind(n)));
        members.chain([Move::Resume]).chain(self.service.is_some().then_some(Move::ActLate))
    }

    /// The cluster after a move, unless that cannot happen or changes nothing.
    pub fn after(&self, event: Move, operator: &Operator) -> Option<Self> {
        if !self.allows(event, operator) {
            return None;
        }
        let mut next = self.clone();
        next.apply(event, operator);
        if next.service.is_some() {
            next.settle_service();
        }
        if self.in_flight.is_some() {
            next.in_flight = next.in_flight.and_then(|write| write.after(self, &next));
        }
        next.keep_history();
        (next != *self).then_some(next)
    }

    fn allows(&self, event: Move, operator: &Operator) -> bool {
        let member = |n: usize| &self.members[n];
        let wanted = |n: usize| n < self.set.replicas && self.set.observed;
        let deleted_claim = |n| member(n).disks().any(|disk| disk.terminating);
        let job = || self.service.as_ref().and_then(|service| service.job);
        match event {
            Move::RunJob | Move::FailJob | Move::FailJobAfterActing | Move::CutOffJob => {
                job().is_some_and(|it| it.state == JobState::Running && it.can_act())
            }
            Move::RemoveJob => job().is_some_and(|it| it.has_ended()),
            Move::ActLate => self.lingering_job().is_some(),
            Move::Elect(n) => !self.service().has_leader && self.wins_election(n),
            Move::CatchUp(n) => self.can_catch_up(n),
            Move::Evict(n) => self.can_drain(n),
            Move::Deliver => self.in_flight.is_some(),
            Move::ReleaseClaim(n, _) => deleted_claim(n),
            Move::Wait => self.duties().all(|duty| self.after(duty, operator).is_none()),
            Move::Recover(n) => {
                member(n).sick
                    || member(n).slow
                    || member(n).pod.is_some_and(|it| it.outlives_kubelet)
                    || self.service.as_ref().is_some_and(|it| it.peers[n].silent)
            }
            Move::Resume => self.spec.paused || self.spec.window_closed || self.spec.unapproved,
            Move::ReviveNode(n) => {
                member(n).pod.is_some_and(|it| it.stranded)
                    || member(n).disks().any(|it| it.on_dead_node)
            }
            Move::EvictStranded(n) => member(n).live_pod().is_some_and(|pod| pod.stranded),
            Move::MakeClaims(n) => {
                wanted(n)
                    && member(n).pod.is_some()
                    && member(n).disks().count() < self.disks_each()
            }
            Move::BindLate(n) => {
                let undecided = member(n).pod.is_some_and(|pod| pod.phase == PodState::Undecided);
                undecided && member(n).being_replaced && member(n).disks[0].is_none()
            }
            Move::MakePodOnDeletedClaim(n) => {
                wanted(n) && member(n).pod.is_none() && deleted_claim(n)
            }
            Move::SendLate | Move::PartitionLate | Move::Stall => self.in_flight.is_none(),
            Move::Suffer(_, n) => n < self.set.replicas,
            _ => true,
        }
    }

    fn apply(&mut self, event: Move, operator: &Operator) {
        match event {
            Move::Operate | Move::SendLate | Move::PartitionLate | Move::KillInRestart => {
                self.reconcile(event, operator);
            }
            Move::Deliver => self.deliver(),
            Move::Sync => self.sync(),
            Move::RunPod(n) => self.run_pod(n),
            Move::ReleaseClaim(n, disk) => self.release_claim(n, disk),
            Move::Wait => self.wait_for_requeue(operator),
            Move::Stall => self.wait_long(true),
            Move::RunJob => self.end_job(true, true),
            Move::FailJob => self.end_job(false, false),
            Move::FailJobAfterActing => self.end_job(true, false),
            Move::CutOffJob => {
                self.service_mut().job.iter_mut().for_each(|job| job.state = JobState::CutOff);
            }
            Move::RemoveJob => self.service_mut().job = None,
            Move::ActLate => _ = self.lingering_job().map(|job| self.run_hook(job)),
            Move::Elect(n) => self.elect(n),
            Move::CatchUp(n) => self.catch_up(n),
            Move::Recover(n) => {
                self.members[n].recover();
                self.service.iter_mut().for_each(|it| it.peers[n].silent = false);
            }
            Move::Resume => {
                (self.spec.paused, self.spec.window_closed, self.spec.unapproved) =
                    Default::default();
            }
            Move::ReviveNode(n) => self.members[n].revive_node(),
            Move::EvictStranded(n) | Move::Evict(n) => self.delete_pod(n),
            Move::MakeClaims(n) => self.make_claims(n),
            Move::MakePodOnDeletedClaim(n) => {
                self.make_claims(n);
                self.make_pod(n);
            }
            Move::BindLate(n) => self.bind(n),
            Move::Suffer(fault, n) => self.suffer(fault, n),
            Move::Make(change) => self.change(change),
        }
    }

    fn reconcile(&mut self, event: Move, operator: &Operator) {
        let decision = operator.decide(self);
        match (event, decision.write) {
            (Move::Operate, write) => self.operate(&decision, write),
            (Move::SendLate, Some(write)) => self.send(&decision, write),
            (_, Some(Write::Stop { ordinal, evict, then: Some(strategy) })) => {
                self.operate(&decision, Some(Write::Stop { ordinal, evict, then: None }));
                if event == Move::PartitionLate && self.members[ordinal].live_pod().is_none() {
                    self.in_flight = Some(Write::SetUpdateStrategy(strategy));
                }
            }
            _ => {}
        }
    }

    /// No watch reports that time has passed, so whatever time changes needs a requeue.
    fn wait_for_requeue(&mut self, operator: &Operator) {
        let before = operator.decide(self);
        self.wait_long(false);
        let after = operator.decide(self);
        let same = (&before.step, before.calls_for_help) == (&after.step, after.calls_for_help);
        if !same && !before.requeues {
            self.note(Err(Violation("a plan that time will change asks for a requeue")));
        }
    }
}
