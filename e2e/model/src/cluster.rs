//! The state of the model.

use std::{hash::Hash, sync::Arc};

use fleetwright_fixtures::pod_name;
use fleetwright_fleet_state::{Memory, PodState, UpdateStrategy};
use fleetwright_invariants::Violation;

use crate::{Service, Write, time::Age, view::forget};

/// What does not change in a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Setup {
    /// Each member has two disks, and not one.
    pub two_disks: bool,
    /// A disk outlives its node.
    pub network_disks: bool,
    /// A member is Ready only while a majority runs.
    pub quorum: bool,
    /// A member is Ready before it has caught up, and the Fleet has a gate on that.
    pub gate: bool,
    /// `rollout.strategy: FullStop`.
    pub full_stop: bool,
    /// `rollout.pauseAfter: 1`.
    pub pauses: bool,
    /// There are as many nodes as members, and each member needs one of its own.
    pub no_spare_node: bool,
    /// There is no readiness probe.
    pub no_probe: bool,
    /// The members run a [`Service`], which this one leads at first.
    pub leader: Option<u8>,
    /// Its hooks have only just been added to the Fleet.
    pub new_hooks: bool,
}

/// One fleet, with all that Kubernetes knows of it and all that only the model knows.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cluster {
    pub(crate) setup: Setup,
    pub(crate) spec: Spec,
    pub(crate) set: StatefulSet,
    /// By ordinal, scaled-in members too.
    pub members: Vec<Member>,
    pub(crate) service: Option<Box<Service>>,
    /// What the Fleet's status holds.
    pub memory: Arc<Memory>,
    /// A write that was sent and has not arrived. It is dropped once its preconditions fail.
    pub in_flight: Option<Write>,
    /// A race that no operator can close has left an outdated Pod above the partition.
    pub(crate) partition_outdated: bool,
    /// The first promise that was broken.
    pub broken: Option<Violation>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Spec {
    pub(crate) image: Image,
    pub(crate) replicas: usize,
    pub(crate) paused: bool,
    pub(crate) window_closed: bool,
    /// The rollout on record began under [`Setup::pauses`], and nobody has approved it.
    pub(crate) unapproved: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct StatefulSet {
    pub(crate) template: Revision,
    pub(crate) replicas: usize,
    pub(crate) strategy: UpdateStrategy,
    pub(crate) observed: bool,
    pub(crate) current: Revision,
    pub(crate) update: Revision,
}

/// What a Pod template runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Image {
    /// What every fleet starts on.
    First,
    /// Another that works.
    Second,
    /// It crash-loops.
    Crashing,
    /// It cannot be pulled.
    Absent,
    /// Admission refuses its Pods.
    Refused,
}

impl Image {
    pub(crate) fn is_bad(self) -> bool {
        matches!(self, Self::Crashing | Self::Absent | Self::Refused)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Revision {
    pub(crate) image: Image,
    /// By `kubectl rollout restart`.
    pub(crate) restarted: bool,
}

/// One ordinal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Member {
    /// Its Pod.
    pub pod: Option<Pod>,
    /// Its claims. The second is used only with [`Setup::two_disks`].
    pub disks: [Option<Disk>; 2],
    /// It cannot be Ready, on any Pod or disk, until it recovers.
    pub(crate) sick: bool,
    /// It stays within its startup probe, until it recovers.
    pub(crate) slow: bool,
    /// The operator has given up a claim of its, and it has not been Ready on new ones.
    pub(crate) being_replaced: bool,
    /// It has stayed down for the delay among Ready peers, and a time was announced for that.
    pub(crate) waited: bool,
    pub(crate) warned: bool,
    /// It was Ready when the rollout began, or when status was stored since.
    pub(crate) served_during_rollout: bool,
}

/// A member's Pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pod {
    /// How far it has come.
    pub phase: PodState,
    /// Its node is dead.
    pub stranded: bool,
    /// Only the kubelet of that node is dead, and the process goes on.
    pub outlives_kubelet: bool,
    pub(crate) revision: Revision,
    pub(crate) since: Age,
    pub(crate) deleted: Option<Age>,
    pub(crate) has_been_ready: bool,
}

/// A claim and its volume.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Disk {
    /// It holds its part of the data.
    pub filled: bool,
    /// Its claim is `Lost`.
    pub lost: bool,
    /// Its claim has been deleted.
    pub terminating: bool,
    /// Its claim carries the operator's intent.
    pub marked: bool,
    /// It gets a volume only when the scheduler places a Pod that uses it.
    pub(crate) unbound: bool,
    pub(crate) spoiled: bool,
    /// Its volume cannot be made to outlive its claim.
    pub(crate) unkept: bool,
    pub(crate) on_dead_node: bool,
    pub(crate) requested: Option<Age>,
    pub(crate) made_for_this_pod: bool,
    /// It existed when its member's replacement was decided.
    pub(crate) condemned: bool,
}

