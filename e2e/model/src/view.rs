//! What the operator sees of the model.
//!
//! An object's UID is its name for as long as it exists. When it goes, [`forget`] changes the UID
//! wherever it is remembered, so that its successor is not taken for it.

use std::sync::Arc;

use fleetwright_api_types::WindowState;
use fleetwright_fleet_controller::{Plan, plan};
use fleetwright_fleet_state::{
    Claim, Clock, Freeze, GateAnswer, GatePolicy, Intent, Member, Memory, Next, Object, Pod,
    Policy, Request, Snapshot, Termination, Workload,
};
use jiff::{SignedDuration, Timestamp};

use crate::{Cluster, NOW, cluster::Revision};

const GRACE: SignedDuration = SignedDuration::from_secs(30);
const TOMORROW: WindowState = WindowState::OpensAt(Timestamp::constant(1_000_086_400, 0));

/// A replicated fleet with one disk to a member, and every default.
pub fn default_policy(replicas: i32) -> Policy {
    Policy {
        replicas,
        disks: 1,
        replicated: true,
        paused: false,
        freeze: Freeze::Nothing,
        full_stop: false,
        min_ready: SignedDuration::ZERO,
        progress_deadline: SignedDuration::from_mins(10),
        window: WindowState::Open,
        gate: None,
        observe_only: false,
        replacement_delay: SignedDuration::from_mins(10),
        peer_stability_window: SignedDuration::from_mins(5),
        force_delete_delay: SignedDuration::from_mins(2),
        retain_volumes: false,
    }
}

/// The name of a member's Pod.
pub fn pod_name(ordinal: usize) -> String {
    format!("queue-{ordinal}")
}

/// The name of a member's first or second claim.
pub fn claim_name(ordinal: usize, disk: usize) -> String {
    format!("{}-queue-{ordinal}", ["data", "logs"][disk])
}

/// An object whose UID is its name.
pub fn object(name: String) -> Object {
    Object { uid: name.clone(), name, version: String::new() }
}

pub(crate) fn forget(memory: &mut Arc<Memory>, uid: &str) {
    let Memory { replacements, members, .. } = Arc::make_mut(memory);
    let judged = replacements.iter_mut();
    let judged =
        judged.flat_map(|it| it.disks.iter_mut().map(|it| &mut it.uid).chain(&mut it.pod_uid));
    let served = members.values_mut().flat_map(|past| past.last_ready_on.iter_mut().flatten());
    judged.chain(served).filter(|it| *it == uid).for_each(|it| *it = "gone".into());
}

impl Cluster {
    /// The plan and its alarm. As in the operator, the gate is asked only if the plan needs it.
    pub(crate) fn plan(&self) -> (Plan, Option<Timestamp>) {
        let clock = Clock::at(NOW);
        let mut made = plan(&self.snapshot(false), &clock);
        if !matches!(made.next, Next::Step(_)) && made.asks_gate() {
            made = plan(&self.snapshot(true), &clock);
        }
        (made, clock.alarm())
    }

    pub(crate) fn snapshot(&self, ask_gate: bool) -> Snapshot {
        let Self { setup, spec, set, .. } = self;
        let leaving = (set.replicas..self.members.len()).filter(|n| self.members[*n].pod.is_some());
        let ahead = self.members.get(set.replicas..spec.replicas).unwrap_or_default();
        Snapshot {
            policy: Policy {
                disks: self.disks_each(),
                paused: spec.paused,
                window: if spec.window_closed { TOMORROW } else { WindowState::Open },
                full_stop: setup.full_stop,
                gate: setup.gate.then_some(GatePolicy { proceed_after: None }),
                ..default_policy(spec.replicas as i32)
            },
            workload: Workload {
                applied: set.template.image == spec.image,
                observed: set.observed,
                pace: set.pace,
                current_revision: set.current.name(),
                update_revision: set.update.name(),
            },
            members: (0..set.replicas).map(|n| self.member_view(n, ask_gate)).collect(),
            leaving: leaving.map(|n| self.member_view(n, ask_gate)).collect(),
            kept_disks_ahead: ahead.iter().take_while(|it| it.disks().any(|it| !it.unbound)).count()
                as i32,
            memory: Memory::clone(&self.memory),
            brake_on: false,
        }
    }

    fn member_view(&self, ordinal: usize, ask_gate: bool) -> Member {
        let member = &self.members[ordinal];
        let pod = member.pod.map(|pod| pod_view(&pod, ordinal));
        let pod_created = pod.as_ref().map_or(NOW, |pod| pod.created);
        let claim = |(index, disk): (usize, &Option<crate::Disk>)| {
            disk.map(|disk| Claim {
                object: object(claim_name(ordinal, index)),
                created: if disk.made_for_this_pod { pod_created } else { Timestamp::UNIX_EPOCH },
                volume: (!disk.unbound).then(String::new),
                lost: disk.lost,
                terminating: disk.terminating,
                foreign: false,
                intent: disk.marked.then_some(Intent { volume_retained: false }),
                request: disk
                    .requested
                    .map(|it| Request { at: it.time(), accept_data_loss: false }),
            })
        };
        let gate = match member.is_ready() && member.disks().all(|disk| disk.filled) {
            _ if !ask_gate => GateAnswer::NotAsked,
            true => GateAnswer::Open,
            false => GateAnswer::Mismatch,
        };
        let claims = member.disks.iter().enumerate().filter_map(claim).collect();
        Member { ordinal: ordinal as i32, pod, claims, gate }
    }
}

fn pod_view(pod: &crate::Pod, ordinal: usize) -> Pod {
    let created = pod.since.time() - if pod.has_been_ready { GRACE } else { SignedDuration::ZERO };
    let stopped_serving =
        pod.deleted.filter(|_| pod.phase == fleetwright_fleet_state::Phase::Ready);
    Pod {
        object: object(pod_name(ordinal)),
        revision: pod.revision.name(),
        node: pod.is_scheduled().then(String::new),
        phase: pod.phase,
        created,
        started: pod.is_scheduled().then_some(created),
        since: stopped_serving.unwrap_or(pod.since).time(),
        termination: pod
            .deleted
            .map(|it| Termination { deadline: it.time() + GRACE, forced: false }),
    }
}

impl Revision {
    fn name(self) -> String {
        format!("{:?}{}", self.image, if self.restarted { "+" } else { "" })
    }
}
