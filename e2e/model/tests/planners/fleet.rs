//! Builds a snapshot as a story is told. A time is a number of minutes ago.

use fleetwright_api_types::{RolloutStatus, WindowState};
use fleetwright_fleet_state::{
    AddressAnswer, Admission, Cause, Claim, GateAnswer, GatePolicy, Intent, Member, MemberMemory,
    Memory, Pod, PodState, Policy, Prospect, Replacement, Request, Snapshot, Termination,
    UpdateStrategy, Workload,
};
use fleetwright_model::{NOW, claim_name, default_policy, object, pod_name};
use jiff::{SignedDuration, Timestamp};

const LONG_AGO: i64 = 1000;

#[derive(Clone)]
pub(crate) struct Fleet(pub(crate) Snapshot);

pub(crate) fn minutes(count: i64) -> SignedDuration {
    SignedDuration::from_mins(count)
}

pub(crate) fn ago(count: i64) -> Timestamp {
    NOW - minutes(count)
}

/// A replicated fleet with every default, whose members have long been Ready on `v1`.
pub(crate) fn fleet(replicas: usize) -> Fleet {
    let member = |n: usize| Member {
        ordinal: n as i32,
        pod: Some(ready_pod(n)),
        claims: vec![claim(n, 0)],
        address: AddressAnswer::Silent,
        prospect: Prospect::Good,
        ..Member::default()
    };
    let fleet = Fleet(Snapshot {
        policy: default_policy(replicas as i32),
        workload: Workload {
            applied: true,
            observed: true,
            pace: UpdateStrategy::HOLD,
            current_revision: "v1".into(),
            update_revision: "v1".into(),
        },
        members: (0..replicas).map(member).collect(),
        leaving: Vec::new(),
        kept_disks_ahead: Vec::new(),
        admission: Admission::Admitted,
        memory: Memory::default(),
        at_replacement_limit: false,
    });
    fleet.each(Fleet::seen_ready)
}

pub(crate) fn ready_pod(n: usize) -> Pod {
    let at = ago(LONG_AGO);
    Pod {
        object: object(pod_name(n)),
        revision: "v1".into(),
        node: Some("node".into()),
        phase: PodState::Ready,
        created: at,
        started: Some(at),
        since: at,
        ..Pod::default()
    }
}

fn claim(n: usize, disk: usize) -> Claim {
    let volume = Some(format!("volume-{n}-{disk}"));
    Claim {
        object: object(claim_name(n, disk)),
        created: ago(LONG_AGO),
        volume,
        volume_kept: true,
        ..Claim::default()
    }
}

/// The fleet as a whole.
impl Fleet {
    pub(crate) fn with(mut self, change: impl FnOnce(&mut Snapshot)) -> Self {
        change(&mut self.0);
        self
    }

    pub(crate) fn each(self, change: impl Fn(Self, usize) -> Self) -> Self {
        (0..self.0.members.len()).fold(self, change)
    }

    pub(crate) fn policy(self, change: impl FnOnce(&mut Policy)) -> Self {
        self.with(|it| change(&mut it.policy))
    }

    pub(crate) fn wants(self, replicas: i32) -> Self {
        self.policy(|it| it.replicas = replicas)
    }

    pub(crate) fn paused(self) -> Self {
        self.policy(|it| it.paused = true)
    }

    pub(crate) fn observing(self) -> Self {
        self.policy(|it| it.observe_only = true)
    }

    pub(crate) fn outside_window(self) -> Self {
        self.policy(|it| it.window = WindowState::OpensAt(ago(-60)))
    }

    /// A gate at which every member has answered as it should.
    pub(crate) fn gate(self, proceed_after: Option<i64>) -> Self {
        let gate = GatePolicy { proceed_after: proceed_after.map(minutes) };
        self.policy(|it| it.gate = Some(gate)).each(|it, n| it.answers(n, GateAnswer::Open))
    }

    pub(crate) fn two_disks(self) -> Self {
        let add = |it: Self, n| it.member(n, |it| it.claims.push(claim(n, 1))).seen_ready(n);
        self.policy(|it| it.disks = 2).each(add)
    }

    /// The StatefulSet's template is now `v2`.
    pub(crate) fn changed(self) -> Self {
        self.with(|it| it.workload.update_revision = "v2".into())
    }

    /// The rollout of `v2` is on record, and these members were down when it began.
    pub(crate) fn rolling(self, already_down: &[i32]) -> Self {
        let record = RolloutStatus { revision: "v2".into(), already_down: already_down.into() };
        self.changed().with(|it| it.memory.rollout = Some(record))
    }

    pub(crate) fn pace(self, pace: UpdateStrategy) -> Self {
        self.with(|it| it.workload.pace = pace)
    }

    pub(crate) fn partition(self, at: i32) -> Self {
        self.pace(UpdateStrategy::Partition(at))
    }

    /// The StatefulSet has been scaled to this count, and the Pods above it are terminating.
    pub(crate) fn scaled_to(self, replicas: usize) -> Self {
        let stopping = self.each(|it, n| if n < replicas { it } else { it.grace_ended(n, -1) });
        stopping.with(|it| it.leaving = it.members.split_off(replicas))
    }
}