impl Cluster {
    /// A fleet whose members have long been Ready.
    pub fn running(replicas: usize, setup: Setup) -> Self {
        let first = Revision { image: Image::First, restarted: false };
        let pod = Pod {
            phase: PodState::Ready,
            since: Age::Long,
            has_been_ready: true,
            ..Pod::new(first)
        };
        let disk = Disk { filled: true, ..Disk::default() };
        let disks = [Some(disk), setup.two_disks.then_some(disk)];
        let member =
            Member { pod: Some(pod), disks, served_during_rollout: true, ..Member::default() };
        let (strategy, observed) = (UpdateStrategy::HOLD, true);
        let mut cluster = Self {
            setup,
            spec: Spec {
                image: Image::First,
                replicas,
                paused: false,
                window_closed: false,
                unapproved: false,
            },
            set: StatefulSet {
                template: first,
                replicas,
                strategy,
                observed,
                current: first,
                update: first,
            },
            members: vec![member; replicas],
            service: setup
                .leader
                .map(|it| Service::running(replicas, it.into(), !setup.new_hooks).into()),
            memory: Arc::default(),
            in_flight: None,
            partition_outdated: false,
            broken: None,
        };
        let memory = cluster.plan().0.memory;
        cluster.memory =
            Memory { joined: memory.joined.filter(|_| !setup.new_hooks), ..memory }.into();
        cluster
    }

    /// The StatefulSet's update strategy.
    pub fn strategy(&self) -> UpdateStrategy {
        self.set.strategy
    }

    /// The members that the StatefulSet asks for.
    pub fn replicas(&self) -> &[Member] {
        &self.members[..self.set.replicas]
    }

    pub(crate) fn peers_of(&self, ordinal: usize) -> impl Iterator<Item = &Member> {
        self.replicas().iter().enumerate().filter(move |(n, _)| *n != ordinal).map(|(_, it)| it)
    }

    pub(crate) fn disks_each(&self) -> usize {
        1 + usize::from(self.setup.two_disks)
    }

    /// It has every disk with its part of the data. A `Lost` one counts only while it serves.
    pub(crate) fn holds_data(&self, member: &Member) -> bool {
        let counts = |it: &&Disk| it.filled && !it.terminating && (!it.lost || member.is_ready());
        member.disks().filter(counts).count() == self.disks_each()
    }

    /// Deletes a Pod with its grace period. One that is on no node goes at once.
    pub(crate) fn delete_pod(&mut self, ordinal: usize) {
        match &mut self.members[ordinal].pod {
            Some(pod) if !pod.is_scheduled() => self.remove_pod(ordinal),
            Some(pod) if pod.deleted.is_none() => pod.deleted = Some(Age::Now),
            _ => {}
        }
    }

    pub(crate) fn remove_pod(&mut self, ordinal: usize) {
        let member = &mut self.members[ordinal];
        member.pod = None;
        // Once its claims are marked, the operator may itself have removed the Pod, and whether
        // some Pod was Ready in between has left no trace.
        let marking = matches!(self.in_flight, Some(Write::Mark(n, _, true)) if n == ordinal);
        let marked = marking || member.disks().all(|disk| disk.marked);
        (member.waited, member.warned) = (marked, marked);
        for disk in member.disks_mut() {
            disk.made_for_this_pod = false;
            disk.filled &= !disk.lost;
        }
        forget(&mut self.memory, &pod_name(ordinal));
    }
}

impl Member {
    /// Its Pod is Ready and not terminating.
    pub fn is_ready(&self) -> bool {
        self.live_pod().is_some_and(|pod| pod.phase == PodState::Ready)
    }

    /// Its Pod, unless that is terminating.
    pub fn live_pod(&self) -> Option<&Pod> {
        self.pod.as_ref().filter(|pod| pod.deleted.is_none())
    }

    /// The claims that exist.
    pub fn disks(&self) -> impl Iterator<Item = &Disk> {
        self.disks.iter().flatten()
    }

    /// Its Pod was made from this image.
    pub fn runs(&self, image: Image) -> bool {
        self.pod.is_some_and(|pod| pod.revision.image == image)
    }

    /// It is within its startup probe, on a disk that is not `Lost`.
    pub fn is_starting(&self) -> bool {
        self.pod.is_some_and(|pod| pod.phase == PodState::Starting)
            && !self.disks().any(|it| it.lost)
    }

    pub(crate) fn runs_a_bad_image(&self) -> bool {
        self.pod.is_some_and(|pod| pod.revision.image.is_bad())
    }

    pub(crate) fn disks_mut(&mut self) -> impl Iterator<Item = &mut Disk> {
        self.disks.iter_mut().flatten()
    }
}

impl Pod {
    pub(crate) fn new(revision: Revision) -> Self {
        let (phase, since) = (PodState::Undecided, Age::Now);
        Self {
            revision,
            phase,
            since,
            stranded: false,
            outlives_kubelet: false,
            deleted: None,
            has_been_ready: false,
        }
    }

    pub(crate) fn is_scheduled(&self) -> bool {
        !matches!(self.phase, PodState::Undecided | PodState::PinnedByVolume)
    }

    pub(crate) fn enter(&mut self, phase: PodState) {
        if (self.phase == PodState::Ready) != (phase == PodState::Ready) {
            self.since = Age::Now;
        }
        self.has_been_ready |= phase == PodState::Ready;
        self.phase = phase;
    }
}

pub(crate) fn fingerprint(value: impl Hash) -> u64 {
    ahash::RandomState::with_seeds(1, 2, 3, 4).hash_one(value)
}
