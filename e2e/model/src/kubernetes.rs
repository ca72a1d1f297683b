//! The StatefulSet controller, the scheduler, kubelets, claim protection and the budget.

use fleetwright_fixtures::claim_name;
use fleetwright_fleet_state::{PodState, UpdateStrategy};

use crate::{Cluster, Disk, Image, Member, Pod, time::Age, view::forget};

impl Cluster {
    /// One pass of the StatefulSet controller, with parallel start.
    pub(crate) fn sync(&mut self) {
        self.set.observed = true;
        self.set.update = self.set.template;
        for ordinal in 0..self.set.replicas {
            if self.members[ordinal].pod.is_none() {
                self.make_claims(ordinal);
                if !self.members[ordinal].disks().any(|disk| disk.terminating) {
                    self.make_pod(ordinal);
                }
            }
        }
        (self.set.replicas..self.members.len()).for_each(|ordinal| self.delete_pod(ordinal));
        if let UpdateStrategy::Partition(partition) = self.set.strategy {
            self.roll(partition as usize);
        }
    }

    pub(crate) fn make_claims(&mut self, ordinal: usize) {
        let each = self.disks_each();
        for disk in &mut self.members[ordinal].disks[..each] {
            disk.get_or_insert(Disk { unbound: true, made_for_this_pod: true, ..Disk::default() });
        }
    }

    pub(crate) fn make_pod(&mut self, ordinal: usize) {
        let held =
            matches!(self.set.strategy, UpdateStrategy::Partition(at) if ordinal < at as usize);
        let revision = if held { self.set.current } else { self.set.update };
        if revision.image == Image::Refused {
            return;
        }
        self.members[ordinal].pod = Some(Pod::new(revision));
        self.judge_new_pod(ordinal);
    }

    /// From the top down to the partition, it looks at no member below the one it stops.
    fn roll(&mut self, partition: usize) {
        let update = self.set.update;
        let updated = |it: &Member| it.live_pod().is_some_and(|pod| pod.revision == update);
        let done = |it: &Member| updated(it) && it.is_ready();
        let next = (partition..self.set.replicas).rfind(|n| !done(&self.members[*n]));
        if let Some(ordinal) = next.filter(|n| !updated(&self.members[*n])) {
            self.judge_stop_by_kubernetes(ordinal);
            self.delete_pod(ordinal);
        }
        // It counts every Pod, so also those that are leaving, and those terminating but Ready.
        let ready =
            self.members.iter().filter(|it| it.pod.is_some_and(|it| it.phase == PodState::Ready));
        let updated = self.members.iter().filter(|it| updated(it));
        if ready.count().min(updated.count()) >= self.set.replicas {
            self.set.current = update;
        }
    }

    /// The next thing that the scheduler or the kubelet does for a member's Pod.
    pub(crate) fn run_pod(&mut self, ordinal: usize) {
        match self.members[ordinal].pod {
            Some(pod) if pod.stranded => {}
            Some(pod) if pod.deleted.is_some() => self.remove_pod(ordinal),
            Some(pod) if pod.is_scheduled() => self.probe(ordinal),
            Some(_) => self.schedule(ordinal),
            None => {}
        }
    }

    fn schedule(&mut self, ordinal: usize) {
        let usable = |disk: &&Disk| !disk.lost && !disk.terminating && !disk.on_dead_node;
        let fits = self.members[ordinal].disks().filter(usable).count() == self.disks_each();
        if fits {
            self.members[ordinal].disks_mut().for_each(|disk| disk.unbound = false);
            self.bind(ordinal);
        } else if let Some(pod) = &mut self.members[ordinal].pod {
            pod.phase = PodState::PinnedByVolume;
        }
    }

    pub(crate) fn bind(&mut self, ordinal: usize) {
        if let Some(pod) = &mut self.members[ordinal].pod {
            (pod.phase, pod.since) = (PodState::NotReady, Age::Now);
        }
    }

    /// The kubelet reports how a Pod that is on its node fares.
    pub(crate) fn probe(&mut self, ordinal: usize) {
        let member = self.members[ordinal];
        let phase = match member.live_pod().filter(|pod| pod.is_scheduled() && !pod.stranded) {
            None => return,
            Some(_) if !self.is_mounted(&member) => PodState::NotReady,
            Some(_) if member.runs(Image::Absent) => PodState::WaitingOnImage,
            Some(_) if member.slow => PodState::Starting,
            Some(_) if crashes(&member) || self.is_turned_away(ordinal) => PodState::CrashLooping,
            Some(_) if self.is_running(&member) && self.can_serve(ordinal) => PodState::Ready,
            Some(_) => PodState::NotReady,
        };
        // With a gate or hooks, catching up is a step of its own after Ready.
        let catches_up = self.service.is_none()
            && (member.is_ready() || !self.setup.gate)
            && self.has_source(ordinal);
        let member = &mut self.members[ordinal];
        member.pod.iter_mut().for_each(|pod| pod.enter(phase));
        if phase == PodState::Ready && catches_up {
            member.disks_mut().for_each(|disk| disk.filled = true);
        }
    }

    fn can_serve(&self, ordinal: usize) -> bool {
        if self.service.is_some() {
            return self.takes_part(ordinal) && self.has_quorum();
        }
        let running = self.replicas().iter().filter(|it| self.is_running(it)).count();
        let filled = self.members[ordinal].disks().all(|disk| disk.filled);
        (!self.setup.quorum || 2 * running > self.set.replicas)
            && (filled || self.setup.gate || self.has_source(ordinal))
    }

    fn has_source(&self, ordinal: usize) -> bool {
        self.peers_of(ordinal).any(|peer| self.is_running(peer) && peer.disks().all(|it| it.filled))
    }

    pub(crate) fn is_running(&self, member: &Member) -> bool {
        let runs = |pod: &Pod| pod.is_scheduled() && !pod.stranded && !pod.revision.image.is_bad();
        member.live_pod().is_some_and(runs)
            && self.is_mounted(member)
            && !member.sick
            && !member.slow
            && !crashes(member)
    }

    fn is_mounted(&self, member: &Member) -> bool {
        member.disks().filter(|disk| !disk.unbound).count() == self.disks_each()
    }

    /// Claim protection: a deleted claim goes once no Pod that is on a node uses it.
    pub(crate) fn release_claim(&mut self, ordinal: usize, disk: usize) {
        let member = &mut self.members[ordinal];
        let in_use = member.pod.is_some_and(|pod| pod.is_scheduled());
        if member.disks[disk].take_if(|disk| disk.terminating && !in_use).is_some() {
            forget(&mut self.memory, &claim_name(ordinal, disk));
        }
    }

    /// No node could take the member, even on a new disk.
    pub(crate) fn has_nowhere_to_go(&self, member: &Member) -> bool {
        self.setup.no_spare_node && member.disks().any(|disk| disk.on_dead_node)
    }

    /// The budget: `maxUnavailable: 1`, and a Pod that is not Ready may always go.
    pub(crate) fn may_evict(&self, ordinal: usize) -> bool {
        let ready = self.members.iter().filter(|member| member.is_ready()).count();
        !self.members[ordinal].is_ready() || ready >= self.set.replicas
    }
}

fn crashes(member: &Member) -> bool {
    member.runs(Image::Crashing) || member.disks().any(|disk| disk.spoiled)
}
