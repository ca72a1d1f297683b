//! A service like etcd: a list of members that is tied to their disks, learners, and a leader that
//! a quorum elects. Its Fleet has all five hooks, and one disk to a member.

mod jobs;
mod promises;
mod view;

use fleetwright_fleet_state::Membership;

pub use self::jobs::{Job, JobState};
use crate::{Cluster, Fault, Member, time::Age};

/// What is true of the service, and what Kubernetes holds for its hooks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Service {
    /// By ordinal, like the members.
    pub peers: Vec<Peer>,
    /// The member that leads, or was the last to.
    pub last_leader: usize,
    /// It still does.
    pub has_leader: bool,
    /// The Job of the attempt that is on record.
    pub job: Option<Job>,
    /// A Job that the operator does not see, and that has not timed out.
    pub stray: Option<Job>,
    /// The disruption budget lets one member be down.
    pub budget_is_open: bool,
}

/// One ordinal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Peer {
    /// Its entry on the service's list.
    pub entry: Option<Entry>,
    /// What its disk says of that entry.
    pub identity: Identity,
    /// It lacks writes that the leader has.
    pub behind: bool,
    /// It was cut off while it led, and says that it still does.
    pub deposed: bool,
    /// The `status` hook gets no answer from it.
    pub silent: bool,
    /// Its Pod's node is being drained.
    pub cordoned: bool,
    /// Its Pod has the leader's label. No plan depends on the other labels.
    pub labelled: bool,
    /// The annotation on its claim.
    pub noted: Option<Membership>,
    pub(crate) asked_to_lead: Option<Age>,
    /// A fault has struck its disk before the operator knew that it had served on it.
    harmed_while_new: bool,
}

/// An entry on the service's list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Entry {
    /// A learner that has not started. The first empty disk to start under its name becomes it.
    Unstarted,
    Learner,
    Voter,
}

/// Whose data a disk holds. A member runs only as the entry that is on the list now.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Identity {
    /// Nobody's.
    #[default]
    Empty,
    /// That of the entry on the list.
    Listed,
    /// That of an entry that has been removed.
    Left,
}

impl Service {
    pub(crate) fn running(replicas: usize, leader: usize, is_noted: bool) -> Self {
        let noted = is_noted.then_some(Membership::Joined);
        let peer = Peer {
            entry: Some(Entry::Voter),
            identity: Identity::Listed,
            noted,
            ..Peer::default()
        };
        let mut peers = vec![peer; replicas];
        peers[leader].labelled = is_noted;
        Self { peers, last_leader: leader, has_leader: true, ..Self::default() }
    }

    /// The member that leads.
    pub fn leader(&self) -> Option<usize> {
        self.has_leader.then_some(self.last_leader)
    }

    fn voters(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.peers.len()).filter(|n| self.peers[*n].entry == Some(Entry::Voter))
    }
}

impl Cluster {
    /// The service of a fleet whose [`Setup`](crate::Setup) names a leader.
    pub fn service(&self) -> &Service {
        self.service.as_ref().expect("the fleet has hooks")
    }

    pub(crate) fn service_mut(&mut self) -> &mut Service {
        self.service.as_mut().expect("the fleet has hooks")
    }

    pub(crate) fn peer_mut(&mut self, ordinal: usize) -> &mut Peer {
        &mut self.service_mut().peers[ordinal]
    }

    /// Its process runs as a member on the list, and reaches the others.
    pub fn takes_part(&self, ordinal: usize) -> bool {
        self.service().peers[ordinal].identity == Identity::Listed
            && self.is_running(&self.members[ordinal])
    }

    /// The same, though it may be cut off from the others.
    fn process_runs(&self, ordinal: usize) -> bool {
        self.service().peers[ordinal].identity == Identity::Listed
            && self.is_running(&Member { sick: false, ..self.members[ordinal] })
    }

    /// Its process exits, because the list has no entry for its disk.
    pub fn is_turned_away(&self, ordinal: usize) -> bool {
        self.service.as_ref().is_some_and(|service| {
            let Peer { entry, identity, .. } = service.peers[ordinal];
            identity == Identity::Left
                || (identity == Identity::Empty && entry != Some(Entry::Unstarted))
        })
    }

    /// More than half of the voters take part.
    pub fn has_quorum(&self) -> bool {
        let voters = self.service().voters();
        2 * voters.clone().filter(|n| self.takes_part(*n)).count() > voters.count()
    }

    fn can_lead(&self, ordinal: usize) -> bool {
        let peer = &self.service().peers[ordinal];
        peer.entry == Some(Entry::Voter) && self.takes_part(ordinal) && self.has_quorum()
    }

