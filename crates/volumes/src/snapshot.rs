//! What the cluster holds of one fleet.

use crate::{Object, State, Volume};

/// The objects that a recovery rests on.
///
/// Read the Pods and the volumes that are to return before the claims. A claim that is missing is
/// then gone, and not merely younger than what names it.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub namespace: Option<Object>,
    pub fleet: Option<Object>,
    /// The StatefulSet of the fleet's name.
    pub workload: Option<Object>,
    pub pods: Vec<Object>,
    pub claims: Vec<Object>,
    pub volumes: Vec<Volume>,
    /// A Job or a Pod of the fleet's restore has not ended.
    pub is_restoring: bool,
}

impl Snapshot {
    pub fn volume(&self, name: &str) -> Option<&Volume> {
        self.volumes.iter().find(|it| it.name() == name)
    }

    pub fn claim(&self, name: &str) -> Option<&Object> {
        self.claims.iter().find(|it| it.name() == name)
    }

    pub(crate) fn pod(&self, name: &str) -> Option<&Object> {
        self.pods.iter().find(|it| it.name() == name)
    }

    /// Whether the volume and a claim that is to stay are bound to each other.
    pub fn is_bound(&self, volume: &Volume, claim: &str) -> bool {
        self.claim(claim).is_some_and(|claim| {
            volume.belongs_to(claim) && claim.phase() == "Bound" && !claim.is_terminating()
        })
    }

    /// Whether its claim has gone, though Kubernetes may not have noticed yet.
    pub(crate) fn has_lost_its_claim(&self, volume: &Volume) -> bool {
        match volume.state() {
            State::Released => true,
            State::InUse => !self.claims.iter().any(|claim| volume.belongs_to(claim)),
            State::Available | State::Bound => false,
        }
    }

    /// The names of the members that the fleet has, or is about to have.
    pub(crate) fn members(&self, fleet: &str) -> Vec<String> {
        let count = self.fleet.iter().chain(&self.workload).map(Object::replicas).max();
        (0..count.unwrap_or(0)).map(|ordinal| format!("{fleet}-{ordinal}")).collect()
    }

    /// A member that is down, if `member` is Ready and would be the second.
    pub(crate) fn peer_down(&self, fleet: &str, member: &str) -> Option<String> {
        let is_ready = |name: &str| self.pod(name).is_some_and(Object::is_ready);
        let running = self.workload.as_ref().or(self.fleet.as_ref()).map_or(0, Object::replicas);
        let mut peers = (0..running).map(|ordinal| format!("{fleet}-{ordinal}"));
        peers.find(|peer| is_ready(member) && !is_ready(peer))
    }
}
