//! What goes wrong, and what people do.

use fleetwright_fleet_state::{PodState, UpdateStrategy};

use crate::{Cluster, Image, Member, time::Age};

/// What can befall a member.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// It stops being Ready for a cause that is not its disk, until it recovers. With hooks,
    /// it is cut off from the other members, and still answers `status`.
    Sickness,
    /// Its node dies, perhaps for good.
    DeadNode,
    /// Its kubelet dies and its process goes on, until the node is powered off or comes back.
    DeadKubelet,
    /// It restarts, and stays within its startup probe until it recovers.
    SlowStart,
    /// Its volume can no longer be kept.
    UnkeptVolume,
    /// Its disk loses its data and makes it crash.
    BadDisk,
    /// Its PersistentVolume is removed.
    LostVolume,
    /// A drain evicts its Pod, if the budget allows.
    Drain,
    /// Someone deletes its Pod.
    Deletion,
    /// With hooks: someone deletes its claim and its Pod.
    DeletedClaim,
    /// With hooks: its disk is emptied, and still works.
    WipedDisk,
    /// With hooks: it falls behind the leader.
    Lag,
    /// With hooks: it takes over from a leader that is well.
    Election,
    /// With hooks: `status` gets no answer from it, until it recovers.
    Silence,
    /// With hooks: its node is cordoned, and a drain tries to evict it until that succeeds.
    Cordon,
}

/// What a person can do to the fleet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// Changes the template.
    Template(Image),
    /// Changes the replica count.
    Replicas(usize),
    /// Pauses it, until some later move resumes it.
    Pause,
    /// Closes its maintenance window, until some later move opens it.
    CloseWindow,
    /// Runs `kubectl rollout restart` on the StatefulSet.
    RolloutRestart,
    /// Runs `fleetwright replace` for this member.
    Replace(usize),
    /// With hooks: runs `fleetwright switchover` for this member.
    Switchover(usize),
}

impl Cluster {
    pub(crate) fn suffer(&mut self, fault: Fault, ordinal: usize) {
        if self.service.is_some() {
            self.disturb_service(fault, ordinal);
        }
        let member = &mut self.members[ordinal];
        match (fault, member.disks[0].as_mut().filter(|disk| !disk.unbound)) {
            (Fault::Sickness, _) => member.sick = true,
            (Fault::SlowStart, _) => member.slow = true,
            (Fault::DeadNode, _) => return self.kill_node(ordinal, false),
            (Fault::DeadKubelet, _) => return self.kill_node(ordinal, true),
            (Fault::UnkeptVolume, Some(disk)) => disk.unkept = true,
            (Fault::BadDisk, Some(disk)) => (disk.spoiled, disk.filled) = (true, false),
            (Fault::LostVolume, Some(disk)) => {
                disk.lost = true;
                disk.filled &= member.pod.is_some_and(|pod| pod.is_scheduled());
                return;
            }
            (Fault::DeletedClaim, Some(disk)) => {
                disk.terminating = true;
                return self.delete_pod(ordinal);
            }
            (
                Fault::BadDisk | Fault::LostVolume | Fault::UnkeptVolume | Fault::DeletedClaim,
                None,
            )
            | (
                Fault::WipedDisk | Fault::Lag | Fault::Election | Fault::Silence | Fault::Cordon,
                _,
            ) => return,
            (Fault::Drain | Fault::Deletion, _) => {
                if fault == Fault::Deletion || self.may_evict(ordinal) {
                    self.delete_pod(ordinal);
                }
                return;
            }
        }
        self.probe(ordinal);
    }

    /// A Pod on a dead node stops being Ready.
    fn kill_node(&mut self, ordinal: usize, only_kubelet: bool) {
        let local = !self.setup.network_disks;
        let member = &mut self.members[ordinal];
        let Some(pod) = member.pod.as_mut().filter(|pod| pod.is_scheduled()) else { return };
        (pod.stranded, pod.outlives_kubelet) = (true, only_kubelet);
        pod.enter(PodState::Unreachable);
        member.disks_mut().for_each(|disk| disk.on_dead_node = local && !disk.unbound);
    }

    pub(crate) fn change(&mut self, change: Change) {
        match change {
            Change::Template(image) => self.spec.image = image,
            Change::Replicas(replicas) => {
                self.spec.replicas = replicas;
                self.members.resize(replicas.max(self.members.len()), Member::default());
            }
            Change::Pause => self.spec.paused = true,
            Change::CloseWindow => self.spec.window_closed = true,
            Change::RolloutRestart if self.set.template.restarted => {}
            Change::RolloutRestart => {
                (self.set.template.restarted, self.set.observed) = (true, false);
                self.partition_outdated |= self.set.strategy != UpdateStrategy::HOLD;
            }
            Change::Replace(ordinal) => {
                let member = self.members[..self.set.replicas].get_mut(ordinal);
                if let Some(disk) = member.and_then(|member| member.disks[0].as_mut()) {
                    disk.requested = Some(Age::Now);
                }
            }
            Change::Switchover(ordinal) if ordinal < self.set.replicas => {
                self.peer_mut(ordinal).asked_to_lead = Some(Age::Now);
            }
            Change::Switchover(_) => {}
        }
    }
}

impl Member {
    pub(crate) fn recover(&mut self) {
        (self.sick, self.slow) = (false, false);
        self.pod.iter_mut().for_each(|pod| pod.outlives_kubelet = false);
    }

    pub(crate) fn revive_node(&mut self) {
        self.pod.iter_mut().for_each(|pod| (pod.stranded, pod.outlives_kubelet) = (false, false));
        self.disks_mut().for_each(|disk| disk.on_dead_node = false);
    }
}