    /// No voter gives its vote to a member that is behind itself.
    pub(crate) fn wins_election(&self, ordinal: usize) -> bool {
        let service = self.service();
        let mut voters = service.voters().filter(|n| self.takes_part(*n));
        self.can_lead(ordinal)
            && (!service.peers[ordinal].behind || voters.all(|n| service.peers[n].behind))
    }

    pub(crate) fn elect(&mut self, ordinal: usize) {
        let service = self.service_mut();
        (service.last_leader, service.has_leader) = (ordinal, true);
        service.peers[ordinal].behind = false;
    }

    pub(crate) fn can_catch_up(&self, ordinal: usize) -> bool {
        let service = self.service();
        service.has_leader && service.peers[ordinal].behind && self.takes_part(ordinal)
    }

    pub(crate) fn catch_up(&mut self, ordinal: usize) {
        self.peer_mut(ordinal).behind = false;
        self.members[ordinal].disks_mut().for_each(|disk| disk.filled = true);
    }

    /// Whether `kubectl drain` gets its eviction of this member through the budget.
    pub(crate) fn can_drain(&self, ordinal: usize) -> bool {
        let service = self.service();
        service.peers[ordinal].cordoned
            && (service.budget_is_open || !self.members[ordinal].is_ready())
            && self.may_evict(ordinal)
    }

    /// What a fault does to the service.
    pub(crate) fn disturb_service(&mut self, fault: Fault, ordinal: usize) {
        if matches!(fault, Fault::BadDisk | Fault::WipedDisk | Fault::DeletedClaim) {
            self.peer_mut(ordinal).harmed_while_new |= self.is_new(ordinal);
        }
        let follows = self.service().leader().is_some_and(|leader| leader != ordinal);
        let is_on_a_node = self.members[ordinal].live_pod().is_some_and(|pod| pod.is_scheduled());
        match fault {
            Fault::Lag if follows => self.peer_mut(ordinal).behind = true,
            Fault::Election if follows && self.wins_election(ordinal) => self.elect(ordinal),
            Fault::Silence => self.peer_mut(ordinal).silent = true,
            Fault::Cordon if is_on_a_node => self.peer_mut(ordinal).cordoned = true,
            Fault::WipedDisk if is_on_a_node => {
                self.peer_mut(ordinal).identity = Identity::Empty;
                self.members[ordinal].disks_mut().for_each(|disk| disk.filled = false);
                self.probe(ordinal);
            }
            _ => {}
        }
    }

    /// What follows at once from any move. Clients write all the time, so a member that does not
    /// take part falls behind.
    pub(crate) fn settle_service(&mut self) {
        let count = self.members.len();
        self.service_mut().peers.resize(count, Peer::default());
        (0..count).for_each(|ordinal| self.forget_what_has_gone(ordinal));
        if let Some(leader) = self.service().leader().filter(|it| !self.can_lead(*it)) {
            self.service_mut().has_leader = false;
            self.peer_mut(leader).deposed = true;
        }
        let has_leader = self.service().has_leader;
        for ordinal in 0..count {
            let member = self.members[ordinal];
            let starts = has_leader && self.is_running(&member);
            let (takes_part, is_cut_off) =
                (self.takes_part(ordinal), member.sick && self.process_runs(ordinal));
            let peer = self.peer_mut(ordinal);
            peer.deposed &= is_cut_off;
            peer.behind = peer.entry.is_some() && (peer.behind || (has_leader && !takes_part));
            if starts && (peer.entry, peer.identity) == (Some(Entry::Unstarted), Identity::Empty) {
                (peer.entry, peer.identity) = (Some(Entry::Learner), Identity::Listed);
            }
        }
    }

    /// A new Pod has no label and lands on another node, and a new disk is empty.
    fn forget_what_has_gone(&mut self, ordinal: usize) {
        let member = self.members[ordinal];
        let peer = self.peer_mut(ordinal);
        if member.pod.is_none() {
            (peer.labelled, peer.cordoned, peer.asked_to_lead) = (false, false, None);
        }
        if member.disks[0].is_none() {
            (peer.identity, peer.noted) = (Identity::Empty, None);
        }
        if peer.harmed_while_new {
            self.peer_mut(ordinal).harmed_while_new = self.is_new(ordinal);
        }
    }

    /// The operator does not yet know that it has served on its disk.
    fn is_new(&self, ordinal: usize) -> bool {
        self.service().peers[ordinal].noted.is_none()
            || !self.was_seen_ready(ordinal)
            || self.memory.membership_change(ordinal as i32).is_some()
    }
}
