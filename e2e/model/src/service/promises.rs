//! The promises about roles and membership, judged by what is true of the service and not by what
//! the `status` hook says.

use fleetwright_api_types::{Hook, HookReason};
use fleetwright_fleet_state::Membership;
use fleetwright_invariants::Violation;

use super::{Entry, Identity, Job, Peer};
use crate::{Cluster, Write};

type Verdict = Result<(), Violation>;

impl Cluster {
    /// Judges a write against the state in which it was planned.
    pub(crate) fn judge_for_service(&self, write: Write) -> Verdict {
        match write {
            Write::Stop { ordinal, .. } => self.judge_stop(ordinal, true),
            Write::MakeJob(job) if job.hook == Hook::Leave => self.judge_stop(job.ordinal, true),
            Write::Scale(0) => Ok(()),
            Write::Scale(replicas) if replicas < self.set.replicas => require(
                self.service().peers[replicas].entry.is_none(),
                "a member leaves the list before it is scaled in",
            ),
            Write::Scale(replicas) => (self.set.replicas..replicas).try_for_each(|ordinal| {
                // After a stop, the quorum may need a member whose `leave` is not known to be done.
                let is_unknown = self.memory.membership_change(ordinal as i32).is_some_and(|run| {
                    run.hook == Hook::Leave || run.reason == HookReason::Replace
                });
                let has_left = self.service().peers[ordinal].identity == Identity::Left;
                require(!has_left || is_unknown, "no member starts on a disk that has left")
            }),
            Write::DeleteClaim(ordinal, _) | Write::DeleteLeftClaim(ordinal) => {
                require(
                    self.service().last_leader != ordinal,
                    "the last leader's disk goes only once another member leads",
                )?;
                require(
                    self.service().peers[ordinal].identity != Identity::Listed,
                    "a member leaves the list before its disk goes",
                )
            }
            _ => Ok(()),
        }
    }

    /// Judges an open budget, which lets a drain stop any member on a cordoned node.
    pub(crate) fn judge_open_budget(&self) -> Verdict {
        let peers = &self.service().peers[..self.set.replicas];
        let has_somewhere_to_go = peers.iter().any(|peer| !peer.cordoned);
        let mut drained = (0..peers.len()).filter(|n| peers[*n].cordoned && self.may_evict(*n));
        drained.try_for_each(|ordinal| self.judge_stop(ordinal, has_somewhere_to_go))
    }

    fn judge_stop(&self, ordinal: usize, can_hand_over: bool) -> Verdict {
        if !self.members[ordinal].is_ready() || !self.votes(ordinal) {
            return Ok(());
        }
        let mut others = (0..self.set.replicas).filter(|n| *n != ordinal);
        require(
            self.service().leader() != Some(ordinal) || !can_hand_over || self.set.replicas == 1,
            "a Ready leader is not stopped before a switchover",
        )?;
        require(
            others.all(|n| self.votes(n) && !self.service().peers[n].behind),
            "no running member is stopped while a peer lags or has no vote",
        )
    }

    fn votes(&self, ordinal: usize) -> bool {
        self.service().peers[ordinal].entry == Some(Entry::Voter) && self.takes_part(ordinal)
    }

    /// Judges a `leave` at the moment that it takes effect.
    pub(super) fn judge_removal(&self, job: Job) -> Verdict {
        let is_rebuilt = job.reason == HookReason::Replace
            && self.service().peers[job.ordinal].identity == Identity::Listed
            && !self.members[job.ordinal].disks().any(|disk| disk.condemned);
        require(
            !job.joined_since && !is_rebuilt,
            "`leave` never takes effect on a member that has joined since",
        )
    }

    /// Judges each write of a label, since the operator may be killed after any.
    pub(crate) fn set_labels(&mut self, labels: &[(usize, bool)]) {
        for (ordinal, leads) in labels {
            self.peer_mut(*ordinal).labelled = *leads;
            let labelled = self.service().peers.iter().filter(|peer| peer.labelled).count();
            self.note(require(labelled < 2, "no two Pods have the leader's label"));
        }
    }

    /// The list is the fleet's members, each with a vote, and nothing is left for a hook or a drain.
    pub(crate) fn service_is_converged(&self) -> bool {
        let service = self.service();
        let is_right = |(ordinal, peer): (usize, &Peer)| match ordinal < self.set.replicas {
            true => {
                self.votes(ordinal)
                    && peer.noted == Some(Membership::Joined)
                    && peer.labelled == (service.leader() == Some(ordinal))
                    && !peer.cordoned
                    && peer.asked_to_lead.is_none()
            }
            false => peer.entry.is_none(),
        };
        self.set.replicas == 0
            || (service.has_leader
                && self.memory.hook.is_none()
                && self.memory.joined == Some(self.set.replicas as i32)
                && service.peers.iter().enumerate().all(is_right))
    }

    /// It cannot start on the claim that it has, or has none.
    pub(crate) fn is_locked_out(&self, ordinal: usize) -> bool {
        self.is_turned_away(ordinal)
            || (self.service.is_some() && self.members[ordinal].disks[0].is_none())
    }

    /// Whether the promises forbid the operator to repair the one member that is damaged.
    pub(crate) fn service_needs_a_person(&self, ordinal: usize) -> bool {
        let member = &self.members[ordinal];
        let at_risk = member.is_ready() && member.disks().any(|it| it.lost || it.terminating);
        // Damage to a disk that has yet to serve looks like a new disk that is no help.
        let has_not_joined = self.service().peers[ordinal].harmed_while_new;
        // Kubernetes makes the claim when it next looks at the Pod, and no timer has it look.
        let lacks_claim = member.disks[0].is_none() && self.memory.replacements.is_empty();
        at_risk || lacks_claim || has_not_joined || !self.has_quorum()
    }
}

fn require(holds: bool, promise: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(Violation(promise)) }
}