/// One member's Pod.
impl Fleet {
    pub(crate) fn member(self, n: usize, change: impl FnOnce(&mut Member)) -> Self {
        self.with(|it| change(&mut it.members[n]))
    }

    pub(crate) fn pod(self, n: usize, change: impl FnOnce(&mut Pod)) -> Self {
        self.member(n, |it| change(it.pod.as_mut().expect("it has a Pod")))
    }

    pub(crate) fn past(self, n: usize, change: impl FnOnce(&mut MemberMemory)) -> Self {
        self.with(|it| change(it.memory.members.entry(n as i32).or_default()))
    }

    fn seen_ready(self, n: usize) -> Self {
        let claims = self.0.members[n].claim_uids();
        self.past(n, |it| it.last_ready_on = Some(claims))
    }

    pub(crate) fn never_ready(self, n: usize) -> Self {
        self.past(n, |it| it.last_ready_on = None)
    }

    pub(crate) fn phase(self, n: usize, phase: PodState) -> Self {
        use PodState::{
            Gated, NoFreeVolume, PinnedByOtherClaim, PinnedByVolume, Undecided, Unschedulable,
        };
        self.pod(n, |pod| {
            pod.phase = phase;
            if matches!(
                phase,
                Undecided
                    | Gated
                    | Unschedulable
                    | NoFreeVolume
                    | PinnedByVolume
                    | PinnedByOtherClaim
            ) {
                (pod.node, pod.started) = (None, None);
            }
        })
    }

    pub(crate) fn ready(self, n: usize, since: i64) -> Self {
        self.pod(n, |pod| (pod.phase, pod.since) = (PodState::Ready, ago(since)))
    }

    pub(crate) fn down(self, n: usize, since: i64) -> Self {
        self.pod(n, |pod| (pod.phase, pod.since) = (PodState::NotReady, ago(since)))
    }

    /// It has been down for an hour, and the time announced for its replacement has come.
    pub(crate) fn overdue(self, n: usize) -> Self {
        self.down(n, 60).past(n, |it| it.replace_at = Some(ago(50)))
    }

    /// It has a new Pod, which has not been Ready.
    pub(crate) fn recreated(self, n: usize, when: i64) -> Self {
        self.down(n, when).pod(n, |pod| {
            pod.object.uid += "-new";
            (pod.created, pod.started) = (ago(when), Some(ago(when)));
        })
    }

    pub(crate) fn updated(self, n: usize) -> Self {
        self.pod(n, |pod| pod.revision = "v2".into())
    }

    pub(crate) fn grace_ended(self, n: usize, when: i64) -> Self {
        self.pod(n, |it| it.termination = Some(Termination { deadline: ago(when), forced: false }))
    }

    pub(crate) fn no_pod(self, n: usize) -> Self {
        self.member(n, |it| it.pod = None)
    }

    pub(crate) fn answers(self, n: usize, answer: GateAnswer) -> Self {
        self.member(n, |it| it.gate = answer)
    }
}

/// One member's disks. Where one claim is meant, it is the first.
impl Fleet {
    pub(crate) fn claim(self, n: usize, change: impl FnOnce(&mut Claim)) -> Self {
        self.member(n, |it| change(&mut it.claims[0]))
    }

    pub(crate) fn lost(self, n: usize) -> Self {
        self.claim(n, |it| it.lost = true)
    }

    pub(crate) fn requested(self, n: usize, when: i64, accept_data_loss: bool) -> Self {
        self.claim(n, |it| it.request = Some(Request { at: ago(when), accept_data_loss }))
    }

    /// Its replacement was decided a minute ago.
    pub(crate) fn condemned(self, n: usize, cause: Cause) -> Self {
        let member = &self.0.members[n];
        let replacement = Replacement {
            ordinal: member.ordinal,
            cause,
            started_at: ago(1),
            pod_uid: member.pod.as_ref().map(|pod| pod.object.uid.clone()),
            disks: member.claims.iter().map(Claim::as_disk).collect(),
            committed: false,
        };
        self.with(|it| it.memory.replacements.push(replacement))
    }

    pub(crate) fn decided(self, when: i64) -> Self {
        self.with(|it| it.memory.replacements[0].started_at = ago(when))
    }

    pub(crate) fn marked(self, n: usize) -> Self {
        let intent = Some(Intent { volume_retained: true });
        self.member(n, |it| it.claims.iter_mut().for_each(|claim| claim.intent = intent))
    }

    pub(crate) fn claim_deleted(self, n: usize) -> Self {
        self.claim(n, |it| it.terminating = true)
    }

    pub(crate) fn claim_gone(self, n: usize) -> Self {
        self.member(n, |it| drop(it.claims.remove(0)))
    }

    pub(crate) fn committed(self) -> Self {
        self.with(|it| it.memory.replacements[0].committed = true)
    }

    pub(crate) fn new_disk(self, n: usize, when: i64) -> Self {
        self.claim(n, |it| {
            *it = Claim { created: ago(when), ..claim(n, 0) };
            it.object.uid += "-new";
        })
    }

    /// Its old disk is gone, and a new Pod has been starting on a new one since then.
    pub(crate) fn rebuilding(self, n: usize, since: i64) -> Self {
        self.condemned(n, Cause::Down)
            .decided(since)
            .committed()
            .new_disk(n, since)
            .recreated(n, since)
    }
}
