//! Never the last copy: what must hold before any disk is given up.

use crate::{Member, Obstacle, Snapshot};

/// How many other members must be Ready.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Quorum {
    /// Every one, while the disk may still be good.
    Everyone,
    /// Every one or a majority of the fleet, once every disk is gone anyway.
    Majority,
}

impl Quorum {
    /// The quorum for giving up this member's disks.
    pub(crate) fn for_member(member: &Member) -> Self {
        let gone = member.has_lost_every_disk() && !member.is_ready();
        if gone { Self::Majority } else { Self::Everyone }
    }
}

impl Snapshot {
    /// Whether the other members can do without this one's disks.
    pub fn can_spare(&self, member: &Member) -> Result<(), Obstacle> {
        check(member, self, Quorum::for_member(member))
    }
}

/// A disk is given up only when no other member can depend on it.
pub(crate) fn check(member: &Member, fleet: &Snapshot, quorum: Quorum) -> Result<(), Obstacle> {
    if !fleet.policy.replicated {
        return Err(Obstacle::NotReplicated);
    }
    if fleet.replicas().min(fleet.policy.replicas) < 2 {
        return Err(Obstacle::Alone);
    }
    if !fleet.policy.readiness_probe && fleet.policy.gate.is_none() {
        return Err(Obstacle::NoReadinessCheck);
    }
    let peers = fleet.peers_of(member);
    if let Some(peer) = peers.clone().find(|it| fleet.memory.replacement(it.ordinal).is_some()) {
        return Err(Obstacle::PeerReplacing(peer.ordinal));
    }
    let down: Vec<_> = peers.filter(|peer| !peer.is_ready()).map(|peer| peer.ordinal).collect();
    let ready = fleet.members.len() - 1 - down.len();
    let majority = quorum == Quorum::Majority && 2 * ready > fleet.members.len();
    if down.is_empty() || majority { Ok(()) } else { Err(Obstacle::PeersDown(down)) }
}
